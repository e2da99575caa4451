"""What stands still over the canvas: the graph's name, a notice, and what to do when there is nothing."""

from __future__ import annotations

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from ..widgets.painting import draw_box
from ..widgets.text_painting import CENTER, WRAPPED, draw_text, exact_width, write_text
from ..widgets.theme import color, font
from .geometry import overlap_area
from .scene_view import SceneView

_EMPTY_HINT = (
    "Drag data such as Digits here from the palette, then layers such as Dense,\n"
    "and last a loss such as Cross-entropy. Drag from each node's dot to the next node.\n\n"
    "Or press {key} and type each node's name.\n"
    "Or drop a table or a folder of photos, and get a network that suits it."
)
_TITLE_HEIGHT = 38


def name_width(view: SceneView) -> float:
    """Return how wide the graph's name is in the view's corner."""
    return min(exact_width(view.scene.document.name, 13, True), view.width() / 2)


def covered_pixels(view: SceneView, area: QRectF, others: list[QRectF], title_width: float, notice: str) -> int:
    """Count the pixels of cards and `others` that a toast in an area would cover. The title or notice counts as all."""
    if area.intersects(QRectF(0, 0, view.width() if notice else title_width + 28, _TITLE_HEIGHT)):
        return view.width() * view.height()
    cards = [view.box_from_scene(item.box) for item in view.scene.node_index.intersecting(view.box_to_scene(area))]
    return round(sum(overlap_area(area, other) for other in (*cards, *others)))


def paint_overlays(painter: QPainter, view: SceneView, title_width: float, notice: str) -> None:
    """Paint the graph's name or the ground of the breadcrumb, the notice if there is one, and an empty graph's hint."""
    document, whole = view.scene.document, QRectF(view.rect())
    painter.fillRect(QRectF(0, 0, title_width + 28, _TITLE_HEIGHT), color("canvas", 225))
    if not document.place.prefix:
        tint = "text" if view.hasFocus() else "muted"
        draw_text(painter, QRectF(16, 8, whole.width() / 2, 26), document.name, font(13, True), tint)
    if notice:
        needed = min(exact_width(notice, 12) + 26, whole.width() - title_width - 52)
        pill = QRectF(whole.width() - needed - 12, 8, needed, 26)
        draw_box(painter, pill, 13, color("panel"), color("warning"))
        draw_text(painter, pill.adjusted(12, 0, -8, 0), notice, font(12), "warning")
    if view.scene.extent is None:
        keys = (action.shortcut().toString() for action in view.actions() if "Add a node" in action.iconText())
        hint = _EMPTY_HINT.format(key=next(filter(None, keys), "Tab"))
        write_text(painter, whole.adjusted(24, 0, -24, 0), hint, font(14), "muted", CENTER | WRAPPED)

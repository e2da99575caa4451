"""What stands still over the canvas: the graph's name, a notice, and what to do when there is nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter

from ..widgets.text_painting import draw_text
from ..widgets.theme import color, font
from .geometry import box_between

if TYPE_CHECKING:
    from .canvas import Canvas

_EMPTY_HINT = (
    "Drag data such as Digits here from the palette, then layers such as Dense,\n"
    "and last a loss such as Cross-entropy. Drag from each card's dot to the next card.\n\n"
    "Or press {key} and type each node's name.\n"
    "Or drop a table or a folder of photos, and get a network that suits it."
)
_TITLE_HEIGHT = 38


def _name_width(canvas: Canvas) -> float:
    if (document := canvas.scene.document).place.prefix:
        return canvas.breadcrumb.width()
    return min(QFontMetricsF(font(13, True)).horizontalAdvance(document.name), canvas.width() / 2)


def covered_pixels(canvas: Canvas, place: QRect, notice: str) -> int:
    """How many pixels of cards, callouts and the minimap lie under a place. To hide a sign is as bad as to hide all."""
    area = QRectF(place)
    cards = canvas.scene.node_index.intersecting(
        box_between(*map(canvas.to_scene, (area.topLeft(), area.bottomRight())))
    )
    things = [QRectF(*map(canvas.from_scene, (one.outline.topLeft(), one.outline.bottomRight()))) for one in cards]
    things += [one.area for one in canvas.callouts]
    things += [QRectF(canvas.minimap.geometry())] * canvas.minimap.isVisible()
    if area.intersects(QRectF(0, 0, canvas.width() if notice else _name_width(canvas) + 28, _TITLE_HEIGHT)):
        return canvas.width() * canvas.height()
    return round(sum(part.width() * part.height() for part in map(area.intersected, things)))


def paint_overlays(painter: QPainter, canvas: Canvas, notice: str) -> None:
    document, whole, width = canvas.scene.document, QRectF(canvas.rect()), _name_width(canvas)
    painter.fillRect(QRectF(0, 0, width + 28, _TITLE_HEIGHT), color("canvas", 225))
    if not document.place.prefix:
        tint = "text" if canvas.hasFocus() else "muted"
        draw_text(painter, QRectF(16, 8, whole.width() / 2, 26), document.name, font(13, True), tint)
    if notice:
        needed = min(QFontMetricsF(font(12)).horizontalAdvance(notice) + 26, whole.width() - width - 52)
        painter.setPen(color("warning"))
        painter.setBrush(color("panel"))
        painter.drawRoundedRect(pill := QRectF(whole.width() - needed - 12, 8, needed, 26), 13, 13)
        draw_text(painter, pill.adjusted(12, 0, -8, 0), notice, font(12), "warning")
    if canvas.scene.extent is None:
        keys = (action.shortcut().toString() for action in canvas.actions() if "Add a node" in action.iconText())
        painter.setFont(font(14))
        painter.setPen(color("muted"))
        hint = _EMPTY_HINT.format(key=next(filter(None, keys), "Tab"))
        painter.drawText(whole.adjusted(24, 0, -24, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, hint)

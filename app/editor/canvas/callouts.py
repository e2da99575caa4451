"""An error's message and the button of its fix, beside its card. They keep their size at any zoom, and stay in view."""

from __future__ import annotations

from dataclasses import dataclass
from heapq import nsmallest
from itertools import product

from PySide6.QtCore import QPointF, QRect, QRectF, QSizeF
from PySide6.QtGui import QFont, QFontMetrics, QPainter

from ..widgets.painting import draw_box, inset
from ..widgets.text_painting import CENTER, WRAPPED, draw_lines, write_text
from ..widgets.theme import color, font
from .geometry import overlap_area
from .painting import FAR_ZOOM
from .scene_view import SceneView

_WIDTH, _PADDING, _GAP = 250, 9, 8
_MAX_LINES, _MAX_CALLOUTS = 8, 6


@dataclass(frozen=True)
class Callout:
    """A node's error message and the label of its quick fix, if it has one. Its area is in the widget's pixels."""

    node: str
    message: str
    fix: str
    area: QRectF

    @property
    def button(self) -> QRectF:
        """The area of the fix's button, which is empty if there is no fix."""
        height = _button_height(self.fix)
        return QRectF(self.area.left() + 5, self.area.bottom() - height, _WIDTH - 10, max(height - 5, 0))


def _text_height(text: str, face: QFont, max_lines: int) -> int:
    metrics = QFontMetrics(face)
    needed = metrics.boundingRect(QRect(0, 0, _WIDTH - 2 * _PADDING - 2, 10**4), WRAPPED, text)
    return min(needed.height(), max_lines * metrics.lineSpacing())


def _button_height(fix: str) -> int:
    return _text_height(fix, font(11, True), 2) + 17 if fix else 0


def _place(view: SceneView, card: QRectF, size: QSizeF, taken: list[QRectF]) -> QRectF:
    """Return the area below the card, unless the callout would cover less on another side."""
    centred, room = card.center().x() - _WIDTH / 2, inset(view.rect(), 6)
    corners = (
        *product((centred, card.left()), (card.bottom() + _GAP, card.top() - _GAP - 6 - size.height())),
        (card.right() + 2 * _GAP, card.top()),
        (card.left() - 2 * _GAP - _WIDTH, card.top()),
    )

    def within(left: float, top: float) -> QRectF:
        left, top = min(left, room.right() - _WIDTH), min(top, room.bottom() - size.height())
        return QRectF(QPointF(round(max(left, room.left())), round(max(top, room.top()))), size)

    def cost(area: QRectF) -> float:
        under = view.scene.node_index.intersecting(view.box_to_scene(area))
        on_cards = sum(overlap_area(area, view.box_from_scene(item.box)) for item in under)
        return on_cards + 9 * sum(overlap_area(area, other) for other in (card, *taken))

    return min((within(*corner) for corner in corners), key=cost)


def place_callouts(view: SceneView) -> list[Callout]:
    """Lay out callouts for the first few nodes in view with an error, the selected ones first. None covers another."""
    scene, found = view.scene, list[Callout]()
    if view.zoom < FAR_ZOOM or not scene.problems:
        return found
    faulty = (item for item in scene.node_index.intersecting(view.in_view) if item.name in scene.problems)
    for item in nsmallest(
        _MAX_CALLOUTS,
        (item for item in faulty if item.card.error),
        key=lambda item: (item.name not in scene.selected, item.box, item.name),
    ):
        message, fix = item.card.error, scene.quick_fixes.label(item.name)
        taken = [callout.area for callout in found]
        size = QSizeF(_WIDTH, _text_height(message, font(11), _MAX_LINES) + 14 + _button_height(fix))
        area = _place(view, view.box_from_scene(item.box), size, taken)
        if not any(map(area.intersects, taken)):
            found.append(Callout(item.name, message, fix, area))
    return found


def paint_callout(painter: QPainter, callout: Callout) -> None:
    """Paint a callout's message and button, in the widget's pixels."""
    draw_box(painter, inset(callout.area, 0.5), 8, color("panel"), color("error"))
    words = callout.area.adjusted(_PADDING, 7, -_PADDING, -5 - _button_height(callout.fix))
    draw_lines(painter, words, callout.message, font(11))
    if callout.fix:
        draw_box(painter, callout.button, 5, color("accent"))
        write_text(
            painter, callout.button.adjusted(4, 2, -4, -2), callout.fix, font(11, True), "on_accent", WRAPPED | CENTER
        )

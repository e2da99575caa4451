"""An error's message and the button of its fix, beside its card. They keep their size at any zoom, and stay in view."""

from __future__ import annotations

from dataclasses import dataclass
from heapq import nsmallest
from itertools import product

from PySide6.QtCore import QPointF, QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter

from ....nodes.document.cards import Box
from ..widgets.text_painting import draw_lines
from ..widgets.theme import color, font
from .geometry import box_between
from .painting import FAR_ZOOM
from .scene_view import SceneView

_WIDTH, _PADDING, _GAP, _MOST_LINES, _MOST = 250, 9, 8, 8, 6


@dataclass(frozen=True)
class Callout:
    """Its places are in the widget."""

    node: str
    message: str
    fix: str
    area: QRectF

    @property
    def button(self) -> QRectF:
        height = _button_height(self.fix)
        return QRectF(self.area.left() + 5, self.area.bottom() - height, _WIDTH - 10, max(height - 5, 0))


def _text_height(text: str, face: QFont, most_lines: int) -> int:
    metrics = QFontMetrics(face)
    needed = metrics.boundingRect(QRect(0, 0, _WIDTH - 2 * _PADDING - 2, 10**4), Qt.TextFlag.TextWordWrap, text)
    return min(needed.height(), most_lines * metrics.lineSpacing())


def _button_height(fix: str) -> int:
    return _text_height(fix, font(11, True), 2) + 17 if fix else 0


def _on_screen(canvas: SceneView, box: Box) -> QRectF:
    return QRectF(canvas.from_scene(QPointF(*box.corner)), canvas.from_scene(QPointF(*box[2:])))


def _shared(first: QRectF, second: QRectF) -> float:
    both = first.intersected(second)
    return both.width() * both.height()


def _place(canvas: SceneView, card: QRectF, size: QSizeF, taken: list[QRectF]) -> QRectF:
    """Below the card, unless it would cover less on another side."""
    centred, room = card.center().x() - _WIDTH / 2, QRectF(canvas.rect()).adjusted(6, 6, -6, -6)
    corners = (
        *product((centred, card.left()), (card.bottom() + _GAP, card.top() - _GAP - 6 - size.height())),
        (card.right() + 2 * _GAP, card.top()),
        (card.left() - 2 * _GAP - _WIDTH, card.top()),
    )

    def within(left: float, top: float) -> QRectF:
        left, top = min(left, room.right() - _WIDTH), min(top, room.bottom() - size.height())
        return QRectF(QPointF(round(max(left, room.left())), round(max(top, room.top()))), size)

    def harm(area: QRectF) -> float:
        under = box_between(canvas.to_scene(area.topLeft()), canvas.to_scene(area.bottomRight()))
        cards = (_on_screen(canvas, item.box) for item in canvas.scene.node_index.intersecting(under))
        return sum(_shared(area, other) for other in cards) + 9 * sum(_shared(area, one) for one in (card, *taken))

    return min((within(*corner) for corner in corners), key=harm)


def place_callouts(canvas: SceneView) -> list[Callout]:
    """Of the first few faulty nodes in view, the selected ones before the others. None covers another."""
    scene, found = canvas.scene, list[Callout]()
    if canvas.zoom < FAR_ZOOM or not scene.problems:
        return found
    faulty = (item for item in scene.node_index.intersecting(canvas.in_view) if item.name in scene.problems)
    for item in nsmallest(
        _MOST,
        (item for item in faulty if item.card.error),
        key=lambda item: (item.name not in scene.selected, item.box, item.name),
    ):
        message, fix, taken = item.card.error, scene.quick_fixes.label(item.name), [one.area for one in found]
        size = QSizeF(_WIDTH, _text_height(message, font(11), _MOST_LINES) + 14 + _button_height(fix))
        area = _place(canvas, _on_screen(canvas, item.box), size, taken)
        if not any(map(area.intersects, taken)):
            found.append(Callout(item.name, message, fix, area))
    return found


def paint_callout(painter: QPainter, one: Callout) -> None:
    painter.setPen(color("error"))
    painter.setBrush(color("panel"))
    painter.drawRoundedRect(one.area.adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
    words = one.area.adjusted(_PADDING, 7, -_PADDING, -5 - _button_height(one.fix))
    draw_lines(painter, words, one.message, font(11), "text")
    if one.fix:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color("accent"))
        painter.drawRoundedRect(one.button, 5, 5)
        painter.setFont(font(11, True))
        painter.setPen(color("on_accent"))
        centred = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignCenter
        painter.drawText(one.button.adjusted(4, 2, -4, -2), centred, one.fix)

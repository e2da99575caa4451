"""The scene's items. They only paint; the view's gestures handle the mouse."""

from __future__ import annotations

import math

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from ...api.watching import Picture
from ..plots.text import draw_text
from ..theme import color, font
from ..wording import tooltip
from .cards import Card, paint_card
from .geometry import wire_path

_READABLE_ZOOM = 0.3


class NodeItem(QGraphicsItem):
    def __init__(self, card: Card) -> None:
        super().__init__()
        self.selected = False
        self.picture: Picture | None = None
        self.figure = self.badge = ""
        self.show_card(card)

    def show_card(self, card: Card) -> None:
        self.prepareGeometryChange()
        self.card = card
        self._bounds = card.layout.card.united(card.note()).adjusted(-8, -11, 8, 4)
        self.setToolTip(tooltip("\n".join(problem.message for problem in card.problems)))
        self.set_selected(self.selected)

    def set_selected(self, selected: bool) -> None:
        self.selected = selected
        self.setZValue(3 if selected else 2 if self.card.error else 1)
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        detail = painter.worldTransform().m11() >= _READABLE_ZOOM
        paint_card(
            painter,
            self.card,
            selected=self.selected,
            picture=self.picture,
            figure=self.figure,
            badge=self.badge,
            detail=detail,
        )


class NoteItem(QGraphicsItem):
    """The graph's description."""

    def __init__(self) -> None:
        super().__init__()
        self.text, self._area = "", QRectF()

    def show_above(self, text: str, nodes: QRectF) -> None:
        self.prepareGeometryChange()
        room = QRect(0, 0, int(min(max(nodes.width() - 28, 420), 900)), 1000)
        size = QFontMetrics(font(13)).boundingRect(room, Qt.TextFlag.TextWordWrap, text).size()
        self.text, self._area = text, QRectF(0, 0, size.width() + 30, min(size.height(), 400) + 20)
        self.setPos(nodes.left(), nodes.top() - self._area.height() - 22)
        self.setVisible(bool(text and nodes.width()))

    def boundingRect(self) -> QRectF:
        return self._area if self.isVisible() else QRectF()

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color("panel"))
        painter.drawRoundedRect(self._area, 9, 9)
        painter.setFont(font(13))
        painter.setPen(color("muted"))
        painter.drawText(self._area.adjusted(14, 10, -14, -10), Qt.TextFlag.TextWordWrap, self.text)


class WireItem(QGraphicsItem):
    def __init__(self) -> None:
        super().__init__()
        self.path = QPainterPath()
        self.tint = "wire"
        self.label = ""
        self.gradient: float | None = None
        """Its size beside that at the loss, while that is shown."""
        self.selected = False

    def route(self, start: QPointF, end: QPointF) -> None:
        self.prepareGeometryChange()
        self.path = wire_path(start, end, early=self.tint == "target_wire")

    def touches(self, point: QPointF, distance: float) -> bool:
        return self.boundingRect().contains(point) and QPainterPathStroker(
            QPen(Qt.GlobalColor.black, 2 * distance)
        ).createStroke(self.path).contains(point)

    def boundingRect(self) -> QRectF:
        return self.path.boundingRect().adjusted(-26, -22, 26, 8)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        painter.setPen(QPen(color("accent" if self.selected else self.tint), 3 if self.selected else 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if (size := self.gradient) is not None:
            power = math.log10(size) if 0 < size < math.inf else -9
            tint = "accent" if self.selected else "gradient" if abs(power) < 4 else "warning"
            painter.setPen(
                QPen(
                    color(tint),
                    min(max(6 + 1.25 * power, 1), 11),
                    Qt.PenStyle.SolidLine if size else Qt.PenStyle.DashLine,
                )
            )
        painter.drawPath(self.path)
        if size is not None:
            spot = self.path.pointAtPercent(0.5)
            draw_text(
                painter,
                QRectF(spot.x() - 26, spot.y() - 21, 52, 16),
                f"{size:.1g}" if size < 0.1 else f"{size:.2g}",
                font(10),
                "text",
                Qt.AlignmentFlag.AlignCenter,
            )
        if self.label and self.path.boundingRect().width() > 340:
            end = self.path.currentPosition()
            middle = end.x() - (self.path.boundingRect().width() - 130) / 2
            draw_text(
                painter,
                QRectF(middle - 100, end.y() - 21, 200, 18),
                self.label,
                font(11),
                "muted",
                Qt.AlignmentFlag.AlignCenter,
            )

"""A square to draw on with the mouse."""

from __future__ import annotations

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from ...widgets.painting import draw_box, fitted, inset, smooth_painter
from ...widgets.text_painting import CENTER
from ...widgets.theme import color


class DrawingPad(QWidget):
    """Records strokes of the mouse, and sends `drawn` as each grows."""

    drawn = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.strokes: list[list[tuple[float, float]]] = []
        """Points across and down, from 0 to 1."""
        self.setMinimumSize(110, 90)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("Drawing pad")

    @property
    def sheet(self) -> QRectF:
        """The square that is drawn on, in the widget's pixels."""
        return fitted(QRectF(self.rect()), 1, 1)

    def clear(self) -> None:
        """Erase all strokes."""
        self.strokes = []
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.strokes.append([])
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.strokes:
            spot = (event.position() - self.sheet.topLeft()) / self.sheet.width()
            self.strokes[-1].append((min(max(spot.x(), 0), 1), min(max(spot.y(), 0), 1)))
            self.update()
            self.drawn.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        sheet = self.sheet
        with smooth_painter(self) as painter:
            draw_box(painter, inset(sheet, 0.5), 8, color("field"), color("line"))
            if not self.strokes:
                painter.setPen(color("muted"))
                painter.drawText(sheet, CENTER, "Draw here,\nor drop a picture")
            painter.setPen(QPen(color("text"), 7, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
            for stroke in self.strokes:
                points = [sheet.topLeft() + QPointF(*point) * sheet.width() for point in stroke]
                painter.drawPolyline([points[0] + QPointF(0.01, 0), *points])

"""The two small buttons in a chart's corner."""

from __future__ import annotations

from typing import Literal

from PySide6.QtCore import QLineF, QPointF, QSize, Qt
from PySide6.QtGui import QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QWidget

from ..widgets.painting import draw_box, inset, smooth_painter
from ..widgets.theme import color

SIZE = QSize(22, 18)
RESERVED_WIDTH = 2 * SIZE.width() + 6
"""The width that a legend leaves free for them."""


class ZoomButton(QAbstractButton):
    """A small magnifying glass, which starts a zoom into a box or resets the zoom."""

    def __init__(self, parent: QWidget, kind: Literal["box", "reset"], name: str, tooltip: str) -> None:
        super().__init__(parent)
        self._kind = kind
        self.setFixedSize(SIZE)
        self.setAccessibleName(name)
        self.setToolTip(tooltip)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The chart's own keys and menu do the same.
        self.hide()

    def paintEvent(self, event: QPaintEvent) -> None:
        is_lit = self.isChecked() or self._kind == "reset"
        with smooth_painter(self) as painter:
            edge = color("accent" if self.underMouse() or self.isChecked() else "raised")
            draw_box(painter, inset(self.rect(), 0.5), 4, color("card"), edge)
            pen = QPen(color("accent" if is_lit else "muted"), 1.2)
            painter.setPen(pen)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            # A magnifying glass, with a plus or a minus in it.
            painter.drawEllipse(QPointF(10, 8), 4.5, 4.5)
            painter.drawLines([QLineF(13.3, 11.3, 16.5, 14.5), QLineF(8.2, 8, 11.8, 8)])
            if self._kind == "box":
                painter.drawLine(QLineF(10, 6.2, 10, 9.8))

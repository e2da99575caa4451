"""What stands in for a side panel that is folded away."""

from __future__ import annotations

from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton, QSizePolicy

from .icons import ICON_SIZE, paint_icon
from .text_painting import write_text
from .theme import color, font

RAIL_WIDTH = 26


class Rail(QPushButton):
    """A narrow button along the canvas, with its title turned on its side, that opens a folded panel."""

    def __init__(self, icon: str, title: str, tip: str) -> None:
        super().__init__(title)
        self._icon_name = icon
        self.setToolTip(tip)
        self.setFixedWidth(RAIL_WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.hide()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), color("hover" if self.underMouse() else "panel"))
            paint_icon(painter, self._icon_name, QPointF((RAIL_WIDTH - ICON_SIZE) / 2, 12), color("accent"))
            painter.translate(RAIL_WIDTH, 36)
            painter.rotate(90)
            line = QRect(0, 0, self.height(), RAIL_WIDTH)
            write_text(painter, line, self.text(), font(12), "text", Qt.AlignmentFlag.AlignVCenter)

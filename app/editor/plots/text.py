"""Painting one line of plain text."""

from __future__ import annotations

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QPainter

from ..theme import color

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def draw_text(
    painter: QPainter, area: QRectF, text: str, face: QFont, tint: str, align: Qt.AlignmentFlag = LEFT
) -> None:
    """What does not fit ends in an ellipsis."""
    if text:
        painter.setFont(face)
        painter.setPen(color(tint))
        painter.drawText(
            area,
            align | Qt.TextFlag.TextSingleLine,
            QFontMetricsF(face).elidedText(text, Qt.TextElideMode.ElideRight, area.width()),
        )


def draw_upright(painter: QPainter, area: QRectF, text: str, face: QFont, tint: str) -> None:
    """Centred, and read from below."""
    painter.save()
    painter.translate(area.bottomLeft())
    painter.rotate(-90)
    draw_text(painter, QRectF(0, 0, area.height(), area.width()), text, face, tint, Qt.AlignmentFlag.AlignCenter)
    painter.restore()

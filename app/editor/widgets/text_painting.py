"""Painting plain text."""

from __future__ import annotations

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QFontMetricsF, QPainter

from .theme import color, font

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTER = Qt.AlignmentFlag.AlignCenter
WRAPPED = Qt.TextFlag.TextWordWrap


def whole_width(text: str, pixels: int, bold: bool = False) -> int:
    """Return a text's width in whole pixels, in the font of this size."""
    return QFontMetrics(font(pixels, bold)).horizontalAdvance(text)


def exact_width(text: str, pixels: int, bold: bool = False) -> float:
    """Return a text's width in pixels, unrounded, in the font of this size."""
    return QFontMetricsF(font(pixels, bold)).horizontalAdvance(text)


def write_text(painter: QPainter, area: QRect | QRectF, text: str, face: QFont, tint: str, flags: int) -> None:
    """Draw a whole text in the theme's colour `tint`. `flags` are Qt's for its alignment and wrapping."""
    painter.setFont(face)
    painter.setPen(color(tint))
    painter.drawText(area, flags, text)


def draw_text(
    painter: QPainter, area: QRectF, text: str, face: QFont, tint: str, align: Qt.AlignmentFlag = LEFT
) -> None:
    """Draw one line of text in the theme's colour `tint`, elided if it does not fit."""
    if text:
        shown = QFontMetricsF(face).elidedText(text, Qt.TextElideMode.ElideRight, area.width())
        write_text(painter, area, shown, face, tint, align | Qt.TextFlag.TextSingleLine)


def draw_lines(painter: QPainter, area: QRectF, text: str, face: QFont) -> None:
    """Draw wrapped text on as many whole lines as fit. The last line is elided if need be."""
    metrics, words = QFontMetricsF(face), text.split()
    count = max(1, int((area.height() + 1) // metrics.lineSpacing()))
    for place in range(count):
        taken = len(words) if place + 1 == count else 1
        while taken < len(words) and metrics.horizontalAdvance(" ".join(words[: taken + 1])) < area.width():
            taken += 1
        line = QRectF(area.left(), area.top() + place * metrics.lineSpacing(), area.width(), metrics.lineSpacing())
        draw_text(painter, line, " ".join(words[:taken]), face, "text")
        del words[:taken]

"""Paints a drawing as PDF or PNG. It is a program, which `pdf_png` starts and hands its job."""

from __future__ import annotations

import json
import math
import sys
from typing import Any

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QPointF, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontMetricsF,
    QGuiApplication,
    QImage,
    QImageWriter,
    QPageSize,
    QPainter,
    QPainterPath,
    QPdfWriter,
    QPen,
)

from .drawing import DASH, WHITE, Drawing, Shape, Text
from .text_metrics import FAMILIES

_UNITS_AN_INCH, _DOTS_AN_INCH = 96, 300
_MAX_SIDE, _MAX_PIXELS = 30_000, 80e6
_LONGEST_PAGE = 14_400
"""In points. Readers refuse more."""
_LETTER_PIXELS = 100
"""Qt rounds a font's size and its letters' places, so text is set this large and scaled down."""


def _paint_shape(painter: QPainter, shape: Shape) -> None:
    path = QPainterPath(QPointF(*shape.start))
    for step in shape.steps:
        if len(step) == 1:
            path.lineTo(*step[0])
        else:
            path.cubicTo(*step[0], *step[1], *step[2])
    if shape.closed:
        path.closeSubpath()
    pen = QPen(QColor(shape.stroke), shape.weight)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    if shape.dashed:
        pen.setDashPattern([length / shape.weight for length in DASH])
    painter.setPen(pen if shape.stroke else Qt.PenStyle.NoPen)
    painter.setBrush(QColor(shape.fill) if shape.fill else Qt.BrushStyle.NoBrush)
    painter.drawPath(path)


def _paint_text(painter: QPainter, text: Text, family: str) -> None:
    font = QFont(family)
    font.setPixelSize(_LETTER_PIXELS)
    font.setBold(text.bold)
    font.setItalic(text.italic)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    scale = text.size / _LETTER_PIXELS
    natural = QFontMetricsF(font, painter.device()).horizontalAdvance(text.text) * scale
    width = min(natural, text.width)
    painter.save()
    painter.translate(text.left(width), text.y)
    painter.scale(scale * (width / natural if natural else 1), scale)
    painter.setFont(font)
    painter.setPen(QColor(text.color))
    painter.drawText(QPointF(0, 0), text.text)
    painter.restore()


def _paint(device: QImage | QPdfWriter, drawing: Drawing, scale: float) -> None:
    known = QFontDatabase.families()
    family = next((name for name in (*FAMILIES, "DejaVu Sans") if name in known), QFont().defaultFamily())
    painter = QPainter(device)
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
    painter.scale(scale, scale)
    painter.fillRect(0, 0, math.ceil(drawing.width) + 1, math.ceil(drawing.height) + 1, QColor(WHITE))
    for mark in drawing.marks:
        if isinstance(mark, Shape):
            _paint_shape(painter, mark)
        else:
            _paint_text(painter, mark, family)
    painter.end()


def _pdf(drawing: Drawing, title: str, buffer: QBuffer) -> None:
    points = min(72 / _UNITS_AN_INCH, _LONGEST_PAGE / max(drawing.width, drawing.height))
    size = QSizeF(math.ceil(drawing.width * points), math.ceil(drawing.height * points))
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setCreator("Gradwire")
    writer.setPageSize(QPageSize(size, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
    writer.setPageMargins(QMarginsF())
    _paint(writer, drawing, points * writer.resolution() / 72)


def _png(drawing: Drawing, title: str, buffer: QBuffer) -> None:
    width, height = drawing.width, drawing.height
    scale = min(
        _DOTS_AN_INCH / _UNITS_AN_INCH, _MAX_SIDE / max(width, height), math.sqrt(_MAX_PIXELS / (width * height))
    )
    image = QImage(math.ceil(width * scale), math.ceil(height * scale), QImage.Format.Format_RGB32)
    _paint(image, drawing, scale)
    dots = round(scale * _UNITS_AN_INCH / 0.0254)
    image.setDotsPerMeterX(dots)
    image.setDotsPerMeterY(dots)
    image.setText("Title", title)
    writer = QImageWriter(buffer, b"png")
    if not writer.write(image):
        sys.exit(writer.errorString())


def main(job: dict[str, Any]) -> None:
    """Paint the drawing that `job` describes, and write the file to standard output."""
    application = QGuiApplication(["Gradwire"])
    if not QFontDatabase.families():
        sys.exit("no font is installed")
    marks = [Text(**mark) if "text" in mark else Shape(**mark) for mark in job["marks"]]
    buffer = QBuffer(application)
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    paint = _pdf if job["format"] == "pdf" else _png
    paint(Drawing(marks, job["width"], job["height"]), job["title"], buffer)
    sys.stdout.buffer.write(buffer.data().data())


if __name__ == "__main__":
    main(json.load(sys.stdin))

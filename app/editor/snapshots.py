"""A widget as a PNG or SVG file."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QImage, QImageWriter, QPaintDevice, QPainter, QRegion
from PySide6.QtWidgets import QWidget

from ...nodes.files import write_atomically
from .theme import color, font

_SHARPNESS, _HEADING = 2, 28


def _paint(widget: QWidget, heading: str, size: QSize, device: QPaintDevice) -> None:
    with QPainter(device) as painter:
        painter.fillRect(QRect(QPoint(), size), color("panel"))
        if heading:
            line = QRect(16, 4, size.width() - 24, _HEADING - 4)
            painter.setFont(font(12))
            painter.setPen(color("text"))
            text = painter.fontMetrics().elidedText(heading, Qt.TextElideMode.ElideRight, line.width())
            painter.drawText(line, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)
        widget.render(painter, QPoint(0, size.height() - widget.height()), QRegion(), QWidget.RenderFlag.DrawChildren)


def save_view(widget: QWidget, path: Path, heading: str = "") -> None:
    size = widget.size() + QSize(0, _HEADING if heading else 0)
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if path.suffix == ".svg":
        from PySide6.QtSvg import QSvgGenerator

        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
        drawing.setOutputDevice(buffer)
        drawing.setSize(size)
        drawing.setViewBox(QRect(QPoint(), size))
        drawing.setTitle(path.stem)
        _paint(widget, heading, size, drawing)
    else:
        image = QImage(size * _SHARPNESS, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(_SHARPNESS)
        _paint(widget, heading, size, image)
        QImageWriter(buffer, b"png").write(image)
    write_atomically(path, bytes(buffer.data().data()))

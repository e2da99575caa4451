"""A view that is no chart, such as a table, as a PNG or SVG file."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint, QRect
from PySide6.QtGui import QImage, QImageWriter, QPaintDevice, QPainter, QRegion
from PySide6.QtWidgets import QWidget

from ...nodes.files import write_atomically
from .theme import color

_SHARPNESS = 2


def _paint(widget: QWidget, device: QPaintDevice) -> None:
    with QPainter(device) as painter:
        painter.fillRect(widget.rect(), color("panel"))
        widget.render(painter, QPoint(), QRegion(), QWidget.RenderFlag.DrawChildren)


def save_view(widget: QWidget, path: Path) -> None:
    size = widget.size()
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if path.suffix == ".svg":
        from PySide6.QtSvg import QSvgGenerator

        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
        drawing.setOutputDevice(buffer)
        drawing.setSize(size)
        drawing.setViewBox(QRect(QPoint(), size))
        drawing.setTitle(path.stem)
        _paint(widget, drawing)
    else:
        image = QImage(size * _SHARPNESS, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(_SHARPNESS)
        _paint(widget, image)
        QImageWriter(buffer, b"png").write(image)
    write_atomically(path, bytes(buffer.data().data()))

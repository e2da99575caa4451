"""A chart alone as a picture on white: PNG, SVG or PDF, in a file or on the clipboard."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QBuffer, QMarginsF, QMimeData, QRect, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QImage, QImageWriter, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtWidgets import QApplication

from ....nodes.files import write_atomically
from ..theme import painting_in

if TYPE_CHECKING:
    from .chart import Chart

FORMATS = {".png": "PNG", ".svg": "SVG", ".pdf": "PDF"}
TEXT_ON_SCREEN = 11
_POINTS_A_PIXEL = 0.75


@dataclass(frozen=True)
class PictureSize:
    """All in pixels. Lines and markers grow with the text."""

    width: int
    height: int
    text: int


def _paint(chart: Chart, size: PictureSize, device: QPaintDevice) -> None:
    """Lay the chart out anew for this size, with the user's zoom and choice of series."""
    from .drawing.plot import Plot

    scale = size.text / TEXT_ON_SCREEN
    width, height = round(size.width / scale), round(size.height / scale)
    with painting_in("light"), QPainter(device) as painter:
        target = QRectF(0, 0, device.width(), device.height())
        painter.fillRect(target, Qt.GlobalColor.white)
        if spec := chart.spec_for(width, height):
            plot = Plot(for_export=True)
            plot.resize(width, height)
            plot.zoom = chart.zoom
            plot.draw(spec, chart.hidden)
            plot.scene().render(painter, target, QRectF(0, 0, width, height), Qt.AspectRatioMode.IgnoreAspectRatio)
            plot.deleteLater()


def image_of(chart: Chart, size: PictureSize) -> QImage:
    image = QImage(size.width, size.height, QImage.Format.Format_RGB32)
    _paint(chart, size, image)
    return image


def picture_bytes(chart: Chart, size: PictureSize, suffix: str) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    title = chart.spec.title if chart.spec else ""
    # pyqtgraph records some items for the screen's resolution, and Qt would rescale them for another.
    resolution = QImage(1, 1, QImage.Format.Format_RGB32).logicalDpiX()
    if suffix == ".svg":
        from PySide6.QtSvg import QSvgGenerator

        # In SVG 1.1, Qt never lifts the clipping of the data, and all texts after it are cut off.
        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.SvgTiny12)
        drawing.setOutputDevice(buffer)
        drawing.setResolution(resolution)
        drawing.setSize(QSize(size.width, size.height))
        drawing.setViewBox(QRect(0, 0, size.width, size.height))
        drawing.setTitle(title)
        _paint(chart, size, drawing)
        # A program that lacks the font would take one with serifs.
        return re.sub(rb'(?<=\s)font-family="([^"]*)"', rb'font-family="\1, sans-serif"', bytes(buffer.data().data()))
    if suffix == ".pdf":
        page = QPdfWriter(buffer)
        page.setResolution(resolution)
        page.setPageSize(QPageSize(QSizeF(size.width, size.height) * _POINTS_A_PIXEL, QPageSize.Unit.Point))
        page.setPageMargins(QMarginsF())
        page.setTitle(title)
        page.setCreator("Gradwire")
        _paint(chart, size, page)
    else:
        QImageWriter(buffer, b"png").write(image_of(chart, size))
    return bytes(buffer.data().data())


def save_picture(chart: Chart, size: PictureSize, path: Path) -> None:
    """In the format that the path's suffix names."""
    write_atomically(path, picture_bytes(chart, size, path.suffix))


def copy_picture(chart: Chart, size: PictureSize) -> None:
    """In all three formats, of which the program that pastes takes the best that it knows."""
    content = QMimeData()
    content.setImageData(image_of(chart, size))
    content.setData("image/svg+xml", picture_bytes(chart, size, ".svg"))
    content.setData("application/pdf", picture_bytes(chart, size, ".pdf"))
    QApplication.clipboard().setMimeData(content)

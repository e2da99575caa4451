"""A picture on white as PNG, SVG or PDF, in a file or on the clipboard."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QMimeData, QPoint, QRect, QSize, QSizeF, Qt
from PySide6.QtGui import QImage, QImageWriter, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtWidgets import QApplication

from ....nodes.storage.atomic import write_atomically
from .theme import painting_in

_POINTS_A_PIXEL = 0.75


@dataclass(frozen=True)
class Paintable:
    """A picture that is painted on demand, so that it can be saved or copied in any format."""

    title: str
    size: QSize
    paint: Callable[[QPainter], None]
    """Paints an area of that size. It is called with the light theme's colours in force."""
    sharpness: int = 1
    """How many of a PNG's pixels go to one of `size`."""

    def _paint_on(self, device: QPaintDevice) -> None:
        with painting_in("light"), QPainter(device) as painter:
            painter.fillRect(0, 0, device.width(), device.height(), Qt.GlobalColor.white)
            painter.scale(device.width() / self.size.width(), device.height() / self.size.height())
            self.paint(painter)

    def image(self) -> QImage:
        """Paint the picture into a raster image."""
        image = QImage(self.size * self.sharpness, QImage.Format.Format_RGB32)
        self._paint_on(image)
        return image

    def encoded(self, suffix: str) -> bytes:
        """Return the content of a file of the picture. `suffix` is ".png", ".svg" or ".pdf"."""
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        # pyqtgraph records some items for the screen's resolution, and Qt would rescale them for another.
        resolution = QImage(1, 1, QImage.Format.Format_RGB32).logicalDpiX()
        if suffix == ".svg":
            from PySide6.QtSvg import QSvgGenerator

            # In SVG 1.1, Qt never lifts the clipping of the data, and all texts after it are cut off.
            svg = QSvgGenerator(QSvgGenerator.SvgVersion.SvgTiny12)
            svg.setOutputDevice(buffer)
            svg.setResolution(resolution)
            svg.setSize(self.size)
            svg.setViewBox(QRect(QPoint(), self.size))
            svg.setTitle(self.title)
            self._paint_on(svg)
            # A program that lacks the font would take one with serifs.
            text = bytes(buffer.data().data())
            return re.sub(rb'(?<=\s)font-family="([^"]*)"', rb'font-family="\1, sans-serif"', text)
        if suffix == ".pdf":
            page = QPdfWriter(buffer)
            page.setResolution(resolution)
            points = QSizeF(self.size) * _POINTS_A_PIXEL
            page.setPageSize(QPageSize(points, QPageSize.Unit.Point))
            page.setPageMargins(QMarginsF())
            page.setTitle(self.title)
            page.setCreator("Gradwire")
            self._paint_on(page)
        else:
            QImageWriter(buffer, b"png").write(self.image())
        return bytes(buffer.data().data())

    def save(self, path: Path) -> None:
        """Write the picture in the format that the path's suffix names."""
        write_atomically(path, self.encoded(path.suffix))

    def copy(self) -> None:
        """Put the picture on the clipboard in all three formats, so that the pasting program can take the best."""
        content = QMimeData()
        content.setImageData(self.image())
        content.setData("image/svg+xml", self.encoded(".svg"))
        content.setData("application/pdf", self.encoded(".pdf"))
        QApplication.clipboard().setMimeData(content)

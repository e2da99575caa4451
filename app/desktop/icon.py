"""The application's icon in the formats of Windows and macOS."""

from __future__ import annotations

import io
from typing import Literal

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from ... import resources

_SIDE = 1024


def icon_file(format: Literal["ICO", "ICNS"]) -> bytes:
    """Return a file that has the icon at all the usual sizes."""
    image = QImage(_SIDE, _SIDE, QImage.Format.Format_RGBA8888)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(resources.ICON)).render(painter)
    file = io.BytesIO()
    Image.frombytes("RGBA", (_SIDE, _SIDE), bytes(image.constBits())).save(file, format)
    return file.getvalue()

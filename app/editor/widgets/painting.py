"""Painting rounded boxes, rules and arrays of pixels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPaintDevice, QPainter, QPen


def smooth_painter(device: QPaintDevice) -> QPainter:
    """Begin painting with antialiasing. Use the painter in a `with` statement, which ends it."""
    painter = QPainter(device)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    return painter


def use_fill(painter: QPainter, tint: QColor) -> None:
    """Have the shapes that follow filled with a colour, and drawn without an outline."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(tint)


def draw_box(
    painter: QPainter, area: QRectF, radius: float, fill: QColor, edge: QPen | QColor | Qt.PenStyle = Qt.PenStyle.NoPen
) -> None:
    """Draw a filled rectangle with round corners. The painter keeps this pen and brush."""
    painter.setPen(edge)
    painter.setBrush(fill)
    painter.drawRoundedRect(area, radius, radius)


def inset(area: QRect | QRectF, margin: float) -> QRectF:
    """Return an area less a margin on all sides. A margin of 0.5 puts a thin outline on whole pixels."""
    return QRectF(area).adjusted(margin, margin, -margin, -margin)


def fill_sharply(painter: QPainter, area: QRectF, tint: QColor) -> None:
    """Fill an area on whole device pixels, so that at a scale such as 1.25 lines are neither blurred nor uneven."""
    to_screen = painter.deviceTransform()
    exact = to_screen.mapRect(area)
    width, height = max(1, math.floor(exact.width() + 0.25)), max(1, math.floor(exact.height() + 0.25))
    whole = QRectF(round(exact.center().x() - width / 2), round(exact.center().y() - height / 2), width, height)
    painter.fillRect(to_screen.inverted()[0].mapRect(whole), tint)


def paint_pixels(painter: QPainter, area: QRectF, pixels: NDArray[Any], *, smooth: bool = False) -> None:
    """Paint grey or RGB bytes of shape (height, width, channels), stretched over an area."""
    height, width = pixels.shape[:2]
    content = np.broadcast_to(pixels, (height, width, 3)).astype(np.uint8).tobytes()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    painter.drawImage(area, QImage(content, width, height, 3 * width, QImage.Format.Format_RGB888))


def fitted(area: QRectF, height: float, width: float) -> QRectF:
    """Return the largest rectangle of these proportions that fits in the middle of an area."""
    scale = min(area.width() / width, area.height() / height)
    target = QRectF(0, 0, width * scale, height * scale)
    target.moveCenter(area.center())
    return target

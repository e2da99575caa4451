"""Numbers as colours, and arrays of colours as images."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from ..theme import color

# Samples of viridis, by van der Walt and Smith (CC0), and the hues of Okabe and Ito, which all can tell apart.
_VIRIDIS = ("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725")
_MORE_CLASSES = ("#009e73", "#cc79a7", "#f0e442", "#d55e00", "#56d4e9", "#a78bfa", "#bbbbbb", "#8c6d31")


def class_color(place: int) -> QColor:
    place %= 2 + len(_MORE_CLASSES)
    return color(("accent", "validation")[place]) if place < 2 else QColor(_MORE_CLASSES[place - 2])


def rgb_of(tint: QColor) -> NDArray[Any]:
    return np.array([tint.red(), tint.green(), tint.blue()], float)


@cache
def _scale(signed: bool) -> NDArray[np.uint8]:
    tints = [color("validation"), color("canvas"), color("accent")] if signed else list(map(QColor, _VIRIDIS))
    anchors, places = np.array(list(map(rgb_of, tints))), np.linspace(0, len(tints) - 1, 256)
    return np.column_stack([np.interp(places, range(len(tints)), part) for part in anchors.T]).astype(np.uint8)


def levels(values: NDArray[Any], axis: tuple[int, ...]) -> NDArray[np.uint8]:
    """Stretched from 0 to 255 over these axes."""
    wide = values.astype(np.float64)
    low, high = wide.min(axis, keepdims=True), wide.max(axis, keepdims=True)
    return np.asarray((wide - low) / np.where(high > low, high - low, 1) * 255, np.uint8)


def viridis(values: NDArray[Any], axis: tuple[int, ...]) -> NDArray[np.uint8]:
    return np.asarray(_scale(False)[levels(values, axis)])


def signed(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Blue above 0, and orange below."""
    reach = float(np.percentile(np.abs(values), 99.5)) or 1
    return np.asarray(_scale(True)[((values / reach).clip(-1, 1) * 127.5 + 127.5).astype(np.uint8)])


def paint_pixels(painter: QPainter, area: QRectF, pixels: NDArray[Any], *, smooth: bool = False) -> None:
    """Grey or RGB bytes."""
    height, width = pixels.shape[:2]
    content = np.broadcast_to(pixels, (height, width, 3)).astype(np.uint8).tobytes()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    painter.drawImage(area, QImage(content, width, height, 3 * width, QImage.Format.Format_RGB888))


def fitted(area: QRectF, height: float, width: float) -> QRectF:
    """The largest area of these proportions in the middle of another."""
    scale = min(area.width() / width, area.height() / height)
    target = QRectF(0, 0, width * scale, height * scale)
    target.moveCenter(area.center())
    return target

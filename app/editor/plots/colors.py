"""Numbers as colours, and arrays of colours as images."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from ..theme import color, colors_of, shown_theme

# Samples of viridis, by van der Walt and Smith (CC0).
_VIRIDIS = ("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725")


def class_color(place: int) -> QColor:
    """Ten, which stay apart with each kind of colour blindness."""
    colors = colors_of(shown_theme())
    names = [colors["accent"], colors["validation"], *colors["classes"]]
    return QColor(names[place % len(names)])


def mixed(ground: str, tint: str, share: float) -> QColor:
    red, green, blue = np.rint(rgb_of(color(ground)) * (1 - share) + rgb_of(color(tint)) * share).astype(int).tolist()
    return QColor(red, green, blue)


def _luminance(tint: QColor) -> float:
    return float((rgb_of(tint) / 255) ** 2.2 @ (0.2126, 0.7152, 0.0722))


def ink_on(ground: QColor) -> str:
    """The name of the colour for text that is best read on this one."""
    level = _luminance(ground) + 0.05
    return max(("text", "on_accent"), key=lambda ink: abs(math.log((_luminance(color(ink)) + 0.05) / level)))


def rgb_of(tint: QColor) -> NDArray[Any]:
    return np.array([tint.red(), tint.green(), tint.blue()], float)


@cache
def _scale(signed: bool, theme: str = "") -> NDArray[np.uint8]:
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
    return np.asarray(_scale(True, shown_theme())[((values / reach).clip(-1, 1) * 127.5 + 127.5).astype(np.uint8)])


def fill_sharply(painter: QPainter, area: QRectF, tint: QColor) -> None:
    """On whole pixels of the screen, so that at a scale such as 1.25 rules are neither blurred nor uneven."""
    to_screen = painter.deviceTransform()
    exact = to_screen.mapRect(area)
    width, height = max(1, math.floor(exact.width() + 0.25)), max(1, math.floor(exact.height() + 0.25))
    whole = QRectF(round(exact.center().x() - width / 2), round(exact.center().y() - height / 2), width, height)
    painter.fillRect(to_screen.inverted()[0].mapRect(whole), tint)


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

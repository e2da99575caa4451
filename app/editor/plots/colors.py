"""Numbers as colours, and the colour of text on them."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor

from ..charts.colors import lookup_table
from ..charts.spec import ColorScale
from ..widgets.theme import color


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
def _viridis_table() -> NDArray[np.uint8]:
    return lookup_table(ColorScale(0, 255))


def levels(values: NDArray[Any], axis: tuple[int, ...]) -> NDArray[np.uint8]:
    """Stretched from 0 to 255 over these axes."""
    wide = values.astype(np.float64)
    low, high = wide.min(axis, keepdims=True), wide.max(axis, keepdims=True)
    return np.asarray((wide - low) / np.where(high > low, high - low, 1) * 255, np.uint8)


def viridis(values: NDArray[Any], axis: tuple[int, ...]) -> NDArray[np.uint8]:
    return np.asarray(_viridis_table()[levels(values, axis)])

"""The colours of a chart's layers, in the theme that is shown."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor

from ..widgets.theme import colors_of, shown_theme
from .spec import Color, ColorScale


def resolve_color(color: Color, opacity: float = 1.0) -> QColor:
    """Return a colour in the present theme. Classes have ten, which stay apart with each kind of colour blindness."""
    theme = colors_of(shown_theme())
    if isinstance(color, str):
        result = QColor(theme.get(color) or theme["families"].get(color) or color)
    else:
        classes = [theme["accent"], theme["validation"], *theme["classes"]]
        result = QColor(classes[color % len(classes)])
    result.setAlphaF(opacity)
    return result


def lookup_table(scale: ColorScale) -> NDArray[np.uint8]:
    """Return 256 RGB colours, from the scale's low end to its high one."""
    anchors = np.array([rgb_of(color) for color in scale.colors])
    places = np.linspace(0, 1, 256) ** scale.power * (len(anchors) - 1)
    channels = [np.interp(places, np.arange(len(anchors)), channel) for channel in anchors.T]
    return np.column_stack(channels).round().astype(np.uint8)


def rgb_of(color: Color) -> NDArray[np.float64]:
    """Return a colour's red, green and blue, from 0 to 255."""
    tint = resolve_color(color)
    return np.array([tint.red(), tint.green(), tint.blue()], float)


def blend(ground: Color, tint: Color, share: float) -> str:
    """Return the colour that lies a `share` of the way from `ground` to `tint`, in the present theme."""
    red, green, blue = np.rint(rgb_of(ground) * (1 - share) + rgb_of(tint) * share).astype(int).tolist()
    return f"#{red:02x}{green:02x}{blue:02x}"


def _luminance(color: Color) -> float:
    return float((rgb_of(color) / 255) ** 2.2 @ (0.2126, 0.7152, 0.0722))


def text_color_on(ground: Color) -> str:
    """Return the name of the theme's text colour that contrasts more with a background."""
    level = _luminance(ground) + 0.05
    return max(("text", "on_accent"), key=lambda ink: abs(math.log((_luminance(ink) + 0.05) / level)))

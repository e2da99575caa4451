"""The colours of a chart's layers, in the theme that is shown."""

from __future__ import annotations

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
    anchors = np.array([[tint.red(), tint.green(), tint.blue()] for tint in map(resolve_color, scale.colors)], float)
    places = np.linspace(0, 1, 256) ** scale.power * (len(anchors) - 1)
    channels = [np.interp(places, np.arange(len(anchors)), channel) for channel in anchors.T]
    return np.column_stack(channels).round().astype(np.uint8)

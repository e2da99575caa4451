"""What the charts of pictures share: their room, and how values become colours."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...charts import SIGNED, Axis, Color, ColorScale, Span
from ...charts.colors import resolve_color

BAR_WIDTH = 66
"""About how many pixels a colour bar takes."""

ACROSS, DOWN = Axis(visible=False), Axis(visible=False, inverted=True)
"""The axes of pictures, whose positions need no ticks."""

MARK = "#ff5a3c"
"""It stands out against grey images and against both colour scales."""

_NOTABLE_SHARE = 0.2


@dataclass(frozen=True)
class Style:
    width: float
    height: float
    """The pixels within the chart's margins, caption and note."""
    tint: Color = "accent"
    """Of bars."""
    click_hint: str = ""
    """What a click does, for the tips of the elements that take one."""
    head: int | None = None
    """The attention head to show. By default it is their mean."""
    all_heads: bool = False

    def tip(self, *lines: str) -> str:
        return "\n".join(line for line in (*lines, self.click_hint) if line)


def value_span(values: NDArray[Any]) -> Span:
    return float(values.min()), float(values.max())


def signed_scale(values: NDArray[Any], title: str) -> ColorScale:
    """Blue above 0 and orange below, equally far."""
    reach = float(np.abs(values).max()) or 1.0
    return ColorScale(-reach, reach, SIGNED, title)


def scale_for(values: NDArray[Any], title: str) -> ColorScale:
    """A signed scale for values that reach well to both sides of 0, or else one from the least to the greatest."""
    low, high = value_span(values)
    if min(-low, high) > _NOTABLE_SHARE * max(-low, high):
        return signed_scale(values, title)
    return ColorScale(low, high, title=title)


def rgb_of(color: Color) -> NDArray[np.float64]:
    tint = resolve_color(color)
    return np.array([tint.red(), tint.green(), tint.blue()], float)


def blend(ground: Color, tint: Color, share: float) -> str:
    """A colour between two others, in the theme that is being painted."""
    red, green, blue = np.rint(rgb_of(ground) * (1 - share) + rgb_of(tint) * share).astype(int).tolist()
    return f"#{red:02x}{green:02x}{blue:02x}"


def as_bytes(images: NDArray[Any], span: Span | None = None) -> NDArray[np.uint8]:
    """Turn images with one or three channels into RGB bytes. `span` has the values of black and white."""
    black, white = span or value_span(images)
    levels = ((images.astype(float) - black) / (white - black or 1)).clip(0, 1) * 255
    return np.broadcast_to(levels.round(), (*images.shape[:-1], 3)).astype(np.uint8)

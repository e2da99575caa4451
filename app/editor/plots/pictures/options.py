"""What the charts of pictures share: their room, and how values become colours."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...charts import Axis, Color
from ...charts.colors import resolve_color

BAR_WIDTH = 66
"""About how many pixels a colour bar takes."""

ACROSS, DOWN = Axis(visible=False), Axis(visible=False, inverted=True)
"""The axes of pictures, whose positions need no ticks."""


@dataclass(frozen=True)
class PictureOptions:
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


def rgb_of(color: Color) -> NDArray[np.float64]:
    tint = resolve_color(color)
    return np.array([tint.red(), tint.green(), tint.blue()], float)


def blend(ground: Color, tint: Color, share: float) -> str:
    """A colour between two others, in the theme that is being painted."""
    red, green, blue = np.rint(rgb_of(ground) * (1 - share) + rgb_of(tint) * share).astype(int).tolist()
    return f"#{red:02x}{green:02x}{blue:02x}"

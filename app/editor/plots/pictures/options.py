"""What the charts of pictures share: their options, and their axes."""

from __future__ import annotations

from dataclasses import dataclass

from ...charts import Axis, Color

BAR_WIDTH = 66
"""About how many pixels a colour bar takes."""

ACROSS, DOWN = Axis(visible=False), Axis(visible=False, inverted=True)
"""The axes of pictures, whose positions need no ticks."""


@dataclass(frozen=True)
class PictureOptions:
    """The room that a picture's chart has, and the choices for how it is shown."""

    width: float
    height: float
    """The pixels within the chart's margins, caption and note."""
    tint: Color = "accent"
    """The colour of bars."""
    click_hint: str = ""
    """What a click does, for the tips of the elements that take one."""
    head: int | None = None
    """The attention head to show. By default it is their mean."""
    all_heads: bool = False

    def tip(self, *lines: str) -> str:
        """Join the lines of a tooltip, followed by what a click does."""
        return "\n".join(line for line in (*lines, self.click_hint) if line)

"""What a schema stores of a series: its timeline, and the calendar as an input kind."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .base import InputStep
from .dates import CYCLES, waves

Scaling = Literal["training", "window"]

TIME = "(time)"
"""The name under which the slots' times stand among the columns."""
FILLED, LEAD, REPEAT = "filled in", "steps ahead", "a season before"
"""The names of the features that come from a window, and not from a column."""


@dataclass(frozen=True, kw_only=True)
class Calendar(InputStep):
    """Encodes a series' time as sine and cosine of its place in each cycle, and in each half of it."""

    column_type = "date"

    step: Literal["calendar"] = "calendar"
    cycles: tuple[Literal["year", "week", "day"], ...]

    @property
    def features(self) -> list[str]:
        return [f"{wave} {part}{cycle}" for wave in ("sin", "cos") for cycle in self.cycles for part in ("", "half ")]

    @property
    def periods(self) -> list[float]:
        """The lengths of the cycles and of their halves, in seconds."""
        return [CYCLES[cycle] / times for cycle in self.cycles for times in (1, 2)]

    def is_valid(self) -> bool:
        return bool(self.cycles)

    def encode(self, values: NDArray[Any], dtype: Any) -> NDArray[Any]:
        return np.asarray(np.column_stack(waves(values, self.periods)), dtype)


@dataclass(frozen=True, kw_only=True)
class Clock:
    """How far apart a series' rows lie. Weekdays skip weekends; numbers are times that are not dates."""

    unit: Literal["seconds", "weekdays", "months", "numbers"]
    step: float


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """How a series' rows become windows. `time` and `series` are columns, and the lengths are in the clock's steps."""

    time: tuple[str, ...]
    series: tuple[str, ...]
    clock: Clock
    past: int
    horizon: int
    season: int
    longest_gap: int
    scaling: Scaling

    def is_valid(self) -> bool:
        """Whether its values are in range. A file may hold any."""
        is_positive = min(self.clock.step, self.past, self.horizon, self.season) > 0
        return bool(self.time) and is_positive and self.longest_gap >= 0


KINDS = (Calendar,)

"""Series."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..steps import Step

Scaling = Literal["training", "window"]


@dataclass(frozen=True, kw_only=True)
class Calendar(Step):
    """Sine and cosine of a time's place in each cycle, and in each half of it."""

    step: Literal["calendar"] = "calendar"
    cycles: tuple[Literal["year", "week", "day"], ...]

    @property
    def features(self) -> list[str]:
        return [f"{wave} {part}{cycle}" for wave in ("sin", "cos") for cycle in self.cycles for part in ("", "half ")]


@dataclass(frozen=True, kw_only=True)
class Clock:
    """How far apart a series' rows lie. Weekdays pass over weekends; numbers are times that are no dates."""

    unit: Literal["seconds", "weekdays", "months", "numbers"]
    step: float


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """How a series' rows become windows."""

    time: tuple[str, ...]
    series: tuple[str, ...]
    clock: Clock
    past: int
    horizon: int
    season: int
    longest_gap: int
    scaling: Scaling


TIME = "(time)"
"""The name under which the slots' times stand among the columns."""

FILLED, LEAD, REPEAT = "filled in", "steps ahead", "a season before"

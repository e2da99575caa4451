"""Dates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .numbers import Scaled

CYCLES = {"year": 365.2425 * 86400, "week": 7 * 86400, "day": 86400}
"""The calendar's cycles, in seconds."""


@dataclass(frozen=True, kw_only=True)
class Date(Scaled):
    """The standardised time, then sine and cosine of its place in the year, the week and the day. A blank is all 0."""

    step: Literal["date"] = "date"

    @property
    def features(self) -> list[str]:
        waves = [f"{self.column}, {wave} {cycle}" for wave in ("sin", "cos") for cycle in CYCLES]
        return [self.column, *waves, *self.blank_features]

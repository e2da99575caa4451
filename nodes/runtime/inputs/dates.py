"""Dates as an input kind. Their values are seconds since 1970."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..parsing.cells import Cells
from ..parsing.dates import are_times_of_day, clock_text, date_text, looks_like_date
from .base import MIN_MATCHING_SHARE
from .numbers import Scaled

CYCLES = {"year": 365.2425 * 86400, "week": 7 * 86400, "day": 86400}
"""The calendar's cycles, in seconds."""


def waves(seconds: NDArray[Any], periods: Sequence[float]) -> list[NDArray[Any]]:
    """Return the sines and the cosines of the times' places in each period."""
    angles = 2 * np.pi * seconds[:, None] / np.array(periods)
    return [np.sin(angles), np.cos(angles)]


@dataclass(frozen=True, kw_only=True)
class Date(Scaled):
    """Encodes the standardised time, then sine and cosine of its place in the year, week and day. A blank is all 0."""

    column_type = "date"
    guess_order = 1
    example = "a date such as 2024-03-25"

    step: Literal["date"] = "date"

    @classmethod
    def recognizes(cls, cells: Cells) -> bool:
        some = cells.take(np.arange(0, len(cells), 1 + len(cells) // 100))
        return bool(np.mean([looks_like_date(text) for text in some.tolist()]) >= MIN_MATCHING_SHARE)

    @property
    def features(self) -> list[str]:
        names = [f"{self.column}, {wave} {cycle}" for wave in ("sin", "cos") for cycle in CYCLES]
        return [self.column, *names, *self.blank_features]

    def encode(self, values: NDArray[Any], dtype: Any) -> NDArray[Any]:
        features = [self._standardized(values), *waves(values, list(CYCLES.values()))]
        return self._with_blank_flag(np.asarray(np.nan_to_num(np.column_stack(features)), dtype), values)

    def _value_text(self, value: float) -> str:
        is_clock = self.low is not None and self.high is not None and are_times_of_day(self.low, self.high)
        return clock_text(value) if is_clock and 0 <= value <= CYCLES["day"] else date_text(value)

    def preview(self, values: NDArray[Any], row: int) -> str:
        return "" if np.isnan(values[row]) else self._value_text(values[row])

    @property
    def typical_cell(self) -> str:
        return date_text(self.mean)

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        return date_text(float(random.normal(self.mean, self.scale)))


KINDS = (Date,)

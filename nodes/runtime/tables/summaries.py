"""What a column holds, in a few figures."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...numerals import cell_text, number_text
from ..columns import Categorical, ColumnType
from ..labels import normalize_label
from ..parsing.dates import are_times_of_day, clock_text, date_text

_BARS = 20
_LOOKED_AT = 20_000


@dataclass(frozen=True)
class ColumnInfo:
    """A column's type, and a summary of its values."""

    name: str
    type: ColumnType
    missing: int
    distinct: int | None = None
    mean: float | None = None
    shape: tuple[int, ...] | None = None
    bars: tuple[int, ...] = ()
    """A histogram of values, of texts' lengths, or of the commonest categories."""
    about: str = ""
    """What the bars span."""
    ends: tuple[float, float] | None = None
    """The least and the greatest of its numbers or dates."""

    @property
    def is_clock(self) -> bool:
        """Whether it holds times of day, with no date."""
        return self.type == "date" and self.ends is not None and are_times_of_day(*self.ends)


def _end_text(end: float) -> str:
    """A number of four digits gets no separator, since it may be a year."""
    return cell_text(end, 6) if abs(end) < 1e4 else number_text(end, 6 if abs(end) < 1e6 else 3)


def _histogram(values: NDArray[Any]) -> tuple[int, ...]:
    some = values[:: 1 + len(values) // _LOOKED_AT] / 2  # So that no difference overflows.
    low, high = some.min(), some.max()
    whole = high - low < _BARS and bool((some * 2 == (some * 2).round()).all())
    count = int(2 * (high - low)) + 1 if whole else _BARS
    return tuple(np.bincount(((some - low) / (high - low or 1) * count).astype(int).clip(0, count - 1)).tolist())


def summarize_numbers(name: str, kind: ColumnType, values: NDArray[Any]) -> ColumnInfo:
    """Summarise a column of numbers or dates."""
    with np.errstate(all="ignore"):
        total = float(values.sum())
    known = values if math.isfinite(total) else values[~np.isnan(values)]
    missing = len(values) - len(known)
    if not known.size:
        return ColumnInfo(name, kind, missing, 0 if kind == "date" else None)
    ends = float(known.min()), float(known.max())
    if kind == "date":
        about = " to ".join(clock_text(end) if are_times_of_day(*ends) else date_text(end)[:10] for end in ends)
        return ColumnInfo(name, kind, missing, len(np.unique(known)), bars=_histogram(known), about=about, ends=ends)
    mean = total / known.size if known is values else float(np.sum(known / known.size))
    about = " to ".join(map(_end_text, ends))
    return ColumnInfo(name, kind, missing, mean=mean, bars=_histogram(known), about=about, ends=ends)


def summarize_strings(name: str, kind: ColumnType, values: Categorical, keeps_case: bool = False) -> ColumnInfo:
    """Summarise a column of any type that is read as strings."""
    counts = values.counts()
    missing = counts.pop("", 0)
    distinct = len(counts)
    if kind == "category" and distinct < _LOOKED_AT:
        distinct = len({normalize_label(label, keeps_case) for label in counts})
    bars, about = tuple(sorted(counts.values(), reverse=True)[:_BARS]), f"{distinct:,} different"
    if kind == "text" and counts:
        words = np.array([len(text.split()) for text in list(counts)[:_LOOKED_AT]])
        bars, about = _histogram(words), f"{words.min():,} to {words.max():,} words"
    return ColumnInfo(name, kind, missing, distinct, bars=bars, about=about)

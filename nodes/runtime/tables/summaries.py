"""What a column holds, in a few figures."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...numerals import cell_text, number_text
from ..columns import Categorical, ColumnType
from ..labels import normalize_label
from ..parsing.dates import DAY, are_times_of_day, clock_text, date_text

_BARS = 20
_LOOKED_AT, _BLOCK_COLUMNS = 20_000, 200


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
    """A histogram of values, of texts' lengths, or of the most common categories."""
    about: str = ""
    """What the bars span."""
    ends: tuple[float, float] | None = None
    """The least and the greatest of its numbers or dates."""

    @property
    def is_clock(self) -> bool:
        """Whether it holds times of day, with no date."""
        return self.type == "date" and self.ends is not None and are_times_of_day(*self.ends)


def _range_text(ends: tuple[float, float]) -> str:
    """Both ends get separators, or neither. Numbers of four digits get none, since they may be years."""
    if max(map(abs, ends)) < 1e4:
        return " to ".join(cell_text(end, 6) for end in ends)
    return " to ".join(number_text(end, 6 if abs(end) < 1e6 else 3) for end in ends)


def _histograms(columns: NDArray[Any]) -> list[tuple[int, ...]]:
    """Count the values of each row of a matrix in bars. Each must have a value that is not NaN."""
    some = columns / 2  # So that no difference overflows.
    low, high = np.fmin.reduce(some, axis=1, keepdims=True), np.fmax.reduce(some, axis=1, keepdims=True)
    is_blank = np.isnan(some)
    whole = (high - low < _BARS) & (is_blank | (columns == columns.round())).all(axis=1, keepdims=True)
    counts = np.where(whole, 2 * np.minimum(high - low, _BARS) + 1, _BARS).astype(int)
    places = np.minimum((some - low) / np.where(high > low, high - low, 1) * counts, counts - 1)
    width = 2 * _BARS + 1
    places = np.where(is_blank, width - 1, places).astype(int) + width * np.arange(len(columns))[:, None]
    bars = np.bincount(places.reshape(-1), minlength=width * len(columns)).reshape(-1, width).tolist()
    used = np.where(high > low, counts, 1)[:, 0].tolist()
    return [tuple(own[:count]) for own, count in zip(bars, used, strict=True)]


def _histogram(values: NDArray[Any]) -> tuple[int, ...]:
    return _histograms(values[None, :: 1 + len(values) // _LOOKED_AT])[0]


def summarize_short_numbers(columns: Mapping[str, NDArray[Any]]) -> Iterator[ColumnInfo]:
    """Summarise many short columns of numbers at once. Those that are entirely blank or overflow are skipped."""
    names = list(columns)
    for start in range(0, len(names), _BLOCK_COLUMNS):
        block = names[start : start + _BLOCK_COLUMNS]
        matrix = np.array([columns[name] for name in block])
        missing = np.isnan(matrix).sum(axis=1)
        with np.errstate(all="ignore"):
            means = np.nansum(matrix, axis=1) / (matrix.shape[1] - missing)
        places = np.flatnonzero(np.isfinite(means))
        matrix = matrix[places]
        ends = zip(np.fmin.reduce(matrix, axis=1).tolist(), np.fmax.reduce(matrix, axis=1).tolist(), strict=True)
        for place, bars, span in zip(places.tolist(), _histograms(matrix), ends, strict=True):
            about, mean = _range_text(span), float(means[place])
            yield ColumnInfo(block[place], "number", int(missing[place]), mean=mean, bars=bars, about=about, ends=span)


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
        is_clock = are_times_of_day(*ends)
        about = " to ".join(clock_text(min(max(end, 0), DAY)) if is_clock else date_text(end)[:10] for end in ends)
        return ColumnInfo(name, kind, missing, len(np.unique(known)), bars=_histogram(known), about=about, ends=ends)
    mean = total / known.size if known is values else float(np.sum(known / known.size))
    about = _range_text(ends)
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

"""Quick statistical tests of whether one column depends on another."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.graph import random
from ...runtime.columns import Categorical
from ...runtime.inputs.text import tokenize

ColumnValues = Categorical | NDArray[Any]
"""A column: strings, or numbers with NaN for blanks."""

_MAX_CELLS, _MIN_ROWS, _MAX_ROWS = 2_000_000, 2_000, 20_000
_SMALLEST_BIN, _MAX_BINS = 10, 300
_SIGNIFICANCE = 1e-3
_MIN_DIFFERENCES = 10
_COMMON_WORDS, _CHARACTERS_READ = 200, 500


@dataclass(frozen=True)
class Dependence:
    """The outcome of a test of independence."""

    p_value: float
    strength: float
    """Chi-squared per row, less what chance gives. It is 0 for independent columns."""


def sample_rows(rows: NDArray[np.intp], columns: int) -> NDArray[np.intp]:
    """Pick enough rows for these tests. They come shuffled, so that the file's order cannot look like a pattern."""
    most = min(max(_MAX_CELLS // max(columns, 1), _MIN_ROWS), _MAX_ROWS)
    rows = rows[:: max(1, len(rows) // (4 * most))]
    return rows[random.permutation(0, "dependence", len(rows))[:most]]


def is_filled(values: ColumnValues) -> NDArray[np.bool_]:
    """Mark the rows that are not blank."""
    return ~values.among([""]) if isinstance(values, Categorical) else np.isfinite(values)


def levels_of(values: ColumnValues) -> NDArray[np.intp]:
    """Number the distinct values from 0, in rising order for numbers. Blanks share a level."""
    return np.unique(values.codes if isinstance(values, Categorical) else values, return_inverse=True)[1]


def ranks_of(numbers: NDArray[Any]) -> NDArray[np.float64]:
    """Rank numbers on a scale from -0.5 to 0.5. Ties share their mean rank, and blanks get 0."""
    known = np.isfinite(numbers)
    _, levels, counts = np.unique(numbers[known], return_inverse=True, return_counts=True)
    ranks = np.zeros(len(numbers))
    ranks[known] = (np.cumsum(counts) - counts / 2)[levels] / max(len(levels), 1) - 0.5
    return ranks


def bins_of(values: ColumnValues, count: int = 5) -> NDArray[np.intp]:
    """Put numbers in `count` quantile bins and one for blanks. Categories are their own bins; rare ones share one."""
    if isinstance(values, Categorical):
        sizes = np.bincount(values.codes)
        common = np.argsort(-sizes, kind="stable")[:_MAX_BINS]
        common = common[sizes[common] >= _SMALLEST_BIN]
        return levels_of(np.where(np.isin(values.codes, common), values.codes, -1))
    return levels_of(np.where(np.isfinite(values), np.floor((ranks_of(values) + 0.5) * count), count))


def word_columns(texts: Categorical) -> list[ColumnValues]:
    """Turn a column of texts into one column for each common word, which says whether a row has it."""
    present = np.unique(texts.codes).tolist()
    words = [set(tokenize(texts.labels[code][:_CHARACTERS_READ], "words", True)) for code in present]
    counts = Counter(word for found in words for word in sorted(found))
    places = levels_of(texts)
    return [
        Categorical(np.array([word in found for found in words], np.int32)[places], ["absent", "present"])
        for word, _ in counts.most_common(_COMMON_WORDS)
    ]


def cross_table(first: NDArray[np.intp], second: NDArray[np.intp]) -> NDArray[np.intp]:
    """Count the rows for each pair of bins."""
    height, width = int(first.max()) + 1, int(second.max()) + 1
    return np.bincount(first * width + second, minlength=height * width).reshape(height, width)


def dependence(first: NDArray[np.intp], second: NDArray[np.intp]) -> Dependence:
    """Run Pearson's chi-squared test on two binned columns."""
    counts = cross_table(first, second)
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    if not freedom:
        return Dependence(1.0, 0.0)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(first)
    # A floor under the expected counts keeps one row in a nearly empty cell from looking significant.
    statistic = float(np.sum((counts - expected) ** 2 / np.maximum(expected, 1)))
    # Wilson and Hilferty's approximation: the statistic's cube root is close to normal.
    variance = 2 / (9 * freedom)
    z = ((statistic / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(variance)
    return Dependence(math.erfc(z / math.sqrt(2)) / 2, (statistic - freedom) / len(first))


def explained_share(numbers: NDArray[Any], groups: NDArray[np.intp]) -> float:
    """Measure the fraction of the variance that lies between groups, adjusted for their number."""
    sizes = np.bincount(groups)
    if len(sizes) >= len(numbers) or not numbers.var():
        return 0.0
    within = numbers - (np.bincount(groups, numbers) / sizes)[groups]
    return float(1 - np.sum(within**2) / (len(numbers) - len(sizes)) / numbers.var(ddof=1))


def constancy(groups: NDArray[np.intp], values: ColumnValues) -> float:
    """Measure how often two rows of a group have the same value: 1 if always, and 0 if as often as any two rows.

    It is also 0 if chance would make so few of them differ that their agreement shows nothing.
    """
    levels, sizes = levels_of(values), np.bincount(groups)
    by_chance = (len(groups) - len(sizes)) * (1 - np.sum((np.bincount(levels) / len(levels)) ** 2))
    if by_chance < _MIN_DIFFERENCES:
        return 0.0
    width = int(levels.max()) + 1
    pairs, counts = np.unique(groups * width + levels, return_counts=True)
    equal_pairs = np.bincount(pairs // width, counts**2)
    differences = np.sum(sizes - equal_pairs / sizes)
    return float(1 - differences / by_chance)


def as_numbers(values: ColumnValues) -> NDArray[np.float64]:
    """Turn a column into centred numbers: its ranks, or whether a row has the most common category."""
    if isinstance(values, Categorical):
        commonest = values.codes == np.bincount(values.codes).argmax()
        return np.asarray(commonest - commonest.mean())
    return ranks_of(values)


def _correlation_p_value(first: NDArray[Any], second: NDArray[Any]) -> float:
    spread = math.sqrt(np.sum(first**2) * np.sum(second**2))
    if not spread:
        return 1.0
    return math.erfc(abs(float(first @ second)) / spread * math.sqrt((len(first) - 1) / 2))


def predicts(columns: Collection[ColumnValues], target: ColumnValues) -> bool:
    """Whether any of the columns tells something about the target, beyond chance."""
    target_bins, target_numbers = bins_of(target), as_numbers(target)
    limit = _SIGNIFICANCE / max(len(columns), 1)
    # The correlation finds weak trends in few rows, and the bins find any other shape.
    return any(
        _correlation_p_value(as_numbers(values), target_numbers) < limit
        or dependence(bins_of(values), target_bins).p_value < limit
        for values in columns
    )

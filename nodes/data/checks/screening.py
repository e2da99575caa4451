"""Sifting thousands of columns at once for the few that may have an exact relation to a target."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runtime.columns import Categorical
from .dependence import ColumnValues, levels_of

_MIN_COLUMNS, _BLOCK_VALUES = 200, 2**16
_FEWEST_BLANKS = 10
_OF_CHANCE = 0.8
"""In an exact relation, neighbours differ far less than this fraction of what chance gives."""


def _may_have_placeholder(ordered: NDArray[Any], distinct: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the sorted columns with many values whose maximum, or whose non-zero minimum, is common."""
    least, most = ordered[:, 0], np.fmax.reduce(ordered, axis=1)
    is_least = ordered == least[:, None]
    following = np.fmin.reduce(np.where(is_least, np.nan, ordered), axis=1)
    is_apart = (least < 0) | (following - least > (most - following) / 2)
    has_common_least = (is_least.sum(axis=1) >= _FEWEST_BLANKS) & is_apart
    has_common_most = (ordered == most[:, None]).sum(axis=1) >= _FEWEST_BLANKS
    return np.asarray((distinct > 10) & (has_common_least | has_common_most))


def _may_relate(columns: NDArray[Any], levels: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Mark the columns in whose order the target changes little, or that change little in the target's order."""
    rows, counts = len(levels), np.bincount(levels)
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    ranks = (np.cumsum(counts) - counts / 2).astype(np.float32)[levels]
    steps = np.abs(np.diff(ranks[order], axis=1))
    by_chance = 2 * (np.sort(ranks) @ (2 * np.arange(rows) - rows + 1)) / rows
    found = steps.sum(axis=1) < _OF_CHANCE * by_chance
    found |= np.count_nonzero(steps, axis=1) < _OF_CHANCE * rows * (1 - np.sum((counts / rows) ** 2))

    opens = np.ones(columns.shape, bool)
    opens[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(opens)
    shares = np.diff(starts, append=opens.size) / rows
    differing = rows * (1 - np.bincount(starts // rows, shares**2))
    by_target = columns[:, np.argsort(levels, kind="stable")]
    found |= np.count_nonzero(by_target[:, 1:] != by_target[:, :-1], axis=1) < _OF_CHANCE * differing
    has_blanks = np.isnan(columns).sum(axis=1) >= _FEWEST_BLANKS
    return np.asarray(found | has_blanks | _may_have_placeholder(ordered, opens.sum(axis=1)))


def worth_testing(inputs: Mapping[str, ColumnValues], target: ColumnValues) -> list[str]:
    """List the inputs that may give a target away on their own. Only a wide table's numbers are sifted."""
    numbers = {name: values for name, values in inputs.items() if not isinstance(values, Categorical)}
    if len(numbers) < _MIN_COLUMNS:
        return list(inputs)
    names, levels, width = list(numbers), levels_of(target), max(1, _BLOCK_VALUES // len(target))
    unrelated: set[str] = set()
    for start in range(0, len(names), width):
        block = names[start : start + width]
        marks = _may_relate(np.array([numbers[name] for name in block]), levels).tolist()
        unrelated.update(name for name, may_relate in zip(block, marks, strict=True) if not may_relate)
    return [name for name in inputs if name not in unrelated]

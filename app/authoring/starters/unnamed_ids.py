"""Recognising an id by its values alone: there are many, with few rows each, and those rows share their target."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ....nodes.data.checks.dependence import ColumnValues, as_numbers, constancy, explained_share, predicts
from ....nodes.runtime.columns import Categorical

_FEW_ROWS = 30
_LARGEST_SHARE = 0.2
_NEARLY_CONSTANT = 0.75
"""Of two classes, about one label in fifteen may differ from its group's."""
_NEARLY_EQUAL = 0.999
"""The share of a numeric target's variance. A shop, whose rows have noise of their own, explains less."""
_MAX_NEIGHBOR_CORRELATION = 0.3


def min_values(rows: int) -> float:
    """How many values leave few rows for each: up to 30, or in a large table as many as there are values."""
    return min(rows / _FEW_ROWS, math.sqrt(rows))


def fixes_the_target(groups: NDArray[np.intp], target: ColumnValues) -> bool:
    """Whether there are many small groups, within which the target is constant or nearly so."""
    sizes = np.bincount(groups)
    if len(sizes) < min_values(len(groups)) or sizes.max() > _LARGEST_SHARE * len(groups):
        return False
    if constancy(groups, target) >= _NEARLY_CONSTANT:
        return True
    # A handful of repeats can agree by chance.
    if len(groups) < 2 * len(sizes) or isinstance(target, Categorical):
        return False
    return explained_share(as_numbers(target), groups) >= _NEARLY_EQUAL


def is_measurement(numbers: NDArray[np.float64], target: ColumnValues) -> bool:
    """Whether numbers that are close have similar targets, as ages do and customers' numbers do not."""
    distinct, firsts = np.unique(numbers, return_index=True)
    targets = as_numbers(target[firsts])
    if abs(targets[1:] @ targets[:-1]) >= _MAX_NEIGHBOR_CORRELATION * (targets @ targets):
        return True
    return predicts([distinct], target[firsts])

"""Deciding whether a target of whole numbers is an amount, such as a grade, or a code for a class."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....nodes.data.checks.column_names import words_of
from ....nodes.data.checks.dependence import ColumnValues, bins_of, cross_table, levels_of, predicts
from ....nodes.runtime.columns import Categorical

_AMOUNT_WORDS = frozenset(
    words_of(
        "age amount cost count days duration grade hours level mark marks months num points price priority qty quality "
        "quantity rank rating ratings rooms bedrooms children satisfaction score severity size stage star stars total "
        "years"
    )
)
_CLASS_WORDS = frozenset(
    words_of(
        "activity category class cluster code cultivar digit genre group id intent kind label labels letter segment "
        "species status topic type variety"
    )
)
_MAX_COUNTED_CLASSES, _MAX_JUDGED_LEVELS = 10, 50
_SMALLEST_LEVEL = 10
_ORDERED, _UNORDERED = 0.8, 0.5
"""Shares of the triples of levels that are in order. Chance gives a third."""


@dataclass(frozen=True)
class TargetType:
    """Whether a target is predicted as a number or as classes, and a clause that says why."""

    is_number: bool
    reason: str


def _distances(inputs: Collection[ColumnValues], levels: NDArray[np.intp]) -> NDArray[np.float64]:
    """Measure how far apart the inputs' distributions are, for each pair of the target's levels."""
    sizes = np.bincount(levels)
    distances = np.zeros((len(sizes), len(sizes)))
    for values in inputs:
        shares = cross_table(levels, bins_of(values, 10)) / sizes[:, None]
        if not isinstance(values, Categorical):
            shares = shares.cumsum(axis=1)
        # Sampling noise alone sets a rare level apart from all others, so it is subtracted.
        noise = np.sum(shares * (1 - shares), axis=1) / (sizes - 1)
        distances += np.sum((shares[:, None] - shares[None]) ** 2, axis=-1) - noise[:, None] - noise[None]
    return distances


def _share_in_order(inputs: Collection[ColumnValues], target: NDArray[Any]) -> float | None:
    """Measure how often the outer two of three levels are the least alike. None if the inputs cannot tell."""
    levels = levels_of(target)
    common = np.bincount(levels)[levels] >= _SMALLEST_LEVEL
    inputs, levels = [values[common] for values in inputs], levels_of(target[common])
    count = len(np.unique(levels))
    # Three classes often line up by chance, as the three species of iris do.
    if not 4 <= count <= _MAX_JUDGED_LEVELS:
        return None
    if not predicts(inputs, Categorical(levels, [str(level) for level in range(count)])):
        return None
    distances = _distances(inputs, levels)
    low, middle, high = np.array(list(itertools.combinations(range(count), 3))).T
    in_order = distances[low, high] > np.maximum(distances[low, middle], distances[middle, high])
    # A triple is only as sure as its rarest level.
    return float(np.average(in_order, weights=np.bincount(levels)[[low, middle, high]].min(axis=0)))


def target_type(name: str, target: NDArray[Any], inputs: Collection[ColumnValues]) -> TargetType | None:
    """Judge a target of whole numbers by its name, and then by the inputs. None if it is plainly a number."""
    levels = np.unique(target)
    if not 2 < len(levels) <= len(target) / 2:
        return None
    is_few = len(levels) <= _MAX_COUNTED_CLASSES
    has_gaps = levels[-1] - levels[0] >= len(levels)
    counts_up = levels[0] in (0, 1) and not has_gaps
    # The last word that tells decides: a "price_class" is a class, and a "class_size" an amount.
    word = next((word for word in reversed(words_of(name)) if word in _AMOUNT_WORDS | _CLASS_WORDS), None)
    if word in _AMOUNT_WORDS:
        return TargetType(True, "its name suggests an amount or a grade") if is_few else None
    if word in _CLASS_WORDS and len(levels) <= len(target) / 3:
        return TargetType(False, "its name suggests a class")
    in_order = _share_in_order(inputs, target)
    if in_order is not None and in_order >= _ORDERED:
        return TargetType(True, "rows with neighbouring values are more alike than others") if is_few else None
    if in_order is not None and in_order <= _UNORDERED and levels[0] in (0, 1) and levels[-1] < 1.5 * len(levels):
        return TargetType(False, "rows with neighbouring values are no more alike than others")
    if is_few and counts_up:
        return TargetType(False, "its few values count up like codes, and nothing shows an order")
    return TargetType(True, "its values do not count up from 0 or 1, as codes would") if is_few else None

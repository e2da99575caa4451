"""Finding rows that are copies of each other, even if a column such as `source` tells them apart."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from ...nodes.data.dependence import Values, constancy, levels_of, sample_rows
from ...nodes.data.row_keys import Keys, RowKeys, count_distinct

_MOST_MARKERS, _MOST_MARKER_VALUES = 3, 20
_FEWEST_COPIES, _LEAST_COPIED_SHARE = 10, 0.02
_SAME_TARGET = 0.95
_NEARLY_ALL = 0.9


def _keys(columns: Mapping[str, Values], names: Iterable[str], rows: int) -> Keys:
    keys = RowKeys(rows, lambda name, kind: columns[name]).over((name, "") for name in names)
    assert keys is not None
    return keys


def copy_markers(inputs: Mapping[str, Values], target: Values) -> tuple[str, ...]:
    """Find the few columns in which alone many rows differ from others that have the same target.

    Rows are matched by the columns with many values, since in those with few they often agree by chance.
    """
    rows = len(target)
    sample = sample_rows(np.arange(rows), len(inputs))
    fine = [name for name, values in inputs.items() if levels_of(values[sample]).max() >= _MOST_MARKER_VALUES]
    if not fine:
        return ()
    keys = _keys(inputs, fine, rows)
    copies = rows - count_distinct(keys)
    if copies < max(_FEWEST_COPIES, _LEAST_COPIED_SHARE * rows):
        return ()
    matches = levels_of(keys)
    if constancy(matches, target) < _SAME_TARGET:
        return ()

    def told_apart_by(names: Iterable[str]) -> float:
        return (count_distinct(keys + _keys(inputs, names, rows)) - (rows - copies)) / copies

    coarse = [name for name in inputs if name not in fine]
    markers = tuple(name for name in coarse if told_apart_by([name]) >= _NEARLY_ALL)
    others_agree = told_apart_by(name for name in coarse if name not in markers) <= 1 - _NEARLY_ALL
    return markers if others_agree and len(markers) <= _MOST_MARKERS else ()


def original_rows(inputs: Mapping[str, Values], markers: Collection[str], rows: int) -> NDArray[np.intp]:
    """Pick the first of each set of rows that agree in all inputs but the markers."""
    keys = _keys(inputs, (name for name in inputs if name not in markers), rows)
    return np.unique(keys, return_index=True)[1]

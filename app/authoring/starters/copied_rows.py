"""Finding rows that are copies of each other, even if a column such as `source` tells them apart."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ....nodes.data.checks.dependence import ColumnValues, constancy, levels_of, sample_rows
from ....nodes.data.history.row_keys import Keys, RowKeys, count_distinct

_MAX_MARKER_VALUES, _FEW = 20, 50
_MIN_COPIES, _MIN_COPIED_SHARE = 10, 0.02
_SAME_TARGET = 0.95
_MOSTLY_HIDDEN = 0.9
"""The share of the copies that a marker must tell apart. A column that varies at random often repeats itself."""


def _keys(columns: Mapping[str, ColumnValues], names: Iterable[str], rows: int) -> Keys:
    keys = RowKeys(rows, lambda name, kind: columns[name]).over((name, "") for name in names)
    assert keys is not None
    return keys


def _equivalent_columns(levels: Mapping[str, NDArray[np.intp]]) -> list[tuple[str, ...]]:
    """Gather the columns that divide the rows in the same way, as an export's name and its date do."""
    by_division: dict[bytes, tuple[str, ...]] = {}
    for name, own in levels.items():
        division = np.unique(own, return_index=True)[1][own].tobytes()
        by_division[division] = (*by_division.get(division, ()), name)
    return list(by_division.values())


def copy_markers(inputs: Mapping[str, ColumnValues], target: ColumnValues) -> tuple[str, ...]:
    """Find the columns in which alone many rows differ from others that have the same target.

    Rows must also agree in a column with many values, since in those with few they often agree by chance.
    """
    rows = len(target)
    fewest = max(_MIN_COPIES, _MIN_COPIED_SHARE * rows)
    sample = sample_rows(np.arange(rows), len(inputs))
    # Rows that are copies in all such columns are so in the first few too, which spares a wide table the rest.
    some = list(islice((name for name in inputs if levels_of(inputs[name][sample]).max() >= _MAX_MARKER_VALUES), _FEW))
    if len(some) == _FEW and rows - count_distinct(_keys(inputs, some, rows)) < fewest:
        return ()
    levels = {name: levels_of(values[sample]) for name, values in inputs.items()}
    fine = [name for name in inputs if levels[name].max() >= _MAX_MARKER_VALUES]
    if not fine or rows - count_distinct(_keys(inputs, fine, rows)) < fewest:
        return ()
    whole = _keys(inputs, inputs, rows)
    distinct, found = count_distinct(whole), []
    for markers in _equivalent_columns({name: own for name, own in levels.items() if name not in fine}):
        # A row's key is the sum of those of its cells.
        keys = whole - _keys(inputs, markers, rows)
        copies = rows - count_distinct(keys)
        hidden = copies - (rows - distinct)
        if hidden >= max(fewest, _MOSTLY_HIDDEN * copies) and constancy(levels_of(keys), target) >= _SAME_TARGET:
            found.append(markers)
    # If any of several columns makes rows agree, the table lists combinations, and holds no copies.
    return found[0] if len(found) == 1 else ()


def original_rows(inputs: Mapping[str, ColumnValues], markers: Collection[str], rows: int) -> NDArray[np.intp]:
    """Pick the first of each set of rows that agree in all inputs but the markers."""
    keys = _keys(inputs, (name for name in inputs if name not in markers), rows)
    return np.unique(keys, return_index=True)[1]

"""Guessing a column's type from its cells."""

from __future__ import annotations

import numpy as np

from ..columns import ColumnType
from ..inputs import COLUMN_KINDS
from ..parsing.cells import NO_VALUE, Cells

_SAMPLE = 2000
_KINDS = sorted(COLUMN_KINDS.values(), key=lambda kind: kind.guess_order)


def sample_of(cells: Cells) -> Cells:
    """Pick at most a few thousand cells, evenly spread."""
    return cells if len(cells) <= _SAMPLE else cells.take(np.linspace(0, len(cells) - 1, _SAMPLE).astype(int))


def guess_type(column: Cells, missing: tuple[str, ...]) -> ColumnType:
    """Return the type of the first input kind that recognises a column. `missing` are further marks for a blank."""
    cells, blanks = sample_of(column), (*NO_VALUE, *missing)
    if cells.among(blanks).all():
        cells = sample_of(column.filter(~column.among(blanks)))
    cells = cells.filter(~cells.among(blanks))
    if not len(cells):
        return "category"
    if cells.matches(r"^-?(\d+\.\d+|[1-9]\d{0,14}|0)$").all():  # The commonest case, and quick to tell.
        return "number"
    return next(kind.column_type for kind in _KINDS if kind.recognizes(cells))

"""Reading the plain numbers of a wide table all at once, since a call for each column would take far longer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..parsing.cells import Cells
from .type_inference import PLAIN_NUMBER

_MIN_COLUMNS, _MAX_ROWS, _BLOCK_CELLS = 100, 20_000, 2**20
_FIRST_ROWS = 20
_SHOWS_A_POINT = r"\.(\d\d?|\d{4,})$|^-?(0|\d{4,})\.|e"


@dataclass(frozen=True)
class PlainNumbers:
    """A column of numbers as programs write them."""

    values: NDArray[np.float64]
    shows_point: bool
    """Whether some value has a point that cannot mark thousands."""
    is_whole: bool
    """Whether no value has a point."""


def _any_match(cells: Cells, rows: int, columns: NDArray[np.bool_], pattern: str) -> NDArray[np.bool_]:
    """Mark those of some `columns`, which lie end to end, in which a pattern is found."""
    found = np.zeros(len(columns), bool)
    if columns.any():
        found[columns] = cells.filter(np.repeat(columns, rows)).matches(pattern).reshape(-1, rows).any(axis=1)
    return found


def _read_block(columns: Mapping[str, Cells], rows: int) -> dict[str, PlainNumbers]:
    cells = next(iter(columns.values())).joined(list(columns.values()))
    is_plain = np.asarray(cells.matches(PLAIN_NUMBER).reshape(-1, rows).all(axis=1))
    names = [name for name, plain in zip(columns, is_plain.tolist(), strict=True) if plain]
    if not names:
        return {}
    cells = cells if is_plain.all() else cells.filter(np.repeat(is_plain, rows))
    values = cells.as_floats()
    values = cells.as_floats(("", "NA")) if values is None else values
    assert values is not None
    firsts = (np.arange(len(names))[:, None] * rows + np.arange(min(rows, _FIRST_ROWS))).reshape(-1)
    shows_point = np.asarray(cells.take(firsts).matches(_SHOWS_A_POINT).reshape(len(names), -1).any(axis=1))
    has_point = shows_point | _any_match(cells, rows, ~shows_point, r"\.")
    shows_point |= _any_match(cells, rows, has_point & ~shows_point, _SHOWS_A_POINT)
    matrix = values.reshape(-1, rows)
    is_usable = ~np.isnan(matrix).all(axis=1) & ~np.isinf(matrix).any(axis=1)
    return {
        names[place]: PlainNumbers(matrix[place], bool(shows_point[place]), not has_point[place])
        for place in np.flatnonzero(is_usable).tolist()
    }


def read_plain_numbers(columns: Mapping[str, Cells], rows: int) -> dict[str, PlainNumbers]:
    """Read the columns that hold nothing but plain numbers and blanks. A narrow or long table gives none."""
    if len(columns) < _MIN_COLUMNS or not 0 < rows <= _MAX_ROWS:
        return {}
    names = [name for name, cells in columns.items() if len(cells) == rows]
    found: dict[str, PlainNumbers] = {}
    width = _BLOCK_CELLS // rows
    for start in range(0, len(names), width):
        found |= _read_block({name: columns[name] for name in names[start : start + width]}, rows)
    return found

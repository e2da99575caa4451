"""Some rows of a grid, seen as blanks, values and words. The header and the notes are found from that pattern."""

from __future__ import annotations

import re

import numpy as np
from numpy.typing import NDArray

from ..parsing.cells import NO_VALUE
from ..parsing.dates import looks_like_date
from ..parsing.numbers import LOOKS_NUMERIC
from .grid import Grid
from .options import ReadOptions

WINDOW_ROWS = 60
_FEWEST_ROWS, _WINDOW_CELLS = 20, 60_000
_SEARCHED_ROWS, _SEARCHED_CELLS = 300, 12_000
_PLACEHOLDER = re.compile(
    r"[<>≤≥]=? ?[\d.,]+|n\.? ?[ad]\.?|b\.?d\.?l\.?|unknown|missing|pending|tb[acd]", re.IGNORECASE
)
_YEAR = re.compile(r"(19|20)\d\d")


def window_rows(grid: Grid) -> int:
    """Say how many rows at either end are looked at. A very wide table shows its pattern in fewer."""
    return min(WINDOW_ROWS, max(_FEWEST_ROWS, _WINDOW_CELLS // max(len(grid.columns), 1)))


def rows_to_search(grid: Grid) -> int:
    """Say how far down a header is looked for. In a narrow table that is further."""
    return max(window_rows(grid), min(_SEARCHED_ROWS, _SEARCHED_CELLS // max(len(grid.columns), 1)))


class RowWindow:
    """Some rows, each cell known as blank, as a value (a number or a date), or as a word."""

    def __init__(self, grid: Grid, options: ReadOptions, start: int = 0, size: int = 0) -> None:
        size, self._is_first_edition = size or window_rows(grid), options.is_first_edition
        rows = self.rows = grid.rows(start, start + size)
        self.lines = grid.lines[start : start + size]
        cells, shape = grid.cell_type.of([cell for row in rows for cell in row]), (len(rows), -1)
        self.filled = cells.filled().reshape(shape)
        numbers = np.array(cells.matches(r"^-?\d+(\.\d*)?$"))
        dates, is_blank, rest = np.zeros_like(numbers), np.zeros_like(numbers), ~numbers
        others = cells.filter(rest)
        numbers[rest] = others.matches(LOOKS_NUMERIC)
        is_blank[rest] = others.among(NO_VALUE)
        dates[rest] = others.matches(r"\d")
        dates[dates] = [looks_like_date(cell, options.rules) for cell in cells.filter(dates).tolist()]
        self.dates, self.values = dates.reshape(shape), (numbers | dates).reshape(shape)
        if not options.is_first_edition:
            self.values &= ~self._dates_as_names()
        self.words = ~self.values & ~is_blank.reshape(shape)
        self.counts = self.filled.sum(axis=1)
        self.sparse = self.counts <= self.counts.max() / 2
        values, words = (kind[~self.sparse].sum(axis=0) for kind in (self.values, self.words))
        # In a short table, the header's lines may outnumber the rows.
        self.typed = (values > 0) & (values >= words - (3 if len(rows) < 8 else 0))
        """The columns that hold values."""

    def _dates_as_names(self) -> NDArray[np.bool_]:
        """Mark the dates that stand side by side over columns of numbers."""
        numbers = self.values & ~self.dates
        is_first_value = self.dates & (np.cumsum(numbers, axis=0) == 0)
        names = is_first_value & (self.dates.sum(axis=0) == 1) & numbers.any(axis=0)
        return np.asarray(names & (names.sum(axis=1, keepdims=True) > 1))

    def cells(self, row: int, marked: NDArray[np.bool_]) -> list[str]:
        """List a row's cells in the marked columns."""
        return [self.rows[row][place] for place in np.flatnonzero(marked).tolist()]

    def comes_again(self, row: int) -> bool:
        """Whether one of a row's words stands elsewhere in its column too, as categories do and names do not."""
        others = [other for other in self.rows if other != self.rows[row]]
        places = np.flatnonzero(self.words[row] & ~self.typed).tolist()
        return any(self.rows[row][place] == other[place] for place in places for other in others)

    def is_numbering(self, row: int) -> bool:
        """Whether a row's values rise evenly, as years or wavelengths do in a header."""
        cells = self.cells(row, self.values[row])
        if len(cells) < 3 or not all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells):
            return False
        rises = set(np.diff([int(cell) for cell in cells]).tolist())
        return len(rises) == 1 and min(rises) > 0

    def holds_years(self, row: int) -> bool:
        """Whether a row has values, and all of them are years."""
        return bool(self.values[row].any()) and all(map(_YEAR.fullmatch, self.cells(row, self.values[row])))

    def has_placeholder(self, row: int) -> bool:
        """Whether a row has what stands for a value that is not known, such as `n.d.` or `<0.5`, as no header does."""
        return not self._is_first_edition and any(
            map(_PLACEHOLDER.fullmatch, self.cells(row, self.words[row] & self.typed))
        )

    def has_units(self, row: int) -> bool:
        """Whether a row has words over the values and no value itself, or is a line of dashes."""
        has_words = self.words[row, self.typed].any() and not self.values[row].any() and not self.comes_again(row)
        return (has_words and not self.has_placeholder(row)) or not "".join(self.rows[row]).strip("-=[]")

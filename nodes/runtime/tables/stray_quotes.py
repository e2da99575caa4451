"""Finding the rows that two stray quotation marks have joined into what looks like one cell of several lines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..parsing.cells import ListCells
from ..parsing.numbers import is_number
from .grid import Grid

_SAMPLE_ROWS = 500
_SHARE_OF_ROWS = 0.8
"""More than this fraction of the enclosed lines must look like rows."""
_MANY_LINES = 10
_MIN_TO_JUDGE = 3


@dataclass(frozen=True)
class _Pattern:
    """What the ordinary rows have in a column."""

    categories: set[str] | None
    """None for a column of numbers."""
    has_blanks: bool

    def votes(self, cells: list[str]) -> NDArray[np.intp]:
        """Give 1 for a cell that belongs in the column, -1 for one that does not, and 0 for a usual blank.

        A cell with one of the marks in question is odd in any case, and does not count against its row.
        """
        bare = [cell.strip('"') for cell in cells]
        fits = is_number(ListCells(bare)) if self.categories is None else [cell in self.categories for cell in bare]
        votes = np.where(fits, 1, np.where([cell.endswith('"') for cell in cells], 0, -1))
        if self.has_blanks:
            votes[[cell == "" for cell in cells]] = 0
        return votes


def _pattern_of(cells: Sequence[str]) -> _Pattern | None:
    """Return the pattern of a column of numbers or categories. Any other column has none."""
    filled = [cell for cell in cells if cell]
    if len(filled) < _MIN_TO_JUDGE:
        return None
    if is_number(ListCells(filled)).mean() > 0.6:
        return _Pattern(None, "" in cells)
    known = set(filled)
    if len(known) <= len(filled) / 3:
        return _Pattern(known, "" in cells)
    return None


def _are_rows(rows: Sequence[list[str]], width: int, patterns: dict[int, _Pattern], is_uneven: bool) -> bool:
    """Whether the lines of one record are rows of their own. `is_uneven` says that it is not a proper row as it is."""
    even = [cells for cells in rows if len(cells) == width]
    if len(even) <= _SHARE_OF_ROWS * len(rows):
        return False
    if not patterns:
        return is_uneven or (width > 1 and len(even) == len(rows) >= _MANY_LINES)
    # Lines of prose may have as many commas as a row, but not its numbers and categories in their places.
    votes = np.zeros(len(even))
    for place, pattern in patterns.items():
        votes += pattern.votes([cells[place] for cells in even])
    return bool((votes > 0).sum() > _SHARE_OF_ROWS * len(rows))


def _replace_records(grid: Grid, rows: dict[int, list[str]]) -> None:
    """Put these rows on their lines, in place of the records that start on any of them."""
    grid.keep(~np.isin(grid.lines, list(rows)))
    even = {line: cells for line, cells in rows.items() if len(cells) == len(grid.columns)}
    grid.uneven = {line: cells for line, cells in sorted((grid.uneven | rows).items()) if line not in even}
    lines = np.append(grid.lines, list(even))
    order = np.argsort(lines)
    for place, column in enumerate(grid.columns):
        grid.columns[place] = column.of(column.tolist() + [cells[place] for cells in even.values()]).take(order)
    grid.lines = lines[order]


def free_enclosed_rows(grid: Grid, content: bytes, separator: str) -> list[int]:
    """Split the records whose lines are whole rows, and return the lines that have the stray marks."""
    if not grid.columns or content.count(b"\n", 0, -1) < len(grid.lines) + len(grid.uneven):
        return []
    starts = np.union1d(grid.lines, list(grid.uneven)).astype(int)
    last_line = content.rstrip().count(b"\n") + 1
    ends = np.append(starts[1:], last_line + 1)
    is_long = ends - starts > 1
    if not is_long.any():
        return []
    ordinary = np.flatnonzero(~np.isin(grid.lines, starts[is_long]))[:_SAMPLE_ROWS]
    found = (_pattern_of(column.take(ordinary).tolist()) for column in grid.columns)
    patterns = {place: pattern for place, pattern in enumerate(found) if pattern}

    texts = content.split(b"\n")
    freed: dict[int, list[str]] = {}
    marks = []
    for start, end in zip(starts[is_long].tolist(), ends[is_long].tolist(), strict=True):
        rows = {
            line: [cell.strip() for cell in texts[line - 1].decode().split(separator)]
            for line in range(start, end)
            if texts[line - 1].decode().strip()
        }
        if len(rows) > 1 and _are_rows(list(rows.values()), len(grid.columns), patterns, start in grid.uneven):
            freed |= rows
            marks += [start, max(rows)]
    if freed:
        _replace_records(grid, freed)
    return marks

"""Finding the table in a grid: its header, and what stands above, below and between its rows."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....engine.errors import GradwireError
from .cells import NO_VALUE, filled, matches
from .dates import looks_like_date
from .grid import Grid, Skipped
from .numbers import LOOKS_NUMERIC
from .options import ReadOptions

_WINDOW = 60
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)
_ABOVE, _BELOW = "it stands above the table", "it is a note or a total below the table"


class _Window:
    """Some rows, each cell known as blank, as a value (a number or a date), or as a word."""

    def __init__(self, rows: list[tuple[str, ...]]) -> None:
        self.rows = rows
        cells, shape = [cell for row in rows for cell in row], (len(rows), -1)
        self.filled = np.array([bool(cell) for cell in cells]).reshape(shape)
        dates = np.array([looks_like_date(cell) for cell in cells])
        self.values = (matches(pa.array(cells, pa.string()), LOOKS_NUMERIC) | dates).reshape(shape)
        self.words = ~self.values & np.array([cell.lower() not in NO_VALUE for cell in cells]).reshape(shape)
        self.counts = self.filled.sum(axis=1)
        self.sparse = self.counts <= self.counts.max() / 2
        values, words = (kind[~self.sparse].sum(axis=0) for kind in (self.values, self.words))
        self.typed = (values >= words) & (values > 0)
        """The columns that hold values."""

    def header(self, choice: str) -> tuple[int, bool]:
        """The table's first row, and whether it names the columns."""
        is_data = ~self.sparse & (self.values[:, self.typed].sum(axis=1) > self.words[:, self.typed].sum(axis=1))
        before = int(is_data.argmax()) + 1 if is_data.any() else 0
        named = [row for row in range(before) if not self.sparse[row] and self.words[row, self.typed].any()]
        if named and choice != "no":
            return max(named, key=lambda row: self.counts[row]), True
        lone_word = self.sparse & (self.counts == 1) & self.words.any(axis=1) & (self.counts.max() > 2)
        first = int(lone_word.argmin())
        if choice != "auto":
            return first, choice == "yes"
        # With no values to go by: a name does not come again in its own column.
        repeated = any(
            cell and cell == row[place] for row in self.rows[first + 1 :] for place, cell in enumerate(self.rows[first])
        )
        return first, not self.values[first, self.typed].any() and not repeated


def _notes_below(grid: Grid, head: _Window) -> int:
    """How many of the last rows are notes or totals."""
    start = max(len(grid.lines) - _WINDOW, 1)
    if start >= len(grid.lines):
        return 0
    tail, notes = _Window(grid.rows(start, len(grid.lines))), 0
    for row in reversed(range(len(tail.rows))):
        is_total = (
            bool(_TOTAL.fullmatch(next(filter(None, tail.rows[row])))) and tail.rows[row][0] != tail.rows[row - 1][0]
        )
        set_apart = grid.lines[start + row] - grid.lines[start + row - 1] > 1 and tail.counts[row] == 1
        misplaced = tail.words[row, head.typed].any() or tail.counts[row] == 1 < head.counts.max() - 1 or set_apart
        is_note = tail.counts[row] <= head.counts.max() / 2 and not tail.values[row, head.typed].any() and misplaced
        if not (is_total or (is_note and tail.words[row].any())):
            break
        notes += 1
    return notes


def _skip(grid: Grid, rows: slice, why: str) -> None:
    grid.skipped += [Skipped(line, why) for line in grid.lines[rows].tolist()]


def _find_header(grid: Grid, head: _Window, options: ReadOptions) -> list[str] | None:
    first, has_header = head.header(options.header)
    if options.first_line:
        first = 0
    _skip(grid, slice(first), _ABOVE)
    names = list(head.rows[first]) if has_header else None
    short = grid.uneven.get(int(grid.lines[first]) - 1, [])
    if not has_header and options.header != "no" and 0 < len(short) == len(grid.columns) - 1 and all(short):
        # R leaves out the name of its first column, and some programs end only the data rows in a separator.
        del grid.uneven[int(grid.lines[first]) - 1]
        names = ["", *short] if head.filled[:, -1].any() else [*short, ""]
    first += has_header
    typed = head.typed.sum()
    if (
        names
        and typed
        and first < len(head.rows)
        and not head.values[first].any()
        and head.words[first, head.typed].sum() > typed / 2
    ):
        _skip(grid, slice(first, first + 1), "it is a second header")
        first += 1
    grid.keep(slice(first, None))
    if names and len(grid.lines):
        again = np.asarray(pc.equal(grid.columns[-1], names[-1])) & np.asarray(pc.equal(grid.columns[0], names[0]))
        repeats = [row for row in np.flatnonzero(again).tolist() if grid.rows(row, row + 1)[0] == tuple(names)]
        grid.skipped += [Skipped(int(grid.lines[row]), "it repeats the header") for row in repeats]
        grid.keep(~np.isin(np.arange(len(again)), repeats))
    return names


def _account_for_uneven(path: Path, grid: Grid) -> None:
    inside = []
    for line, cells in sorted(grid.uneven.items()):
        if line < grid.lines[0] or (line > grid.lines[-1] and len(cells) <= len(grid.columns) / 2):
            grid.skipped.append(Skipped(line, _ABOVE if line < grid.lines[0] else _BELOW))
        else:
            inside.append(Skipped(line, f"it has {len(cells)} cells, not {len(grid.columns)}"))
    if len(inside) > max(2, len(grid.lines) / 10):
        raise GradwireError(
            f"{len(inside):,} rows of {path} do not fit the others; the first is line {inside[0].line}: "
            f"{inside[0].why}. "
            "Put quotes round cells that hold the separator, or set the separator."
        )
    grid.skipped += inside


def crop(path: Path, grid: Grid, options: ReadOptions) -> list[str] | None:
    """Cut the grid down to the rows of data. Returns the columns' names, if the file has any."""
    last = options.last_line or np.inf
    grid.uneven = {line: cells for line, cells in grid.uneven.items() if line <= last}
    blank = np.ones(len(grid.lines), bool)
    for column in grid.columns:
        blank &= ~filled(column) if blank.any() else False
    grid.keep(~blank & (grid.lines >= options.first_line) & (grid.lines <= last))
    names = grid.names
    if names is None and len(grid.lines):
        head = _Window(grid.rows(0, _WINDOW))
        names = _find_header(grid, head, options)
        end = len(grid.lines) - (0 if options.last_line else _notes_below(grid, head))
        _skip(grid, slice(end, None), _BELOW)
        grid.keep(slice(end))
        grid.guesses["header"] = "yes" if names else "no"
    if not len(grid.lines):
        raise GradwireError(f"{path} has no rows of data. It needs a header with rows under it.")
    _account_for_uneven(path, grid)
    grid.skipped.sort()
    return names

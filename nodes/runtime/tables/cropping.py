"""Finding the table in a grid: its header, and what stands above, below and between its rows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..parsing.cells import NO_VALUE
from ..parsing.dates import looks_like_date
from ..parsing.numbers import LOOKS_NUMERIC, decimal_mark, parse_numbers
from .grid import Grid, Skipped
from .options import ReadOptions

_WINDOW = 60
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean|std\.? ?dev\.?):?", re.IGNORECASE)
SUBTOTALS = ("subtotal", "sub-total", "subtotal:")
ABOVE = "it stands above the table"
_BELOW = "it is a note or a total below the table"


class _Window:
    """Some rows, each cell known as blank, as a value (a number or a date), or as a word."""

    def __init__(self, grid: Grid, start: int = 0) -> None:
        rows = self.rows = grid.rows(start, start + _WINDOW)
        cells, shape = [cell for row in rows for cell in row], (len(rows), -1)
        self.filled = np.array([bool(cell) for cell in cells]).reshape(shape)
        dates = np.array([looks_like_date(cell) for cell in cells])
        self.values = (grid.cell_type.of(cells).matches(LOOKS_NUMERIC) | dates).reshape(shape)
        self.words = ~self.values & np.array([cell.lower() not in NO_VALUE for cell in cells]).reshape(shape)
        self.counts = self.filled.sum(axis=1)
        self.sparse = self.counts <= self.counts.max() / 2
        values, words = (kind[~self.sparse].sum(axis=0) for kind in (self.values, self.words))
        # In a short table, the header's lines may outnumber the rows.
        self.typed = (values > 0) & (values >= words - (3 if len(rows) < 8 else 0))
        """The columns that hold values."""

    def comes_again(self, row: int) -> bool:
        """Whether one of a row's words stands elsewhere in its column too, as categories do and names do not."""
        others = [other for other in self.rows if other != self.rows[row]]
        places = np.flatnonzero(self.words[row] & ~self.typed).tolist()
        return any(self.rows[row][place] == other[place] for place in places for other in others)

    def is_numbering(self, row: int) -> bool:
        """Whether a row's values rise evenly, as years or wavelengths do in a header."""
        cells = [cell for cell, is_value in zip(self.rows[row], self.values[row], strict=True) if is_value]
        if len(cells) < 3 or not all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells):
            return False
        rises = set(np.diff([int(cell) for cell in cells]).tolist())
        return len(rises) == 1 and min(rises) > 0

    def is_second_header(self, row: int) -> bool:
        """Whether a row holds units, or is a line of dashes."""
        has_units = self.words[row, self.typed].any() and not self.values[row].any() and not self.comes_again(row)
        return has_units or not "".join(self.rows[row]).strip("-=[]")

    def after_preamble(self, lines: NDArray[np.intp]) -> int:
        """The row of names that a blank line sets off from a block of titles or settings above it, or else 0."""
        for row in np.flatnonzero(np.diff(lines[: len(self.rows) // 2 + 1]) > 1)[::-1] + 1:
            names_all = self.words[row].sum() == self.counts.max() and self.rows[row] not in self.rows[:row]
            if names_all and not self.comes_again(row) and (self.typed.any() or self.sparse[:row].all()):
                return int(row)
        return 0

    def header(self, choice: str) -> tuple[int, bool]:
        """The table's first row, and whether it names the columns."""
        values, words = (kind[:, self.typed].sum(axis=1) for kind in (self.values, self.words))
        is_data = ~self.sparse & (values > words)
        before = int(is_data.argmax()) + 1 if is_data.any() else 0
        named = [
            row
            for row in range(before)
            if not self.sparse[row] and words[row] and not (values[row] and self.comes_again(row))
            if all(self.rows[row][place].isdecimal() for place in np.flatnonzero(self.values[row]))
        ]
        if named and choice != "no":
            # The first column is often an index without a name.
            return max(named, key=lambda row: self.filled[row, 1:].sum()), True
        lone_word = self.sparse & (self.counts == 1) & self.words.any(axis=1) & (self.counts.max() > 2)
        first = int(lone_word.argmin())
        if choice != "auto":
            return first, choice == "yes"
        if self.values[first, self.typed].any():
            return first, self.is_numbering(first) and not any(map(self.is_numbering, range(first + 1, len(self.rows))))
        return first, not self.comes_again(first)


def names_a_total(row: Sequence[str]) -> bool:
    """Whether a row's first filled cell is a word such as Total or Mean."""
    return bool(_TOTAL.fullmatch(next(filter(None, row), "")))


def _notes_below(grid: Grid, head: _Window) -> int:
    """How many of the last rows are notes or totals."""
    start = max(len(grid.lines) - _WINDOW, 1)
    if start >= len(grid.lines):
        return 0
    tail, notes = _Window(grid, start), 0
    full = [
        row for window in (head, tail) for row, sparse in zip(window.rows, window.sparse, strict=True) if not sparse
    ]
    categories = [{row[place] for row in full} - {""} for place in range(len(grid.columns))]
    for row in reversed(range(len(tail.rows))):
        is_total = names_a_total(tail.rows[row]) and tail.rows[row][0] != tail.rows[row - 1][0]
        set_apart = grid.lines[start + row] - grid.lines[start + row - 1] > 1 and tail.counts[row] == 1
        misplaced = tail.words[row, head.typed].any() or tail.counts[row] == 1 < head.counts.max() - 1 or set_apart
        is_note = tail.counts[row] <= head.counts.max() / 2 and not tail.values[row, head.typed].any() and misplaced
        is_known = any(cell in known for cell, known in zip(tail.rows[row], categories, strict=True))
        if not (is_total or (is_note and tail.words[row].any() and not is_known)):
            break
        notes += 1
    return notes


def _ends_in_sums(grid: Grid) -> bool:
    """Whether the last row has numbers alone, and each is the sum of its column."""
    last = grid.rows(len(grid.lines) - 1, len(grid.lines))[0] if len(grid.lines) > 3 else ()
    columns = [column for column, cell in zip(grid.columns, last, strict=False) if cell]
    for column in columns:
        mark = decimal_mark(column[-_WINDOW:]) or "point"
        ending = parse_numbers(column[-_WINDOW:], mark)
        is_too_small = (ending[:-1] >= 0).all() and ending[-1] <= ending[:-1].max()
        if not ending[-1] or not np.isfinite(ending[-1]) or is_too_small:
            return False
        values = parse_numbers(column, mark)
        if not np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4, atol=0):
            return False
    return len(columns) > 1 or 0 < len(columns) < len(last)


def _skip(grid: Grid, rows: slice, why: str) -> None:
    grid.skipped += [Skipped(line, why) for line in grid.lines[rows].tolist()]


def _names_in_uneven_row(grid: Grid, head: _Window, first: int) -> list[str] | None:
    """A header just above the row `first` that has another length than the data."""
    line, width = int(grid.lines[first]) - 1, len(grid.columns)
    cells = grid.uneven.get(line, [])
    if len(cells) < max(width - 1, 1) or not all(cells) or cells[0].startswith("#"):
        return None
    del grid.uneven[line]
    if len(cells) > width:
        return cells[:width]
    # R leaves out the name of its first column, and some programs end only the data rows in a separator.
    return ["", *cells] if head.filled[:, -1].any() else [*cells, ""]


def _find_header(grid: Grid, head: _Window, options: ReadOptions) -> list[str] | None:
    first, has_header = head.header(options.header)
    if options.first_line:
        first = 0
    _skip(grid, slice(first), ABOVE)
    names = None
    if options.header != "no" and (not has_header or head.values[first].any()):
        names = _names_in_uneven_row(grid, head, first)
    if has_header and names is None:
        names, first = list(head.rows[first]), first + 1
    while names and first < len(head.rows) - 1 and head.is_second_header(first):
        _skip(grid, slice(first, first + 1), "it is a second header")
        first += 1
    grid.keep(slice(first, None))
    return names


def cut_to_header(grid: Grid, options: ReadOptions) -> tuple[list[str] | None, _Window]:
    """Remove the header and all above it. Returns the columns' names if there are any, and the rows looked at."""
    head = _Window(grid)
    if not options.first_line and options.header != "no" and (start := head.after_preamble(grid.lines)):
        _skip(grid, slice(start), ABOVE)
        grid.keep(slice(start, None))
        head = _Window(grid)
    return _find_header(grid, head, options), head


def repeated_headers(grid: Grid, names: list[str]) -> NDArray[np.bool_]:
    """Mark the rows that are copies of the header, as in files that were joined end to end."""
    repeats = grid.columns[-1].equals(names[-1]) & grid.columns[0].equals(names[0])
    for row in np.flatnonzero(repeats).tolist():
        repeats[row] = grid.rows(row, row + 1)[0] == tuple(names)
    return repeats


def blank_rows(grid: Grid) -> NDArray[np.bool_]:
    """Mark the rows in which every cell is empty."""
    blank = np.ones(len(grid.lines), bool)
    for column in grid.columns:
        blank &= ~column.filled() if blank.any() else False
    return blank


def remarks_in(grid: Grid) -> dict[int, str]:
    """Find the lines that look like units under the header, or like notes under the table. No row may be blank."""
    head, found = _Window(grid), {}
    if len(grid.lines) > 1 and head.is_second_header(0):
        found[int(grid.lines[0])] = "the row looks like a second header"
    for row in range(len(grid.lines) - _notes_below(grid, head), len(grid.lines)):
        if not names_a_total(grid.rows(row, row + 1)[0]):
            found[int(grid.lines[row])] = "the row looks like a note below the table"
    return found


def _account_for_uneven(path: Path, grid: Grid) -> None:
    inside = []
    for line, cells in sorted(grid.uneven.items()):
        if line < grid.lines[0] or (line > grid.lines[-1] and len(cells) <= len(grid.columns) / 2):
            grid.skipped.append(Skipped(line, ABOVE if line < grid.lines[0] else _BELOW))
        else:
            inside.append(Skipped(line, f"it has {len(cells)} cells, not {len(grid.columns)}"))
    if len(inside) > max(2, len(grid.lines) / 10):
        raise GradwireError(
            f"{len(inside):,} rows of {path} do not fit the others; the first is line {inside[0].line}: "
            f"{inside[0].why}. "
            "Put quotes round cells that hold the separator, or set the separator."
        )
    grid.skipped += inside
    grid.uneven = {skipped.line: grid.uneven[skipped.line] for skipped in inside}


def crop(path: Path, grid: Grid, options: ReadOptions) -> list[str] | None:
    """Cut the grid down to the rows of data. Returns the columns' names, if the file has any."""
    last = options.last_line or np.inf
    grid.uneven = {line: cells for line, cells in grid.uneven.items() if line <= last and any(cells)}
    grid.keep(~blank_rows(grid) & (grid.lines >= options.first_line) & (grid.lines <= last))
    names = grid.names
    if names is None and len(grid.lines):
        names, head = cut_to_header(grid, options)
        if names and len(grid.lines):
            repeats = repeated_headers(grid, names)
            grid.skipped += [Skipped(line, "it repeats the header") for line in grid.lines[repeats].tolist()]
            grid.keep(~repeats)
        end = len(grid.lines) - (0 if options.last_line else _notes_below(grid, head))
        _skip(grid, slice(end, None), _BELOW)
        grid.keep(slice(end))
        if not options.last_line and _ends_in_sums(grid):
            _skip(grid, slice(-1, None), "it holds the sums of the rows above")
            grid.keep(slice(-1))
        if (subtotals := grid.columns[0].among(SUBTOTALS)).any():
            grid.skipped += [Skipped(line, "it is a subtotal") for line in grid.lines[subtotals].tolist()]
            grid.keep(~subtotals)
        grid.guesses["header"] = "yes" if names else "no"
    if not len(grid.lines):
        raise GradwireError(f"{path} has no rows of data. It needs a header with rows under it.")
    _account_for_uneven(path, grid)
    grid.skipped.sort()
    return names

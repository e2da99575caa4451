"""Cutting a grid down to its table: without the header, and what stands above, below and between its rows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..notices import Notice
from ..parsing.numbers import decimal_mark, parse_numbers
from .comments import AMID_ROWS, COMMENT
from .grid import Grid, Skipped
from .header_names import checksums, has_repeats
from .headers import ABOVE, cut_to_header
from .options import ReadOptions
from .row_window import WINDOW_ROWS, RowWindow, window_rows

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean|std\.? ?dev\.?):?", re.IGNORECASE)
SUBTOTALS = ("subtotal", "sub-total", "subtotal:")
_MOST_SUBHEADERS = 3
_BELOW = Notice("it is a note or a total below the table", settings=["last_line"])
_SUMS = Notice("it holds the sums of the rows above", settings=["last_line"])


def names_a_total(row: Sequence[str]) -> bool:
    """Whether a row's first filled cell is a word such as Total or Mean."""
    return bool(_TOTAL.fullmatch(next(filter(None, row), "")))


def _notes_below(grid: Grid, head: RowWindow, options: ReadOptions) -> int:
    """How many of the last rows are notes or totals."""
    start = max(len(grid.lines) - window_rows(grid), 1)
    if start >= len(grid.lines):
        return 0
    tail, notes = RowWindow(grid, options, start), 0
    full = [
        row for window in (head, tail) for row, sparse in zip(window.rows, window.sparse, strict=True) if not sparse
    ]

    def is_known(cells: Sequence[str]) -> bool:
        return any(cell == other[place] for place, cell in enumerate(cells) if cell for other in full)

    for row in reversed(range(len(tail.rows))):
        is_total = names_a_total(tail.rows[row]) and tail.rows[row][0] != tail.rows[row - 1][0]
        set_apart = grid.lines[start + row] - grid.lines[start + row - 1] > 1 and tail.counts[row] == 1
        misplaced = tail.words[row, head.typed].any() or tail.counts[row] == 1 < head.counts.max() - 1 or set_apart
        is_note = tail.counts[row] <= head.counts.max() / 2 and not tail.values[row, head.typed].any() and misplaced
        if not (is_total or (is_note and tail.words[row].any() and not is_known(tail.rows[row]))):
            break
        notes += 1
    return notes


def _second_table(grid: Grid, head: RowWindow, options: ReadOptions) -> int:
    """The row at which a small table of other things begins under this one, or else the number of rows."""
    count = len(grid.lines)
    start = max(count - window_rows(grid), count // 2)
    if options.last_line or options.is_first_edition or head.typed.sum() < 2 or not start:
        return count
    above = max(start - 1, 0)
    if grid.lines[-1] - grid.lines[above] == count - 1 - above:  # No blank line sets anything apart.
        return count
    tail = RowWindow(grid, options, start)
    misfits = (tail.words & head.typed) | (tail.values & ~head.values.any(axis=0))
    for row in np.flatnonzero(tail.words[:-1, head.typed].all(axis=1) & ~tail.values[:-1].any(axis=1)).tolist():
        cells = tail.rows[row]
        if has_repeats(cells) or tail.has_placeholder(row) or checksums(cells) in grid.facts.subheaders:
            continue
        top = start + row - (1 if row and tail.counts[row - 1] == 1 and tail.words[row - 1, 0] else 0)
        if grid.lines[top] - grid.lines[top - 1] > 1 and misfits[row + 1 :].any(axis=1).all():
            return top
    return count


def _ends_in_sums(grid: Grid) -> bool:
    """Whether the last row has numbers alone, and each is the sum of its column."""
    last = grid.rows(len(grid.lines) - 1, len(grid.lines))[0] if len(grid.lines) > 3 else ()
    columns = [column for column, cell in zip(grid.columns, last, strict=False) if cell]
    for column in columns:
        mark = decimal_mark(column[-WINDOW_ROWS:]) or "point"
        ending = parse_numbers(column[-WINDOW_ROWS:], mark)
        is_too_small = (ending[:-1] >= 0).all() and ending[-1] <= ending[:-1].max()
        if not ending[-1] or not np.isfinite(ending[-1]) or is_too_small:
            return False
        values = parse_numbers(column, mark)
        if not np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4, atol=0):
            return False
    return len(columns) > 1 or 0 < len(columns) < len(last)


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


def _comment_rows(grid: Grid, head: RowWindow, options: ReadOptions) -> NDArray[np.bool_]:
    """Mark the comments that have as many cells as a row, as a row does that was commented out."""
    first = grid.columns[0]
    has_comments = any(skipped.why == COMMENT for skipped in grid.skipped)
    if options.is_first_edition or not (head.typed[0] or has_comments):
        return np.zeros(len(first), bool)
    marked = first.matches(AMID_ROWS if head.typed[0] else "^# ")
    return marked if marked.sum() < len(first) / 2 else np.zeros(len(first), bool)


def remarks_in(grid: Grid, options: ReadOptions) -> dict[int, str]:
    """Find the lines that look like units under the header, or like notes under the table. No row may be blank."""
    head, found = RowWindow(grid, options), {}
    for row in takewhile(head.has_units, range(min(len(head.rows) - 1, _MOST_SUBHEADERS))):
        found[int(grid.lines[row])] = "the row looks like a second header"
    found |= dict.fromkeys(grid.lines[_comment_rows(grid, head, options)].tolist(), "the row looks like a comment")
    for row in range(len(grid.lines) - _notes_below(grid, head, options), len(grid.lines)):
        if not names_a_total(grid.rows(row, row + 1)[0]):
            found[int(grid.lines[row])] = "the row looks like a note below the table"
    return found


def _account_for_uneven(path: Path, grid: Grid) -> None:
    inside = []
    for line, cells in sorted(grid.uneven.items()):
        if cells[0].startswith("#") and (line < grid.lines[0] or not grid.columns[0].text(0).startswith("#")):
            grid.skipped.append(Skipped(line, COMMENT))
        elif line < grid.lines[0] or (line > grid.lines[-1] and len(cells) <= len(grid.columns) / 2):
            grid.skipped.append(Skipped(line, ABOVE if line < grid.lines[0] else _BELOW))
        else:
            inside.append(Skipped(line, f"it has {len(cells)} cells, not {len(grid.columns)}"))
    if len(inside) > max(2, len(grid.lines) / 10):
        text = (
            f"{len(inside):,} rows of {path} have the wrong number of cells; the first is line {inside[0].line}: "
            f"{inside[0].why}. Put quotes around cells that hold the separator, or set the separator."
        )
        raise GradwireError(Notice(text, settings=["separator"]))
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
        if not options.is_first_edition:
            grid.fill_merged()
        if names and len(grid.lines):
            repeats = repeated_headers(grid, names)
            grid.skip(repeats, "it repeats the header")
            grid.keep(~repeats)
        comments = _comment_rows(grid, head, options)
        grid.skip(comments, COMMENT)
        grid.keep(~comments)
        end = _second_table(grid, head, options)
        grid.skip(slice(end, None), "it belongs to another table below this one")
        grid.keep(slice(end))
        end = len(grid.lines) - (0 if options.last_line else _notes_below(grid, head, options))
        grid.skip(slice(end, None), _BELOW)
        grid.keep(slice(end))
        if not options.last_line and _ends_in_sums(grid):
            grid.skip(slice(-1, None), _SUMS)
            grid.keep(slice(-1))
        if (subtotals := grid.columns[0].among(SUBTOTALS)).any():
            grid.skip(subtotals, "it is a subtotal")
            grid.keep(~subtotals)
        grid.guesses["header"] = "yes" if names else "no"
    if not len(grid.lines):
        text = f"{path} has no rows of data. It needs a header with rows under it."
        raise GradwireError(Notice(text, settings=options.given_limits))
    _account_for_uneven(path, grid)
    grid.skipped.sort()
    return names

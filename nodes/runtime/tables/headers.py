"""Finding a table's header: the row of names, the groups over it, and the units or sub-questions under it."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ..notices import Notice
from .grid import Grid
from .header_names import checksums, has_repeats, index_names, joined_names
from .options import ReadOptions
from .preambles import after_blank_line, after_metadata, looks_like_units
from .row_window import RowWindow, rows_to_search

ABOVE = Notice("it is above the table", settings=["first_line"])
SECOND_HEADER = Notice("it is a second header", settings=["header_rows"])

_NAMES_A_TIME = re.compile(r"date|time|datum|zeit|fecha|month|year", re.IGNORECASE)
_TYPE = re.compile(
    r"(u?int(eger)?|float|double|real|num(ber|eric)|decimal|str(ing)?|text|(var)?char|bool(ean)?|date(time)?|"
    r"time(stamp)?|category|factor|object)\d*",
    re.IGNORECASE,
)
_GROUP_ROWS, _MIN_ANSWERS, _SENTENCE_WORDS = 2, 4, 4


def _spells_out_names(head: RowWindow, row: int) -> bool:
    """Whether a row has a survey's questions, under a row of their short names."""
    if row == 0 or has_repeats(head.rows[row - 1]) or any(" " in name for name in head.rows[row - 1]):
        return False
    cells = head.cells(row, head.filled[row])
    questions = [cell for cell in cells if cell.endswith("?") or len(cell.split()) >= _SENTENCE_WORDS]
    return len(questions) >= len(cells) / 3


def _rank_as_names(head: RowWindow, row: int, options: ReadOptions) -> tuple[int, ...]:
    """Of several rows of words over the values, the one that ranks highest names the columns."""
    # The first column is often an index without a name.
    fullness = int(head.filled[row, 1:].sum())
    if options.is_first_edition:
        return (fullness,)
    is_setting = head.rows[row][0].endswith((":", "="))
    names_times = any(map(_NAMES_A_TIME.search, head.cells(row, head.dates[row + 1 :].sum(axis=0) > 1)))
    names_times = names_times and not _spells_out_names(head, row)
    # Settings come in pairs, so in a table of two columns the names are the last words that are not units.
    is_pair = head.counts.max() == 2 and head.words[: row + 1].sum() == 2 * (row + 1) and not head.comes_again(row)
    lateness = row if is_pair and not looks_like_units(head, row) else 0
    lists_types = all(map(_TYPE.fullmatch, head.cells(row, head.filled[row])))
    return not head.has_placeholder(row), fullness, not lists_types, not is_setting, names_times, lateness


def _first_row(head: RowWindow, options: ReadOptions) -> tuple[int, bool]:
    """The table's first row, and whether it names the columns."""
    values, words = (kind[:, head.typed].sum(axis=1) for kind in (head.values, head.words))
    is_data = ~head.sparse & (values > words)
    before = int(is_data.argmax()) + 1 if is_data.any() else 0
    named = [
        row
        for row in range(before)
        if not head.sparse[row] and words[row] and not (values[row] and head.comes_again(row))
        if all(map(str.isdecimal, head.cells(row, head.values[row])))
    ]
    if named and options.header != "no":
        return max(named, key=lambda row: _rank_as_names(head, row, options)), True
    lone_word = head.sparse & (head.counts == 1) & head.words.any(axis=1) & (head.counts.max() > 2)
    first = int(lone_word.argmin())
    if options.header != "auto":
        return first, options.header == "yes"
    if head.values[first, head.typed].any():
        return first, head.is_numbering(first) and not any(map(head.is_numbering, range(first + 1, len(head.rows))))
    return first, not head.comes_again(first)


def _is_row_of_questions(grid: Grid, head: RowWindow, names: int, row: int) -> bool:
    """Whether a row without values continues a header, as in a survey's export, though it has no units.

    A real row may lack its numbers or have a rare answer, so it takes several signs.
    """
    below = slice(row + 1, None)
    if head.values[row].any() or not head.words[row].any():
        return False
    lacks_a_value = bool((head.typed & head.filled[below].all(axis=0) & ~head.filled[row]).any())
    unnamed = (~head.filled[names] & head.filled[below].any(axis=0))[1:]
    fills_gaps = bool(unnamed.any() and head.filled[row, 1:][unnamed].all())
    if lacks_a_value and fills_gaps:
        return True
    places = np.flatnonzero(head.filled[row]).tolist()
    answers = [Counter(other[place] for other in head.rows[below] if other[place]) for place in places]
    choices = sum(one.total() >= _MIN_ANSWERS and len(one) <= one.total() / 2 for one in answers)
    signs = [lacks_a_value, fills_gaps, has_repeats(head.rows[row]), choices > 1]
    if not choices or signs.count(True) < 2:
        return False
    return all(grid.columns[place][row:].equals(head.rows[row][place]).sum() == 1 for place in places)


def _tells_years_apart(head: RowWindow, names: int, row: int) -> bool:
    """Whether a row has the years that tell columns of one name apart."""
    is_ambiguous = has_repeats(head.rows[names]) or not head.filled[names, 1:][head.filled[row, 1:]].all()
    return is_ambiguous and head.values[row].sum() > 1 and head.holds_years(row) and not head.holds_years(row + 1)


def _end_of_header(grid: Grid, head: RowWindow, names: int, options: ReadOptions) -> int:
    """The first row of data under the row of `names`."""

    def goes_on(row: int) -> bool:
        if head.has_units(row):
            return True
        if options.is_first_edition:
            return False
        names_index = bool(index_names(head.rows[max(names - 1, 0) : row + 1])) and not head.values[row].any()
        if names_index and has_repeats([*head.rows[row - 2], *head.rows[row - 1]]) and not head.comes_again(row):
            return True
        if row > names + 1:
            return False
        return _tells_years_apart(head, names, row) or _is_row_of_questions(grid, head, names, row)

    end = names + 1
    while end < len(head.rows) - 1 and goes_on(end):
        end += 1
    return end


def _top_of_header(head: RowWindow, names: int) -> int:
    """The first of the rows that put the `names` into groups, where those are useless without them."""
    top = names
    while top > max(names - _GROUP_ROWS, 0) and head.lines[top] - head.lines[top - 1] == 1:
        above, so_far = top - 1, joined_names(head.rows[top : names + 1], names + 1 - top)
        fills_gap = any(cell and not name for cell, name in zip(head.rows[above], so_far, strict=True))
        is_title = head.counts[above] == 1 and head.filled[above, 0]
        has_data = head.values[above].any() and not head.holds_years(above)
        if is_title or has_data or not (has_repeats(so_far) or fills_gap):
            break
        top = above
    return top


def _header_rows(grid: Grid, head: RowWindow, names: int, options: ReadOptions) -> tuple[int, int]:
    """The first row of the header, and the first after it."""
    is_fixed = options.first_line or options.header_rows == 1 or options.is_first_edition
    top, end = names if is_fixed else _top_of_header(head, names), _end_of_header(grid, head, names, options)
    if not options.header_rows:
        return top, end
    if not options.first_line and end < len(head.rows) and head.values[end].any():
        top = max(min(top, end - options.header_rows), 0)
    return top, min(top + options.header_rows, len(head.rows))


def _names_in(head: RowWindow, top: int, names: int, end: int, options: ReadOptions) -> list[str]:
    """The columns' names. A row that has them all is enough, and the others are joined to it only if it does not."""
    rows, names = head.rows[top:end], min(names, end - 1)
    own = list(head.rows[names])
    if options.is_first_edition or len(rows) == 1:
        return own
    has_gaps = not head.filled[names, 1:][head.filled[end:, 1:].any(axis=0)].all()
    # A row that leaves the first column to the next one only groups the names.
    is_group = not own[0] and names + 1 < end and head.filled[names + 1].all() and not looks_like_units(head, names + 1)
    if top < names or has_repeats(own) or has_gaps or is_group:
        return joined_names(rows, names - top + (2 if is_group else 1), options.wanted)
    index = index_names(rows)
    return [*index, *own[len(index) :]]


def _names_in_uneven_row(grid: Grid, head: RowWindow, first: int) -> list[str] | None:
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


def _cut_header(grid: Grid, head: RowWindow, options: ReadOptions) -> list[str] | None:
    first, has_header = _first_row(head, options)
    if options.first_line:
        first = 0
    top, end, names = first, first, None
    if options.header != "no" and (not has_header or head.values[first].any()):
        names = _names_in_uneven_row(grid, head, first)
    line = int(grid.lines[first])
    if names:
        line -= 1
        while end < len(head.rows) - 1 and head.has_units(end):
            end += 1
        below = range(first, end)
    elif has_header:
        top, end = _header_rows(grid, head, first, options)
        names, line, below = _names_in(head, top, first, end, options), int(grid.lines[top]), range(top + 1, end)
    else:
        below = range(0)
    grid.skip(slice(top), ABOVE)
    grid.skip(slice(below.start, below.stop), SECOND_HEADER)
    grid.keep(slice(end, None))
    grid.facts.subheaders = tuple(checksums(head.rows[row]) for row in below)
    if line > 1:
        grid.guesses["first_line"] = str(line)
    if below:
        grid.guesses["header_rows"] = str(len(below) + 1)
    return names


def cut_to_header(grid: Grid, options: ReadOptions) -> tuple[list[str] | None, RowWindow]:
    """Remove the header and all above it. Returns the columns' names if there are any, and the rows looked at."""
    if options.header_rows and options.header == "auto":
        options = replace(options, header="yes")
    head = RowWindow(grid, options)

    def cut_above(start: int) -> RowWindow:
        if not start:
            return head
        grid.skip(slice(start), ABOVE)
        grid.keep(slice(start, None))
        return RowWindow(grid, options)

    if not options.first_line and options.header != "no":
        head = cut_above(after_blank_line(head))
        if not options.is_first_edition:
            size = min(rows_to_search(grid), len(grid.lines))
            searched = RowWindow(grid, options, size=size) if size > len(head.rows) else head
            head = cut_above(after_metadata(searched, len(grid.lines)))
    return _cut_header(grid, head, options), head

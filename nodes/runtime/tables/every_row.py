"""Finding the rows of a file that a model is to predict. Unlike in cropping, every line under the header is kept."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import numpy as np

from ....engine.errors import GradwireError
from ..parsing.cells import ListCells
from ..parsing.numbers import decimal_mark, is_number, parse_numbers
from .comments import COMMENT
from .cropping import SUBTOTALS, blank_rows, names_a_total, remarks_in, repeated_headers
from .grid import Grid, Skipped
from .header_names import checksums, joined_names, numbered_repeats
from .headers import ABOVE, SECOND_HEADER, cut_to_header
from .options import ReadOptions
from .row_window import rows_to_search

_SEARCHED_ROWS = 60
_MIN_SUMMED = 3
_MOST_LEVELS = 4


@dataclass
class OddRows:
    """The lines of a table that are odd, each with a phrase that says how."""

    broken: dict[int, str] = field(default_factory=dict)
    """Rows whose cells cannot be matched with the columns. They get no prediction."""
    remarks: dict[int, str] = field(default_factory=dict)
    """Rows that are about the table, such as its totals. They get a prediction, but are not scored."""
    unlabelled: dict[int, str] = field(default_factory=dict)
    """Rows that end just before the target's column."""


@dataclass(frozen=True)
class KnownColumns:
    """What a model knows of its training table, by which the header of another is found."""

    inputs: Collection[str]
    targets: Collection[str]
    subheaders: Sequence[Collection[int]] = ()
    """For each row of its header but the first, the checksums of the cells."""


def _first_rows(grid: Grid) -> dict[int, list[str]]:
    """By line and in order, the first rows of any length."""
    count = rows_to_search(grid)
    even = zip(grid.lines[:count].tolist(), map(list, grid.rows(0, count)), strict=True)
    return dict(sorted([*even, *grid.uneven.items()])[:count])


def _count_named(names: Sequence[str], wanted: set[str]) -> int:
    return len(wanted.intersection(name.casefold() for name in numbered_repeats(names)[0]))


def _header_in(rows: dict[int, list[str]], wanted: Collection[str], joins: bool) -> tuple[list[int], list[str]]:
    """The first of the lines that name the most of the wanted columns, and its names.

    If it `joins`, several lines in a row are taken together where that names more.
    """
    folded = {name.casefold() for name in wanted}
    filled = [line for line, cells in rows.items() if any(cells)]
    best: tuple[list[int], list[str]] = [], []
    most = 0
    for count in range(1, _MOST_LEVELS + 1 if joins else 2):
        for start in range(len(filled) - count + 1):
            lines = filled[start : start + count]
            levels = [rows[line] for line in lines]
            if most == len(folded):
                return best
            if count > 1 and (len(set(map(len, levels))) > 1 or not _has_part_of(levels[0], folded)):
                continue
            names = joined_names(levels, count, wanted) if count > 1 else levels[0]
            if (named := _count_named(names, folded)) > most:
                best, most = (lines, names), named
    return best


def _has_part_of(cells: list[str], names: set[str]) -> bool:
    """Whether one of the first words in a row begins one of the names, as the top row of a header does."""
    words = [cell.casefold() for cell in cells[:_SEARCHED_ROWS] if len(cell) > 1 or cell.isalpha()]
    return any(name.startswith(word) for word in words for name in names)


def _lines_of_subheaders(rows: dict[int, list[str]], header: list[int], known: Sequence[Collection[int]]) -> list[int]:
    """The lines under a header that are the same as those under the training table's, but for absent columns."""
    below = [line for line, cells in rows.items() if line > header[-1] and any(cells)]
    pairs = zip(below, known[len(header) - 1 :], strict=False)
    return [line for line, _ in takewhile(lambda pair: set(checksums(rows[pair[0]])) <= set(pair[1]), pairs)]


def _set_width(grid: Grid, width: int) -> None:
    """Make the rows of this many cells the even ones."""
    rows = dict(zip(grid.lines.tolist(), map(list, grid.rows(0, len(grid.lines))), strict=True)) | grid.uneven
    even = {line: rows[line] for line in sorted(rows) if len(rows[line]) == width}
    grid.columns = [grid.cell_type.of([cells[place] for cells in even.values()]) for place in range(width)]
    grid.lines = np.array(list(even), np.intp)
    grid.uneven = {line: cells for line, cells in rows.items() if line not in even and cells != [""]}


def _names_for(grid: Grid, header: list[str], line: int, inputs: Collection[str]) -> list[str]:
    """The names in a header, made as many as the grid has columns, or the grid made as wide as they are."""
    width = len(grid.columns)
    if len(header) == width:
        return header
    if not any(len(cells) == len(header) for other, cells in grid.uneven.items() if other > line):
        if len(header) == width - 1 and (grid.lines > line).any():
            # R leaves out the name of its first column, and some programs end only the data rows in a separator.
            return ["", *header] if any(grid.columns[-1].tolist()) else [*header, ""]
        beyond = {name.casefold() for name in header[width:]}
        if beyond and beyond.isdisjoint(name.casefold() for name in inputs):
            return header[:width]
    _set_width(grid, len(header))
    return header


def _is_title(cells: list[str], width: int) -> bool:
    """Whether a line above a table with no header is a few words, and not a row that was truncated."""
    return len(cells) <= width / 2 and any(cells) and not is_number(ListCells(cells)).any()


def match_width(grid: Grid, widths: Collection[int]) -> None:
    """Make the most common of these numbers of cells that of the even rows, if most rows have another."""
    found = Counter(len(cells) for cells in grid.uneven.values() if len(cells) in widths)
    if found and len(grid.columns) not in widths:
        _set_width(grid, found.most_common(1)[0][0])


def _find_start(grid: Grid, options: ReadOptions, model: KnownColumns) -> tuple[list[str] | None, int]:
    """The columns' names if the file has any, and the line from which on everything is a row."""
    rows = _first_rows(grid)
    filled = [line for line, cells in rows.items() if any(cells)]
    if not filled:
        return None, 0
    if options.header == "no":
        titles = list(takewhile(lambda line: _is_title(rows[line], len(grid.columns)), rows))
        return None, titles[-1] + 1 if 0 < len(titles) < len(rows) else 0
    header, found = _header_in(rows, [*model.inputs, *model.targets], joins=not options.is_first_edition)
    if header:
        header += _lines_of_subheaders(rows, header, model.subheaders)
        if options.header_rows:
            header = [line for line in filled if line >= header[0]][: options.header_rows]
        grid.skipped += [Skipped(above, ABOVE) for above in filled if above < header[0]]
        grid.skipped += [Skipped(line, SECOND_HEADER) for line in header[1:]]
        return _names_for(grid, found, header[-1], model.inputs), header[-1] + 1
    # The model's names are of no help, so the header is guessed as it is in training.
    cropped = copy.copy(grid)
    cropped.uneven, cropped.skipped = dict(grid.uneven), []
    cropped.keep(~blank_rows(cropped))
    names = cut_to_header(cropped, options)[0] if len(cropped.lines) else None
    if not len(cropped.lines):
        return names, filled[-1] + 1
    grid.skipped += cropped.skipped
    return names, max((line for line in filled if line < cropped.lines[0]), default=0) + 1


def _merge_uneven(grid: Grid) -> None:
    """Put the uneven rows in their places. A short one gets blanks, and the last column takes a long one's rest."""
    lines, last = np.append(grid.lines, list(grid.uneven)), len(grid.columns) - 1
    order = np.argsort(lines, kind="stable")
    for place, column in enumerate(grid.columns):
        added = [
            ", ".join(cells[place:] if place == last else cells[place : place + 1]) for cells in grid.uneven.values()
        ]
        grid.columns[place] = column.of(column.tolist() + added).take(order)
    grid.lines, grid.uneven = lines[order], {}


def _sums_up(grid: Grid, row: int, end: int) -> bool:
    """Whether each number in a row is the sum or the mean of those in its column's first `end` rows."""
    checked = False
    for column in grid.columns:
        mark = decimal_mark(column[max(row - _SEARCHED_ROWS, 0) : row + 1]) or "point"
        value = parse_numbers(column[row : row + 1], mark)[0]
        if np.isnan(value):
            continue
        names_total = names_a_total(grid.rows(row, row + 1)[0])
        recent = parse_numbers(column[max(end - _SEARCHED_ROWS, 0) : end], mark)
        if not names_total and (recent >= 0).all() and (recent > value).any():  # This avoids reading a long column.
            return False
        above = parse_numbers(column[:end], mark)
        above = above[~np.isnan(above)]
        if len(above) < _MIN_SUMMED:
            return False
        is_mean = names_total and np.isclose(above.mean(), value, rtol=1e-3, atol=0)
        if not (is_mean or np.isclose(above.sum(), value, rtol=1e-4, atol=0)):
            return False
        checked |= bool(value)
    return checked


def _totals(grid: Grid) -> list[int]:
    """The last rows, if they are totals. A word such as Total is not enough: the numbers must add up."""
    count = end = len(grid.lines)
    while end > max(count - _MIN_SUMMED, 0) and names_a_total(grid.rows(end - 1, end)[0]):
        end -= 1
    if end == count and count:
        last = [cell for cell in grid.rows(count - 1, count)[0] if cell]
        is_numbers = not np.isnan(parse_numbers(ListCells(last), decimal_mark(ListCells(last)) or "point")).any()
        if is_numbers and len(grid.columns) > 1:
            end -= 1
    return [int(grid.lines[row]) for row in range(end, count) if _sums_up(grid, row, end)]


def _remarks(grid: Grid, options: ReadOptions) -> dict[int, str]:
    """By line, the rows that are about the table."""
    body = copy.copy(grid)
    body.keep(~blank_rows(body))
    if not len(body.lines):
        return {}
    found = dict.fromkeys(body.lines[body.columns[0].among(SUBTOTALS)].tolist(), "the row is a subtotal")
    found |= remarks_in(body, options)
    body.keep(~np.isin(body.lines, list(found)))
    return found | dict.fromkeys(_totals(body), "the row is a total of the rows above")


def _ends_before_targets(names: Sequence[str], cells: list[str], targets: Collection[str]) -> bool:
    lacking = {name.casefold() for name in names[len(cells) :]}
    return bool(lacking) and lacking <= {name.casefold() for name in targets}


def keep_every_row(
    path: Path, grid: Grid, options: ReadOptions, model: KnownColumns
) -> tuple[list[str] | None, OddRows]:
    """Cut off the header and what stands above it, and give all other rows the same length.

    Returns the columns' names, if the file has any, and the rows that are odd.
    """
    last, odd = options.last_line or np.inf, OddRows()
    unread = [skipped for skipped in grid.skipped if skipped.why not in (COMMENT, SECOND_HEADER)]
    odd.broken = {skipped.line: skipped.why for skipped in unread if options.first_line <= skipped.line <= last}
    grid.skipped = [skipped for skipped in grid.skipped if skipped.line not in odd.broken and skipped.line <= last]
    grid.keep((grid.lines >= options.first_line) & (grid.lines <= last))
    grid.uneven = {line: cells for line, cells in grid.uneven.items() if line <= last}
    names, start = grid.names, 0
    if names is None:
        names, start = _find_start(grid, options, model)
        if names is None:
            grid.skipped += [Skipped(line, ABOVE) for line, cells in grid.uneven.items() if line < start and any(cells)]
        grid.keep(grid.lines >= start)
        grid.guesses["header"] = "yes" if names else "no"
        if names and len(grid.lines):
            repeats = grid.lines[repeated_headers(grid, names)].tolist()
            odd.broken |= dict.fromkeys(repeats, "the row repeats the header")
        odd.remarks = _remarks(grid, options)

    lost = np.setdiff1d(list(odd.broken), grid.lines).astype(int).tolist()
    uneven = {line: list[str]() for line in lost} | grid.uneven
    grid.uneven = {line: cells for line, cells in uneven.items() if line >= start}
    places = [f"c{place + 1}" for place in range(len(grid.columns))]
    for line, cells in grid.uneven.items():
        if line in odd.broken:
            continue
        if _ends_before_targets(names or places, cells, model.targets):
            odd.unlabelled[line] = "the row ends before the target"
        elif len(cells) == len(grid.columns):
            odd.broken[line] = "the row is a comment"
        else:
            odd.broken[line] = f"the row has {len(cells)} cell{'' if len(cells) == 1 else 's'}, not {len(grid.columns)}"
    if not grid.columns or not (len(grid.lines) or grid.uneven):
        raise GradwireError(f"{path} has no rows of data. It needs a header with rows under it.")
    if grid.uneven:
        _merge_uneven(grid)
    return names, odd

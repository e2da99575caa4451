"""Finding where a table begins under a block of titles or metadata."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .header_names import has_repeats, is_unit
from .row_window import RowWindow

_BODY_ROWS = 30
_FEW_ROWS = 5
_GROUP_ROWS = 2


def after_blank_line(window: RowWindow) -> int:
    """Find the row of names that a blank line sets off from a block of titles or settings above it, or else 0."""
    for row in np.flatnonzero(np.diff(window.lines[: len(window.rows) // 2 + 1]) > 1)[::-1] + 1:
        names_all = window.words[row].sum() == window.counts.max() and window.rows[row] not in window.rows[:row]
        if names_all and not window.comes_again(row) and (window.typed.any() or window.sparse[:row].all()):
            return int(row)
    return 0


def looks_like_units(window: RowWindow, row: int) -> bool:
    """Whether at least half of a row's cells are units."""
    cells = window.cells(row, window.filled[row])
    return 2 * sum(map(is_unit, cells)) >= len(cells)


def _names_the_rows_below(window: RowWindow, row: int, used: NDArray[np.bool_], typed: NDArray[np.bool_]) -> bool:
    """Whether a row has a word for each column that is in use below it, and none that stands elsewhere in it."""
    if not typed.any() or not window.words[row, 1:][used[1:]].all() or window.has_placeholder(row):
        return False
    names = window.rows[row]
    others = window.rows[:row] + window.rows[row + 1 :]
    return not any(other[place] == names[place] for place in np.flatnonzero(window.words[row]) for other in others)


def _is_metadata(window: RowWindow, end: int, used: NDArray[np.bool_], typed: NDArray[np.bool_], below: int) -> bool:
    """Whether the rows before `end` are about a table of `below` rows, and are neither its own nor another table."""
    is_narrow = window.counts[:end] <= used.sum() / 2
    has_values = window.values[:end].any(axis=1)
    if not has_values.any():
        return bool(end > _FEW_ROWS and is_narrow.mean() > 0.5)
    if end == 1 and (window.holds_years(0) or window.is_numbering(0)):
        return False
    misfits = is_narrow | window.words[:end, typed].any(axis=1) | window.filled[:end, ~used].any(axis=1)
    if misfits[has_values].mean() <= 0.5:
        # A row or two of values with names of their own. Only a whole row of new names can tell them from the table.
        is_telling = typed.sum() > 2 or typed.sum() == used.sum() == 2
        return bool(has_values.sum() <= 2 and is_telling and not has_repeats(window.rows[end]))
    values, words = (kind[1:end].sum(axis=0) for kind in (window.values, window.words))
    is_mixed = (np.minimum(values, words) > 0.15 * end).any()
    return bool(is_mixed or end <= max(below, _FEW_ROWS) or (is_narrow.all() and end <= _FEW_ROWS * below))


def _top_of_header(window: RowWindow, row: int, used: NDArray[np.bool_]) -> int:
    """Go up from a header's last row, past the names over its units and the groups over its names."""

    def is_header_above(top: int) -> bool:
        return top > 0 and window.lines[top] - window.lines[top - 1] == 1 and not window.values[top - 1].any()

    if is_header_above(row) and looks_like_units(window, row) and window.filled[row - 1, 1:][used[1:]].all():
        row -= 1
    for _ in range(_GROUP_ROWS):
        if is_header_above(row) and (has_repeats(window.rows[row]) or has_repeats(window.rows[row - 1])):
            row -= 1
    return row


def after_metadata(window: RowWindow, rows: int) -> int:
    """Find the header that follows rows of settings with no blank line between, or else 0. The grid has `rows`."""
    has_values = np.asarray(window.values.any(axis=1))
    starts_values = ~has_values[:-1] & has_values[1:] & (window.words[:-1].sum(axis=1) > 1)
    for row in reversed(np.flatnonzero(starts_values).tolist()):
        body = slice(row + 1, row + 1 + _BODY_ROWS)
        filled = window.filled[body].sum(axis=0)
        used, typed = filled > 0, window.values[body].sum(axis=0) > 0.6 * filled
        is_header = row > 0 and _names_the_rows_below(window, row, used, typed)
        if is_header and _is_metadata(window, row, used, typed, rows - row - 1):
            return _top_of_header(window, row, used)
    return 0

"""Orange's tab-separated tables, whose second and third lines give each column's type and role."""

from __future__ import annotations

from itertools import zip_longest

from .grid import Grid, Skipped
from .headers import SECOND_HEADER

_DISCRETE = {"d", "discrete", "categorical"}
_TYPES = _DISCRETE | {"c", "continuous", "n", "numeric", "s", "string", "text", "t", "time"}
_TARGET = {"class", "c"}
_NO_INPUT = {"meta", "m", "ignore", "i", "weight", "w"}
_HEADER_LINES = 3


def _are_flags(cells: list[str]) -> bool:
    """Whether a row can only be Orange's roles. A row of single letters may be data."""
    words = [word for cell in cells for word in cell.split()]
    is_telling = not all(cells) or any(len(word) > 1 for word in words)
    return is_telling and all(word in _TARGET | _NO_INPUT or "=" in word for word in words)


def take_orange_header(grid: Grid) -> None:
    """If a grid begins with Orange's three lines, cut them off and keep what they say."""
    even = zip(grid.lines[:_HEADER_LINES].tolist(), map(list, grid.rows(0, _HEADER_LINES)), strict=True)
    rows = grid.uneven | dict(even)
    names, types, flags = (rows.get(line, [""]) for line in (1, 2, 3))
    if len(names) != len(grid.columns) or max(len(types), len(flags)) > len(names) or not _are_flags(flags):
        return
    # A discrete column may list its values in place of its type.
    is_declared = all(kind in _TYPES or " " in kind or not kind for kind in types)
    has_roles = any(len(word) > 1 for word in flags)
    if not is_declared or not (has_roles or all(kind in _TYPES for kind in types)):
        return
    columns = list(zip_longest(names, types, flags, fillvalue=""))
    grid.facts.categories = tuple(name for name, kind, _ in columns if kind in _DISCRETE or " " in kind)
    grid.facts.targets = tuple(name for name, _, flag in columns if _TARGET.intersection(flag.split()))
    grid.facts.no_inputs = tuple(name for name, _, flag in columns if _NO_INPUT.intersection(flag.split()))
    grid.facts.holds_more = True
    grid.names, grid.guesses = names, grid.guesses | {"header": "yes", "header_rows": str(_HEADER_LINES)}
    grid.keep(grid.lines > _HEADER_LINES)
    grid.uneven = {line: cells for line, cells in grid.uneven.items() if line > _HEADER_LINES}
    grid.skipped += [Skipped(line, SECOND_HEADER) for line in (2, 3) if any(rows.get(line, ()))]

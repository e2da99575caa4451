"""The columns' names, from a header of several rows or one that repeats a name."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Collection, Sequence

from ..parsing.cells import Cells

Row = Sequence[str]

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[°%‰µ²³/$€£].*|-+|[kmcnMG]?(m|g|s|l|L|V|A|W|Wh|Hz|Pa|N|J)|h|min|sec|d|K|C|F|deg\w*|hPa|m?bar|"
    r"ppm|ppb|rpm|dB|psi|lbs?|ft|in|mph|kph|EUR|USD|GBP|TS|RN"
)
_KIND_OF_ANSWER = re.compile(r"(open-ended )?response", re.IGNORECASE)
_UNNAMED = re.compile(r"Unnamed: 0(\.\d+)*|\.\.\.1|__index_level_\d+__")
_LEVELS_OF_A_FRAME, _LOOKED_AT = 3, 200


def is_unit(cell: str) -> bool:
    """Whether a cell looks like a unit of measurement."""
    return _UNIT.fullmatch(cell) is not None


def has_repeats(names: Row) -> bool:
    """Whether a name stands twice in a row."""
    filled = [name for name in names if name]
    return len(set(filled)) < len(filled)


def checksums(row: Row) -> tuple[int, ...]:
    """Give the checksums of a row's cells, by which a model knows that row again without holding its text."""
    return tuple(sorted({zlib.crc32(cell.casefold().encode(errors="replace")) for cell in row if cell}))


def index_names(rows: Sequence[Row]) -> list[str]:
    """Return the names that pandas writes for its index, in a row of their own below several levels of names."""
    if len(rows) < _LEVELS_OF_A_FRAME:
        return []
    names = [name for name in rows[-1] if name]
    is_prefix = list(rows[-1][: len(names)]) == names and len(names) < len(rows[-1])
    return names if is_prefix and not any(any(row[1 : len(names)]) for row in rows[:-1]) else []


def is_row_index(names: Row, place: int, cells: Cells) -> bool:
    """Whether a column holds the row numbers that pandas and R write, with no name or one that they made up."""
    if not (_UNNAMED.fullmatch(names[place]) or (place == 0 and not names[0])):
        return False
    some = cells[:_LOOKED_AT]
    are_years = some.matches(r"^(18|19|20)\d\d$").all()
    return bool(some.matches(r"^\d+$").all() and not are_years and len(set(some.tolist())) > len(some) / 2)


def _spread(rows: Sequence[Row]) -> list[list[str]]:
    """Give each column its cell of every row. A merged cell, which only its first column has, goes to them all."""
    columns = [list(column) for column in zip(*rows, strict=True)]
    for place in range(1, len(columns)):
        column, left = columns[place], columns[place - 1]
        for level in range(len(rows) - 1):
            is_merged = not column[level] and any(column[level + 1 :]) and any(left[level + 1 :])
            if is_merged and column[:level] == left[:level]:
                column[level] = left[level]
    return columns


def _joined(parts: Sequence[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, parts)))


def joined_names(rows: Sequence[Row], depth: int = 1, wanted: Collection[str] = ()) -> list[str]:
    """Name each column by its cells in the first `depth` rows of a header, and in as many more as tell them apart.

    A column takes a `wanted` name if any of its rows give one, since a table with fewer columns needs fewer rows.
    """
    index = index_names(rows)
    levels = [row for row in (rows[:-1] if index else rows) if "".join(row).strip("-=[]")] or rows[:1]
    columns = _spread(levels)
    tops = Counter(column[0] for column in columns)

    def name_of(column: list[str], count: int) -> str:
        top, *lower = column[:count]
        if top and tops[top] == 1:
            lower = [part for part in lower if not is_unit(part) and not _KIND_OF_ANSWER.fullmatch(part)]
        return _joined([top, *lower])

    names: list[str] = []
    for count in range(min(depth, len(levels)), len(levels) + 1):
        names = [name_of(column, count) for column in columns]
        if not has_repeats(names) and all(names[1:]):
            break
    known = {name.casefold() for name in wanted}
    for place, column in enumerate(columns if known else ()):
        choices = [_joined(column[:count]) for count in range(len(levels), 0, -1)]
        names[place] = next((name for name in (names[place], *choices) if name.casefold() in known), names[place])
    return [*index, *names[len(index) :]]


def numbered_repeats(names: Row) -> tuple[list[str], dict[str, list[str]]]:
    """Tell equal names apart as `size`, `size_2`, … Also return the new names of each that stood more than once."""
    taken, unique, counts = set(names), [], Counter[str]()
    renamed: dict[str, list[str]] = {}
    for name in names:
        counts[name] += 1
        if counts[name] == 1:
            unique.append(name)
            continue
        while (numbered := f"{name}_{counts[name]}") in taken:
            counts[name] += 1
        taken.add(numbered)
        unique.append(numbered)
        renamed.setdefault(name, [name]).append(numbered)
    return unique, renamed

"""Finding a text table's separator, and how many cells its rows have."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from ..parsing.dates import looks_like_date
from ..parsing.numbers import LOOKS_NUMERIC

# In the order that breaks a tie: commas also stand inside numbers and sentences.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}

_SAMPLE_ROWS, _SEARCHED_ROWS, _NOTES = 200, 1000, 10
_EVEN_ENOUGH = 0.9
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_NUMBER = re.compile(LOOKS_NUMERIC, re.ASCII)


def has_value(cells: Iterable[str]) -> bool:
    """Whether any of the cells is a number or a date."""
    return any(_NUMBER.search(cell) or looks_like_date(cell) for cell in map(str.strip, cells))


def split_words(line: str) -> list[str]:
    """Split a line at white space, but not inside quotation marks."""
    return [quoted or bare for quoted, bare in _WORD.findall(line)]


def usual_width(widths: list[int]) -> tuple[int, float]:
    """Return the most common number of cells, and the fraction of rows that have it. Single cells may be notes."""
    counts = Counter(width for width in widths if width > 1)
    if sum(counts.values()) < len(widths) / 3:
        return 1, 0.0
    width = max(counts, key=lambda width: (counts[width], width), default=1)
    return width, counts[width] / max(len(widths), 1)


def _width_under_metadata(rows: list[list[str]]) -> int:
    """The width of the table in which the rows end, if it has a header and stands under other lines. Else 0."""
    width = max(map(len, rows[-_NOTES:]), default=0)
    start = end = max((place + 1 for place, row in enumerate(rows) if len(row) == width), default=0)
    while start and len(rows[start - 1]) == width:
        start -= 1
    if width < 2 or end - start < 3 or not 0 < start <= 8 * (end - start):
        return 0
    if has_value(rows[start]) or not has_value(rows[end - 1]):
        return 0
    above = [cell.strip() for row in rows[:start] for cell in row]
    is_table_above = sum(_NUMBER.search(cell) is not None for cell in above) > 0.45 * len(above)
    return 0 if is_table_above and start > end - start else width


def measure_width(sample: str, separator: str, quotes: bool) -> tuple[int, float]:
    """Split a sample with a separator, and return its `usual_width`."""
    if separator == "spaces":
        return usual_width([len(split_words(line)) for line in sample.split("\n")[:_SAMPLE_ROWS] if line.strip()])
    reader = csv.reader(
        io.StringIO(sample), delimiter=SEPARATORS[separator], quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    )
    rows = list[list[str]]()
    with suppress(csv.Error):  # At a very long cell, the rows before it will do.
        rows.extend(row for row in islice(reader, _SEARCHED_ROWS) if "".join(row).strip())
    width, share = usual_width([len(row) for row in rows[:_SAMPLE_ROWS]])
    last = _width_under_metadata(rows)
    return (last, max(share, _EVEN_ENOUGH)) if last >= width else (width, share)


def guess_separator(sample: str) -> str:
    """Return the name of the separator that splits a sample most evenly."""
    name, *lines = sample.strip().split("\n")[:_SAMPLE_ROWS]
    is_one_name = re.fullmatch(r"[^,;\t|\d][^,;\t|]*", name)
    if lines and is_one_name and all(re.fullmatch(r"-?[\d.]*(,\d+)?", line) for line in lines):
        return "semicolon"  # One column, whose commas are decimal marks.
    found = {
        name: max((measure_width(sample, name, quotes) for quotes in (True, False)), key=lambda pair: pair[1])
        for name in SEPARATORS
    }
    best = max(found, key=lambda name: found[name][1])
    width, evenness = measure_width(sample, "spaces", True)
    aligned = found[best][1] == 0 or (best == "tab" and "  " in sample)
    if aligned and evenness >= 0.8 and width > found[best][0]:
        return "spaces"
    return best if found[best][1] else "comma"

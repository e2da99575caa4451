"""Reading CSV, TSV and whitespace-separated text into a grid."""

from __future__ import annotations

import csv
import io
import re
from pathlib import Path

import numpy as np

from ....engine.errors import GradwireError
from ..notices import Fix, Notice
from ..wording import listed
from . import lines
from .comments import COMMENT, CommentBlock
from .cropping import blank_rows
from .dialects import SEPARATORS, guess_separator, measure_width, split_words, usual_width
from .grid import Grid, Skipped, require_width
from .options import ReadOptions
from .parser import TableParser
from .stray_quotes import free_enclosed_rows

_SAMPLE_BYTES, _SAMPLE_LINES, _LONGEST_SAMPLE = 100_000, 5, 2**22
_EXCEL_HINT = re.compile(rb'"?sep=([,;\t|])"?[,;\t]*\n')


def _sample_of(content: bytes) -> str:
    """The start, with a few whole lines even if the table is very wide."""
    first = content[:_LONGEST_SAMPLE].split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    return content[: max(_SAMPLE_BYTES, sum(map(len, first)) + len(first))].decode(errors="ignore")


def _separator_of(sample: str) -> str:
    separator = lines.SEPARATOR if lines.has_marked_labels(sample) else guess_separator(sample)
    is_uneven = separator in SEPARATORS and measure_width(sample, separator, True)[1] < 0.8
    return lines.SEPARATOR if is_uneven and lines.starts_with_labels(sample) else separator


def _without_comments(content: bytes, separator: str, options: ReadOptions) -> tuple[bytes, int, list[int]]:
    """The text without the comments at its top, how many lines are cut off, and the comments' places."""
    block = CommentBlock.at_start_of(content)
    if not block.lines or options.is_first_edition:
        return content, 0, []
    sample = _sample_of(block.rest)
    separator = _separator_of(sample) if separator == "auto" else separator
    width = 1 if separator == lines.SEPARATOR else measure_width(sample, separator, True)[0]
    text, start, comments = block.table_text(sample, separator, width, options.header != "no")
    return (content, 0, []) if start and options.first_line else (text, start, comments)


def read_delimited(
    path: Path, content: bytes, parser: TableParser, options: ReadOptions, *, every_row: bool = False
) -> Grid:
    """Read a text table in UTF-8 into a grid, guessing whatever the options leave open.

    With `every_row`, no line is lost or refused for its form, and a blank row is told from an empty line.
    """
    separator = str(options.separator)
    if hint := _EXCEL_HINT.match(content):
        hinted = next(name for name, mark in SEPARATORS.items() if mark.encode() == hint[1])
        separator = hinted if separator == "auto" else separator
    if passed := max(options.first_line - 1, 1 if hint else 0):
        content = b"".join(content.split(b"\n", passed)[passed:])
    content, cut, places = _without_comments(content, separator, options)
    comments = [Skipped(passed + place + 1, COMMENT) for place in places]
    passed += cut
    sample = _sample_of(content)
    if not sample.strip():
        text = f"{path} is empty. Choose a table with a header and rows."
        raise GradwireError(Notice(text, settings=options.given_limits))
    if separator == "auto":
        separator = _separator_of(sample)
    quotes = options.quotes != "no" and b'"' in content
    if separator == lines.SEPARATOR:
        grid, quotes = lines.read_labelled(content.decode(), keep_unlabelled=every_row), False
    elif separator == "spaces":
        width = measure_width(sample, separator, True)[0]
        require_width(path, width)
        grid = _split_at_spaces(content.decode(), width)
    else:
        width = measure_width(sample, separator, quotes)[0]
        grid, doubtful = parser.parse_delimited(path, content, SEPARATORS[separator], quotes, width)
        # A stray quotation mark swallows the lines after it, which shows as uneven rows or cells with line breaks.
        line = None
        if quotes:
            searched = content.decode() if doubtful else sample[:_SAMPLE_BYTES].rpartition("\n")[0]
            line = _first_stray_quote(searched, SEPARATORS[separator])
        if line:
            quotes = False
            width = measure_width(sample, separator, False)[0]
            grid, _ = parser.parse_delimited(path, content, SEPARATORS[separator], False, width)
            needs_quotes = options.quotes == "yes" or _relies_on_quotes(grid)
            if needs_quotes and every_row:
                grid, quotes = _parse_around_stray_quotes(content.decode(), SEPARATORS[separator]), True
            elif needs_quotes:
                text = (
                    f"Line {line + passed} of {path} has a quotation mark that is not closed at the end of its cell. "
                    'Remove it, write it twice ("") inside a quoted cell, or set quotes to no.'
                )
                raise GradwireError(Notice(text, (), Fix("Read quotation marks as text", {"quotes": "no"})))
        frees_rows = quotes and (every_row or not options.is_first_edition)
        if frees_rows and (marks := free_enclosed_rows(grid, content, SEPARATORS[separator])):
            grid.facts.has_stray_quotes = True
            grid.notices.append(
                f"In {path.name}, the quotation marks on lines {listed((line + passed for line in marks), 6)} "
                "enclose whole rows, so they are read as part of their cells."
            )
        if every_row:
            _drop_empty_lines(grid, content)
    grid.lines += passed
    grid.uneven = {line + passed: cells for line, cells in grid.uneven.items()}
    grid.skipped = comments + [Skipped(skipped.line + passed, skipped.why) for skipped in grid.skipped]
    grid.guesses = {"separator": separator, "quotes": "yes" if quotes else "no"}
    return grid


def _split_at_spaces(text: str, width: int) -> Grid:
    rows = {number: words for number, line in enumerate(text.split("\n"), start=1) if (words := split_words(line))}
    even = {number: words for number, words in rows.items() if len(words) == width and not words[0].startswith("#")}
    uneven = {number: rows[number] for number in rows.keys() - even.keys()}
    return Grid.of_rows(list(even.values()), list(even), uneven=uneven)


def _parse_around_stray_quotes(text: str, separator: str) -> Grid:
    """Parse row by row. A line with an unclosed quotation mark is set aside, and parsing continues with the next."""
    texts = io.StringIO(text).readlines()
    rows: dict[int, list[str]] = {}
    skipped, start = [], 0
    while start < len(texts):
        reader = csv.reader((texts[place] for place in range(start, len(texts))), delimiter=separator, strict=True)
        try:
            rows[start + 1] = [cell.strip() for cell in next(reader)]
            start += reader.line_num
        except csv.Error:
            rows[start + 1] = [cell.strip() for cell in texts[start].split(separator)]
            skipped.append(Skipped(start + 1, "a quotation mark is not closed"))
            start += 1
    width = usual_width([len(cells) for cells in rows.values() if cells])[0]
    even = {line: cells for line, cells in rows.items() if len(cells) == width}
    uneven = {line: cells for line, cells in rows.items() if cells and line not in even}
    return Grid.of_rows(list(even.values()), list(even), uneven=uneven, skipped=skipped)


def _drop_empty_lines(grid: Grid, content: bytes) -> None:
    """An empty line is not a row, except amid a table of one column, where that is how a blank cell is written."""
    grid.uneven = {line: cells for line, cells in grid.uneven.items() if cells != [""]}
    blank = np.flatnonzero(blank_rows(grid))
    if not len(blank):
        return
    texts = content.rstrip(b" \n").split(b"\n")
    kept = np.ones(len(grid.lines), bool)
    for row, line in zip(blank.tolist(), grid.lines[blank].tolist(), strict=True):
        kept[row] = line <= len(texts) and (len(grid.columns) == 1 or bool(texts[line - 1].strip(b" ")))
    grid.keep(kept)


def _first_stray_quote(text: str, separator: str) -> int | None:
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, strict=True), 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error:
        return line
    return None


def _relies_on_quotes(grid: Grid) -> bool:
    """For a grid that was read with quotation marks as plain text: whether some of them did enclose cells."""
    if any(any(cells) and len(cells) > len(grid.columns) for cells in grid.uneven.values()):
        return True
    return any(column.matches('^"').mean() > 0.7 for column in grid.columns if len(column))

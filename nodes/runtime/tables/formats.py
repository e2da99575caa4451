"""From a file's bytes to a grid, by the reader that its content calls for."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ..schema import TableLayout
from . import lines
from .delimited import read_delimited
from .dialects import as_utf8
from .grid import Grid
from .json_lines import read_json_lines
from .options import ReadOptions
from .parser import TableParser

_Format = Literal["sheet", "parquet", "json", "text"]

_SIGNATURES: dict[bytes, _Format] = {
    b"PK\x03\x04": "sheet",
    b"\xd0\xcf\x11\xe0": "sheet",
    b"PAR1": "parquet",
    b"{": "json",
    b"[{": "json",
    b"[\n": "json",
    b"\xef\xbb\xbf{": "json",
}
_RECORD_AFTER_REMARKS = re.compile(rb'(\xef\xbb\xbf)?(\s*(#|//|```).*\n)*\s*(\[\s*)?\{\s*"')


def _format_of(content: bytes) -> _Format:
    for start, found in _SIGNATURES.items():
        if content.startswith(start):
            return found
    return "json" if _RECORD_AFTER_REMARKS.match(content[:4096]) else "text"


def is_text_table(content: bytes) -> bool:
    """Whether a file's content is delimited text, and no spreadsheet, Parquet or JSON."""
    return _format_of(content) == "text"


@dataclass(frozen=True)
class OnlyText:
    """The column of a model whose one input is a text, and the classes that a line may begin with."""

    name: str
    classes: tuple[str, ...]


def _as_lines(path: Path, text: str, wanted: OnlyText, like: TableLayout) -> Grid | None:
    """A file without columns, in which each line is a text whatever its commas."""
    rows = [line.strip() for line in text.split("\n", 200)[:200] if line.strip()]
    if not rows or lines.has_marked_labels(text):
        return None
    if like.separator == lines.SEPARATOR and sum(row.split()[0] in wanted.classes for row in rows) > 0.9 * len(rows):
        return lines.read_labelled(text, keep_unlabelled=True)
    names = [cell.strip(' "').casefold() for cell in re.split("[,;\t|]", rows[0])]
    if names == [wanted.name.casefold()] and '"' not in text:
        grid = lines.read_texts(text, wanted.name)
        grid.keep(slice(1, None))
        return grid
    has_separators = len(rows) > 1 and all(re.search(r"[,;]\S", row) for row in rows)
    if wanted.name.casefold() in names or has_separators or all("\t" in row for row in rows):
        return None
    grid = lines.read_texts(text, wanted.name)
    grid.notices.append(f'{path.name} has no column "{wanted.name}", so each of its lines is read as one text.')
    return grid


def read_grid(
    path: Path,
    content: bytes,
    parser: TableParser,
    options: ReadOptions,
    like: TableLayout | None,
    only_text: OnlyText | None = None,
    *,
    every_row: bool = False,
) -> tuple[Grid, ReadOptions]:
    """Read a file's cells, header and notes included. Also return the options as `like` has settled them."""
    match _format_of(content):
        case "sheet":
            grid = parser.read_sheet(path, content, options)
        case "parquet":
            grid = parser.read_parquet(path, content)
        case "json":
            grid = read_json_lines(path, content, options)
        case "text":
            texts = None
            if like and only_text:
                texts = _as_lines(path, as_utf8(path, content, options)[0].decode(), only_text, like)
            grid = texts or read_delimited(path, content, parser, options, every_row=every_row)
    grid.convert(parser.cell_type)
    if like and options.header == "auto":
        numbered = bool(len(grid.lines)) and grid.columns[0].text(0) == "c1"
        options = replace(options, header="yes" if like.header or numbered else "no")
    return grid, options

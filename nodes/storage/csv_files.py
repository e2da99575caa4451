"""Writing tables as CSV."""

from __future__ import annotations

import codecs
import csv
import io
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .atomic import open_atomically
from .file_names import escape_undecodable

Rows = Iterable[Iterable[object]]

_FORMULA_START = ("=", "+", "-", "@")
_NUMBER = re.compile(r"\s*([+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?%?|-+)\s*")
_LINE_END = re.compile(r"\r\n?")


def escape_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers need none."""
    if not cell.isprintable():
        # Before Python 3.13, csv may leave a carriage return unquoted, and it would start a new row.
        cell = _LINE_END.sub("\n", escape_undecodable(cell))
    if cell.lstrip().startswith(_FORMULA_START) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def escape_rows(rows: Rows, format_number: Callable[[Any], str] = str) -> Rows:
    """Make rows safe to open in a spreadsheet: text is escaped, numbers are formatted, and None is a blank."""

    def convert(cell: object) -> str:
        if isinstance(cell, str):
            return escape_text(cell)
        return "" if cell is None else format_number(cell)

    return (map(convert, row) for row in rows)


def csv_text(rows: Rows, delimiter: str = ",") -> str:
    """Join rows into the text of a table, with their cells exactly as they are."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def write_csv(path: Path, rows: Rows, format_number: Callable[[Any], str] = str) -> None:
    """Write a table for the user, row by row, with its text escaped. The file appears whole or not at all.

    It is UTF-8, with a byte-order mark only if it is not all ASCII. Excel needs the mark to see UTF-8, while Python's
    csv and others would take it for part of the first column's name. So the rows wait in a temporary file.
    """
    with open_atomically(path) as file, tempfile.TemporaryFile(dir=path.resolve().parent) as body:
        text = io.TextIOWrapper(body, "utf-8", newline="")
        csv.writer(text, lineterminator="\n").writerows(escape_rows(rows, format_number))
        text.detach()  # It flushes, and leaves the file open.
        body.seek(0)
        if not all(piece.isascii() for piece in iter(lambda: body.read(2**16), b"")):
            file.write(codecs.BOM_UTF8)
        body.seek(0)
        shutil.copyfileobj(body, file)

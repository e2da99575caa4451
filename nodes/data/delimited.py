"""Reading a CSV file into cells of text."""

from __future__ import annotations

import codecs
import csv
import io
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ..files import open_data

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 100
_MARKS = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def _text(path: Path) -> str:
    with open_data(path) as file:
        content = file.read()
    for encoding in (_MARKS.get(content[:2], "utf-8-sig"), "cp1252"):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text
    raise GradwireError(f"{path} is not a text table. Save it as CSV in UTF-8.")


def _layout(text: str) -> tuple[str, int]:
    """The separator that splits the first rows most evenly, and the width that it gives the first."""
    sample = text[: csv.field_size_limit()]

    def merit(separator: str) -> tuple[bool, float, int, str]:
        reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
        widths = [len(row) for row in islice(reader, _SAMPLE_ROWS) if row] or [1]
        usual = max(set(widths), key=widths.count)
        return usual > 1, widths.count(usual) / len(widths), widths[0], separator

    *_, width, separator = max(map(merit, _SEPARATORS), key=lambda found: found[:3])
    return separator, width


def _check_rows(path: Path, text: str, separator: str, width: int) -> None:
    """The slow way through a suspect file, which can name the line at fault."""
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True), 1
    try:
        for row in reader:
            if len(row) != width and any(cell.strip() for cell in row):
                raise GradwireError(
                    f"Line {line} of {path} has {len(row)} cells, but the first row has {width}. "
                    "Give every row the same "
                    "columns, remove any title or notes, and put quotes round cells that hold the separator."
                )
            line = reader.line_num + 1
    except csv.Error:
        raise GradwireError(
            f"Line {line} of {path} has a quotation mark that is not closed at the end of its cell. "
            'Remove it, or write it twice ("") '
            "inside a quoted cell."
        ) from None


def read_cells(path: Path) -> tuple[list[Any], NDArray[np.intp]]:
    """Arrow columns of trimmed text, header included, and each row's line number. Blank rows are left out."""
    whole = _text(path)
    text = whole.lstrip("\r\n")
    if not text.strip():
        raise GradwireError(f"{path} is empty. Choose a table with a header and rows.")
    separator, width = _layout(text)
    uneven = []

    def pass_over(row: Any) -> str:
        uneven.append(row.number - 1)
        return "skip"

    names = [str(index) for index in range(width)]
    content = text.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(content) + 1, 2**26)),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=pass_over,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        _check_rows(path, whole, separator, width)
        raise GradwireError(f"{path} cannot be read as a table ({error}). Save it again as CSV.") from None
    breaks = sum(
        (pc.count_substring(column, "\n").to_numpy() for column in table.columns),
        np.zeros(len(table), np.intp),
    )
    # A stray quotation mark swallows the lines after it, which shows as a cell with line breaks.
    if uneven or breaks.any():
        _check_rows(path, whole, separator, width)
    places = np.delete(np.arange(len(table) + len(uneven)), uneven)
    lines = 1 + whole.count("\n", 0, len(whole) - len(text)) + places + np.cumsum(breaks) - breaks
    columns = [pc.utf8_trim_whitespace(column).combine_chunks() for column in table.columns]
    filled = np.any([pc.binary_length(column).to_numpy() > 0 for column in columns], axis=0)
    return [column.filter(filled) for column in columns], lines[filled]

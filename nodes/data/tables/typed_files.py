"""Reading spreadsheets, Parquet and JSON Lines into a grid. Their values are written out in one unambiguous form."""

from __future__ import annotations

import datetime
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....engine.errors import GradwireError
from ...room import require_room_for_table
from .cells import listed
from .dialects import as_utf8
from .grid import Grid, Skipped, require_size, require_width
from .options import ReadOptions
from .workbooks import require_modest_workbook


def cell_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        # Spreadsheets hold 15 digits, and whole numbers as floats.
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).strip().encode(errors="replace").decode()


def read_sheet(path: Path, content: bytes, options: ReadOptions) -> Grid:
    import python_calamine

    if content.startswith(b"PK") and not any(name in content for name in (b"xl/", b"content.xml")):
        raise GradwireError(f"{path} is a zip archive, and no spreadsheet. Unpack it, and choose what it holds.")
    if content.startswith(b"PK"):
        require_modest_workbook(path, content)
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if options.sheet and options.sheet not in book.sheet_names:
            raise GradwireError(f'{path} has no sheet "{options.sheet}". Its sheets are: {listed(book.sheet_names)}.')
        for name in [options.sheet] if options.sheet else book.sheet_names:
            sheet = book.get_sheet_by_name(name)
            if rows := sheet.to_python():
                first = sheet.start[0] + 1 if sheet.start else 1
                texts = [[cell_text(value) for value in row] for row in rows]
                return Grid.of_rows(texts, range(first, first + len(rows)), guesses={"sheet": name, "decimal": "point"})
    except python_calamine.CalamineError as error:
        raise GradwireError(
            f"{path} cannot be read as a spreadsheet ({error}). Save it again, with no password."
        ) from None
    raise GradwireError(f"{path} has an empty sheet. Choose one with a header and rows: {listed(book.sheet_names)}.")


def read_parquet(path: Path, content: bytes, options: ReadOptions) -> Grid:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        require_width(path, file.metadata.num_columns)
        # A run of equal values takes a few bytes in the file, however long it is.
        require_room_for_table(path, 8 * file.metadata.num_rows * file.metadata.num_columns)
        table = file.read()
    except (pa.ArrowException, OSError):
        raise GradwireError(f"{path} is cut short or damaged. Copy or download it again.") from None
    columns = []
    for column in table.columns:
        try:
            columns.append(pc.utf8_trim_whitespace(pc.cast(column, pa.string()).fill_null("")))
        except pa.ArrowException:
            columns.append(pa.array(map(cell_text, column.to_pylist()), pa.string()))
    return Grid(columns, np.arange(len(table)) + 1, table.column_names, guesses={"decimal": "point"})


def _parsed(text: bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _json_values(content: bytes) -> Iterable[tuple[int, Any]]:
    """By line or, if the file is one list, by their place in it."""
    if content.lstrip().startswith(b"[") and isinstance(whole := _parsed(content), list):
        return enumerate(whole, start=1)
    lines = enumerate(content.split(b"\n"), start=1)
    return ((number, _parsed(line.rstrip().removesuffix(b","))) for number, line in lines if line.strip())


def read_json_lines(path: Path, content: bytes, options: ReadOptions) -> Grid:
    content, encoding = as_utf8(path, content, options)
    records, skipped = {}, []
    for number, record in _json_values(content):
        if isinstance(record, dict):
            records[number] = record
        else:
            skipped.append(Skipped(number, "it is not a JSON object"))
    if len(skipped) >= len(records):
        raise GradwireError(f"{path} is not JSON Lines. Write one object on each line, or save the table as CSV.")
    names = list({name: None for record in records.values() for name in record})
    require_size(path, len(records), len(names))
    rows = [[cell_text(record.get(name)) for name in names] for record in records.values()]
    guesses = {"encoding": encoding, "decimal": "point"}
    return Grid.of_rows(rows, list(records), names=list(map(cell_text, names)), skipped=skipped, guesses=guesses)

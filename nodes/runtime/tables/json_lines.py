"""Reading JSON or JSON Lines into a grid. Typed values are written out in one unambiguous form."""

from __future__ import annotations

import datetime
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ....engine.errors import GradwireError
from ..notices import Notice
from ..parsing.cells import ListCells
from ..wording import listed
from .grid import FileFacts, Grid, Skipped, require_size
from .json_tables import Column, JsonTable, columns_of, tables_in_json
from .options import ReadOptions

_MOST_NESTED_KEYS, _DEEPEST_RECORD = 100, 5
_REMARKS = re.compile(rb"(?:\s*+(?:#|//|```).*+)*+")


def cell_text(value: Any) -> str:
    """Write a typed value as the text of a cell."""
    if value is None:
        return ""
    if isinstance(value, float):
        # Spreadsheets hold 15 digits, and whole numbers as floats.
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    if isinstance(value, bool | list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return str(value).strip().encode(errors="replace").decode()


def _parsed(text: bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def is_json_row(line: bytes) -> bool:
    """Whether a line is a JSON list."""
    return isinstance(_parsed(line), list)


def _flattened(columns: Iterable[Column], options: ReadOptions, depth: int = 0) -> Iterator[Column]:
    """Give each key of a column of objects a column of its own, such as `user.age`."""
    for name, values in columns:
        is_nested = all(value is None or isinstance(value, dict) for value in values)
        keys = {key: None for value in values if value for key in value} if is_nested else {}
        is_kept = options.is_first_edition or name in options.wanted or depth >= _DEEPEST_RECORD
        if is_kept or not 0 < len(keys) <= _MOST_NESTED_KEYS:
            yield name, values
        else:
            inner = ((f"{name}.{key}", [value.get(key) if value else None for value in values]) for key in keys)
            yield from _flattened(inner, options, depth + 1)


def _grid_of(path: Path, table: JsonTable, lines: Iterable[int], options: ReadOptions) -> Grid:
    grid = Grid([], np.fromiter(lines, np.intp), guesses={"decimal": "point"})
    names: list[str] = []
    for name, values in _flattened(table.columns, options) if table.has_names else table.columns:
        require_size(path, table.rows, len(names) + 1)
        names.append(cell_text(name))
        grid.columns.append(ListCells(list(map(cell_text, values))))
    grid.names = names if table.has_names else None
    return grid


def _not_a_table(path: Path, content: bytes) -> GradwireError:
    fault = ""
    try:
        json.loads(content)
    except json.JSONDecodeError as error:
        fault = f" (line {error.lineno}, character {error.colno}: {error.msg})"
    except (ValueError, RecursionError):
        fault = " (it is nested too deeply, or has a number that is too long)"
    return GradwireError(
        f"{path} is not a table in JSON{fault}. Write a list of objects or one object on each line, or save the table "
        "as CSV."
    )


def _read_records(path: Path, values: dict[int, Any], options: ReadOptions) -> Grid | None:
    """Read the values on a file's lines, or in its list. None unless most are objects, or all are lists."""
    rows = [value for value in values.values() if isinstance(value, list)]
    if rows and len(rows) == len(values) and (table := next(tables_in_json(path, rows, ()), None)) and not table.place:
        return _grid_of(path, table, values, options)
    records = {number: value for number, value in values.items() if isinstance(value, dict)}
    columns = columns_of(path, list(records.values()))
    if 2 * len(records) <= len(values) or not columns:
        return None
    grid = _grid_of(path, JsonTable(columns), records, options)
    grid.skipped = [Skipped(number, "it is not a JSON object") for number in values if number not in records]
    return grid


def _chosen(path: Path, tables: list[JsonTable], options: ReadOptions) -> JsonTable:
    """The table at the place that `sheet` names, or else the largest of those with the most wanted columns."""
    if not options.sheet or len(tables) == 1:

        def rank(table: JsonTable) -> tuple[bool, int]:
            return any(name in options.wanted for name, _ in table.columns), table.rows * len(table.columns)

        return max(tables, key=rank)
    for table in tables:
        if table.place == options.sheet:
            return table
    places = listed(table.place for table in tables)
    raise GradwireError(
        Notice(f'{path} has no table "{options.sheet}". Set sheet to one of: {places}.', settings=["sheet"])
    )


def _is_one_record(document: dict[str, Any], table: JsonTable, options: ReadOptions) -> bool:
    """Whether more of the wanted columns are a document's own single values than are in a table within it."""
    own = _flattened(((name, [value]) for name, value in document.items()), options)
    single = {name for name, (value,) in own if not isinstance(value, dict | list)}
    inner = {name for name, _ in _flattened(table.columns, options)} if single.intersection(options.wanted) else set()
    return len(single.intersection(options.wanted)) > len(inner.intersection(options.wanted))


def _read_document(path: Path, document: Any, options: ReadOptions) -> Grid | None:
    """Read the table in a document. None if it has none, or is itself one record."""
    tables = list(tables_in_json(path, document, options.wanted))
    tables = [table for table in tables if table.rows > 1] or tables
    if not tables:
        return None
    table = _chosen(path, tables, options)
    if isinstance(document, dict) and _is_one_record(document, table, options):
        return None
    grid = _grid_of(path, table, range(1, table.rows + 1), options)
    grid.facts = FileFacts(holds_more=True)
    if others := [f'"{other.place}"' for other in tables if other is not table]:
        grid.facts.sheets, grid.guesses["sheet"] = tuple(one.place for one in tables), table.place
        if not options.sheet:
            remedy = "" if options.is_for_model else " Set sheet to read another."
            text = f'In {path.name}, the table "{table.place}" is read, not {listed(others, 5)}.{remedy}'
            grid.notices.append(Notice(text, settings=["sheet"]))
    if table.is_doubtful:
        grid.notices.append(
            f"It is unclear which keys of {path.name} are rows and which are columns, so the more numerous are read "
            "as rows. If that is wrong, save it as a list of records."
        )
    return grid


def _read_parsed(path: Path, document: Any, options: ReadOptions) -> Grid | None:
    values = document if isinstance(document, list) else [document]
    is_records = len(values) > 1 and 2 * sum(isinstance(value, dict) for value in values) > len(values)
    if not is_records and not options.is_first_edition and (grid := _read_document(path, document, options)):
        return grid
    return _read_records(path, dict(enumerate(values, start=1)), options)


def read_json(path: Path, content: bytes, options: ReadOptions) -> Grid:
    """Read JSON in UTF-8 into a grid. A row's number is its line in JSON Lines, and else its place in the table."""
    remarks = _REMARKS.match(content)
    bare = content[remarks.end() :].rstrip().removesuffix(b"```") if remarks and remarks.end() else content
    document = _parsed(bare)
    if isinstance(document, dict | list):
        grid = _read_parsed(path, document, options)
    else:
        lines = ((number, line.strip()) for number, line in enumerate(content.split(b"\n"), start=1))
        values = {number: _parsed(line.removesuffix(b",")) for number, line in lines if line}
        grid = _read_records(path, values, options)
    if grid is None:
        raise _not_a_table(path, content)
    grid.facts.holds_more |= bare is not content
    return grid

"""Reading JSON Lines into a grid. Typed values are written out in one unambiguous form."""

from __future__ import annotations

import datetime
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ....engine.errors import GradwireError
from .dialects import as_utf8
from .grid import Grid, Skipped, require_size
from .options import ReadOptions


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
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).strip().encode(errors="replace").decode()


def _parsed(text: bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _json_values(content: bytes) -> Iterable[tuple[int, Any]]:
    """By line or, if the file is one list, by their place in it."""
    whole = _parsed(content) if content.lstrip().startswith(b"[") else None
    if isinstance(whole, list):
        return enumerate(whole, start=1)
    lines = enumerate(content.split(b"\n"), start=1)
    return ((number, _parsed(line.rstrip().removesuffix(b","))) for number, line in lines if line.strip())


def read_json_lines(path: Path, content: bytes, options: ReadOptions) -> Grid:
    """Read one JSON object a line, or one list of objects, into a grid."""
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

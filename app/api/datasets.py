"""What the reader sees in a file."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...engine.errors import GradwireError
from ...nodes.data import DataReport, ImageSource, Source, TableSource, describe
from ...nodes.data.idx import holds_images, read_images
from ...nodes.data.sources import locate
from ...nodes.data.tables import ColumnInfo, Table
from ...nodes.data.tables.dates import date_text
from ...nodes.declaration import DataNode
from ...nodes.library.sources import Images
from ...nodes.library.sources import Table as TableNode
from .graphs import PathLike, stored_settings


def node_for(path: PathLike, settings: Mapping[str, Any]) -> tuple[type[DataNode], dict[str, Any]]:
    """The type of data node that reads a path, and its settings as a graph holds them."""
    kind = Images if holds_images(locate(str(path))) else TableNode
    stored = stored_settings(kind, {"path": path, **settings})
    kind.parse(stored)
    return kind, stored


def _column(info: ColumnInfo) -> dict[str, Any]:
    figure = {"mean": info.mean} if info.type == "number" else {"distinct": info.distinct}
    return {"name": info.name, "type": info.type, "missing": info.missing, **figure}


def _head(table: Table, column: ColumnInfo, count: int) -> list[Any]:
    values = table.values(column.name, column.type)[:count].tolist()
    if column.type in ("category", "text"):
        return [value or None for value in values]
    return [None if math.isnan(value) else date_text(value) if column.type == "date" else value for value in values]


def _of_table(source: TableSource, head: int) -> dict[str, Any]:
    table = source.table()
    table.require([*source.targets, *dict(source.types), *source.ignore])
    columns = table.columns(dict(source.types), source.ignore)
    shown = [_head(table, column, head) for column in columns] if head else []
    return {
        "rows": len(table.lines),
        "columns": [_column(column) for column in columns],
        "skipped": [{"where": f"line {skipped.line}", "why": skipped.why} for skipped in table.skipped],
        "read_as": table.summary(),
        "notices": list(table.notices),
        "head": [list(row) for row in zip(*shown, strict=True)],
    }


def _of_images(source: ImageSource, head: int) -> dict[str, Any]:
    file = source.files()[0]
    columns = read_images(file)
    count, labels = len(columns["label"]), columns["label"]
    return {
        "rows": count,
        "columns": [
            {"name": "image", "type": "image", "missing": 0, "shape": list(columns["image"].shape[1:])},
            {"name": "label", "type": "category", "missing": 0, "distinct": len(np.unique(labels))},
        ],
        "skipped": [],
        "read_as": {"file": file.name},
        "notices": [],
        "head": [[index, label] for index, label in enumerate(labels[:head])],
    }


def sound_report(source: Source) -> DataReport:
    report = describe(source)
    if report.error:
        raise GradwireError(report.error)
    return report


def data(path: PathLike, *, head: int = 0, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Rows, columns, guesses and what was skipped. `settings` are the data node's; with a target come its warnings."""
    kind, stored = node_for(path, settings or {})
    source = kind.parse(stored).source()
    assert isinstance(source, TableSource | ImageSource)
    result = _of_table(source, head) if isinstance(source, TableSource) else _of_images(source, head)
    if isinstance(source, TableSource) and source.targets:
        result["notices"] = list(sound_report(source).notices)
    return result if head else {key: value for key, value in result.items() if key != "head"}

"""What the reader sees in a file, and the public sets that it can fetch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...engine.errors import GradwireError
from ...nodes.data import DataReport, Preview, SeriesSource, Source, TableSource, describe, downloads
from ...nodes.data.locations import locate
from ...nodes.declaration import DataNode
from ...nodes.library.sources import Images, ReadsTable, Series, Table
from ...nodes.runtime.images.discovery import holds_images
from ...nodes.runtime.tables.summaries import ColumnInfo
from ...nodes.runtime.tables.table import Table as FileTable
from ..authoring.graphs import PathLike, stored_settings
from ..authoring.starters.roles import with_inputs, with_time

_OF_FORECASTS = {"series", "known", "static", "past", "horizon"}


def _holds_classes(table: FileTable, name: str, given_type: str | None) -> bool:
    if given_type:
        return given_type == "category"
    try:
        values = table.values(name, "number")
    except GradwireError:
        return True
    return bool(np.array_equal(np.unique(values[np.isfinite(values)]), [0, 1]))


def _targets_classes(path: PathLike, settings: Mapping[str, Any]) -> bool:
    """Whether a target that the settings name holds labels, or only 0 and 1. A forecast is of amounts."""
    shared = {name: value for name, value in settings.items() if name in ReadsTable.declared()}
    source = Table.parse(stored_settings(Table, {**shared, "path": path})).source()
    if not source.targets:
        return False
    table = source.table()
    table.require(source.targets)
    types = {table.name_of(name): kind for name, kind in source.types}
    return any(_holds_classes(table, name, types.get(table.name_of(name))) for name in source.targets)


def node_for(path: PathLike, settings: Mapping[str, Any]) -> tuple[type[DataNode], dict[str, Any]]:
    """The type of data node that reads a path for a task, and its settings as a graph holds them."""
    settings, task = dict(settings), settings.get("task")
    kind: type[DataNode] = Images if holds_images(locate(str(path))) else Table
    is_forecast = task == "forecast" or (task is None and bool(settings.keys() & _OF_FORECASTS))
    if task is None and "time" in settings and not is_forecast:
        is_forecast = kind is Images or not _targets_classes(path, settings)
    if is_forecast:
        if kind is Images:
            raise GradwireError(f"{path} holds images, and a forecast needs a table with a column of times.")
        if settings.get("test_path"):
            raise GradwireError("A series is tested on its own latest times. Set test to their share, such as 0.15.")
        kind = Series
        settings.pop("task", None)
    elif kind is Table and isinstance(time := settings.get("time"), list | tuple) and len(time) == 1:
        settings["time"] = time[0]
    elif kind is Images:
        # These say only what holds for images anyway.
        same: dict[str, list[Any]] = {"task": ["classify"], "target": ["label", ["label"]]}
        settings = {name: value for name, value in settings.items() if value not in same.get(name, ())}
    stored = stored_settings(kind, {**settings, "path": path})
    kind.parse(stored)
    return kind, {"path": stored["path"]} | stored


def _column(info: ColumnInfo) -> dict[str, Any]:
    figure = {"mean": info.mean} if info.type == "number" else {"distinct": info.distinct}
    shape = {"shape": list(info.shape)} if info.shape else {}
    return {"name": info.name, "type": info.type, "missing": info.missing, **figure, **shape}


def sound_report(source: Source) -> DataReport:
    report = describe(source)
    if report.error:
        raise GradwireError(report.error)
    return report


def data(path: PathLike, *, head: int = 0, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Rows, columns, guesses and what was skipped. `settings` are the data node's; with a target come its warnings."""
    kind, stored = node_for(path, settings or {})
    source, preview = kind.parse(stored).source(), Preview(head_rows=head)
    source.look(preview)
    result = {
        "rows": preview.rows,
        "columns": [_column(column) for column in preview.columns],
        "skipped": [{"where": where, "why": why} for where, why in preview.skipped],
        "read_as": preview.read_as,
        "notices": preview.notices,
    }
    if isinstance(source, TableSource | SeriesSource):
        report = DataReport()
        if source.targets:
            complete = with_time if isinstance(source, SeriesSource) else with_inputs
            report = sound_report(kind.parse(stored | complete(source, source.table())).source())
    else:
        report = describe(source)
    if report.schema:
        result |= {"notices": list(report.notices), "read_as": report.preview.read_as, "parts": report.rows}
    elif report.error:
        result["notices"] = [*preview.notices, report.error]
    return result | ({"head": preview.head} if head else {})


def download(name: str) -> dict[str, Any]:
    """Fetch `mnist`, `fashion-mnist` or `trec`, unless it is there. The data path `download:NAME` then reads it."""
    return {"path": downloads.DOWNLOAD_PREFIX + name, "folder": str(downloads.fetch(name))}

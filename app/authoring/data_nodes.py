"""Choosing the data node that reads a path."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...engine.errors import GradwireError
from ...nodes.data import DataReport, Source, describe
from ...nodes.data.locations import locate
from ...nodes.declaration import DataNode
from ...nodes.library.sources import TYPES, FileNode, ReadsTable, Series, TableNode
from ...nodes.runtime.columns import read_as
from ...nodes.runtime.tables.table import Table as FileTable
from ...nodes.storage.file_names import PathLike
from .graphs import stored_settings

_OF_FORECASTS = {"series", "known", "static", "past", "horizon"}


def _holds_classes(table: FileTable, name: str, given_type: str | None) -> bool:
    if given_type:
        return read_as(given_type) == "category"
    try:
        values = table.values(name, "number")
    except GradwireError:
        return True
    return bool(np.array_equal(np.unique(values[np.isfinite(values)]), [0, 1]))


def _targets_classes(path: PathLike, settings: Mapping[str, Any]) -> bool:
    """Whether a target that the settings name holds labels, or only 0 and 1. A forecast is of amounts."""
    shared = {name: value for name, value in settings.items() if name in ReadsTable.declared()}
    source = TableNode.parse(stored_settings(TableNode, {**shared, "path": path})).source()
    if not source.targets:
        return False
    table = source.table()
    table.require(source.targets)
    types = {table.name_of(name): kind for name, kind in source.types}
    return any(_holds_classes(table, name, types.get(table.name_of(name))) for name in source.targets)


def node_type_for(path: PathLike) -> type[FileNode]:
    """Return the type of data node that reads a path. Later types go first, since Images takes any unknown folder."""
    located = locate(str(path))
    kinds = [kind for kind in reversed(TYPES) if issubclass(kind, FileNode)]
    return next((kind for kind in kinds if kind.recognizes(located)), TableNode)


def node_for(path: PathLike, settings: Mapping[str, Any]) -> tuple[type[DataNode], dict[str, Any]]:
    """Return the type of data node that reads a path for a task, and its settings as a graph holds them."""
    settings, task = dict(settings), settings.get("task")
    kind = node_type_for(path)
    is_forecast = task == "forecast" or (task is None and bool(settings.keys() & _OF_FORECASTS))
    if task is None and "time" in settings and not is_forecast:
        is_forecast = kind is not TableNode or not _targets_classes(path, settings)
    if is_forecast:
        if kind is not TableNode:
            raise GradwireError(f"{path} holds {kind.name}, and a forecast needs a table with a column of times.")
        if settings.get("test_path"):
            raise GradwireError(
                "The test set of a series is its latest period. Set test to the fraction to hold out, such as 0.15."
            )
        kind = Series
        settings.pop("task", None)
    elif kind is TableNode and isinstance(settings.get("time"), list | tuple) and len(settings["time"]) == 1:
        settings["time"] = settings["time"][0]
    elif kind is not TableNode:
        # These say only what holds for labelled files anyway.
        same: dict[str, list[Any]] = {"task": ["classify"], "target": ["label", ["label"]]}
        settings = {name: value for name, value in settings.items() if value not in same.get(name, ())}
    stored = stored_settings(kind, {**settings, "path": path})
    kind.parse(stored)
    return kind, {"path": stored["path"]} | stored


def sound_report(source: Source) -> DataReport:
    """Describe a source, or raise GradwireError if it cannot be read."""
    report = describe(source)
    if report.error:
        raise GradwireError(report.error)
    return report

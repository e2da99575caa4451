"""Showing what the reader sees in a file or a folder."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from ...nodes.data import DataReport, Preview, SeriesSource, TableSource, describe
from ...nodes.data.memory.given import Data, path_or_memory
from ...nodes.runtime.tables.summaries import ColumnInfo
from ..authoring.data_nodes import node_for, sound_report
from ..authoring.starters.roles import with_inputs, with_time
from ..data_paths.data_copies import hiding_held_paths
from .given_data import starter_data
from .runner import job


class ColumnSummary(TypedDict):
    """A column of a table. One of numbers has a `mean`, and any other the count of its `distinct` values."""

    name: str
    type: str
    missing: int
    mean: NotRequired[float | None]
    distinct: NotRequired[int | None]
    shape: NotRequired[list[int]]


class SkippedEntry(TypedDict):
    """A line or a file that could not be read."""

    where: str
    why: str


class DataResult(TypedDict):
    """What `data` returns."""

    rows: int
    columns: list[ColumnSummary]
    skipped: list[SkippedEntry]
    read_as: dict[str, str]
    notices: list[str]
    parts: NotRequired[dict[str, int]]
    head: NotRequired[list[list[Any]]]


def _column(info: ColumnInfo) -> ColumnSummary:
    summary = ColumnSummary(name=info.name, type=info.type, missing=info.missing)
    if info.type == "number":
        summary["mean"] = info.mean
    else:
        summary["distinct"] = info.distinct
    if info.shape:
        summary["shape"] = list(info.shape)
    return summary


@job("Reading")
@hiding_held_paths()
def data(path: Data, *, head: int = 0, settings: Mapping[str, Any] | None = None) -> DataResult:
    """Show how a file or a folder is read, without making a graph.

    Args:
        path: A table, or a folder of tables or images. Or data in memory, as `new` takes it.
        head: How many of the first rows to return, as they were read.
        settings: Settings of the data node. With a `target`, the data is also split and checked.

    Returns:
        The number of `rows`, the `columns`, what was `skipped`, the reader's guesses in `read_as`, and `notices`.
        With a target, `parts` counts the samples of each part of the split. With `head`, it has those rows.

    Raises:
        GradwireError: If the data cannot be read.

    Example:
        >>> result = api.data("sample:penguins")
        >>> result["rows"], result["columns"][0]["name"]
        (344, 'species')
    """
    kind, stored = node_for(*starter_data(path_or_memory(path), settings or {}))
    source, preview = kind.parse(stored).source(), Preview(head_rows=head)
    source.look(preview)
    result: DataResult = {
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
    if head:
        result["head"] = preview.head
    return result

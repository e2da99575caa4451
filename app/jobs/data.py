"""What the reader sees in a file, and the public sets that it can fetch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...nodes.data import DataReport, Preview, SeriesSource, TableSource, describe
from ...nodes.runtime.tables.summaries import ColumnInfo
from ..authoring.data_nodes import node_for, sound_report
from ..authoring.graphs import PathLike
from ..authoring.starters.roles import with_inputs, with_time


def _column(info: ColumnInfo) -> dict[str, Any]:
    figure = {"mean": info.mean} if info.type == "number" else {"distinct": info.distinct}
    shape = {"shape": list(info.shape)} if info.shape else {}
    return {"name": info.name, "type": info.type, "missing": info.missing, **figure, **shape}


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

"""The sections on what went into a run: the network, its settings and the data, and how to do it again."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
from markupsafe import Markup

from ...engine.graph import shape_text
from ...nodes.data import NAMED_PREFIXES, PreparedData
from ...nodes.declaration import TrainingSettings
from ...nodes.numerals import number_text
from ...nodes.runtime.inputs import FILE_KINDS
from ...nodes.runtime.schema import column_names
from ...nodes.runtime.tables.summaries import ColumnInfo
from ..figures.figure import figure_of
from .embedding import inline_svg
from .report_data import ReportData

_ALWAYS_SHOWN = "epochs", "batch_size", "optimizer", "learning_rate", "seed"
_MAX_CLASSES, _MAX_WARNINGS = 30, 30


@dataclass(frozen=True)
class NetworkSection:
    """What `network.html` shows."""

    figure: Markup
    settings: dict[str, str]
    """The training settings, by title."""
    problems: list[str]


@dataclass(frozen=True)
class DataSection:
    """What `data.html` shows."""

    name: str
    warnings: list[str]
    withheld_warnings: int
    columns: list[tuple[str, ...]]
    """The name, role, type, values and number of blanks of each column that the network uses."""
    counts: list[list[str]]
    """For all samples and for each class, its name and its count in each part of the data."""


def _settings(settings: TrainingSettings) -> dict[str, str]:
    shown = {}
    for name, info in settings.declared().items():
        value = PurePath(settings.start_from).name if name == "start_from" else getattr(settings, name)
        if name in _ALWAYS_SHOWN or (value != info.default and name != "stages"):
            shown[info.title] = number_text(value, 6) if isinstance(value, float) else str(value)
    for number, stage in enumerate(settings.stages, start=1):
        nodes, losses = ", ".join(stage.nodes) or "all", ", ".join(stage.losses) or "all losses"
        shown[f"Stage {stage.name or number}"] = f"trains {nodes} on {losses}"
    return shown


def network_section(report: ReportData) -> NetworkSection:
    """Draw the graph, and list its training settings and its problems."""
    analysis = report.analysis
    figure = inline_svg(figure_of(report.graph, analysis, report.name), "The graph")
    problems = [
        report.without_folders(str(one)) for one in analysis.problems if not one.node or one.node != analysis.data_node
    ]
    return NetworkSection(figure, _settings(analysis.training), problems[:_MAX_WARNINGS])


def _summary(column: ColumnInfo) -> str:
    if column.shape:
        return shape_text(column.shape)
    if column.mean is not None and column.type == "number":
        return f"mean {number_text(column.mean)}"
    return "" if column.distinct is None else f"{column.distinct:,} distinct"


def _used_columns(data: PreparedData) -> list[tuple[str, ...]]:
    # A setting may spell a column's name in another case.
    roles = {step.column.casefold(): field.role for field in data.schema.fields for step in field.steps}
    columns = [column for column in data.preview.columns if column.name.casefold() in roles]
    columns.sort(key=lambda column: roles[column.name.casefold()] != "target")
    return [
        (column.name, roles[column.name.casefold()], column.type, _summary(column), f"{column.missing:,}")
        for column in columns
    ]


def _counts(data: PreparedData) -> list[list[str]]:
    target, rows = data.schema.targets[0], [["All samples", *(f"{len(part):,}" for part in data.by_name.values())]]
    names = target.labels.names if target.labels else ()
    classes = [found for part in data.by_name.values() if (found := part.classes(target.port)) is not None]
    if classes and len(names) <= _MAX_CLASSES:
        counts = [np.bincount(found, minlength=len(names)) for found in classes]
        rows += [[name, *(f"{count[place]:,}" for count in counts)] for place, name in enumerate(names)]
    return rows


def _may_quote_data(notice: str, columns: Iterable[str]) -> bool:
    """Warnings give cells in quotation marks or in a list after a colon, and images by their names."""
    notice = notice.replace(" away: ", " ")  # What follows is how a column leaks the target, which readers must know.
    for name in sorted(columns, key=len, reverse=True):
        notice = notice.replace(f'"{name}"', "")
    suffixes = (suffix for kind in FILE_KINDS.values() for suffix in kind.suffixes)
    return '"' in notice or ":" in notice or any(suffix in notice.lower() for suffix in suffixes)


def data_section(report: ReportData) -> DataSection | None:
    """Describe the data without quoting it, unless the report is `with_data`. Returns None if it cannot be read."""
    if (data := report.data) is None:
        return None
    path = getattr(report.analysis.source, "path", "")
    columns = column_names(data.schema.fields)
    shown = [notice for notice in data.notices if report.with_data or not _may_quote_data(notice, columns)]
    return DataSection(
        name=path if path.startswith(NAMED_PREFIXES) else PurePath(path).name or "Generated points",
        warnings=list(map(report.without_folders, shown[:_MAX_WARNINGS])),
        withheld_warnings=len(data.notices) - len(shown),
        columns=_used_columns(data),
        counts=_counts(data),
    )


def _command(verb: str, path: PurePath) -> str:
    words = ["gradwire", verb, f"./{path}" if str(path).startswith("-") else str(path)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def reproduction_command(report: ReportData) -> str | None:
    """Return the command that replays the run, or trains a graph that has none. Returns None if neither can be done."""
    if (run := report.run) is None:
        return None if report.source is None or report.model else _command("train", PurePath(report.source.name))
    first_step = run.record.get("parent", {}).get("step", 0)
    if not run.checkpoint("last").exists() or (run.state == "diverged" and run.record.get("steps") == first_step):
        return None
    return _command("replay", PurePath(*PurePath(os.path.normpath(run.path)).parts[-2:]))

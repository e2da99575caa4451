"""The sections on what went into a run: the network, its settings and the data, and how to do it again."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import numpy as np

from ...nodes.data import NAMED_PREFIXES, PreparedData
from ...nodes.declaration import TrainingSettings
from ...nodes.numerals import number_text
from ...nodes.runtime.tables.summaries import ColumnInfo
from ...nodes.runtime.tables.type_inference import IMAGE_SUFFIXES
from ..figures.sheet import figure_of
from ..formatting import capitalized
from .markup import Content, Markup, aside, drawn, section, table, tag, warning_list
from .report_data import ReportData

_ALWAYS_TOLD = "epochs", "batch_size", "optimizer", "learning_rate", "seed"
_MOST_COLUMNS, _MOST_CLASSES, _MOST_WARNINGS = 60, 30, 30


def _settings(settings: TrainingSettings) -> Markup:
    values = {name: getattr(settings, name) for name in settings.declared()}
    values["start_from"] = PurePath(settings.start_from).name
    told = {
        info.title: number_text(value, 6) if isinstance(value := values[name], float) else str(value)
        for name, info in settings.declared().items()
        if name in _ALWAYS_TOLD or (values[name] != info.default and name != "stages")
    }
    for number, stage in enumerate(settings.stages, start=1):
        learners, losses = ", ".join(stage.nodes) or "all", ", ".join(stage.losses) or "all losses"
        told[f"Stage {stage.name or number}"] = f"trains {learners} on {losses}"
    return table([], told.items(), left=2)


def network_section(report_data: ReportData) -> Content:
    analysis = report_data.analysis
    figure = tag("div", drawn(figure_of(report_data.graph, analysis, report_data.name), "The graph"), kind="graph")
    training = tag("div", tag("h3", "Training settings"), _settings(analysis.training))
    problems = [
        report_data.without_folders(str(one))
        for one in analysis.problems
        if not one.node or one.node != analysis.data_node
    ]
    return section("Network", tag("div", figure, training, kind="beside"), warning_list(problems[:_MOST_WARNINGS]))


def _columns(data: PreparedData) -> Iterator[Markup]:
    """Of the columns that the network does not use, only their number is told."""
    roles = {step.column: field.role for field in data.schema.fields for step in field.steps}

    def summary(column: ColumnInfo) -> str:
        if column.shape:
            return "×".join(map(str, column.shape))
        if column.mean is not None and column.type == "number":
            return f"mean {number_text(column.mean)}"
        return "" if column.distinct is None else f"{column.distinct:,} distinct"

    # A setting may spell a column's name in another case.
    roles = {name.casefold(): role for name, role in roles.items()}
    columns = [column for column in data.preview.columns if column.name.casefold() in roles]
    columns.sort(key=lambda column: roles[column.name.casefold()] != "target")
    rows = [
        (column.name, roles[column.name.casefold()], column.type, summary(column), f"{column.missing:,}")
        for column in columns[:_MOST_COLUMNS]
    ]
    yield table(["Column", "Role", "Type", "Values", "Missing"], rows, left=4)
    if len(columns) > len(rows):
        yield aside(f"There are {len(columns) - len(rows):,} more columns.")
    if unused := len(data.preview.columns) - len(columns):
        yield aside(f"Columns that the network does not use: {unused:,}.")


def _parts(data: PreparedData) -> Markup:
    """Their sizes and, where there are few classes, how those are spread."""
    target, rows = data.schema.targets[0], [["All samples", *(f"{len(part):,}" for part in data.by_name.values())]]
    names = target.labels.names if target.labels else ()
    classes = [found for part in data.by_name.values() if (found := part.classes(target.port)) is not None]
    if classes and len(names) <= _MOST_CLASSES:
        counts = [np.bincount(found, minlength=len(names)) for found in classes]
        rows += [[name, *(f"{count[place]:,}" for count in counts)] for place, name in enumerate(names)]
    return table(["", *map(capitalized, data.by_name)], rows)


def _may_quote_data(notice: str, columns: Iterable[str]) -> bool:
    """Warnings give cells in quotation marks or in a list after a colon, and images by their names."""
    notice = notice.replace(" away: ", " ")  # What follows is how a column leaks the target, which readers must know.
    for name in sorted(columns, key=len, reverse=True):
        notice = notice.replace(f'"{name}"', "")
    return '"' in notice or ":" in notice or any(suffix in notice.lower() for suffix in IMAGE_SUFFIXES)


def _warnings(report_data: ReportData, data: PreparedData) -> Iterator[Content]:
    columns = [step.column for field in data.schema.fields for step in field.steps]
    shown = [notice for notice in data.notices if report_data.with_data or not _may_quote_data(notice, columns)]
    yield warning_list(list(map(report_data.without_folders, shown[:_MOST_WARNINGS])))
    if withheld := len(data.notices) - len(shown):
        yield aside(f"Warnings that are left out because they may quote the data: {withheld:,}.")
    elif not shown:
        yield aside("There are no warnings about the data.")


def data_section(report_data: ReportData) -> Content:
    if (data := report_data.data) is None:
        return section("Data", warning_list([report_data.without_folders(report_data.data_fault)]))
    path = getattr(report_data.analysis.source, "path", "")
    name = path if path.startswith(NAMED_PREFIXES) else PurePath(path).name or "Generated points"
    read_as = " · ".join(f"{key}: {value}" for key, value in data.preview.read_as.items())
    skipped = f"; {len(data.preview.skipped):,} skipped" * bool(data.preview.skipped)
    about = f"{', as it is now' * report_data.data_changed}: {data.preview.rows:,} rows{skipped}."
    return section(
        "Data",
        tag("p", tag("b", name), about),
        aside(read_as) if read_as else None,
        _warnings(report_data, data),
        tag("div", tag("div", _columns(data)), _parts(data), kind="beside"),
    )


def _command(verb: str, path: PurePath) -> Markup:
    words = ["gradwire", verb, f"./{path}" if str(path).startswith("-") else str(path)]
    return tag("pre", tag("code", subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)))


def reproduction_section(report_data: ReportData) -> Content:
    if (run := report_data.run) is None:
        if report_data.source is None or report_data.model:
            return None
        return section("Training it", _command("train", PurePath(report_data.source.name)))
    record = run.record
    if not run.checkpoint("last").exists() or (
        run.state == "diverged" and record.get("steps") == record.get("parent", {}).get("step", 0)
    ):
        return section("Reproducing the run", aside("The run has no trained weights that a replay could arrive at."))
    told = (
        "In the folder that holds the runs, this trains again from the same start, makes each live edit at its step, "
        "and says whether it arrives at the same weights,"
        " bit for bit. It does so with the same data, device, threads and versions."
    )
    if report_data.data is None or report_data.data_changed:
        told += " Put the data back as it was first."
    facts = {key: record.get(key) for key in ("seed", "device", "threads")} | record.get("versions", {})
    facts["data fingerprint"] = str(record.get("data"))[:16]
    return section(
        "Reproducing the run",
        _command("replay", PurePath(*PurePath(os.path.normpath(run.path)).parts[-2:])),
        tag("p", told),
        aside(" · ".join(f"{name} {value}" for name, value in facts.items())),
    )

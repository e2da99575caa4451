"""How good the network is: the figures at the top of the page, and its metrics beside the baseline's."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...engine.metrics.estimates import Estimate
from ...nodes.lowering import assemble
from ...nodes.runtime.sample_kinds.registry import sample_kind
from ...nodes.runtime.tasks.registry import task_for
from ..evaluation.score_table import ScoreColumn, ScoreTable, score_table
from ..formatting import (
    capitalized,
    comparison_text,
    count_text,
    decision_text,
    duration_text,
    interval_text,
    metric_text,
    metric_title,
    rows_text,
    widening_text,
)
from .report_data import ReportData


@dataclass(frozen=True)
class KeyFigure:
    """One of the large numbers at the top of the page."""

    title: str
    value: str
    remarks: list[str]


@dataclass(frozen=True)
class MetricsSection:
    """What `metrics.html` shows."""

    table: ScoreTable
    explanation: str
    alone: list[tuple[str, ScoreTable]]
    """A title and a table for each target column and each loss, if there are several."""


def score_text(name: str, value: Any) -> str:
    """Format a score from a run's record, where it may be anything."""
    return metric_text(name, value if isinstance(value, int | float) and math.isfinite(value) else None)


def column_title(column: ScoreColumn) -> str:
    """Name a column of a score table."""
    return "Baseline" if column.is_baseline else capitalized(column.part)


def key_figures(report: ReportData) -> Iterator[KeyFigure]:
    """Yield the headline score of each part of the data, the network's size and the run's length."""
    name, analysis = report.headline, report.analysis
    for part, scores in report.scores.items():
        baseline = scores.get("baseline", {}).get(name)
        remarks = [] if baseline is None or name == "loss" else [f"baseline {score_text(name, baseline)}"]
        if estimate := Estimate.within(scores):
            interval = ", ".join(filter(None, (interval_text(estimate), widening_text(estimate))))
            remarks = [rows_text(estimate.rows), capitalized(interval), comparison_text(estimate)]
        yield KeyFigure(f"{capitalized(part)} {metric_title(name)}", score_text(name, scores.get(name)), remarks)
    if not analysis.errors:
        yield KeyFigure("Parameters", f"{analysis.parameters:,}", [f"{count_text(analysis.flops)} FLOPs per sample"])
    record = report.run.record if report.run else {}
    if record.get("steps"):
        duration = f"{duration_text(record.get('seconds') or 0)} on {record.get('device')}"
        yield KeyFigure("Steps", f"{record['steps']:,}", [duration])


def _explanation(report: ReportData) -> Iterator[str]:
    if report.model:
        yield f"These are the scores of the weights of step {report.model.state.position.step:,}."
        schema = report.model.schema
        rule = sample_kind(schema).baseline_rule or task_for(schema.targets[0]).baseline_rule
        if "baseline" in report.scores["validation"]:
            yield f"The baseline {rule}, and is scored on the same rows."
    if report.charts and (decision := report.charts.task.decision(report.charts.names)):
        yield decision_text(decision)
    if "test" in report.scores:
        yield "The test set was not used to choose the weights or the threshold."


def metrics_section(report: ReportData) -> MetricsSection | None:
    """Lay out the scores. Returns None if there are none."""
    if "validation" not in report.scores:
        return None
    analysis, table = report.analysis, score_table(report.scores, report.headline)
    targets = {} if analysis.errors or analysis.waiting else assemble(analysis).targets
    alone = list(table.by_target.items())
    for loss, scores in table.by_loss.items():
        alone.append((f"{targets[loss].column} ({loss})" if loss in targets else loss, scores))
    return MetricsSection(table, " ".join(_explanation(report)), alone)

"""The sections on how good the network is: its metrics beside the baseline's, and the run's findings."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from ...nodes.lowering import assemble
from ...nodes.numerals import number_text
from ..evaluation.error_analysis import decision_of
from ..evaluation.score_table import ScoreColumn, ScoreTable, score_table
from ..formatting import capitalized, estimate_text, metric_text, metric_title
from .markup import Content, Markup, aside, section, table, tag, warning_list
from .report_data import ReportData

_BASELINES = {
    "forecast": "repeats the values of a season before",
    "numbers": "always gives the training rows' mean",
    "classes": "always gives the classes' shares of the training rows",
}


def value_text(name: str, value: Any) -> str:
    return metric_text(name, value if isinstance(value, int | float) and math.isfinite(value) else None)


def _cell(name: str, score: float | None, column: ScoreColumn, headline: str) -> Markup:
    if column.is_baseline:
        return tag("span", value_text(name, score), kind="aside")
    return tag("b" if name == headline else "span", value_text(name, score))


def _tables(scores: ScoreTable, headline: str, targets: Mapping[str, str]) -> Iterator[Markup]:
    """The whole first, and then each target column and each loss alone. `targets` are the losses' columns."""
    rows: list[list[Content]] = [
        [
            capitalized(metric_title(name)),
            *(_cell(name, score, column, headline) for score, column in zip(row, scores.columns, strict=True)),
        ]
        for name, row in scores.rows.items()
    ]
    yield table(["", *("Baseline" if one.is_baseline else capitalized(one.part) for one in scores.columns)], rows)
    by_loss = {f"{targets[name]} ({name})" if name in targets else name: one for name, one in scores.by_loss.items()}
    for title, alone in (*scores.by_target.items(), *by_loss.items()):
        estimates = [tag("p", estimate_text(part, estimate)) for part, estimate in alone.estimates.items()]
        yield tag("div", tag("h3", f"{title} alone"), _tables(alone, headline, {}), estimates)


def _explanation(report_data: ReportData) -> Iterator[str]:
    if report_data.model:
        yield f"These are the scores of the weights of step {report_data.model.state.position.step:,}."
        target = report_data.model.schema.targets[0]
        kind = "forecast" if target.length else "classes" if target.labels else "numbers"
        if "baseline" in report_data.scores["validation"]:
            yield f"The baseline {_BASELINES[kind]}, and is scored on the same rows."
    if report_data.charts and (
        decision := decision_of(report_data.charts.head, report_data.charts.names).get("decision")
    ):
        yield f'"{decision["positive"]}" is predicted from a probability of {number_text(decision["threshold"], 6)}.'
    if "test" in report_data.scores:
        yield "The test rows chose nothing."


def metrics_section(report_data: ReportData) -> Content:
    if "validation" not in report_data.scores:
        return None
    fields = (
        {} if report_data.analysis.errors or report_data.analysis.waiting else assemble(report_data.analysis).targets
    )
    targets = {loss: field.column for loss, field in fields.items()}
    whole, *alone = _tables(score_table(report_data.scores, report_data.headline), report_data.headline, targets)
    return section("Metrics", whole, aside(" ".join(_explanation(report_data))), tag("div", alone, kind="beside"))


def findings_section(report_data: ReportData) -> Content:
    if report_data.run is None:
        return None
    if (findings := report_data.run.record.get("findings")) is None:
        return section("Findings", aside("A run is examined for its findings when it ends, and this one has not."))
    told = [
        [
            tag("b", f"{one['node']}: ") if one.get("node") else None,
            f"{one.get('message')} ",
            tag("i", one.get("remedy")),
        ]
        for one in findings
    ]
    return section("Findings", warning_list(told) or aside("The examination of the run found nothing amiss."))

"""The sections on how good the network is: its metrics beside the baseline's, and the run's findings."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from ...engine.metrics.estimates import Estimate
from ...engine.metrics.table import Metrics
from ...nodes.lowering import assemble
from ...nodes.numerals import number_text
from ..evaluation.error_analysis import decision_of
from ..formatting import METRIC_TITLES, capitalized, estimate_text, metric_text
from .markup import Content, Markup, aside, section, table, tag, warning_list
from .report_data import ReportData

_BASELINES = {
    "forecast": "repeats the values of a season before",
    "numbers": "always gives the training rows' mean",
    "classes": "always gives the classes' shares of the training rows",
}


def value_text(name: str, value: Any) -> str:
    return metric_text(name, value if isinstance(value, int | float) and math.isfinite(value) else None)


def _estimates(parts: dict[str, Metrics]) -> list[Markup]:
    return [
        tag("p", estimate_text(part, estimate))
        for part, scores in parts.items()
        if (estimate := Estimate.within(scores))
    ]


def _tables(parts: dict[str, Metrics], headline: str, targets: Mapping[str, str]) -> Iterator[Markup]:
    """The whole first, and then each target column and each loss alone. `targets` are the losses' columns."""
    first, columns = next(iter(parts.values())), list[tuple[str, Metrics, bool]]()
    for part, metrics in parts.items():
        columns.append((capitalized(part), metrics, False))
        if baseline := metrics.get("baseline"):
            # The total of several losses cannot be set beside the baseline's, which is of the first alone.
            columns.append(("Baseline", baseline | {"loss": None} if "heads" in metrics else baseline, True))
    names = sorted(first, key=lambda name: name != headline)
    rows: list[list[Content]] = [
        [
            capitalized(METRIC_TITLES.get(name, name.replace("_", " "))),
            *(
                tag(
                    "b" if name == headline and not trivial else "span",
                    value_text(name, metrics.get(name)),
                    kind="aside" * trivial,
                )
                for _, metrics, trivial in columns
            ),
        ]
        for name in names
        if first[name] is None or isinstance(first[name], int | float)
    ]
    yield table(["", *(title for title, _, _ in columns)], rows)
    for key in ("columns", "heads"):
        for name in first.get(key, ()):
            alone = {
                part: {"baseline": metrics.get("baseline", {}).get(key, {}).get(name, {})} | metrics[key][name]
                for part, metrics in parts.items()
                if name in metrics.get(key, ())
            }
            title = f"{targets[name]} ({name})" if key == "heads" and name in targets else name
            yield tag("div", tag("h3", f"{title} alone"), _tables(alone, headline, {}), _estimates(alone))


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
    whole, *alone = _tables(report_data.scores, report_data.headline, targets)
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

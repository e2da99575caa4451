"""Putting the report's page together."""

from __future__ import annotations

from collections.abc import Iterator

from ... import resources
from ...engine.metrics.estimates import Estimate
from ..formatting import (
    capitalized,
    comparison_text,
    count_text,
    duration_text,
    interval_text,
    metric_title,
    rows_text,
    widening_text,
)
from .curves import curves_section
from .errors import errors_section, worst_section
from .markup import Content, Markup, aside, tag, warning_list
from .report_data import ReportData
from .scores import findings_section, metrics_section, value_text
from .setup import data_section, network_section, reproduction_section

# The browser itself then refuses any script or request, whatever the page should hold.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SECTIONS = (
    metrics_section,
    findings_section,
    curves_section,
    errors_section,
    worst_section,
    network_section,
    data_section,
    reproduction_section,
)


def _figures(report_data: ReportData) -> Iterator[tuple[str, str, list[str]]]:
    """A title, a value and some remarks for each."""
    name, analysis, record = (
        report_data.headline,
        report_data.analysis,
        report_data.run.record if report_data.run else {},
    )
    for part, scores in report_data.scores.items():
        baseline = scores.get("baseline", {}).get(name)
        remarks = [] if baseline is None or name == "loss" else [f"baseline {value_text(name, baseline)}"]
        if estimate := Estimate.within(scores):
            interval = ", ".join(filter(None, (interval_text(estimate), widening_text(estimate))))
            remarks = [rows_text(estimate.rows), capitalized(interval), comparison_text(estimate)]
        yield f"{capitalized(part)} {metric_title(name)}", value_text(name, scores.get(name)), remarks
    if not analysis.errors:
        yield "Parameters", f"{analysis.parameters:,}", [f"{count_text(analysis.flops)} FLOPs a sample"]
    if record.get("steps"):
        duration = f"{duration_text(record.get('seconds') or 0)} on {record.get('device')}"
        yield "Steps", f"{record['steps']:,}", [duration]


def _header(report_data: ReportData) -> Content:
    about = None
    if run := report_data.run:
        started = str(run.record.get("started", ""))[:16].replace("T", " ")
        state = "stopped early" if run.record.get("stopped_early") else run.state
        about = aside(f"{capitalized(run.title)} · {state} · started {started} UTC")
    figures = [
        tag("div", tag("dt", title), tag("dd", value), [tag("dd", one, kind="aside") for one in remarks if one])
        for title, value, remarks in _figures(report_data)
    ]
    return tag(
        "header",
        tag("h1", report_data.name),
        about,
        tag("p", report_data.graph.description, kind="description") if report_data.graph.description else None,
        warning_list(report_data.cautions),
        tag("dl", figures),
    )


def page_of(report_data: ReportData) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{report_data.name}: report"),
        tag("style", Markup((resources.THEMES / "report.css").read_text(encoding="utf-8"))),
    )
    main = tag("main", _header(report_data), (section(report_data) for section in _SECTIONS))
    return f"<!DOCTYPE html>\n{tag('html', head, tag('body', main), lang='en').html}\n"

"""Filling the report's templates. Jinja escapes every plain string, so users' text stays text wherever it is put."""

from __future__ import annotations

import re

import jinja2

from ... import resources
from ..figures.text_metrics import elided
from ..formatting import capitalized, estimate_text, metric_title
from .curves import curves_section
from .error_analysis import bracket_share, errors_section, worst_section
from .report_data import ReportData
from .scores import column_title, key_figures, metrics_section, score_text
from .setup import data_section, network_section, reproduction_command

_NOT_IN_HTML = re.compile("[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]")

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(resources.REPORT),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.globals |= {"estimate_text": estimate_text, "score_text": score_text}
_TEMPLATES.filters |= {
    "bracket_share": bracket_share,
    "capitalized": capitalized,
    "column_title": column_title,
    "elided": elided,
    "metric_title": metric_title,
    "thousands": "{:,}".format,
}


def render_page(report: ReportData) -> str:
    """Return the whole HTML page of a report."""
    page = _TEMPLATES.get_template("page.html").render(
        report=report,
        run=report.run,
        key_figures=key_figures(report),
        metrics=metrics_section(report),
        curves=curves_section(report),
        errors=errors_section(report),
        worst=worst_section(report),
        network=network_section(report),
        data=data_section(report),
        command=reproduction_command(report),
    )
    return _NOT_IN_HTML.sub(" ", page)

"""The format `report`."""

from __future__ import annotations

from pathlib import Path

from ..report.page import render_page
from ..report.report_data import collect_report_data
from .request import ExportCheck, ExportRequest


def write(request: ExportRequest, path: Path) -> ExportCheck:
    """Write the report's HTML page. The cautions at its top are returned as notices."""
    report_data = collect_report_data(
        request.name,
        request.graph,
        request.trained,
        request.source,
        request.run,
        untrained=request.untrained,
        with_data=bool(request.with_data),
    )
    path.write_text(render_page(report_data), encoding="utf-8")
    return ExportCheck(notices=report_data.cautions)

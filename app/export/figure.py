"""The formats `svg`, `pdf` and `png`."""

from __future__ import annotations

from pathlib import Path

from ...nodes.data import describe
from ...nodes.lowering import analyze
from ..figures.figure import figure_of
from ..figures.pdf_png import render
from ..figures.svg import svg_of
from .request import ExportCheck, ExportRequest

_MAX_NOTICES = 3


def write(request: ExportRequest, path: Path) -> ExportCheck:
    """Draw the graph into a file. One with problems is drawn as far as it is known."""
    analysis = (
        request.trained.analyze(request.graph) if request.trained else analyze(request.graph, describe, learns=False)
    )
    drawing = figure_of(request.graph, analysis, request.name)
    is_svg = request.format == "svg"
    path.write_bytes(
        svg_of(drawing, request.name).encode() if is_svg else render(drawing, request.name, request.format)
    )
    return ExportCheck(
        notices=[f"The figure may lack shapes and counts. {one}" for one in analysis.errors[:_MAX_NOTICES]]
    )

"""The formats `svg`, `pdf` and `png`."""

from __future__ import annotations

from pathlib import Path

from ...nodes.data import describe
from ...nodes.lowering import analyze
from ..figures.pdf_png import printed
from ..figures.sheet import figure_of
from ..figures.svg import svg_of
from .request import Order, Verdict

_MOST_TOLD = 3


def write(order: Order, path: Path) -> Verdict:
    """A graph with problems is drawn as far as it is known."""
    analysis = order.trained._analyze(order.graph) if order.trained else analyze(order.graph, describe, learns=False)
    drawing = figure_of(order.graph, analysis, order.name)
    is_svg = order.format == "svg"
    path.write_bytes(svg_of(drawing, order.name).encode() if is_svg else printed(drawing, order.name, order.format))
    return Verdict(notices=[f"The figure may lack shapes and counts. {one}" for one in analysis.errors[:_MOST_TOLD]])

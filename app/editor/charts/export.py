"""A chart alone as a picture of a chosen size."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Protocol

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter

from ..widgets.picture_export import Paintable
from .spec import ChartLayer, ChartSpec, Span

FORMATS = {".png": "PNG", ".svg": "SVG", ".pdf": "PDF"}
TEXT_ON_SCREEN = 11


class ChartContent(Protocol):
    """What saving reads from a `Chart`."""

    spec: ChartSpec | None
    hidden_series: set[str]

    @property
    def layers(self) -> list[ChartLayer]:
        """The layers that are switched on."""

    @property
    def zoom(self) -> tuple[Span | None, Span | None]:
        """The range of each axis that the user has chosen."""

    def spec_for(self, width: int, height: int) -> ChartSpec | None:
        """Return what the chart shows at a size."""


@dataclass(frozen=True)
class PictureSize:
    """The size of a saved chart and of its text, in pixels. Lines and markers grow with the text."""

    width: int
    height: int
    text: int


def _paint(chart: ChartContent, size: PictureSize, painter: QPainter) -> None:
    """Lay the chart out anew for this size, with the user's zoom and choice of series."""
    from .drawing.renderer import ChartRenderer

    scale = size.text / TEXT_ON_SCREEN
    width, height = round(size.width / scale), round(size.height / scale)
    if spec := chart.spec_for(width, height):
        renderer = ChartRenderer(for_export=True)
        renderer.resize(width, height)
        renderer.zoom = chart.zoom
        renderer.draw(spec, chart.hidden_series)
        target = QRectF(0, 0, size.width, size.height)
        renderer.scene().render(painter, target, QRectF(0, 0, width, height), Qt.AspectRatioMode.IgnoreAspectRatio)
        renderer.deleteLater()


def chart_drawing(chart: ChartContent, size: PictureSize) -> Paintable:
    """Return a chart as a drawing of this size, which can be saved, copied or made an image."""
    title = chart.spec.title if chart.spec else ""
    return Paintable(title, QSize(size.width, size.height), partial(_paint, chart, size))

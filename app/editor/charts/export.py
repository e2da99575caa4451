"""A chart alone as a picture of a chosen size."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter

from ..widgets.picture_export import Drawing

if TYPE_CHECKING:
    from .chart import Chart

FORMATS = {".png": "PNG", ".svg": "SVG", ".pdf": "PDF"}
TEXT_ON_SCREEN = 11


@dataclass(frozen=True)
class PictureSize:
    """All in pixels. Lines and markers grow with the text."""

    width: int
    height: int
    text: int


def _paint(chart: Chart, size: PictureSize, painter: QPainter) -> None:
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


def _drawing(chart: Chart, size: PictureSize) -> Drawing:
    title = chart.spec.title if chart.spec else ""
    return Drawing(title, QSize(size.width, size.height), partial(_paint, chart, size))


def render_image(chart: Chart, size: PictureSize) -> QImage:
    return _drawing(chart, size).image()


def save_picture(chart: Chart, size: PictureSize, path: Path) -> None:
    _drawing(chart, size).save(path)


def copy_picture(chart: Chart, size: PictureSize) -> None:
    _drawing(chart, size).copy()

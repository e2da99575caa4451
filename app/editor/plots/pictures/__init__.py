"""The chart for each kind of `Picture`, and for histograms over time. Rows, columns and channels count from 1."""

from __future__ import annotations

from collections.abc import Callable

from ....inspection.pictures import Picture
from ...charts import ChartSpec
from . import bars, matrices, mosaics, overlays, scatter, sequences
from .histograms import histograms_chart
from .options import PictureOptions

_CHARTS: dict[str, Callable[[Picture, PictureOptions], ChartSpec]] = {
    "image": mosaics.images_chart,
    "maps": mosaics.maps_chart,
    "filters": mosaics.filters_chart,
    "gallery": mosaics.gallery_chart,
    "kernels": overlays.kernels_chart,
    "map": overlays.map_chart,
    "heat": overlays.heat_chart,
    "boundary": scatter.boundary_chart,
    "points": scatter.points_chart,
    "matrix": matrices.matrix_chart,
    "steps": matrices.steps_chart,
    "attention": matrices.attention_chart,
    "lines": sequences.lines_chart,
    "text": sequences.words_chart,
    "words": sequences.words_chart,
    "bars": bars.units_chart,
    "classes": bars.probabilities_chart,
    "shares": bars.shares_chart,
    "numbers": bars.named_values_chart,
    "sizes": bars.norms_chart,
}


def picture_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe a picture as the chart that suits its kind."""
    return _CHARTS[picture.kind](picture, options)


__all__ = ["PictureOptions", "histograms_chart", "picture_chart"]

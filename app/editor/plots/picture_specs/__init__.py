"""The chart for each kind of `Picture`, and for histograms over time. Rows, columns and channels count from 1."""

from __future__ import annotations

from collections.abc import Callable

from ....inspection.pictures import Picture
from ...charts import ChartSpec
from . import bars, matrices, mosaics, overlays, scatter, sequences
from .histograms import histograms_spec
from .style import Style

_SPECS: dict[str, Callable[[Picture, Style], ChartSpec]] = {
    "image": mosaics.images_spec,
    "maps": mosaics.maps_spec,
    "filters": mosaics.filters_spec,
    "gallery": mosaics.gallery_spec,
    "kernels": overlays.kernels_spec,
    "map": overlays.map_spec,
    "heat": overlays.heat_spec,
    "boundary": scatter.boundary_spec,
    "points": scatter.points_spec,
    "matrix": matrices.matrix_spec,
    "steps": matrices.steps_spec,
    "attention": matrices.attention_spec,
    "lines": sequences.lines_spec,
    "text": sequences.words_spec,
    "words": sequences.words_spec,
    "bars": bars.units_spec,
    "classes": bars.probabilities_spec,
    "shares": bars.shares_spec,
    "numbers": bars.named_values_spec,
    "sizes": bars.norms_spec,
}


def picture_spec(picture: Picture, style: Style) -> ChartSpec:
    return _SPECS[picture.kind](picture, style)


__all__ = ["Style", "histograms_spec", "picture_spec"]

"""Histograms over time, as ridges with the latest in front."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .....nodes.numerals import number_text
from ....runs.diagnostics.layer_stats import Histogram
from ...charts import Axis, Band, ChartLayer, ChartSpec, Line, percent_text, span_of
from ...charts.colors import blend
from ...charts.table import table_float

_RISE = 0.4
"""The highest ridge's share of the plot."""


def _edges(histogram: Histogram) -> NDArray[np.float64]:
    return np.linspace(histogram.low, histogram.high, len(histogram.shares) + 1)


def _describe(histogram: Histogram, index: int) -> str:
    """A ridge has a point for each bin, and one more at each end."""
    place = min(max(index - 1, 0), len(histogram.shares) - 1)
    low, high = (number_text(edge, 3) for edge in _edges(histogram)[place : place + 2].tolist())
    return f"Step {histogram.step:,}\n{low} to {high}\n{percent_text(float(histogram.shares[place]))} of the values"


def _rows(histograms: Sequence[Histogram]) -> Iterator[Sequence[object]]:
    yield ["step", "from", "to", "share"]
    for histogram in histograms:
        edges = _edges(histogram)
        for numbers in zip(edges[:-1], edges[1:], histogram.shares, strict=True):
            yield [histogram.step, *(table_float(number) for number in numbers)]


def histograms_chart(histograms: Sequence[Histogram], quantity: str) -> ChartSpec:
    """Describe histograms of a quantity as a ridge plot, with a ridge for each step."""
    span = span_of([(one.low, one.high) for one in histograms])
    # The root keeps a spike at 0 from flattening all the rest.
    heights = [np.sqrt(one.shares / max(one.high - one.low, (span[1] - span[0]) / 10)) for one in histograms]
    count = len(histograms)
    scale = (_RISE if count > 1 else 1) / max(height.max() for height in heights)
    bases = np.linspace(0, 1 - _RISE, count)[::-1].tolist()
    layers: list[ChartLayer] = []
    for place, (one, height, base) in enumerate(zip(histograms, heights, bases, strict=True)):
        edges, recency = _edges(one), (place + 1) / count
        xs, ys = np.r_[one.low, (edges[1:] + edges[:-1]) / 2, one.high], base + np.r_[0, height * scale, 0]
        fill, outline = blend("panel", "accent", 0.1 + 0.26 * recency), blend("panel", "accent", 0.45 + 0.55 * recency)
        layers.append(Band(xs, np.full(len(xs), base), ys, color=fill, pickable=False))
        layers.append(Line(xs, ys, width=1, color=outline, describe=partial(_describe, one)))
    ticks = [(base, f"{one.step:,}") for base, one in zip(bases, histograms, strict=True)]
    y_axis = Axis("Step", (-0.02, 1.02), ticks=ticks, grid=False)
    return ChartSpec("Histograms", Axis(quantity, span, grid=True), y_axis, layers, table=partial(_rows, histograms))

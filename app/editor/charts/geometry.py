"""Where a chart's layers lie: on its axes, and in pixels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PySide6.QtCore import QPointF, QRectF

from .spec import Axis, Band, Bars, ChartLayer, ChartSpec, Image, Line, Points, Rule, Span, span_of

LOW_PLOT = 110
"""Under this many pixels of height, boxes with text would bury the data."""
_FARTHEST = 1e30
"""Qt cannot paint beyond this, though a run that diverges gets there."""


def floats(values: ArrayLike) -> NDArray[np.float64]:
    """Return values as an array of doubles with at least one dimension."""
    return np.atleast_1d(np.asarray(values, np.float64))


def to_axis(axis: Axis, values: ArrayLike) -> NDArray[np.float64]:
    """Return the positions of values on an axis, which are logarithms on a log axis. Values with none get NaN."""
    places = floats(values)
    if axis.log:
        places = np.log10(np.where(places > 0, places, np.nan))
    return np.where(np.isfinite(places), places.clip(-_FARTHEST, _FARTHEST), np.nan)


def from_axis(axis: Axis, place: float) -> float:
    """Return the value at a position on an axis."""
    return float(10 ** min(place, 300)) if axis.log else float(place)


def _extents(layer: ChartLayer) -> tuple[list[ArrayLike], list[ArrayLike]]:
    """The values that a layer needs room for, along x and along y."""
    match layer:
        case Line():
            return [layer.xs], [layer.ys]
        case Band():
            return [layer.xs], [layer.low, layer.high]
        case Points():
            return [layer.xs], [layer.ys, *(layer.interval or ())]
        case Bars():
            middles = floats(layer.positions)
            across: list[ArrayLike] = [middles - layer.thickness / 2, middles + layer.thickness / 2]
            along: list[ArrayLike] = [layer.values, layer.base, *(layer.interval or ())]
            return (along, across) if layer.horizontal else (across, along)
        case Image():
            return [layer.spans[0]], [layer.spans[1]]
        case Rule():
            return [] if layer.x is None else [layer.x], [] if layer.y is None else [layer.y]
    return [], []


def _home_span(axis: Axis, values: list[ArrayLike], margin: float) -> Span:
    if axis.span:
        return span_of(to_axis(axis, axis.span), margin=0)
    if axis.names:
        return -0.5, len(axis.names) - 0.5
    return span_of(to_axis(axis, np.concatenate([[], *map(floats, values)])), margin)


def home_spans(spec: ChartSpec, layers: Sequence[ChartLayer]) -> tuple[Span, Span]:
    """Return the x and y ranges that are in view until the user zooms, as positions on the axes."""
    xs: list[ArrayLike] = []
    ys: list[ArrayLike] = []
    for layer in layers:
        own_xs, own_ys = _extents(layer)
        xs += own_xs
        ys += own_ys
    margin = 0 if any(isinstance(layer, Image) for layer in layers) else 0.04
    return _home_span(spec.x, xs, margin), _home_span(spec.y, ys, margin)


@dataclass(frozen=True)
class CoordinateSystem:
    """Maps between data and pixels. It has the rectangle that the layers are drawn in, and each axis's range."""

    x: Axis
    y: Axis
    x_span: Span
    y_span: Span
    area: QRectF

    def x_pixels(self, values: ArrayLike) -> NDArray[Any]:
        """Return the pixel columns at which values of x lie."""
        shares = (to_axis(self.x, values) - self.x_span[0]) / (self.x_span[1] - self.x_span[0])
        if self.x.inverted:
            shares = 1 - shares
        return np.asarray(self.area.left() + shares * self.area.width())

    def y_pixels(self, values: ArrayLike) -> NDArray[Any]:
        """Return the pixel rows at which values of y lie."""
        shares = (to_axis(self.y, values) - self.y_span[0]) / (self.y_span[1] - self.y_span[0])
        if not self.y.inverted:
            shares = 1 - shares
        return np.asarray(self.area.top() + shares * self.area.height())

    def pixel(self, x: float, y: float) -> QPointF:
        """Return the pixel at which a point of the data lies."""
        return QPointF(float(self.x_pixels(x)[0]), float(self.y_pixels(y)[0]))

    def values_at(self, pixel: QPointF) -> tuple[float, float]:
        """Return the x and y of the data at a pixel."""
        across = (pixel.x() - self.area.left()) / self.area.width()
        down = (pixel.y() - self.area.top()) / self.area.height()
        x_share = 1 - across if self.x.inverted else across
        y_share = down if self.y.inverted else 1 - down
        return (
            from_axis(self.x, self.x_span[0] + x_share * (self.x_span[1] - self.x_span[0])),
            from_axis(self.y, self.y_span[0] + y_share * (self.y_span[1] - self.y_span[0])),
        )

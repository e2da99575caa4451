"""A chart's numbers as a table."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from .geometry import floats
from .spec import Axis, Band, Bars, ChartLayer, ChartSpec, Image, Line, Points, Span

Row = Sequence[object]


def table_float(value: float) -> float:
    """Round a number to seven digits, since those after them are made up by 32-bit floats."""
    return float(f"{value:.7g}")


def _number(value: float) -> object:
    if not math.isfinite(value):
        return ""
    return int(value) if value.is_integer() and abs(value) < 1e15 else table_float(value)


def _cell(axis: Axis, value: float) -> object:
    return axis.value_text(value) if axis.names else _number(value)


def _centres(span: Span, count: int) -> list[float]:
    return [span[0] + (index + 0.5) * (span[1] - span[0]) / count for index in range(count)]


def _matrix(spec: ChartSpec, layer: Image) -> Iterator[Row]:
    rows, columns = layer.values.shape
    yield [spec.y.title, *(_cell(spec.x, x) for x in _centres(layer.spans[0], columns))]
    for y, values in zip(_centres(layer.spans[1], rows), layer.values.astype(float).tolist(), strict=True):
        yield [_cell(spec.y, y), *map(_number, values)]


def _records(spec: ChartSpec, layer: Line | Points | Bars | Band) -> Iterator[Row]:
    """Series, label, x, y, and the ends of an interval."""
    if isinstance(layer, Band):
        xs, ys = floats(layer.xs), np.full(len(floats(layer.xs)), np.nan)
    elif isinstance(layer, Bars):
        xs, ys = floats(layer.positions), floats(layer.values)
        if layer.horizontal:
            xs, ys = ys, xs
    else:
        xs, ys = floats(layer.xs), floats(layer.ys)
    low = high = np.full(len(xs), np.nan)
    if isinstance(layer, Band):
        low, high = floats(layer.low), floats(layer.high)
    elif not isinstance(layer, Line) and layer.interval:
        low, high = map(floats, layer.interval)
    labels = layer.labels if isinstance(layer, Points) and layer.labels else [""] * len(xs)
    for label, (x, y, lower, upper) in zip(labels, np.column_stack([xs, ys, low, high]).tolist(), strict=True):
        yield [layer.name, label, _cell(spec.x, x), _cell(spec.y, y), _number(lower), _number(upper)]


def table_of(spec: ChartSpec, layers: Sequence[ChartLayer]) -> Iterable[Row]:
    """Return a chart's numbers under a header.

    A heat map gives its matrix. Any other chart gives a row for each element, without the columns that are all empty.
    """
    if spec.table:
        return spec.table()
    layers = [layer for layer in layers if layer.pickable]
    maps = [layer for layer in layers if isinstance(layer, Image) and layer.values.ndim == 2]
    if maps:
        return _matrix(spec, maps[-1])
    rows = [row for layer in layers if isinstance(layer, Line | Points | Bars | Band) for row in _records(spec, layer)]
    header = ["series", "label", spec.x.title or "x", spec.y.title or "y", "low", "high"]
    used = [place for place in range(len(header)) if any(row[place] != "" for row in rows)]
    return [[row[place] for place in used] for row in (header, *rows)]


def table_cell(value: float) -> object:
    """Return a number rounded for a table, or an empty cell if it is missing or infinite."""
    return table_float(value) if math.isfinite(value) else ""

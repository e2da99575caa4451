"""The chart of a forecast, with the history before it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....nodes.numerals import number_text
from ....nodes.runtime.series.clock import time_text
from ...evaluation.forecasts import Forecast
from ..charts import Axis, Band, ChartLayer, ChartSpec, Color, Line, Points, Rule, TipLine, Viewport, span_of
from ..charts.table import table_cell
from .time_axis import time_axis

_MAX_MARKED_STARTS, _AXIS_ROOM = 12, 80

Series = tuple[str, NDArray[Any], Color]


def _series(forecast: Forecast) -> list[Series]:
    """The lines that have values, each with its name and colour."""
    is_past = np.arange(len(forecast.truth)) < forecast.segment.history
    found: list[Series] = [
        ("history", np.where(is_past, forecast.truth, np.nan), "muted"),
        ("true", np.where(is_past, np.nan, forecast.truth), "validation"),
        ("forecast", forecast.predicted, "accent"),
    ]
    if forecast.baseline is not None:
        found.append(("baseline", forecast.baseline, "faint"))
    return [series for series in found if np.isfinite(series[1]).any()]


def _band_ends(forecast: Forecast) -> dict[str, tuple[str, str]]:
    """The two quantiles of each band, by its name."""
    names = list(forecast.quantiles)
    pairs = zip(names[: len(names) // 2], reversed(names), strict=False)
    return {f"{lower}–{upper}": (lower, upper) for lower, upper in pairs}


def _bands(forecast: Forecast) -> Iterator[ChartLayer]:
    """Between each pair of quantiles, from the outside in. A single step gets a bar, since it has no width."""
    times = forecast.segment.times
    steps = np.flatnonzero(np.isfinite(forecast.predicted))
    runs = np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1)
    for name, (lower, upper) in _band_ends(forecast).items():
        low, high = forecast.quantiles[lower], forecast.quantiles[upper]
        for run in runs:
            if len(run) == 1:
                ends = low[run], high[run]
                yield Points(times[run], forecast.predicted[run], 1, interval=ends, name=name, pickable=False)
            else:
                yield Band(times[run], low[run], high[run], name=name, opacity=0.22)


def _layers(forecast: Forecast) -> list[ChartLayer]:
    times, history = forecast.segment.times, forecast.segment.history
    starts = forecast.starts if len(forecast.starts) <= _MAX_MARKED_STARTS else forecast.starts[:1]
    layers: list[ChartLayer] = [Rule(x=(times[start - 1] + times[start]) / 2, color="raised") for start in starts]
    layers += _bands(forecast)
    lines = {name: (values, tint) for name, values, tint in _series(forecast)}
    for name in ("history", "baseline", "true", "forecast"):
        if name not in lines:
            continue
        values, tint = lines[name]
        if name == "true":  # It goes on from the history without a gap.
            values = np.where(np.arange(len(times)) == history - 1, forecast.truth, values)
        is_baseline = name == "baseline"
        layers.append(Line(times, values, 1 if is_baseline else 1.5, is_baseline, name=name, color=tint))
    return layers


def _readout(forecast: Forecast, time: float) -> list[TipLine]:
    segment = forecast.segment
    step = int(np.abs(segment.times - time).argmin())
    lines = [TipLine(time_text(segment.clock, segment.times[step]))]
    quantiles: list[Series] = [(name, values, "accent") for name, values in forecast.quantiles.items()]
    bands = {end: band for band, ends in _band_ends(forecast).items() for end in ends}
    for name, values, tint in (*_series(forecast), *quantiles):
        series = bands.get(name, "forecast") if name in forecast.quantiles else name
        if np.isfinite(values[step]):
            lines.append(TipLine(f"{name}  {number_text(values[step])}", tint, series))
    return lines


def _table(forecast: Forecast) -> Iterator[list[object]]:
    columns = {name: values for name, values, _ in _series(forecast)} | forecast.quantiles
    yield ["time", *columns]
    for step, time in enumerate(forecast.segment.times.tolist()):
        cells = [table_cell(values[step]) for values in columns.values()]
        yield [time_text(forecast.segment.clock, time), *cells]


def forecast_chart(forecast: Forecast, viewport: Viewport) -> ChartSpec:
    """Describe a forecast with its history, the true values, the baseline and the bands of its quantiles."""
    segment, count = forecast.segment, len(forecast.starts)
    name = f"{forecast.target} for {segment.series}" if segment.series else forecast.target
    start = time_text(segment.clock, segment.times[segment.history])
    return ChartSpec(
        f"{'Forecast' if count == 1 else f'{count} successive forecasts'} of {name}, from {start}",
        time_axis(segment.clock, span_of(segment.times, 0.01), viewport.x_span, viewport.width - _AXIS_ROOM),
        Axis(forecast.target),
        _layers(forecast),
        subject=("forecast", name, start, count),
        shared_x=True,
        readout=partial(_readout, forecast),
        follows_zoom=True,
        table=partial(_table, forecast),
    )

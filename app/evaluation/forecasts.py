"""Forecasts with the history before them, at their own times and in the target's units."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...nodes.runtime.inputs.series import Clock, Timeline
from ...nodes.runtime.new_rows.rows import NewRows
from ...nodes.runtime.series.clock import step_text
from ...nodes.runtime.series.windows import Windows
from ...nodes.runtime.tasks.numbers import Regression
from ...nodes.runtime.tasks.outcome import Outcome

_MIN_HISTORY, _HORIZONS_OF_HISTORY = 36, 3
_AGO = {"1 day": "yesterday", "1 week": "last week", "12 months": "last year", "52 weeks": "last year"}


@dataclass(frozen=True)
class SeriesSegment:
    """Consecutive steps of one series: a history, and then the steps that are forecast."""

    series: str
    """Its name, if there are several."""
    clock: Clock
    times: NDArray[np.float64]
    """Seconds since 1970, unless the clock counts plain numbers."""
    values: dict[str, NDArray[np.float64]]
    """By target. NaN where it is not known."""
    history: int
    """How many steps come before the first forecast."""


@dataclass(frozen=True)
class Forecast:
    """One forecast of a target, or several end to end. Each array has a value for each of the segment's steps, which is
    NaN where nothing is forecast.
    """

    segment: SeriesSegment
    target: str
    predicted: NDArray[np.float64]
    quantiles: dict[str, NDArray[np.float64]]
    """By name, such as p10, from the lowest up."""
    starts: tuple[int, ...]
    """The step at which each forecast begins."""
    baseline: NDArray[np.float64] | None = None

    @property
    def truth(self) -> NDArray[np.float64]:
        """The target's true values at the segment's steps."""
        return self.segment.values[self.target]


def segment_of(windows: Windows, first: int, last: int) -> SeriesSegment:
    """Return the steps from some history before the window `first` to the end of the window `last`, of one series."""
    horizon, origin = windows.timeline.horizon, int(windows.origins[first])
    start = max(origin - max(_HORIZONS_OF_HISTORY * horizon, _MIN_HISTORY), int(windows.table.first[origin]))
    slots = slice(start, int(windows.origins[last]) + horizon)
    (series,) = windows.names([origin])
    return SeriesSegment(
        series, windows.timeline.clock, windows.table.times[slots], windows.actual(slots), origin - start
    )


def forecast_segments(files: Iterable[NewRows]) -> Iterator[SeriesSegment]:
    """Yield a segment for each series that is forecast, in the order of the files."""
    for rows in files:
        if isinstance(rows.samples, Windows):
            for row in range(len(rows.samples)):
                yield segment_of(rows.samples, row, row)


def place_forecasts(segment: SeriesSegment, starts: Sequence[int], forecasts: NDArray[Any]) -> NDArray[np.float64]:
    """Spread forecasts × horizon values over a segment's steps. Each begins at its start, and the rest is NaN."""
    placed = np.full(len(segment.times), np.nan)
    for start, values in zip(starts, forecasts, strict=True):
        placed[start : start + len(values)] = values
    return placed


def forecast_of(task: Regression, windows: Windows, rows: Sequence[int], outcome: Outcome, column: int = 0) -> Forecast:
    """Lay the forecasts of some windows of one series end to end. `outcome` has a row for each of them."""
    segment = segment_of(windows, rows[0], rows[-1])
    starts = tuple(segment.history + int(windows.origins[row] - windows.origins[rows[0]]) for row in rows)
    bands = task.bands_of(outcome)[..., column, :]
    return Forecast(
        segment,
        list(segment.values)[column],
        place_forecasts(segment, starts, task.point(bands)),
        {
            f"p{100 * level:g}": place_forecasts(segment, starts, bands[..., at])
            for at, level in enumerate(task.quantiles)
        },
        starts,
        place_forecasts(segment, starts, task.bands_of(task.baseline(outcome))[..., column, 0]),
    )


def forecast_curves(task: Regression, outcome: Outcome, column: int = 0) -> NDArray[np.float64]:
    """Return one target's forecasts as windows × future steps × the truth, the baseline and each quantile."""
    truth, baseline = task.known_truth(outcome)[..., None], task.bands_of(task.baseline(outcome))[..., :1]
    return np.concatenate([truth, baseline, task.bands_of(outcome)], axis=-1)[..., column, :]


def seasonal_repeat_text(timeline: Timeline) -> str:
    """Say what a forecast's baseline predicts, such as "the same hour last week"."""
    clock, season = timeline.clock, timeline.season
    if season == 1:
        return "the last value"
    if clock.unit == "numbers":
        return f"the value {season:,} steps before"
    (count, unit), span = step_text(clock).split(), step_text(clock, season)
    return f"the same {unit if count == '1' else 'time'} {_AGO.get(span, f'{span} before')}"

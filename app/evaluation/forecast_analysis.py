"""The closer look at a forecast's predictions."""

from __future__ import annotations

from dataclasses import replace

from ...nodes.numerals import number_text
from ...nodes.runtime.series.windows import Windows
from ...nodes.runtime.tasks.numbers import Regression
from .chart_data import ChartData, SamplePrediction
from .error_analysis import Evaluation
from .forecasts import forecast_curves, forecast_of, seasonal_repeat_text

_MAX_SERIES = 2000


class ForecastEvaluation(Evaluation):
    """An outcome on a series' windows, which are also shown as forecasts."""

    _task: Regression
    _samples: Windows

    def charts(
        self, loss: float, index: int | None = None, series: str | None = None, window: int | None = None
    ) -> ChartData:
        task, windows, column = self._task, self._samples, index or 0
        names, horizon = windows.names(windows.origins), windows.timeline.horizon
        offered = tuple(dict.fromkeys(names))[-_MAX_SERIES:]
        if window is None:
            series = series if series is not None and series in offered else offered[-1]
            rows = [row for row, name in enumerate(names) if name == series][::horizon][-max(2, 120 // horizon) :]
        else:
            series, rows = names[window], [window]
        outcome = self._outcome.take(rows)
        return replace(
            super().charts(loss, index),
            baseline=seasonal_repeat_text(windows.timeline),
            curves=forecast_curves(task, outcome, column),
            starts=tuple(windows.card(row).name.rpartition("from ")[2] for row in rows),
            series=series,
            all_series=offered if series in offered else (series, *offered),
            forecast=forecast_of(task, windows, rows, outcome, column),
        )

    def _sample(self, row: int, error: float) -> SamplePrediction:
        card, curves = self._samples.card(row), forecast_curves(self._task, self._outcome.take([row]))[0]
        return SamplePrediction(row, card, "", f"off by {number_text(error)} on average", error, curves)

"""The watched sample's forecast, with the history before it."""

from __future__ import annotations

from functools import partial

from ...nodes.runtime.samples import Batch
from ...nodes.runtime.series.windows import Windows
from ...nodes.runtime.tasks.numbers import Regression
from ...nodes.runtime.tasks.outcome import Outcome
from ..evaluation.forecasts import Forecast, forecast_of
from .probe import ActivationProbe


def watched_forecast(probe: ActivationProbe, row: int, batch: Batch) -> Forecast | None:
    """Forecast from a validation row and its batch. None unless the data is a series and is at hand."""
    windows, task = probe.setup.data.validation, probe.network.task(probe.network.main_head)
    if not isinstance(windows, Windows) or not isinstance(task, Regression):
        return None
    parts = probe.network.outputs_of(task.name)
    results = probe.run("forecast", partial(probe.network.graph.with_outputs, parts), batch)
    return forecast_of(task, windows, [row], Outcome.of(task.name, results))

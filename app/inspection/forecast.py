"""The watched sample's forecast, with the history before it."""

from __future__ import annotations

from functools import partial

from ...engine.training import Outcome
from ...nodes.runtime.samples import Batch
from ...nodes.runtime.series.windows import Windows
from ..evaluation.forecasts import Forecast, forecast_of
from .probe import ActivationProbe


def watched_forecast(probe: ActivationProbe, row: int, batch: Batch) -> Forecast | None:
    """For a validation row and its batch. None unless the network forecasts a series whose data is at hand."""
    windows, head = probe.setup.data.validation, probe.network.head(probe.network.main_head)
    if not isinstance(windows, Windows) or head is None:
        return None
    graph = probe.network.graph
    parts = {name: value for name, value in graph.outputs.items() if name.startswith(f"{head.name}:")}
    results = probe.run("forecast", partial(graph.selecting, parts), batch)
    return forecast_of(windows, [row], Outcome.of(head, results))

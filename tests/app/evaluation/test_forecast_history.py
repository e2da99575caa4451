"""A forecast comes with the history before it, as the file has it."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.evaluation.prediction_file import predict_with_excerpt
from gradwire.app.evaluation.registry import evaluation_of
from gradwire.app.inspection.watcher import Watch, Watcher
from gradwire.engine.training import Inference
from gradwire.nodes.runtime.series.clock import time_text
from support.outcomes import untrained
from support.samples import write_sales, written


@pytest.fixture
def sales():
    settings = {"task": "forecast", "time": "day", "series": "shop", "target": "units"}
    return untrained(api.new(data=write_sales(days=120), settings=settings))


def days_of(segment):
    return [time_text(segment.clock, time) for time in segment.times]


def assert_as_in_the_file(segment):
    units = {row["day"]: float(row["units"]) for row in written("sales.csv") if row["shop"] == segment.series}
    np.testing.assert_allclose(segment.values["units"], [units.get(day, np.nan) for day in days_of(segment)])
    assert segment.history >= 21 and np.isfinite(segment.values["units"][: segment.history]).all()


@pytest.mark.parametrize("window", [None, 3])
def test_evaluation_lays_forecasts_after_their_history(sales, window):
    setup, store = sales
    samples, (head,) = setup.data.validation, setup.network.heads
    outputs = Inference(setup.network.graph, store, 64).run(samples)
    charts = evaluation_of(head, setup.network, outputs, samples).charts(0, series="small", window=window)
    forecast = charts.forecast
    assert_as_in_the_file(forecast.segment)
    assert tuple(days_of(forecast.segment)[start] for start in forecast.starts) == charts.starts
    assert window is None or samples.card(window).name == f"{charts.series} from {charts.starts[0]}"
    drawn = np.column_stack([forecast.truth, forecast.baseline, *forecast.quantiles.values()])
    np.testing.assert_allclose(drawn[forecast.segment.history :], np.concatenate(charts.curves), rtol=1e-5)
    assert np.isnan(forecast.predicted[: forecast.segment.history]).all()


def test_try_it_has_the_watched_samples_forecast(sales):
    seen = Watcher(*sales).look(Watch(sample=5, pages=frozenset({"try"})))
    segment = seen.forecast.segment
    assert_as_in_the_file(segment)
    assert seen.truth == f"{segment.series} from {days_of(segment)[segment.history]}"
    np.testing.assert_allclose(seen.forecast.predicted[segment.history :], seen.prediction.values[:, -1], rtol=1e-5)


def test_each_predicted_series_has_its_own_history(sales):
    setup, store = sales
    excerpt = predict_with_excerpt(setup.model(store.snapshot()), "sales.csv", "out.csv", "", "numpy")[1]
    ahead = [(one.series, day) for one in excerpt.segments for day in days_of(one)[one.history :]]
    assert ahead == [(row["shop"], row["day"]) for row in written("out.csv")]
    for segment in excerpt.segments:
        assert_as_in_the_file(segment)

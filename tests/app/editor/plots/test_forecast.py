"""The chart of a forecast, and its axis of time."""

from functools import partial

import numpy as np
import pytest

from gradwire.app.editor.charts import Band, Chart, Points
from gradwire.app.editor.plots.forecast import forecast_chart
from gradwire.app.editor.plots.time_axis import time_axis
from gradwire.app.evaluation.forecasts import Forecast, SeriesSegment, place_forecasts
from gradwire.nodes.runtime.inputs.series import Clock
from support.charts import Mouse, texts_in

HOURLY = Clock(unit="seconds", step=3600)


def seconds(text):
    return np.datetime64(text, "ms").astype(float) / 1000


@pytest.mark.parametrize(
    ("first", "last", "ticks", "title"),
    [
        ("2012-12-31T01", "2012-12-31T13", ["06:00", "12:00"], "Time, 2012-12-31"),
        ("2012-12-30T11", "2012-12-31T13", ["12:00", "31 Dec", "12:00"], "Time, 2012-12-30 to 2012-12-31"),
        ("2012-12-20", "2013-01-08", ["24 Dec", "31 Dec", "7 Jan"], "Time, 2012 to 2013"),
        ("2012-01-01", "2013-01-01", ["Jan 2012", "Jul 2012", "Jan 2013"], "Time"),
        ("1948-06-01", "1961-01-01", ["1950", "1955", "1960"], "Time"),
        ("2012-12-31T01:00:00.050", "2012-12-31T01:00:00.500", ["00:00.200", "00:00.400"], "Time, 2012-12-31"),
    ],
)
def test_ticks_lie_on_round_times_and_are_as_short_as_tells_them_apart(first, last, ticks, title):
    span = seconds(first), seconds(last)
    axis = time_axis(HOURLY, span, None, 200)
    assert [text for place, text in axis.ticks if span[0] <= place <= span[1]] == ticks and axis.title == title


def test_times_that_are_plain_numbers_stay_so():
    assert time_axis(Clock(unit="numbers", step=1), (-3, 20120101), None, 200).value_text(20120101) == "20120101"


def shown(qtbot, horizon, starts=(72,)):
    times = seconds("2024-03-01") + 3600.0 * np.arange(starts[-1] + horizon)
    segment = SeriesSegment("<b>shop", HOURLY, times, {"sales": 1000.0 + np.arange(len(times))}, 72)
    predicted = place_forecasts(segment, starts, np.full((len(starts), horizon), 1100.0))
    forecast = Forecast(segment, "sales", predicted, {"p10": predicted - 20, "p90": predicted + 20}, starts)
    qtbot.addWidget(chart := Chart())
    chart.resize(500, 260)
    chart.set_source(partial(forecast_chart, forecast))
    with qtbot.waitExposed(chart):
        chart.show()
    return chart, times


def test_the_pointer_gives_times_and_values_and_zooming_brings_the_hours(themed, qtbot):
    chart, times = shown(qtbot, 24)
    mouse = Mouse(chart)
    assert {"history", "true", "forecast", "p10–p90", "2 Mar", "sales"} <= set(texts_in(chart))
    assert mouse.hover((times[10], 1050)) == ["2024-03-01 10:00:00", "history  1,010"]
    ahead = ["2024-03-04 08:00:00", "true  1,080", "forecast  1,100", "p10  1,080", "p90  1,120"]
    assert mouse.hover((times[80], 1050)) == ahead
    mouse.wheel((times[80], 1050), 8)
    assert {"06:00", "09:00"} <= set(texts_in(chart))
    mouse.double_click(chart.coords.area.center())
    assert "06:00" not in texts_in(chart)


def test_a_band_does_not_bridge_a_gap_and_a_single_step_has_a_bar(themed, qtbot):
    bands = [layer for layer in shown(qtbot, 4, (72, 90))[0].layers if isinstance(layer, Band)]
    assert [len(band.xs) for band in bands] == [4, 4]
    (bar,) = [layer for layer in shown(qtbot, 1)[0].layers if isinstance(layer, Points)]
    assert np.ravel(bar.interval).tolist() == [1080, 1120]


def test_series_that_are_switched_off_leave_the_tip_and_the_wheel_keeps_the_peaks(themed, qtbot):
    chart, times = shown(qtbot, 24)
    mouse, before = Mouse(chart), chart.coords
    mouse.click_legend("true")
    mouse.click_legend("p10–p90")
    assert mouse.hover((times[80], 1050)) == ["2024-03-04 08:00:00", "forecast  1,100"]
    mouse.click_legend("p10–p90")
    mouse.wheel((times[80], 1050), 4)
    assert chart.coords.y_span == pytest.approx(before.y_span) and chart.coords.x_span[0] > before.x_span[0]

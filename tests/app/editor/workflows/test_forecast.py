"""From a table of hours to tomorrow's forecast, and to a model that is kept up to date without the window."""

import json
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QLabel

from support.own_data import await_starter, evaluation, predicted, set_epochs, write_hours, write_logger
from support.samples import written
from support.table_page import accept, cells, notices, open_table, read, roles
from support.window_tasks import pick

pytestmark = pytest.mark.slow


@pytest.fixture(params=["made up", "bike-sharing"])
def gaps(request):
    """What is missing from `hour.csv`, which is `newer.csv` without its last week."""
    real = request.param != "made up"
    source = request.getfixturevalue("shared_data") / "bike-sharing/hour.csv" if real else write_hours("all.csv")
    lines = source.read_text(encoding="utf-8").splitlines(keepends=True)
    Path("newer.csv").write_text("".join(lines), encoding="utf-8")
    Path("hour.csv").write_text("".join(lines[:-168]), encoding="utf-8")
    times = times_in("hour.csv")
    missing = np.diff(times) // timedelta(hours=1) - 1
    assert missing.any()
    return f"{missing.sum()} steps of 1 hour, in {np.count_nonzero(missing)} gaps"


def times_in(path):
    return [datetime.fromisoformat(row["dteday"]) + timedelta(hours=int(row["hr"])) for row in written(path)]


def assert_follows(forecast, data):
    rows, last = written(forecast), times_in(data)[-1]
    assert [row["time"] for row in rows] == [str(last + timedelta(hours=ahead)) for ahead in range(1, 25)]
    low, middle, high = bands = np.array([[float(row[name]) for row in rows] for name in ("p10", "p50", "p90")])
    assert (np.diff(bands, axis=0) >= 0).all() and low.min() >= 0 and (high - low).mean() > 5
    hours = np.array([datetime.fromisoformat(row["time"]).hour for row in rows])
    assert middle[(hours >= 8) & (hours <= 18)].mean() > 2 * middle[(hours >= 1) & (hours <= 4)].mean()
    return rows


def set_up_a_tft(user, gaps):
    user.click(open_table(user, "hour.csv").question.forecast)
    shown = roles(read(user))
    assert (shown["dteday"], shown["hr"], shown["cnt"], shown["instant"]) == ("time", "time", "target", "ignore")
    accept(user)
    panel = user.window.data_panel
    pick(user, panel.template, "tft")
    await_starter(user)
    assert list(user.graph.nodes) == ["series_1", "tft_1", "quantile_loss_1"]
    assert user.graph.description == "Forecasts cnt from hour.csv." and "weight_decay" not in user.graph.training
    assert panel.windows.fields["horizon"].editor.placeholderText() == "auto: 24"
    user.enter(panel.windows.fields["past"], "24")
    user.settle()
    assert panel.read_as.facts["Windows"] == "24 past, 24 future"
    told = [text.text() for text in panel.findChildren(QLabel) if text.isVisible()]
    assert any(gaps in text for text in told)


def train_and_judge(user):
    rows = user.document.report_of("series_1").rows["training"]
    set_epochs(user, 1 if rows > 10_000 else 8)
    user.answering(lambda: user.press("Ctrl+S"), Path("bikes").absolute())
    pick(user, user.window.toolbar.speed, "Full speed")
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.result, seconds=500)
    page = evaluation(user)
    charts = page.answer.charts
    assert page.metrics.baseline == "Baseline: the same hour last week"
    assert page.metrics.verdict == "Beats the baseline on q-risk"
    assert charts.metrics["mae"] < charts.metrics["baseline"]["mae"] and 0.6 < charts.metrics["coverage"] < 0.95
    assert page.chart.view == "Forecast" and charts.curves.shape[1:] == (24, 5)
    counts = dict(zip(times_in("hour.csv"), (float(row["cnt"]) for row in written("hour.csv")), strict=True))
    start = datetime.fromisoformat(charts.starts[-1])
    truth, baseline = charts.curves[-1, 0, :2]
    assert (truth, baseline) == pytest.approx((counts[start], counts[start - timedelta(weeks=1)]), abs=0.01)


def see_the_variable_weights(user):
    page = user.window.views.activations
    user.click(user.node("tft_1"))
    user.wait(lambda: page.views.currentText() == "Variable weights")
    weights = page.chart.picture
    assert {"cnt", "temp", "workingday"} <= set(weights.names) and "instant" not in weights.names
    assert weights.values.sum() == pytest.approx(1, abs=1e-4) and np.ptp(weights.values) > 0.01


def forecast_past_the_last_row(user):
    user.answering(lambda: user.click(user.window.views.evaluation.ahead), Path("tomorrow").absolute())
    chart, rows = predicted(user).chart, assert_follows("tomorrow.csv", "hour.csv")
    header, *lines = chart.spec.table()
    drawn = [dict(zip(header, line, strict=True)) for line in lines]
    assert chart.isVisible() and [step["time"] for step in drawn[-24:]] == [row["time"] for row in rows]
    assert [step["p90"] for step in drawn[-24:]] == pytest.approx([float(row["p90"]) for row in rows], rel=1e-6)
    assert [step["history"] for step in drawn[-27:-24]] == [float(row["cnt"]) for row in written("hour.csv")[-3:]]


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "gradwire.app.cli", *arguments, "--json"], capture_output=True, check=True, timeout=500
    )
    return json.loads(done.stdout)


def retrain_on_a_newer_file(user):
    result = command("train", "bikes.gradwire", "--data", "newer.csv", "-o", "newer.gwmodel")
    assert result["state"] == "finished" and result["steps"] > user.session.state.result["steps"]
    assert result["validation"]["q_risk"] < result["validation"]["baseline"]["q_risk"]
    command("predict", "newer.gwmodel", "newer.csv", "-o", "next.csv")
    assert_follows("next.csv", "newer.csv")


def test_forecasting(gaps, user):
    set_up_a_tft(user, gaps)
    train_and_judge(user)
    see_the_variable_weights(user)
    forecast_past_the_last_row(user)
    retrain_on_a_newer_file(user)


def test_forecasting_a_day_ahead_from_a_loggers_file(user):
    page = open_table(user, write_logger())
    assert cells(page, 0)[2:] == ["blank"] * 4 and any("-200" in text for text in notices(page).values())
    user.choose(page.question.target, "NO2")
    user.click(read(user).question.forecast)
    assert read(user).question.time.placeholderText() == "Date + Time"
    assert page.plan.text().startswith("Forecasts 1 day ahead")
    accept(user)
    user.train()
    scores = evaluation(user)
    assert scores.metrics.verdict == "Beats the baseline on q-risk" and scores.answer.charts.metrics["mae"] < 5
    user.answering(lambda: user.click(scores.ahead), Path("tomorrow").absolute())
    predicted(user)
    rows, start = written("tomorrow.csv"), datetime(2024, 4, 12, 18)
    times = [start + timedelta(hours=ahead) for ahead in range(24)]
    assert [row["time"] for row in rows] == list(map(str, times))
    usual = [90 + 50 * np.sin((time.hour - 9) / 24 * 2 * np.pi) for time in times]
    assert [float(row["p50"]) for row in rows] == pytest.approx(usual, abs=10)

"""A headline has the same rows, interval and verdict wherever it is shown, and dependent rows widen the interval."""

import csv
import html
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.cli.commands.models import evaluate_text
from gradwire.app.cli.commands.runs import runs_text, train_text
from gradwire.app.formatting import comparison_text, estimate_text, range_text
from gradwire.engine.metrics.estimates import Estimate
from gradwire.engine.metrics.intervals import wilson_interval

CHEAP = {"device": "numpy", "threads": 1}


def write_table(path, **columns):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def trained(epochs=1, **settings):
    api.new("g.gradwire", data="d.csv", settings={"target": "y"} | settings)
    return api.train("g.gradwire", "m.gwmodel", epochs=epochs, settings={"training.learning_rate": 0.03}, **CHEAP)


def width(interval):
    return interval[1] - interval[0]


@pytest.mark.parametrize(("learnable", "verdict"), [(True, "better"), (False, "indistinguishable")])
def test_the_commands_the_findings_and_the_report_agree(learnable, verdict):
    random = np.random.default_rng(0)
    x = random.normal(size=200).round(6)
    write_table("d.csv", x=x, y=np.where(x > 0 if learnable else random.random(200) < 0.5, "a", "b"))
    result = trained(10)
    estimate = Estimate.within(result["validation"])
    assert estimate.verdict == result["validation"]["estimate"]["verdict"] == verdict
    # The best of ten epochs may be lucky, so only the upper end is that of a plain interval.
    plain = wilson_interval(result["validation"]["accuracy"], estimate.rows, 1.96)
    assert estimate.interval[0] < plain[0] - 0.02 and estimate.interval[1] == pytest.approx(plain[1], abs=1e-4)
    assert estimate_text("validation", estimate) in train_text(result | {"model": None})

    findings = [finding["message"] for finding in result["findings"] if finding["kind"] == "baseline"]
    assert ["is not distinguishable from the baseline" in text for text in findings] == ([] if learnable else [True])
    listed = api.runs("g.gradwire")
    assert Estimate.within(listed["runs"][0]["validation"]) == estimate
    low, high = estimate.interval
    assert f"{low:.4g} to {high:.4g} {verdict} {estimate.rows} " in " ".join(runs_text(listed).split())
    api.export("g.gradwire", to="report", output="r.html")
    page = html.unescape(Path("r.html").read_text(encoding="utf-8"))
    assert range_text(estimate) in page and comparison_text(estimate) in page
    evaluated = evaluate_text(api.evaluate("m.gwmodel", "d.csv", **CHEAP))
    assert estimate_text("On rows that are new to the model,", estimate) in evaluated


@pytest.mark.parametrize("setting", ["group", "time"])
def test_rows_of_one_group_or_period_count_for_less(setting):
    random, unit = np.random.default_rng(0), np.arange(3000) // 100
    x = random.normal(size=30)[unit] + random.normal(0, 0.01, 3000)
    labels = np.where(random.random(30) < 0.5, "a", "b")[unit]
    write_table("d.csv", x=x.round(6), by=unit if setting == "group" else np.arange(3000), y=labels)
    result = trained(task="classify", validation=0.4, **{setting: "by"})
    for scores in (result["validation"], api.evaluate("m.gwmodel", "d.csv", **CHEAP)):
        estimate = scores["estimate"]
        assert width(estimate["interval"]) > 4 * width(wilson_interval(estimate["score"], estimate["rows"], 1.96))


def test_overlapping_windows_count_for_less(monkeypatch):
    write_table("d.csv", step=np.arange(1500), y=np.random.default_rng(0).normal(size=1500).cumsum().round(3))
    estimate = trained(task="forecast", time="step", past=24, horizon=12)["validation"]["estimate"]
    assert estimate["clusters"] <= estimate["rows"] / 12
    monkeypatch.setattr("gradwire.nodes.runtime.series.windows.Windows.clusters", lambda samples: None)
    as_if_apart = api.train("g.gradwire", resume="last", output="again.gwmodel")["validation"]["estimate"]
    assert as_if_apart["score"] == estimate["score"] and estimate["effective_rows"] < as_if_apart["effective_rows"] / 2


def test_a_graph_with_no_target_has_an_interval_for_its_loss():
    builder = api.GraphBuilder(epochs=1)
    points = builder.add("toy", pattern="circles")
    builder.add("squared_error", builder.add("dense", points, units=2), points)
    scores = api.train(builder.graph, **CHEAP)["validation"]
    estimate = Estimate.within(scores)
    assert (estimate.metric, estimate.score, estimate.verdict) == ("loss", scores["loss"], None)
    assert estimate.score / 2 < estimate.interval[0] < estimate.score < estimate.interval[1] < 2 * estimate.score

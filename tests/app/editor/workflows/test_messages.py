"""From a folder of labelled messages, by way of a pretrained encoder, to a router that sets unsure ones aside."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from support.charts import Mouse
from support.encoders import messages, write_encoder, write_rows
from support.own_data import await_starter, drop, evaluation, set_setting
from support.samples import written
from support.window_tasks import export

pytestmark = pytest.mark.slow


def start_from_a_pretrained_encoder(user):
    for part, (count, seed) in {"train": (300, 0), "val": (45, 1), "test": (45, 2)}.items():
        write_rows(f"inbox/{part}.csv", messages(count, seed))
    drop(user, "inbox")
    panel = user.window.data_panel
    assert "91 MB" in panel.offer.text()
    user.click(panel.pretrained)
    await_starter(user)
    assert not panel.pretrained.isVisible() and user.document.analysis.problems == []

    set_setting(user, "encoder", "pretrained", folder := write_encoder(layers=2, width=32))
    user.wait(lambda: not user.document.analysis.waiting)
    assert user.graph.nodes["table_1"].settings["tokenizer"] == folder and user.document.analysis.problems == []


def try_a_message(user):
    views, session = user.window.views, user.session
    user.open_tab(views.left, "Try it")
    user.wait(lambda: "text" in views.try_it.fields)
    user.enter(SimpleNamespace(editor=views.try_it.fields["text"]), "Is there snow, rain and fog?", confirm=None)
    user.wait(lambda: session.watch.request.attempt and session.state.activations)
    user.wait(lambda: session.state.activations.attempt == session.watch.request.attempt)
    shown = views.try_it.prediction.picture
    assert shown.names[shown.values.argmax()] == "weather"


def set_unsure_answers_aside(user):
    """So that about two in three are answered."""
    page, chart = evaluation(user), user.window.views.evaluation.chart
    assert page.metrics.verdict == "Beats the baseline on accuracy"
    user.choose(page.views, "Confidence")
    dot = chart.spec.layers[-1]
    Mouse(chart).drag((dot.xs[0], dot.ys[0]), (0.65, dot.ys[0]))
    least = user.graph.nodes["cross_entropy_1"].settings["min_confidence"]
    user.wait(lambda: page.answer.charts.task.min_confidence == least)
    return least


def test_messages_are_routed(user):
    start_from_a_pretrained_encoder(user)
    user.train()
    assert user.session.state.result["test"]["accuracy"] > 0.7
    least = set_unsure_answers_aside(user)
    try_a_message(user)

    export(user, "NumPy predictor", Path("router").absolute())
    subprocess.run([sys.executable, "router/predict.py", "inbox/test.csv", "-o", "routed.csv"], check=True)
    rows = written("routed.csv")
    answered = [row for row in rows if row["prediction"]]
    assert answered == [row for row in rows if float(row["confidence"]) >= least] and 15 < len(answered) < len(rows)
    assert np.mean([row["prediction"] == row["topic"] for row in answered]) > 0.85

"""Routing messages: train for long enough, set unsure answers aside, and export."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase
from support.charts import Mouse
from support.own_data import evaluation, predicted
from support.samples import write_csv, written
from support.window_tasks import export

pytestmark = pytest.mark.slow


def write_messages():
    """A fifth of them name no topic, and could be for any team."""
    random, rows = np.random.default_rng(0), []
    filler = [f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    for row in range(900):
        team, topic = [("billing", "invoice"), ("shipping", "parcel"), ("support", "crash")][row % 3]
        words = [*random.choice(filler, 5), *([topic] if random.random() < 0.8 else [])]
        rows.append((" ".join(random.permutation(words)), team))
    return str(Path(write_csv("messages.csv", "message,team", rows)).absolute())


def train_until_it_has_learned(user):
    toolbar, state = user.window.toolbar, user.session.state
    user.train()
    first = state.result
    assert "improving" in toolbar.status.text() and toolbar.further.text() == "Train 3 more epochs"
    while toolbar.further.isVisible():
        steps = state.result["steps"]
        user.click(toolbar.further)
        assert not toolbar.further.isVisible()
        user.wait(lambda: state.phase is Phase.ENDED)
        assert state.result["steps"] == 2 * steps <= 32 * first["steps"]
    assert state.result["run"] == first["run"] and toolbar.bar.isVisible()
    assert state.result["validation"]["loss"] < 0.7 * first["validation"]["loss"]


def set_unsure_answers_aside(user):
    page = evaluation(user)
    user.choose(page.views, "Confidence")
    assert page.chart.spec.caption.startswith("All rows answered") and "unsure" in page.caption.text()
    dot = page.chart.spec.layers[-1]
    Mouse(page.chart).drag((dot.xs[0], dot.ys[0]), (0.7, 0.97))
    settings = user.graph.nodes["cross_entropy_1"].settings
    user.wait(lambda: page.answer.charts.task.min_confidence == settings["min_confidence"])
    answered = page.answer.charts.confidence.at(settings["min_confidence"])
    assert answered["share"] == pytest.approx(0.7, abs=0.05)
    assert answered["accuracy"] > page.answer.charts.metrics["accuracy"] + 0.05
    page.chart.setFocus()
    user.press("Right")
    lower = user.graph.nodes["cross_entropy_1"].settings["min_confidence"]
    assert 0 < lower < answered["min_confidence"] and not user.session.live_edits.outdated
    return lower


def test_unsure_messages_are_set_aside_in_the_window_and_by_the_export(user):
    builder = api.GraphBuilder(epochs=3, learning_rate=0.03, schedule="cosine")
    table = builder.add("table", path=write_messages(), target="team", types={"message": "text"})
    pooled = builder.add("max_over_time", builder.add("embedding", table["text"], size=8))
    builder.add("cross_entropy", builder.add("dense", pooled, units="target"), table["target"])
    user.open_graph(builder.graph)
    assert not user.document.analysis.errors
    train_until_it_has_learned(user)
    least = set_unsure_answers_aside(user)

    user.answering(lambda: user.press("Ctrl+P"), Path("messages.csv").absolute(), Path("routed").absolute())
    caption, rows = predicted(user).caption.text(), written("routed.csv")
    unsure = [float(row["confidence"]) < least for row in rows]
    assert len(rows) == 900 and f"{sum(unsure)} set aside as unsure" in caption
    assert [bool(row["unsure"]) for row in rows] == [not row["prediction"] for row in rows] == unsure

    export(user, "NumPy", Path("router").absolute())
    subprocess.run([sys.executable, "router/predict.py", "messages.csv", "-o", "theirs.csv"], check=True, timeout=300)
    assert [row["prediction"] for row in written("theirs.csv")] == [row["prediction"] for row in rows]

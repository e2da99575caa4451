"""From a folder of labelled messages, by way of a pretrained encoder, to a router that sets unsure ones aside."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.encoders import messages, write_encoder, write_rows
from support.own_data import await_starter, drop, evaluation, set_setting
from support.samples import written
from support.window_tasks import export

pytestmark = pytest.mark.slow


def start_from_a_pretrained_encoder(user):
    for part, (count, seed) in {"train": (150, 0), "val": (45, 1), "test": (45, 2)}.items():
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
    user.enter(SimpleNamespace(editor=views.try_it.fields["text"]), "Is there snow and fog?", confirm=None)
    user.wait(lambda: session.watch.request.attempt and session.state.activations)
    user.wait(lambda: session.state.activations.attempt == session.watch.request.attempt)
    shown = views.try_it.prediction.picture
    assert shown.names[shown.values.argmax()] == "weather"


def test_messages_are_routed(user):
    start_from_a_pretrained_encoder(user)
    user.train()
    assert user.session.state.result["test"]["accuracy"] > 0.8
    assert evaluation(user).metrics.verdict == "Beats the baseline on accuracy"
    try_a_message(user)
    set_setting(user, "cross_entropy_1", "min_confidence", 0.8)

    export(user, "NumPy predictor", Path("router").absolute())
    write_rows("new.csv", [{"text": "What about my loan and tax?"}, {"text": "rain bank ship"}])
    subprocess.run([sys.executable, "router/predict.py", "new.csv", "-o", "routed.csv"], check=True)
    assert [(row["prediction"], row["unsure"] == "yes") for row in written("routed.csv")] == [
        ("money", False),
        ("", True),
    ]

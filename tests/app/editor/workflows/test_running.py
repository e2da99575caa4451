"""Starting, pausing, editing, saving and leaving a run from the window."""

import json
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase

pytestmark = pytest.mark.slow


def steps(user):
    return user.session.state.history.last_step


def test_step_pause_resume_stop_and_restart(spirals):
    user, toolbar = spirals, spirals.window.toolbar
    for count in (1, 2):
        user.click(toolbar.step)
        user.wait(lambda count=count: steps(user) == count)
    assert (toolbar.train.text(), toolbar.status.text()) == ("Resume", "Epoch 1 of 100  ·  paused at step 2")
    first_losses = user.session.state.history.training["loss"].values.copy()

    user.click(toolbar.train)
    user.wait(lambda: steps(user) > 60)
    user.click(toolbar.train)
    user.answering(lambda: user.press("Ctrl+Shift+E"), "paused")
    user.wait(lambda: "Saved the weights" in user.message)
    paused_at = steps(user)
    assert f"step {paused_at:,} " in user.message
    user.click(toolbar.stop)
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert toolbar.status.text() == f"Stopped after {paused_at:,} steps"

    user.click(user.node("dense_1"))
    user.wait(lambda: "sample 1" in user.window.views.activations.caption.text())
    before = user.window.views.activations.chart.picture
    user.click(user.window.views.activations.next)
    user.wait(lambda: "sample 2" in user.window.views.activations.caption.text())
    assert not np.array_equal(before.values, user.window.views.activations.chart.picture.values)

    with user.before_the_worker_answers():
        user.click(toolbar.restart)
        assert steps(user) == 0
    user.wait(lambda: steps(user) > 2)
    assert np.array_equal(user.session.state.history.training["loss"].values[:2], first_losses)


def test_a_model_is_saved_while_the_run_goes_on(running):
    running.answering(lambda: running.press("Ctrl+E"), "early")
    running.wait(Path("early.gwmodel").exists)
    saved_at = steps(running)
    running.wait(lambda: steps(running) > saved_at)
    Path("points.csv").write_text("x,y,class\n0.1,0.2,A\n")
    assert api.evaluate("early.gwmodel", "points.csv")["rows"] == 1


def test_edits_during_a_run_are_flagged_and_a_watched_node_survives_undo(running):
    notice = running.window.statusBar().notice
    running.click(running.node("dense_2"))
    running.press("Shift+Del")
    assert "the last valid one keeps training" in notice.text()
    for _ in range(100):
        running.press("Ctrl+Z")
        running.press("Ctrl+Shift+Z")
    running.press("Ctrl+Z")
    assert "last valid" not in notice.text()
    assert len(running.scene.nodes) + len(running.scene.wires) == 10
    assert running.scene.nodes["dense_2"].picture is not None
    assert running.session.state.phase is Phase.RUNNING


def test_the_learning_rate_acts_at_once_and_divergence_is_explained(running):
    running.show_tab(1)
    running.enter(running.window.training_panel.form.fields["learning_rate"], "1e30")
    running.wait(lambda: running.session.state.phase is Phase.ENDED)
    assert "diverged" in running.message
    logged = json.loads((running.session.state.run.folder / "edits.jsonl").read_text())
    assert logged["set"] == {"training.learning_rate": 1e30}
    running.answering(lambda: running.press("Ctrl+Shift+E"), "kept")
    running.wait(Path("kept.gwmodel").exists)
    assert all(np.isfinite(values).all() for values in api.load_model("kept.gwmodel").weights.values())


def test_leaving_a_run_says_where_its_weights_are(running):
    folder = running.session.state.run.folder
    running.answering(lambda: running.press("Ctrl+N"), QMessageBox.StandardButton.Discard)
    assert str(folder) in running.message
    running.wait((folder / "checkpoints/last.gwmodel").exists)
    assert steps(running) == 0


def test_a_dead_worker_is_told_and_train_works_again(running):
    running.session.worker.client.process.kill()
    running.wait(lambda: running.session.state.phase is Phase.ENDED)
    assert "training process ended" in running.window.banners.shown["run"].message.text()
    running.click(running.window.toolbar.restart)
    running.wait(lambda: running.session.state.phase is Phase.RUNNING and steps(running) > 0)


def test_stop_while_starting_and_saving_before_a_run(spirals):
    spirals.press("Ctrl+E")
    assert "Press Train first" in spirals.message
    spirals.session.controller.toggle()
    spirals.session.controller.stop()
    assert spirals.session.state.phase is Phase.IDLE
    spirals.press("F6")
    spirals.wait(lambda: steps(spirals) == 1)

"""Steering a run in the real window, with the real worker."""

import json
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from gradwire.app import api
from gradwire.app.editor.shell.window import MainWindow
from gradwire.app.editor.state.run_state import Phase
from support.ailments import AILMENTS
from support.charts import Mouse
from support.samples import HEAD, PENGUINS, chain, same_weights
from support.user import User

pytestmark = pytest.mark.slow


def marks(user):
    return [said for _, said in user.session.state.history.marks]


def weights(user):
    Path("now.gwmodel").unlink(missing_ok=True)
    user.answering(lambda: user.press("Ctrl+Shift+E"), "now")
    user.wait(Path("now.gwmodel").exists)
    return api.load_model("now.gwmodel").weights


def more_steps(user, count=50):
    wanted = user.session.state.history.last_step + count
    user.wait(lambda: user.session.state.history.last_step >= wanted)


def test_a_linear_model_learns_the_spirals_once_layers_are_inserted(user):
    user.open_graph(chain(("toy", {"pattern": "spirals"}), HEAD, epochs=100_000, batch_size=32, learning_rate=0.01))
    user.click(user.window.toolbar.train)
    assert user.accuracy_by(500) < 0.7
    user.canvas.zoom_by(0.6, QPointF())
    folder, last = user.session.state.run.folder, ("toy_1", "features")
    for place, title in enumerate(("Dense", "ReLU", "Dense", "ReLU")):
        user.drop(title, 110 + 170 * place, 330)
        added = user.document.current
        user.drag(user.output(*last), user.input(added))
        last = added, "output"
    assert marks(user) == [] and not user.session.live_edits.outdated
    user.drag(user.output(*last), user.input("dense_1"))
    user.wait(lambda: user.session.state.validation["accuracy"] >= 0.95)
    assert (user.session.state.run.folder, marks(user)) == (folder, ["inserted dense_2, inserted relu_1 and 2 more"])
    assert user.window.views.curves.chart.marks == user.session.state.history.marks
    user.click(user.window.toolbar.stop)
    user.wait(lambda: user.session.state.result)
    assert api.replay(folder)["identical"]


def test_settings_bypass_and_freeze_reach_the_run(running):
    user = running
    user.click(user.node("dense_2"))
    user.enter(user.window.node_panel.form.fields["units"], "48")
    user.wait(lambda: marks(user) == ["dense_2 units 32 → 48"])
    user.click(user.node("dense_1"))
    user.press("Shift+F")
    user.wait(lambda: "froze dense_1" in marks(user))
    before = weights(user)
    user.show_tab(1)
    user.choose(user.window.training_panel.form.fields["optimizer"].editor, "sgd")
    user.wait(lambda: "optimizer adam → sgd" in marks(user))
    user.enter(user.window.training_panel.form.fields["batch_size"], "800")
    user.wait(lambda: user.session.state.plan.total_steps < 1_000_000)
    user.click(user.node("dense_2"))
    user.press("M")
    user.wait(lambda: "bypassed dense_2" in marks(user))
    after = weights(user)
    assert before["dense_3/weight"].shape == (48, 2) and after["dense_3/weight"].shape == (32, 2)
    assert np.array_equal(before["dense_1/weight"], after["dense_1/weight"]) and "dense_2/weight" not in after
    assert user.scene.nodes["dense_2"].card.caption == "bypassed" and user.session.state.phase is Phase.RUNNING


def test_a_half_wired_graph_leaves_the_last_valid_one_training_and_undo_brings_weights_back(running):
    user = running
    user.click(user.node("dense_2"))
    user.press("Shift+Del")
    more_steps(user)
    assert "the last valid one keeps training" in user.window.statusBar().notice.text() and marks(user) == []
    user.click(user.window.toolbar.train)
    before = weights(user)["dense_2/weight"]
    user.drag(user.output("dense_1"), user.input("dense_3"))
    user.wait(lambda: marks(user) == ["removed dense_2"])
    user.click(user.window.toolbar.train)
    more_steps(user)
    user.click(user.window.toolbar.train)
    user.press("Ctrl+Z")
    user.press("Ctrl+Z")
    user.wait(lambda: marks(user)[-1] == "inserted dense_2")
    assert np.array_equal(weights(user)["dense_2/weight"], before) and user.session.live_edits.notice == ""


def test_live_editing_can_be_switched_off_and_a_refused_edit_is_told(user):
    user.open_graph(chain("toy", *[("dense", {"units": 32})] * 20, HEAD, epochs=100_000))
    user.click(user.window.toolbar.train)
    more_steps(user)
    user.window.commands["live"].trigger()
    for place in range(1, 21):
        user.document.configure(f"dense_{place}", {"units": 60_000})
    more_steps(user)
    assert "Live editing is off" in user.session.live_edits.notice
    user.window.commands["live"].trigger()
    user.wait(lambda: "of memory" in user.session.live_edits.notice)
    more_steps(user)
    assert marks(user) == [] and weights(user)["dense_2/weight"].shape == (32, 32)


def test_rewinding_goes_back_with_the_graph_and_branches(running):
    user, plot = running, running.window.views.curves.chart
    more_steps(user, 3000)
    user.document.configure("dense_1", {"units": 5})
    user.wait(lambda: marks(user))
    (step, _), first = user.session.state.history.marks[0], user.session.state.run.folder
    more_steps(user, 3000)
    user.click(user.window.toolbar.stop)
    user.wait(lambda: user.session.state.result)
    end = user.session.state.history.last_step
    for wanted in (end, step):
        Mouse(plot).choose(f"Rewind to step {wanted:,}", (wanted, plot.spec.y.span[1] / 2))
        user.wait(lambda: user.session.state.phase is Phase.PAUSED)
    assert user.graph.nodes["dense_1"].settings["units"] == 32 and user.session.state.history.last_step == step
    assert [path for path in first.parent.glob("[0-9]*") if path > first] == [user.session.state.run.folder]
    assert json.loads((user.session.state.run.folder / "run.json").read_text())["parent"]["run"] == first.name
    user.click(user.window.toolbar.train)
    more_steps(user)
    assert [curve.series.steps[-1] for curve in plot.curves if curve.dimmed and curve.noisy] == [end]
    assert weights(user)["dense_1/weight"].shape == (2, 32) and user.session.live_edits.notice == ""


def test_a_closed_window_goes_on_later_as_if_it_never_stopped(user):
    graph = api.new(template="spirals")
    user.open_graph(graph)
    user.window.commands["speed_100_steps_a_second"].trigger()
    user.click(user.window.toolbar.train)
    more_steps(user, 30)
    user.window.close()
    again = User(MainWindow())
    try:
        again.window.resize(1280, 720)
        again.window.show()
        again.window.files.load(Path("mine.gradwire"))
        again.session.options.set_speed("Full speed")
        steps = api.runs("mine.gradwire")["runs"][0]["steps"]
        assert 30 <= steps < 2500 and again.window.toolbar.status.text() == f"Run 1 left off at step {steps:,}"
        again.click(again.window.toolbar.resume)
        again.wait(lambda: again.session.state.result)
        assert len(again.session.state.history.training["loss"]) == 2500
    finally:
        again.window.close()
    api.train("mine.gradwire")
    assert same_weights(*(api.load_model(f"mine.runs/000{run}/checkpoints/last.gwmodel").weights for run in (1, 2)))


def test_a_finished_run_goes_on_with_an_edit_and_more_epochs(user):
    user.open_graph(chain(PENGUINS, "dense", HEAD, epochs=3))
    user.train()
    user.document.configure("dense_1", {"activation": "relu"})
    assert "Resume keeps its weights" in user.session.live_edits.notice
    user.click(user.window.toolbar.resume)
    user.wait(lambda: user.session.state.result)
    assert user.session.state.history.marks == [(15, "dense_1 activation none → relu, epochs 3 → 6")]
    assert (user.session.state.result["steps"], user.session.live_edits.notice) == (30, "")


def test_divergence_shows_on_its_node_and_rewinds_with_a_lower_rate(running):
    user = running
    user.document.configure(None, {"learning_rate": 1e30})
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert user.scene.nodes[user.document.current].badge == "not finite" and user.document.current in user.message
    user.click(user.button("Rewind with a lower learning rate"))
    user.wait(lambda: user.session.state.phase is Phase.RUNNING)
    more_steps(user, 200)
    assert user.graph.training["learning_rate"] == 0.005 and user.session.state.history.training["loss"].values[-1] < 1


@pytest.mark.parametrize("kind", AILMENTS)
def test_a_finding_shows_on_its_node_with_an_undoable_fix(user, kind):
    graph, node = AILMENTS[kind]()
    user.open_graph(graph)
    user.train()
    (found,) = (one for one in user.session.state.findings if one.kind == kind)
    assert user.session.state.result["findings"] == api.train("mine.gradwire")["findings"]
    assert found.node == node and user.scene.nodes[node].badge
    user.click(user.node(node))
    assert any(found.message in card.message.text() for card in user.window.node_panel.findings.cards)
    assert (found.fix is None) == (kind == "baseline")
    if found.fix:
        user.click(user.button(found.fix.label))
        user.train()
        if kind == "overfitting":
            assert user.session.state.result["steps"] < 100
        else:
            assert kind not in [one.kind for one in user.session.state.findings]
        user.press("Ctrl+Z")
        assert user.document.history.isClean()


def test_the_rate_finder_and_one_batch_leave_the_run_alone(spirals):
    user, page = spirals, spirals.window.views.experiment
    user.press("F6")
    user.wait(lambda: user.session.state.history.last_step == 1)
    before = weights(user)
    user.window.commands["overfit"].trigger()
    user.wait(lambda: "can memorise them" in page.verdict.text())
    user.window.commands["find_rate"].trigger()
    user.wait(page.use.isVisible)
    assert same_weights(weights(user), before)
    rate = page.result["suggested"]
    user.click(page.use)
    assert user.graph.training["learning_rate"] == rate and not page.isVisible()

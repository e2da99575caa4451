"""Sweeps, ablations and a cluster, from the window."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from gradwire import resources
from gradwire.app import api
from gradwire.app.editor.panels.sweep_marks import suggestion, variable_settings
from gradwire.app.editor.plots.study import mean_curve
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.studies.ranges import parse_range
from gradwire.app.studies.results import Candidate
from gradwire.app.studies.trials import Trial
from gradwire.nodes.document import graph_text
from support.charts import Mouse, texts_in
from support.cluster import cluster_of_two

pytestmark = pytest.mark.slow


def retype(entry, text):
    entry.setFocus()
    entry.selectAll()
    QTest.keyClicks(entry, text)


def start(dialog):
    assert dialog.start.isEnabled(), dialog.message.text()
    QTest.mouseClick(dialog.start, Qt.MouseButton.LeftButton)


def column_of(page, title):
    model = page.table.model()
    return [model.index(row, page.model.titles.index(title)).data() for row in range(model.rowCount())]


def finish(user):
    user.wait(lambda: not user.window.study_controller.active)
    assert user.window.study_controller.results.finished, user.message


def mark(user, form, name, text):
    title = form.titles[name]
    QTest.mouseMove(user.window.windowHandle(), title.mapTo(user.window, title.rect().center()))
    user.click(form.varying.vary_button)
    user.say(text)


def test_a_sweep_from_marking_settings_to_applying_the_best(user):
    user.open_graph(api.new(template="spirals"))
    user.document.configure(None, {"epochs": 30})
    window, page, charts = user.window, user.window.views.study, user.window.views.charts
    user.click(user.node("dense_1"))
    mark(user, window.node_panel.form, "units", "0")
    assert window.node_panel.form.varying.entries["units"].property("role") == "faulty"
    user.press("Ctrl+A")
    user.say("2, 48")
    user.show_tab(1)
    mark(user, window.training_panel.form, "learning_rate", "0.0001, 0.02, 0.9")

    def ask(dialog):
        assert dialog.varied == {"dense_1.units": "2, 48", "training.learning_rate": "0.0001, 0.02, 0.9"}
        retype(dialog.entries["training.learning_rate"], "1:0")
        assert not dialog.start.isEnabled() and "is not a range" in dialog.message.text()
        retype(dialog.entries["training.learning_rate"], "0.0001, 0.02")
        retype(dialog.seeds, "2")
        assert dialog.message.text().startswith("8 runs")
        start(dialog)

    user.answering(lambda: user.click(user.button("Sweep…")), ask)
    assert page.isVisible() and charts.isVisible()
    user.wait(lambda: any("running" in state for state in column_of(page, page.model.titles[1])))
    finish(user)
    assert (column_of(page, "dense_1\nunits")[0], column_of(page, "learning\nrate")[0]) == ("48", "0.02")
    assert ["±" in score for score in column_of(page, "Accuracy")] == [True] * 4

    for kind in ("Curves", "Parallel coordinates", "Score vs. size"):
        user.choose(charts.kinds, kind)
        assert {number for layer in charts.chart.layers for number in layer.key or ()} == {0, 1, 2, 3}
    (points,) = [layer for layer in charts.chart.layers if 2 in (layer.key or ())]
    place = points.xs[points.key.index(2)], points.ys[points.key.index(2)]
    tip = Mouse(charts.chart).hover(place)
    assert tip[0].startswith("Trial 3: accuracy") and "dense_1.units = 48" in tip
    Mouse(charts.chart).click(place)
    before = graph_text(user.graph)
    user.click(user.button("Apply trial 3"))
    assert (user.graph.nodes["dense_1"].settings["units"], user.graph.training["learning_rate"]) == (48, 0.0001)
    user.canvas.setFocus()
    user.press("Ctrl+Z")
    assert graph_text(user.graph) == before

    user.answering(window.views.left.save_menu.format_actions[".csv"].trigger, Path("trials.csv").absolute())
    rows = list(csv.DictReader(Path("trials.csv").read_text().splitlines()))
    assert len(rows) == 8 and {row["seed"] for row in rows} == {"0", "1"}

    scores = column_of(page, "Accuracy")
    user.open_graph(user.graph)
    user.open_tab(window.views.left, "Study")
    assert column_of(page, "Accuracy") == scores and user.document.varied["dense_1.units"] == "2, 48"
    user.click(page.reopen)
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert user.graph.nodes["dense_1"].settings["units"] == 48


def test_a_stopped_study_goes_on_with_its_own_graph_and_repeats_nothing(spirals):
    user, study_controller = spirals, spirals.window.study_controller
    user.document.configure(None, {"epochs": 60})
    user.document.vary({"dense_1.units": "4, 5, 6, 7, 8, 9, 10, 11"})
    user.answering(lambda: user.press("Ctrl+Shift+W"), start)
    user.wait(lambda: any(trial.ended for trial in study_controller.results.trials))
    user.click(user.window.views.study.stop)
    user.wait(lambda: not study_controller.active)
    user.answering(lambda: user.press("Ctrl+S"), Path("mine.gradwire").absolute())
    ended = {trial.key: trial.run for trial in study_controller.results.trials}
    user.window.files.load(Path("mine.gradwire"))
    assert 0 < len(ended) < 8 and user.session.own_runs.left_off is None
    user.open_tab(user.window.views.left, "Study")
    user.document.configure("dense_2", {"units": 3})
    user.click(user.window.views.study.resume)
    finish(user)
    assert ended.items() < {trial.key: trial.run for trial in study_controller.results.trials}.items()
    assert len(study_controller.studies) == 1


def test_does_this_help_asks_for_a_stand_in_where_a_bypass_does_not_fit(spirals):
    user, page = spirals, spirals.window.views.study
    user.canvas.setFocus()
    user.press("Ctrl+Shift+H")
    assert "Select the nodes to test first" in user.message
    user.document.configure("dense_3", {"units": 2})
    user.click(user.node("dense_3"))

    def ask(dialog):
        assert not dialog.start.isEnabled() and "give a stand-in" in dialog.message.text()
        retype(dialog.entries["dense_3"], "dense 2 frozen initial_scale=0")
        retype(dialog.seeds, "3")
        start(dialog)

    user.answering(lambda: user.press("Ctrl+Shift+H"), ask)
    finish(user)
    assert page.finding.text().startswith("It helps.") and "95% confidence" in page.finding.text()
    assert " points, and lies between +" in page.finding.text()
    assert all(float(text) > 20 for text in column_of(page, "Difference")) and len(page.model.rows) == 3
    charts = user.window.views.charts
    assert {"with", "without"} <= set(texts_in(charts.chart))
    user.choose(charts.kinds, "Differences")
    assert len(charts.chart.layers[-1].ys) == 3 and "95% interval" in texts_in(charts.chart)


@pytest.mark.parametrize("midway", [False, True])
def test_a_study_follows_its_graph_at_the_first_save(user, midway):
    window, study_controller, page = user.window, user.window.study_controller, user.window.views.study
    window.files.new("spirals")
    user.document.configure(None, {"epochs": 2, "optimizer": "sgd"})
    user.document.vary({"training.learning_rate": "0.1, 1e30"})
    user.answering(lambda: user.press("Ctrl+Shift+W"), start)
    if not midway:
        finish(user)
        user.click(page.reopen)
        user.wait(lambda: user.session.state.phase is Phase.ENDED)
    user.answering(lambda: user.press("Ctrl+S"), Path("kept.gradwire").absolute())
    finish(user)
    user.wait(lambda: study_controller.results.folder == Path("kept.runs/studies/0001").absolute())
    runs = {run["run"]: run["name"] for run in api.runs("kept.gradwire")["runs"]}
    names = {trial.candidate: runs[trial.run] for trial in study_controller.results.trials}
    assert names == {0: "study 1, trial 1", 1: "study 1, trial 2"}

    Path("kept.runs/studies/0002").mkdir()
    Path("kept.runs/studies/0002/study.json").write_text("{")
    window.files.load(Path("kept.gradwire"))
    assert "is damaged" in user.message and column_of(page, "Accuracy")[1] == "diverged"
    user.open_tab(window.views.left, "Study")
    user.click(page.table.viewport().mapTo(window, page.table.visualRect(page.table.model().index(1, 1)).center()))
    assert "Lower the learning rate" in page.why.text() and page.why.isVisible()


def test_values_are_suggested_within_repeats_and_for_stages(user):
    user.open_graph(api.new(template="highway"))
    user.double_click(user.node("highways"))
    assert "highways/input.label" not in variable_settings(user.document)
    assert suggestion(user.document, "highways/highway_1.frozen") == "false, true"
    address = "highways/highway_1.gate_bias"
    assert len(parse_range(user.graph, address, suggestion(user.document, address), []).choices) == 3
    user.window.study_controller.apply(Candidate.of([Trial(0, {address: -1.0}, 0)], 1, "loss"))
    user.settle()
    assert user.document.node_at("highways/1/highway_1").settings["gate_bias"] == -1
    user.open_graph(api.new(template="dbn"))
    assert (
        len(parse_range(user.graph, "training.stages", suggestion(user.document, "training.stages"), []).choices[0])
        == 3
    )


def test_the_dialog_offers_only_what_a_forecast_has_and_warns_of_unlike_data(user):
    user.open_graph(api.new(template="dlinear"))
    user.document.vary({"data.horizon": "12, 24"})

    def ask(dialog):
        assert [dialog.judge.itemText(at) for at in range(dialog.judge.count())] == ["RMSE", "Loss", "MAE", "R²"]
        assert not dialog.folds.isVisible() and "easier data" in dialog.message.text() and dialog.start.isEnabled()
        for address in ("training.epochs", "training.optimizer", "training.l1"):
            dialog.adder.textActivated.emit(address)
        QTest.qWait(20)
        assert dialog.seeds.height() >= dialog.seeds.sizeHint().height()
        dialog.reject()

    user.answering(lambda: user.press("Ctrl+Shift+W"), ask)


def test_a_study_whose_process_dies_says_so(spirals):
    spirals.answering(lambda: spirals.press("Ctrl+Shift+W"), start)
    spirals.wait(lambda: spirals.window.study_controller.results.trials)
    spirals.window.study_controller._child.process.kill()
    spirals.wait(lambda: "process ended" in spirals.message)
    assert spirals.window.views.study.resume.isVisible()


def test_the_mean_curve_is_over_the_trials_that_got_so_far():
    trials = [Trial(0, {}, 0, curve=[(0.5, 1.0), (1.0, 2.0)]), Trial(0, {}, 1, curve=[(0.5, 3.0)])]
    np.testing.assert_allclose(mean_curve(Candidate.of(trials, 2, "loss")), [[0.5, 1], [2, 2], [2**0.5, 0]])


def choose_cluster(user, address):
    def ask(dialog):
        retype(entry := dialog.findChild(QLineEdit), address)
        QTest.keyClick(entry, Qt.Key.Key_Return)

    user.answering(user.window.commands["device_cluster"].trigger, ask)


@pytest.fixture
def cluster(tmp_path_factory):
    with cluster_of_two(tmp_path_factory) as found:
        yield found


def test_a_run_on_a_cluster_is_watched_and_edited_and_comes_home(user, cluster):
    (address, workers), session = cluster, user.session
    shutil.copy(resources.SAMPLES / "penguins.csv", "mine.csv")
    user.open_graph(api.new(template="penguins", data="mine.csv", settings={"target": "species"}))
    user.document.configure(None, {"epochs": 100_000})
    choose_cluster(user, "nowhere")
    assert "not a scheduler's address" in user.message and user.window.commands["device_auto"].isChecked()
    choose_cluster(user, address)
    user.click(user.window.toolbar.train)
    user.wait(lambda: session.state.history.last_step > 20 and session.state.activations and session.state.validation)
    assert (
        user.window.toolbar.device.text().startswith("Cluster") and session.state.run.folder.parent.name == "mine.runs"
    )

    user.document.configure("dense_1", {"units": 11})
    user.wait(lambda: session.state.edits == 1)
    user.document.configure(user.document.data_node, {"validation": 0.3})
    user.wait(lambda: "cannot change while a run is on a cluster" in session.live_edits.notice)
    user.document.history.undo()
    user.answering(user.window.commands["save_present"].trigger, Path("now.gwmodel").absolute())
    user.wait(Path("now.gwmodel").exists)
    assert api.load_model("now.gwmodel").weights["dense_1/bias"].shape == (11,)

    ((edited_at, _),), accuracy = session.state.history.marks, session.state.history.validation["accuracy"]
    user.wait(lambda: (accuracy.values[accuracy.steps > edited_at] > 0.97).any())
    user.click(user.window.toolbar.stop)
    user.wait(lambda: session.state.phase is Phase.ENDED)
    steps, folder = session.state.result["steps"], session.state.run.folder
    user.answering(user.window.commands["save_best"].trigger, Path("best.gwmodel").absolute())
    user.wait(Path("best.gwmodel").exists)
    assert api.evaluate("best.gwmodel", "mine.csv")["accuracy"] > 0.9
    assert api.runs("mine.gradwire")["runs"][0]["steps"] == steps
    assert api.replay(folder)["identical"]

    user.click(user.window.toolbar.train)  # With a cluster chosen, the main button starts a new run there.
    user.wait(lambda: session.state.history.last_step > 20)
    for worker in workers:
        worker.kill()
    user.wait(lambda: session.state.phase is Phase.ENDED)
    assert "worker was lost" in session.state.error
    user.click(user.window.toolbar.resume)
    user.wait(lambda: session.state.phase is Phase.RUNNING and session.state.history.last_step > 20)

"""Trained work comes back with its graph, goes along with Save as, and is not replaced or closed unasked."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from gradwire import resources
from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.runs.run_folder import RunFolder
from support.onnx_files import classifier
from support.own_data import evaluation, predicted
from support.samples import HEAD, chain
from support.table_page import read

pytestmark = pytest.mark.slow

SAVE, DISCARD, CANCEL = (getattr(QMessageBox.StandardButton, name) for name in ("Save", "Discard", "Cancel"))
GRAPH, BIRDS = Path("mine.gradwire"), Path("birds.csv")


@pytest.fixture
def graph():
    shutil.copy(resources.SAMPLES / "penguins.csv", BIRDS)
    shutil.copy(BIRDS, "new.csv")
    table = "table", {"path": str(BIRDS), "target": "species"}
    api.save_graph(chain(table, ("dense", {"units": 8}), HEAD, epochs=2), GRAPH)


@pytest.fixture
def trained(graph):
    result = api.train(GRAPH, "mine.gwmodel", threads=1)
    api.predict("mine.gwmodel", "new.csv", "expected.csv")
    return result


def open_file(user, path=GRAPH):
    user.window.files.open_path(Path(path))
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert not user.session.state.error
    user.settle()
    user.session.options.set_speed("Full speed")


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file() and file.name != ".lock")
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def assert_predicts_as_before(user):
    user.answering(lambda: user.press("Ctrl+P"), Path("new.csv").absolute(), Path("mine").absolute())
    predicted(user)
    assert Path("mine.csv").read_bytes() == Path("expected.csv").read_bytes()


def try_it(user):
    page = user.window.views.try_it
    user.open_tab(user.window.views.left, "Try it")
    user.wait(lambda: page.fields and page.prediction.picture)
    return page


def drop(user, path, *answers, until):
    def act():
        user.drop_file(Path(path).absolute())
        user.wait(until)

    return user.answering(act, *answers)


def test_a_graph_opens_with_its_latest_run_and_nothing_is_written(user, trained):
    before = contents("mine.runs")
    open_file(user)
    views, toolbar = user.window.views, user.window.toolbar
    assert [curve.title for curve in views.curves.chart.curves] == ["training", "validation"]
    assert user.session.state.history.last_step == trained["steps"] and toolbar.status.text().startswith(
        "Run 1 finished"
    )
    assert toolbar.figure.text().startswith(f"{100 * trained['validation']['accuracy']:.1f} %")
    user.open_tab(views.right, "Weights")
    user.wait(lambda: views.weights.chart.picture)
    assert try_it(user).caption.text().startswith("Validation sample")
    assert evaluation(user).answer.charts.metrics["loss"] == pytest.approx(trained["validation"]["loss"], rel=1e-5)
    assert_predicts_as_before(user)
    assert (
        user.document.history.count() == 0 and not user.window.isWindowModified() and not user.session.live_edits.notice
    )
    user.answering(user.window.close)
    assert contents("mine.runs") == before


def delete(path):
    path.unlink()


def change_values(path):
    path.write_text(path.read_text().replace("Adelie", "Other"))


def change_columns(path):
    path.write_text("a,b\n1,2\n3,4\n")


@pytest.mark.parametrize(
    ("subject", "spoil"),
    [
        ("mine.gradwire", delete),
        ("mine.gwmodel", change_columns),
        pytest.param("mine.gradwire", change_values, marks=pytest.mark.slow),
        pytest.param("mine.gradwire", change_columns, marks=pytest.mark.slow),
        pytest.param("mine.gwmodel", delete, marks=pytest.mark.slow),
        pytest.param("mine.gwmodel", change_values, marks=pytest.mark.slow),
    ],
)
def test_weights_are_tried_used_and_saved_whatever_happened_to_their_data(user, trained, subject, spoil):
    spoil(BIRDS)
    open_file(user, subject)
    page, views = try_it(user), user.window.views
    assert page.caption.text().startswith("Typical values")
    user.click(name := next(field for field in page.fields.values() if hasattr(field, "setText")))
    user.press("Ctrl+A")
    user.type("55")
    column = name.accessibleName()
    user.wait(
        lambda: user.session.state.activations.attempt and user.session.state.activations.attempt.cells[column] == "55"
    )
    cells = user.session.state.activations.cells | {column: "55"}
    Path("row.csv").write_text(f"{','.join(cells)}\n{','.join(cells.values())}\n")
    (expected,) = api.load_model("mine.gwmodel").predict("row.csv").values()
    assert sorted(page.prediction.picture.values) == pytest.approx(sorted(expected[0]), abs=1e-5)
    moved = [(one.column, one.cell) for one in user.session.state.activations.contributions.columns if one.effect]
    assert moved == [(column, "55")] and page.contributions.chart.spec.caption.count("typically") == 1

    user.open_tab(views.right, "Weights")
    user.wait(lambda: views.weights.chart.picture)
    user.open_tab(views.left, "Evaluation")
    user.wait(lambda: views.evaluation.answer)
    assert views.evaluation.answer.charts is None and "missing or has changed" in views.evaluation.answer.error
    assert_predicts_as_before(user)
    user.answering(lambda: user.press("Ctrl+E"), "again")
    user.wait(lambda: "Saved the weights" in user.message)
    api.predict("again.gwmodel", "new.csv", "again.csv")
    assert Path("again.csv").read_bytes() == Path("expected.csv").read_bytes()


def test_a_graph_that_was_edited_since_keeps_its_edits_and_gets_the_run(user, trained):
    edited = api.load_graph(GRAPH)
    set_settings(edited, {"dense_1.units": 12})
    api.save_graph(edited, GRAPH)
    open_file(user)
    assert user.graph.nodes["dense_1"].settings["units"] == 12 and user.document.history.isClean()
    assert user.session.live_edits.notice.startswith("The graph differs from that of run 1")
    assert_predicts_as_before(user)
    user.click(user.window.toolbar.resume)
    user.wait(lambda: user.session.state.result)
    assert "dense_1 units 8 → 12" in user.session.state.history.marks[0][1]
    curve = user.session.state.history.validation["loss"].values
    assert user.session.state.run.folder == Path(trained["run"]) and curve[2] < curve[1]


def test_a_run_that_trains_elsewhere_is_shown_and_left_alone_and_its_end_is_noticed(user, trained):
    folder = RunFolder(Path(trained["run"]))
    folder.hold()
    folder.update({"state": "running"})
    before = contents("mine.runs")
    open_file(user)
    assert user.window.toolbar.status.text().startswith("Run 1 is training elsewhere")
    assert_predicts_as_before(user)
    user.click(user.window.toolbar.resume)
    assert "training elsewhere" in user.message and contents("mine.runs") == before
    folder.release()
    later = api.train(GRAPH, resume="1", epochs=3, threads=1)
    user.window.files.stored_work.refresh()
    user.wait(lambda: (user.session.state.result or {}).get("steps") == later["steps"])


def test_save_as_copies_runs_and_studies_each_time_and_the_original_keeps_its_own(user, trained):
    api.sweep(GRAPH, {"dense_1.units": [3, 5]}, workers=1)
    open_file(user)
    assert user.session.state.run.folder == Path(trained["run"])
    before = contents("mine.runs")
    Path("far/away").mkdir(parents=True)
    for name in ("second", "far/away/third", "second"):
        path = Path(f"{name}.gradwire").absolute()
        path.unlink(missing_ok=True)
        user.answering(lambda: user.press("Ctrl+Shift+S"), path)
        user.wait(lambda: not user.session.mover.pending)
        runs = path.with_suffix(".runs")
        assert [run["name"] for run in api.runs(path)["runs"]] == [run["name"] for run in api.runs(GRAPH)["runs"]]
        assert user.session.state.run.folder == runs / "0001" and user.window.study_controller.studies == [
            runs / "studies/0001"
        ]
        assert {Path(trial.run).parent for trial in user.window.study_controller.results.trials} == {runs}
    user.click(user.window.toolbar.resume)
    user.wait(lambda: user.session.state.result)
    assert api.runs("second.gradwire")["runs"][0]["steps"] == 2 * trained["steps"]
    assert contents("mine.runs") == before
    assert api.train("far/away/third.runs/0001/checkpoints/last.gwmodel", epochs=1)["state"] == "finished"


def test_a_run_that_is_training_goes_on_in_the_copy(user, graph):
    user.window.files.open_path(GRAPH)
    user.document.configure(None, {"epochs": 100_000})
    user.settle()
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.history.last_step > 10)
    user.answering(lambda: user.press("Ctrl+Shift+S"), "second")
    user.wait(lambda: not user.session.mover.pending)
    (original,) = api.runs(GRAPH)["runs"]
    user.wait(lambda: user.session.state.history.last_step > original["steps"])
    user.answering(user.window.close)
    (copy,) = api.runs("second.gradwire")["runs"]
    assert original["state"] == "stopped" and 10 < original["steps"] < copy["steps"]
    assert api.runs(GRAPH)["runs"] == [original]


def test_a_models_weights_come_back_with_its_saved_graph_and_train_on(user, trained):
    BIRDS.rename("away.csv")
    open_file(user, "mine.gwmodel")
    Path("mine.gwmodel").unlink()
    user.answering(lambda: user.press("Ctrl+S"), "kept")
    user.wait(lambda: user.session.state.run.folder)
    user.answering(lambda: user.press("Ctrl+N"))
    Path("away.csv").rename(BIRDS)
    open_file(user, "kept.gradwire")
    assert_predicts_as_before(user)
    user.click(user.window.toolbar.resume)
    user.wait(lambda: user.session.state.result)
    curve = user.session.state.history.validation["loss"].values
    assert curve[0] == pytest.approx(trained["validation"]["loss"], rel=1e-5) and curve[-1] < curve[0]


def test_dropped_data_is_scored_trained_on_or_started_from(user, trained):
    open_file(user)
    page, session, graph = user.window.views.predicted, user.session, user.graph
    (question,) = drop(user, "new.csv", "Score it…", Path("mine").absolute(), until=page.isVisible)
    assert "“mine” is trained" in question and Path("mine.csv").read_bytes() == Path("expected.csv").read_bytes()

    change_columns(Path("other.csv"))
    drop(user, "other.csv", "Continue training", until=lambda: "cannot train on other.csv" in user.message)
    assert user.document.history.isClean() and session.state.stored

    lines = BIRDS.read_text().splitlines()
    Path("more.csv").write_text("\n".join([lines[0], *lines[:0:-2]]))
    drop(user, "more.csv", "Continue training", until=lambda: session.state.result and not session.state.stored)
    curve = session.state.history.training["loss"].values
    assert user.graph.nodes["table_1"].settings["path"].endswith("more.csv") and not session.live_edits.notice
    assert session.state.run.folder == Path(trained["run"]) and session.state.result["steps"] > trained["steps"]
    assert np.mean(curve[trained["steps"] :]) < np.mean(curve[: trained["steps"]])

    drop(user, "new.csv", "Start a new network", until=user.window.table_page.isVisible)
    read(user)
    asked = user.answering(lambda: user.press("Return"), DISCARD)
    assert user.graph is not graph
    assert asked == ["Save the changes to mine?"] and session.state.phase is Phase.IDLE


def train_template(user):
    user.click(user.window.welcome.tiles["spirals"])
    user.settle()
    user.click(user.window.toolbar.step)
    user.wait(lambda: user.session.state.history.last_step)
    user.click(user.window.toolbar.stop)
    user.wait(lambda: user.session.state.result)
    assert user.document.history.isClean()


def test_an_untouched_template_that_was_trained_is_never_left_unasked(user, trained):
    train_template(user)
    window, graph, files = user.window, user.graph, user.window.files

    def finishing(action):
        action()
        user.wait(lambda: not {"starter", "import"} & set(user.document.background.pending))

    def build_for_a_table():
        files.starters.start_from(BIRDS)
        read(user)
        user.press("Return")
        user.press("Escape")

    for leave in (
        lambda: user.press("Ctrl+N"),
        lambda: files.new("spirals"),
        lambda: files.open_path(GRAPH),
        lambda: files.open_path(Path("mine.gwmodel")),
        build_for_a_table,
        lambda: finishing(lambda: files.open_path(classifier())),
        lambda: user.press("Ctrl+W"),
        lambda: user.press("Ctrl+Q"),
    ):
        (question,) = user.answering(leave, CANCEL)
        assert question.startswith("“spirals” has been trained") and user.graph is graph and window.isVisible()

    user.answering(lambda: user.press("Ctrl+N"), SAVE, "kept")
    user.wait(lambda: not user.session.mover.pending)
    open_file(user, "kept.gradwire")
    assert user.session.state.history.last_step == 1
    user.answering(lambda: user.press("Ctrl+N"))


def test_nothing_is_asked_where_nothing_is_lost(user):
    train_template(user)
    first = user.session.state.run.folder
    user.answering(lambda: user.press("Ctrl+R"))
    user.wait(lambda: user.session.state.history.last_step)
    user.click(user.window.toolbar.stop)
    user.wait(lambda: user.session.state.result)
    assert user.session.state.run.folder != first and first.exists()
    user.answering(lambda: user.press("Ctrl+E"), "kept")
    user.wait(lambda: "Saved the weights" in user.message)
    user.answering(lambda: user.press("Ctrl+N"))
    open_file(user, "kept.gwmodel")
    user.answering(lambda: user.press("Ctrl+W"))
    assert not user.window.isVisible()


@pytest.mark.parametrize("subject", ["mine.gradwire", "mine.gwmodel"])
def test_weights_are_exported_in_each_form_without_their_data(user, trained, subject):
    BIRDS.unlink()
    open_file(user, subject)
    answers = {"onnx": ("ONNX Runtime",), "numpy": (), "bundle": ("Graph and weights",)}
    answers |= dict.fromkeys(["pytorch", "report"], ("Without the data",))
    for form, chosen in answers.items():
        user.answering(user.window.commands[f"export_{form}"].trigger, *chosen, Path(f"as_{form}").absolute())
        user.wait(lambda: not user.session.job_queue.unfinished)
        assert user.message.startswith("Wrote") and f"as_{form}" in user.message
    api.predict("as_bundle.gwpack", "new.csv", "again.csv")
    assert Path("again.csv").read_bytes() == Path("expected.csv").read_bytes()


@pytest.mark.parametrize("subject", ["mine.gradwire", "mine.gwmodel"])
def test_weights_whose_data_is_gone_train_on_with_a_dropped_file_that_has_a_new_class(user, trained, subject):
    header, *rows = BIRDS.read_text().splitlines()
    BIRDS.unlink()
    Path("more.csv").write_text("\n".join([header, *rows]).replace("Adelie,Torgersen", "Aardvark,Torgersen"))
    open_file(user, subject)
    session = user.session
    drop(user, "more.csv", "Continue training", until=lambda: session.state.result and not session.state.stored)
    start, old = api.load_model(session.state.run.folder / "checkpoints/start.gwmodel"), api.load_model("mine.gwmodel")
    assert (
        "Aardvark" in start.classes["species"] and session.state.result["steps"] > 0 and not session.live_edits.notice
    )
    assert np.array_equal(start.weights["dense_1/bias"], old.weights["dense_1/bias"])


def test_the_latest_run_is_back_after_a_start_that_was_stopped(user, trained):
    open_file(user)
    user.session.controller.toggle()
    user.session.controller.stop()
    user.wait(lambda: user.session.state.result)
    assert user.session.state.run.folder == Path(trained["run"])


def test_weights_that_no_folder_could_take_are_not_dropped_unasked(user, graph):
    user.window.files.open_path(GRAPH)
    user.settle()
    user.train()
    run = user.session.state.run
    user.session.state.result |= {"unsaved": "The disk is full."}
    for keys in ("F5", "Ctrl+F5", "Ctrl+R", "Ctrl+N", "Ctrl+W"):
        (question,) = user.answering(lambda keys=keys: user.press(keys), CANCEL)
        assert "only in this window" in question and user.session.state.run is run
    user.answering(lambda: user.press("Ctrl+N"), "Save the model…", "kept")
    user.wait(lambda: "Saved the weights" in user.message)
    user.answering(lambda: user.press("Ctrl+N"))
    assert user.session.state.run is None and api.load_model("kept.gwmodel")

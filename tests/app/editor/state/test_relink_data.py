"""Data that has moved or changed."""

import shutil
from pathlib import Path

import pytest

from gradwire import resources
from gradwire.app import api
from gradwire.app.editor.state.problem_fixes import fixes_for
from gradwire.app.runs.run_folder import RunFolder
from support.own_data import evaluation, predicted
from support.samples import HEAD, chain

pytestmark = pytest.mark.slow

CHOICES = {"target": "species", "ignore": ["island"], "types": {"sex": "category"}}


@pytest.fixture
def birds():
    Path("old").mkdir()
    for name in ("birds.csv", "held.csv"):
        shutil.copy(resources.SAMPLES / "penguins.csv", Path("old", name))
    table = "table", CHOICES | {"path": "old/birds.csv", "test_path": "old/held.csv"}
    api.save_graph(chain(table, ("dense", {"units": 8}), HEAD, epochs=2), "mine.gradwire")


def spoil(path):
    before = path.read_bytes()
    path.write_bytes(before.replace(b"39.1", b"39.2"))
    assert path.read_bytes() != before
    return before


def test_moved_data_is_located_from_its_problem_and_its_run_goes_on(user, birds):
    folder = Path(api.train("mine.gradwire")["run"])
    RunFolder(folder).update({"state": "stopped"})
    new = Path("old").rename("né w").absolute()
    user.window.files.load(Path("mine.gradwire"))
    user.settle()
    wires = user.graph.wires
    user.wait(lambda: user.scene.quick_fixes.label("table_1") == "Locate birds.csv…")
    user.answering(lambda: user.click(user.button("Locate birds.csv…")), new / "birds.csv")
    user.settle()
    paths = {"path": str(new / "birds.csv"), "test_path": str(new / "held.csv")}
    assert user.graph.nodes["table_1"].settings == CHOICES | paths and user.graph.wires == wires
    assert not user.document.analysis.errors and user.document.history.count() == 1

    user.wait(lambda: user.session.state.stored and user.session.state.stored.has_data)
    assert evaluation(user).answer.charts and not user.session.live_edits.notice
    user.session.options.set_speed("Full speed")
    user.click(user.window.toolbar.resume)
    user.wait(lambda: user.session.state.result)
    assert (user.session.state.run.folder, user.session.state.result["steps"]) == (folder, 20)
    assert api.replay(folder)["identical"] and not user.window.banners.shown


def test_the_weights_of_a_run_whose_data_has_changed_resume_in_a_new_run(user, birds):
    first = RunFolder(Path(api.train("mine.gradwire")["run"]))
    first.update({"state": "stopped"})
    spoil(Path("old/birds.csv"))
    user.window.files.load(Path("mine.gradwire"))
    user.settle()
    user.session.options.set_speed("Full speed")
    user.click(user.window.toolbar.resume)
    user.wait(lambda: user.session.state.result and not user.session.state.stored)
    assert (
        user.message
        == "This is not the data that run 1 trained on, so training continues from its weights in a new run."
    )
    assert (
        user.graph.training["epochs"] == 2 and user.document.history.isClean() and user.session.live_edits.notice == ""
    )
    assert RunFolder(first.path).record == first.record
    second = RunFolder(user.session.state.run.folder)
    assert second.path != first.path and second.record["data"] != first.record["data"] and second.record["steps"] > 0
    left, taken = (api.load_model(path).weights for path in (first.checkpoint("last"), second.checkpoint("start")))
    assert left.keys() == taken.keys() and all((left[name] == taken[name]).all() for name in left)
    assert not user.window.banners.shown


def test_a_run_that_cannot_resume_keeps_its_curves_scores_and_weights_and_the_graph_its_epochs(user, birds):
    user.window.files.load(Path("mine.gradwire"))
    user.settle()
    user.train()
    plot = user.window.views.curves.chart
    before, steps = [curve.title for curve in plot.curves], user.session.state.result["steps"]
    score, holder = user.window.toolbar.figure.text(), RunFolder(user.session.state.run.folder)
    holder.hold()
    user.click(user.window.toolbar.resume)
    user.wait(lambda: user.session.state.error)
    assert [curve.title for curve in plot.curves] == before == ["training", "validation"]
    assert user.session.state.history.last_step == steps > 0 and user.window.toolbar.figure.text() == score != ""
    assert user.graph.training["epochs"] == 2 and user.document.history.isClean()
    assert "Stop it first" in user.message and evaluation(user).answer.charts
    user.answering(lambda: user.press("Ctrl+P"), Path("old/held.csv").absolute(), Path("out").absolute())
    assert predicted(user).caption.text().startswith("344 rows")

    holder.release()
    user.click(user.window.toolbar.resume)
    user.wait(lambda: user.session.state.result)
    assert user.session.state.result["steps"] == 2 * steps and not user.window.banners.shown


def test_a_moved_folder_is_offered_too(user):
    shutil.copytree(resources.SAMPLES / "digits", "new")
    user.open_graph(chain(("images", {"path": "digits"}), "flatten", HEAD))
    labels = [label for label, _ in fixes_for(user.document, "images_1")]
    assert labels == ["Locate the folder digits…", "Choose a file instead…"]
    user.wait(lambda: user.scene.quick_fixes.fixes and user.canvas.callouts[0].fix)
    spot = user.canvas.mapTo(user.window, user.canvas.callouts[0].button.center().toPoint())
    user.answering(lambda: user.click(spot), Path("new").absolute())
    user.settle()
    assert not user.document.analysis.errors


def test_a_run_whose_data_has_changed_cannot_be_rewound_and_stays_in_use(user, birds):
    api.train("mine.gradwire")
    spoil(Path("old/birds.csv"))
    user.window.files.load(Path("mine.gradwire"))
    user.wait(lambda: user.session.state.result)
    user.window.views.curves.rewinder.rewind(0)
    user.wait(lambda: user.session.state.result)
    assert "The data has changed since run 1" in user.message and user.session.state.stored.title == "run 1"
    assert len(api.runs("mine.gradwire")["runs"]) == 1

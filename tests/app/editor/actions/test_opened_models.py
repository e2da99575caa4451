"""A model or a bundle that someone hands over is ready to use."""

import shutil
from pathlib import Path

import pytest

from gradwire import resources
from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.runs.run_folder import RunFolder
from gradwire.nodes.storage import paths
from support.frames import QUICK, customers, write_csv
from support.samples import write_houses


@pytest.fixture
def trained():
    shutil.copy(Path(resources.__file__).parent / "samples" / "penguins.csv", "birds.csv")
    api.new("birds.gradwire", data="birds.csv", settings={"target": "species"})
    result = api.train("birds.gradwire", "birds.gwmodel", epochs=2)
    api.predict("birds.gwmodel", "birds.csv", "expected.csv")
    return result["validation"]


def ended(user):
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert not user.session.state.error
    return user.session.state.result


def test_a_bundle_is_evaluated_at_once_and_trains_on(user, trained):
    api.export("birds.gwmodel", "bundle", "birds.gwpack")
    Path("birds.csv").unlink()
    for _ in range(2):
        user.window.files.open_path(Path("birds.gwpack"))
        assert ended(user)["validation"]["loss"] == pytest.approx(trained["loss"], rel=1e-5)
    assert not any("opened" in one.record for one in RunFolder.all_in(paths.runs_folder(None)))
    assert user.window.toolbar.status.text().startswith("Trained weights")
    assert user.document.history.isClean()
    views = user.window.views
    assert views.left.page is views.try_it
    user.wait(lambda: views.try_it.caption.text().endswith("weights of birds.gwpack"))

    user.session.options.set_speed("Full speed")
    user.click(user.window.toolbar.resume)
    assert ended(user)["steps"] > 0
    curve = user.session.state.history.validation["loss"].values
    assert curve[0] == pytest.approx(trained["loss"], rel=1e-5) and curve[-1] < curve[0]
    assert user.window.toolbar.status.text().startswith("Finished")
    assert views.left.page is views.curves


def test_a_model_predicts_without_its_data_and_wakes_when_it_gets_them(user, trained):
    moved = Path("birds.csv").rename("moved.csv").absolute()
    user.window.files.open_path(Path("birds.gwmodel"))
    assert ended(user)["validation"] is None
    user.answering(lambda: user.press("Ctrl+P"), moved, "mine")
    user.wait(lambda: "Wrote" in user.message)
    assert Path("mine.csv").read_bytes() == Path("expected.csv").read_bytes()

    user.document.configure(user.document.data_node, {"path": str(moved)})
    user.wait(lambda: user.session.state.validation)
    assert ended(user)["validation"]["loss"] == pytest.approx(trained["loss"], rel=1e-5)
    assert user.session.state.run.folder is None and not user.session.live_edits.notice


def test_a_dropped_bundle_opens_as_a_new_document_that_finds_its_data(user):
    api.export(api.new(data=write_houses(), settings={"target": "price", "ignore": "rent"}), "bundle", "lesson.gwpack")
    Path("houses.csv").unlink()
    user.window.files.open_dropped([Path("lesson.gwpack").absolute()])
    user.settle()
    document = user.window.document
    assert (document.name, document.path) == ("lesson", None)
    assert document.analysis.parameters and not document.analysis.errors


@pytest.mark.slow
def test_a_graph_and_a_model_of_data_in_memory_open_after_their_program_has_ended(user):
    graph = api.new(data=customers(), target="left")
    scores = api.train(graph, "mine.gwmodel", **QUICK)["validation"]
    api.save_graph(graph, "mine.gradwire")
    for copy in paths.held_data().glob("*/data-*"):
        copy.unlink()

    user.window.files.open_path(Path("mine.gradwire"))
    user.settle()
    assert user.document.analysis.parameters and not user.document.analysis.errors

    user.window.files.open_path(Path("mine.gwmodel"))
    assert ended(user)["validation"] is None
    user.wait(lambda: "no longer there" in str(user.document.analysis.errors))
    user.document.configure(user.document.data_node, {"path": str(Path(write_csv(customers())).absolute())})
    user.wait(lambda: user.session.state.validation)
    assert ended(user)["validation"]["loss"] == pytest.approx(scores["loss"], rel=1e-4)

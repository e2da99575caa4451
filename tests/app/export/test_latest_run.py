"""Which weights the export of a graph holds."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.cli.commands import app
from gradwire.app.editor.state.own_runs import OwnRuns
from gradwire.app.editor_service.relocation import relocate
from gradwire.app.runs.launcher import Launcher
from gradwire.nodes.document import SetDescription
from support.samples import write_houses

QUICK = {"epochs": 1, "device": "numpy", "threads": 1}
DIVERGING = {"training.learning_rate": 1e30, "training.optimizer": "sgd"}
GRAPH = "houses.gradwire"


@pytest.fixture(autouse=True)
def graph():
    return api.new(GRAPH, data=write_houses(), settings={"target": "price", "ignore": "rent"})


def exported_weights(subject=GRAPH, **options):
    api.export(subject, "numpy", "code", **options)
    with np.load("code/weights.npz") as file:
        return file["dense_1/weight"]


def trained_weights(subject=GRAPH, **options):
    api.train(subject, "trained.gwmodel", **QUICK | options)
    return api.load_model("trained.gwmodel").weights["dense_1/weight"]


def edit(settings):
    set_settings(graph := api.load_graph(GRAPH), settings)
    api.save_graph(graph, GRAPH)


def test_a_graph_exports_its_latest_run_unless_untrained_is_asked_for():
    starting = exported_weights()
    assert "(untrained)" in Path("code/README.md").read_text(encoding="utf-8")
    first, second = trained_weights(), trained_weights(seed=1)
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(exported_weights(), second)
    assert "untrained" not in Path("code/README.md").read_text(encoding="utf-8")
    np.testing.assert_array_equal(exported_weights(untrained=True), starting)
    done = CliRunner().invoke(app, ["export", GRAPH, "--to", "onnx", "-o", "net.onnx", "--untrained", "--json"])
    assert "initial weights" in json.loads(done.stdout)["notices"][0]
    for subject, run in (("trained.gwmodel", None), (GRAPH, "1")):
        with pytest.raises(api.GradwireError, match="leave out --untrained"):
            exported_weights(subject, run=run, untrained=True)


def test_a_graph_with_no_file_exports_the_run_that_trained_it(graph):
    weights = trained_weights(graph)
    api.train(api.new(template="spirals"), **QUICK)
    np.testing.assert_array_equal(exported_weights(graph), weights)


def test_the_options_of_a_run_and_later_training_settings_are_no_edits():
    other = shutil.copy("houses.csv", "other.csv")
    weights = trained_weights(data=other, settings={"dense_1.units": 5})
    edit({"training.learning_rate": 0.5})
    np.testing.assert_array_equal(exported_weights(), weights)


def test_nor_are_the_options_with_which_a_run_is_resumed():
    trained_weights()
    weights = trained_weights(resume="last", epochs=2, settings={"dense_1.units": 5})
    np.testing.assert_array_equal(exported_weights(), weights)
    edit({"dense_1.units": 6})
    trained_weights(resume="last", epochs=3)
    with pytest.raises(api.GradwireError, match="changed since run 1"):
        exported_weights()


def test_an_edited_graph_is_refused_until_it_is_trained_or_the_edit_is_undone(graph):
    first = trained_weights()
    edit({"dense_1.units": 5})
    with pytest.raises(api.GradwireError, match=r"changed since run 1.*units.*--run 1.*--untrained"):
        exported_weights()
    assert not Path("code").exists()
    assert "without trained weights" in api.export(GRAPH, "bundle", "edited.gwpack")["notices"][0]
    assert 5 in exported_weights(untrained=True).shape
    second = trained_weights()
    np.testing.assert_array_equal(exported_weights(), second)
    api.save_graph(graph, GRAPH)
    np.testing.assert_array_equal(exported_weights(), first)


def test_data_that_has_moved_is_no_edit():
    weights = trained_weights()
    edit({"data.path": shutil.move("houses.csv", "moved.csv")})
    np.testing.assert_array_equal(exported_weights(), weights)


def test_a_diverged_run_is_passed_over_and_alone_is_refused():
    with pytest.raises(api.GradwireError):
        trained_weights(settings=DIVERGING)
    with pytest.raises(api.GradwireError, match="run 1, diverged"):
        exported_weights()
    weights = trained_weights()
    with pytest.raises(api.GradwireError):
        trained_weights(settings=DIVERGING)
    np.testing.assert_array_equal(exported_weights(), weights)
    assert "since run 3 diverged" in api.export(GRAPH, "onnx", "net.onnx")["notices"][0]


def test_a_run_that_took_no_step_is_not_taken_for_trained(graph):
    Launcher("numpy", 1).begin(graph, Path("houses.runs")).close()
    with pytest.raises(api.GradwireError, match=r"No run in houses\.runs"):
        exported_weights()


@pytest.mark.slow
def test_the_trials_of_a_study_are_not_the_graphs_runs():
    weights = trained_weights()
    options = {"settings": {"training.epochs": 1}, "device": "numpy", "workers": 1, "threads": 1}
    api.sweep(GRAPH, {"training.learning_rate": [0.3]}, **options)
    np.testing.assert_array_equal(exported_weights(), weights)


@pytest.mark.slow
def test_a_run_that_the_user_trained_comes_before_a_later_trial_of_the_same_graph():
    edit({"training.epochs": 1})
    weights = trained_weights()
    api.sweep(GRAPH, {"training.batch_size": [api.load_graph(GRAPH).training["batch_size"]]}, seeds=2, workers=1)
    np.testing.assert_array_equal(exported_weights(), weights)


def test_the_runs_of_a_graph_that_was_saved_over_are_not_the_latest_until_they_are_resumed():
    weights = trained_weights()
    shutil.copy(GRAPH, "copy.gradwire")
    shutil.copytree("houses.runs", "copy.runs")
    trained_weights("copy.gradwire", seed=1)
    relocate(OwnRuns(Path(GRAPH)).follow_save(Path("copy.gradwire"), with_present=False))
    np.testing.assert_array_equal(exported_weights("copy.gradwire"), weights)
    resumed = trained_weights("copy.gradwire", resume="2", epochs=2)
    np.testing.assert_array_equal(exported_weights("copy.gradwire"), resumed)


def test_the_curves_name_a_new_file_without_its_folders():
    Path("secret client").mkdir()
    result = api.train(GRAPH, **QUICK)
    lines = Path("houses.csv").read_text().splitlines(keepends=True)
    Path("secret client/more.csv").write_text("".join(lines[:-3]))
    api.train(GRAPH, resume="1", epochs=2, data="secret client/more.csv")
    api.save_curves(result["run"], "curves.csv")
    assert "houses.csv → more.csv" in Path("curves.csv").read_text(encoding="utf-8")


def test_the_bundle_of_a_graph_has_its_latest_weights_and_its_present_description(graph):
    weights = trained_weights()
    graph.apply(SetDescription("Written after the run."))
    api.save_graph(graph, GRAPH)
    api.export(GRAPH, "bundle", "out.gwpack")
    model = api.load_model("out.gwpack")
    np.testing.assert_array_equal(model.weights["dense_1/weight"], weights)
    assert model.graph.description == "Written after the run."

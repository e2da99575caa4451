"""What all formats share: where an export may go, and whose weights it takes."""

import json
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.export import torch_folder
from gradwire.app.export.formats import FORMATS
from gradwire.app.export.request import ExportCheck


@pytest.fixture(autouse=True)
def without_running_pytorch(monkeypatch):
    monkeypatch.setattr(torch_folder, "check", lambda *_: ExportCheck(0.0))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["bank.csv", "other.gwmodel", "notes"])
@pytest.mark.parametrize("to", ["onnx", "svg", "bundle"])
def test_a_file_of_another_kind_is_left_alone(name, to):
    Path(name).write_text("mine")
    with pytest.raises(api.GradwireError, match="not overwritten"):
        api.export(api.new(template="spirals"), to, name)
    assert contents() == {Path(name): b"mine"}


def test_a_name_of_another_format_is_refused():
    with pytest.raises(api.GradwireError, match=r"ends in \.svg"):
        api.export(api.new(template="spirals"), "svg", "figure.PNG")
    assert contents() == {}


def test_the_users_own_model_py_is_left_alone():
    Path("project").mkdir()
    Path("project/model.py").write_text("mine")
    with pytest.raises(api.GradwireError, match=r"holds other files, such as model\.py"):
        api.export(api.new(template="spirals"), "pytorch", "project")
    assert contents() == {Path("project/model.py"): b"mine"}


def test_an_earlier_export_is_replaced_until_it_is_edited():
    graph = api.new(template="spirals")
    api.export(graph, "pytorch", "code", with_data=True)
    assert Path("code/training.npz").exists()
    api.export(graph, "pytorch", "code")
    assert not Path("code/training.npz").exists()
    Path("code/train.py").write_text("mine")
    before = contents()
    with pytest.raises(api.GradwireError, match=r"train\.py has been changed"):
        api.export(graph, "pytorch", "code")
    assert contents() == before


def test_a_graph_takes_the_weights_of_the_run_that_is_named():
    api.new("net.gradwire", template="spirals")
    api.train("net.gradwire", "net.gwmodel", epochs=2)
    api.train("net.gradwire", epochs=1, seed=1)
    assert api.export("net.gradwire", "numpy", "code", run="1")["notices"] == []
    with np.load("code/weights.npz") as exported:
        for name, values in api.load_model("net.gwmodel").weights.items():
            np.testing.assert_array_equal(exported[name], values)
    with pytest.raises(api.GradwireError, match='no run "7"'):
        api.export("net.gradwire", "onnx", "net.onnx", run="7")
    with pytest.raises(api.GradwireError, match="own weights"):
        api.export("net.gwmodel", "onnx", "net.onnx", run="last")


@pytest.mark.parametrize("to", FORMATS)
def test_data_wired_to_an_output_leaves_in_every_format(to):
    builder = api.GraphBuilder()
    builder.add("output", builder.add("toy"))
    result = api.export(builder.graph, to, f"two{FORMATS[to].suffix}")
    assert result["files"] and not any("loss to learn" in notice for notice in result["notices"])
    assert any(problem["severity"] == "error" for problem in api.check(builder.graph)["problems"])


def test_a_network_whose_weights_are_all_frozen_exports():
    builder = api.GraphBuilder()
    data = builder.add("toy")
    builder.add("cross_entropy", builder.add("dense", data, units="target", frozen=True), data["target"])
    assert api.export(builder.graph, "onnx", "net.onnx")["max_difference"] < 1e-4


def test_a_folder_that_cannot_be_looked_for_is_a_sentence():
    with pytest.raises(api.GradwireError, match="cannot be written"):
        api.export(api.new(template="spirals"), "numpy", "x" * 300)


def test_our_own_onnx_file_is_told_from_a_model():
    api.export(api.new(template="spirals"), "onnx", "net.onnx")
    with pytest.raises(api.GradwireError, match="gradwire import"):
        api.export("net.onnx", "svg", "net.svg")
    with pytest.raises(api.GradwireError, match="open the model or a bundle"):
        api.import_onnx("net.onnx")


def test_a_threshold_that_was_chosen_after_the_run_goes_along():
    graph = api.new("net.gradwire", template="spirals")
    api.train("net.gradwire", epochs=1, settings={"cross_entropy_1.threshold": 0.4})

    def exported():
        notices = api.export("net.gradwire", "pytorch", "code", run="last")["notices"]
        return json.loads(Path("code/preprocessing.json").read_text())["predictions"][0]["threshold"], notices[0]

    assert exported()[0] == 0.4
    set_settings(graph, {"cross_entropy_1.threshold": 0.25})
    api.save_graph(graph, "net.gradwire")
    assert exported() == (0.25, "cross_entropy_1.threshold is 0.25, as in the graph and not as in the run.")

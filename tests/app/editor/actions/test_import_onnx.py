"""An ONNX file in the window."""

from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from gradwire import resources
from gradwire.app import api
from support.onnx_files import classifier
from support.samples import same_weights


def types(user):
    return [user.graph.nodes[name].type for name in user.graph.ordered()]


@pytest.mark.warm
@pytest.mark.slow
def test_a_dropped_file_gets_dropped_data_and_trains_from_its_weights(user):
    user.drop_file(classifier().absolute())
    user.wait(lambda: user.graph.nodes)
    user.settle()
    before = types(user)
    assert before == ["input", "conv2d", "max_pool", "flatten", "dense", "softmax", "output"]
    assert user.document.analysis.problems == [] and "differ from the original's by" in user.message

    user.drop_file(resources.SAMPLES / "digits")
    user.wait(lambda: "images" in types(user))
    assert types(user) == ["images", "normalize", "conv2d", "max_pool", "flatten", "dense", "cross_entropy"]
    user.document.history.undo()
    assert types(user) == before
    user.document.history.redo()
    user.document.configure(None, {"epochs": 1})
    user.settle()
    user.train()
    api.import_onnx("net.onnx", "net.gwmodel")
    start = api.load_model(Path(user.session.state.run.folder, "checkpoints", "start.gwmodel"))
    np.testing.assert_array_equal(
        start.weights["conv2d_1/weight"], api.load_model("net.gwmodel").weights["conv2d_1/weight"]
    )


def test_an_imported_model_opens_with_its_weights_and_a_bad_file_leaves_it_open(user):
    api.import_onnx(classifier(), "net.gwmodel")
    user.window.files.open_path(Path("net.gwmodel"))
    user.settle()
    assert user.graph.training["start_from"] == str(Path("net.gwmodel").absolute())
    Path("bad.onnx").write_text("no model")

    def open_it():
        user.window.files.open_path(Path("bad.onnx"))
        user.wait(lambda: not user.document.background.busy_with("import"))

    (said,) = user.answering(open_it, QMessageBox.StandardButton.Ok)
    assert "is not an ONNX model" in said and "input" in types(user)


@pytest.mark.slow
def test_a_plain_export_opens_as_the_trained_model_that_it_was(user):
    api.train(graph := api.new(template="spirals"), output="net.gwmodel", epochs=1)
    api.export("net.gwmodel", "onnx", "plain.onnx", plain=True)
    user.drop_file(Path("plain.onnx").absolute())
    user.wait(lambda: user.session.state.result)
    assert user.graph.nodes.keys() == graph.nodes.keys() and user.document.name == "plain"
    assert same_weights(api.load_model(user.window.files.opened_model).weights, api.load_model("net.gwmodel").weights)

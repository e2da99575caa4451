"""Exporting a graph or a trained network from the window."""

import threading
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from gradwire.app import api
from gradwire.nodes.exchange.onnx_session import open_session
from support.own_data import drop
from support.samples import write_rare
from support.window_tasks import export

pytestmark = pytest.mark.slow


def choose(user, to):
    user.window.commands[f"export_{to}"].trigger()


def test_a_run_that_goes_on_is_exported_from_the_palette_and_predicts(running):
    running.wait(lambda: running.session.state.validation and running.session.state.validation["accuracy"] > 0.8)
    running.press("F3")
    running.type("export onnx")
    running.answering(lambda: running.press("Return"), "ONNX Runtime", "mine")
    running.wait(lambda: "Wrote" in running.message)
    assert "with the weights of step" in running.message and "differ from Gradwire's by" in running.message
    session = open_session(Path("mine.onnx"))
    _, labels = session.run(None, {one.name: np.linspace(-0.8, 0.8, 30) for one in session.get_inputs()})
    assert len(set(labels)) == 2 and running.session.state.active


def test_a_failed_or_cancelled_export_says_so_and_leaves_nothing(spirals):
    spirals.answering(lambda: choose(spirals, "onnx"), "ONNX Runtime", "first")
    cancel = spirals.button("Cancel")
    QTest.mouseClick(cancel, Qt.MouseButton.LeftButton)
    spirals.wait(lambda: "cancelled" in spirals.message)
    Path("gone").mkdir()
    gate = threading.Event()
    spirals.document.exports.submit("ahead of it", lambda: gate.wait(60), lambda result: None)
    spirals.answering(lambda: choose(spirals, "onnx"), "ONNX Runtime", Path("gone/second").absolute())
    Path("gone").rmdir()
    gate.set()
    spirals.wait(lambda: "cannot be written" in spirals.message)
    assert list(Path().iterdir()) == []
    spirals.document.select(["dense_1"])
    spirals.press("Shift+Del")
    spirals.answering(lambda: choose(spirals, "onnx"))
    assert "has errors" in spirals.message


def test_code_leaves_without_the_data_if_the_user_says_so(spirals):
    spirals.answering(lambda: choose(spirals, "pytorch"), "Without the data", "code")
    spirals.wait(lambda: "Wrote" in spirals.message)
    assert Path("code/model.py").exists() and list(Path("code").rglob("*.npz")) == []


def test_a_figure_and_a_bundle_are_of_the_graph_as_it_stands(spirals):
    spirals.document.configure("dense_1", {"units": 4321})
    spirals.answering(lambda: choose(spirals, "svg"), "figure")
    spirals.answering(lambda: choose(spirals, "bundle"), "Graph only", "lesson")
    spirals.wait(lambda: "lesson.gwpack." in spirals.message)
    assert "4321" in Path("figure.svg").read_text(encoding="utf-8").replace(",", "")
    assert api.check("lesson.gwpack")["parameters"] == spirals.document.analysis.parameters


@pytest.mark.parametrize(("opened", "called"), [("net.gradwire", "run 1"), ("net.gwmodel", "net.gwmodel")])
def test_what_was_trained_earlier_leaves_with_its_weights(user, opened, called):
    api.new("net.gradwire", template="spirals")
    api.train("net.gradwire", "net.gwmodel", epochs=2)
    chosen = {"threshold": 0.25} if opened == "net.gradwire" else {}
    api.export(
        "net.gwmodel", "onnx", "expected.onnx", settings={f"cross_entropy_1.{key}": chosen[key] for key in chosen}
    )
    user.window.files.open_path(Path(opened))
    user.document.configure("cross_entropy_1", chosen)
    user.settle()
    user.wait(lambda: user.session.state.result)
    user.answering(lambda: choose(user, "onnx"), "ONNX Runtime", "mine")
    user.wait(lambda: "Wrote" in user.message)
    assert f"with the weights of {called}." in user.message
    assert Path("mine.onnx").read_bytes() == Path("expected.onnx").read_bytes()
    user.document.history.setClean()
    user.window.files.new("spirals")
    assert user.window.files.opened_model is None


def test_the_run_that_is_offered_is_of_the_graph_as_it_stands_and_not_the_latest(user):
    api.new("net.gradwire", template="spirals")
    for units in (5, 6, 7):
        api.train("net.gradwire", epochs=1, seed=units, settings={"dense_1.units": units})
    user.window.files.open_path(Path("net.gradwire"))
    for units, offered in ((6, "run 2"), (9, "run 3")):
        user.document.configure("dense_1", {"units": units})
        user.press("Ctrl+S")
        user.window.files.reload()
        user.wait(lambda: user.session.state.result)
        assert user.session.state.stored.title == offered and user.session.live_edits.outdated == (units == 9)


def test_a_graph_with_an_output_and_no_loss_exports(user):
    builder = api.GraphBuilder()
    builder.add("output", builder.add("dense", builder.add("toy"), units=3))
    user.open_graph(builder.graph)
    user.answering(lambda: choose(user, "onnx"), "ONNX Runtime", "features")
    user.wait(lambda: "Wrote" in user.message)
    assert [output.shape for output in open_session(Path("features.onnx")).get_outputs()] == [["batch", 3]]


def test_a_graph_that_has_changed_since_its_run_is_exported_as_the_user_says(spirals):
    spirals.document.configure(None, {"epochs": 1})
    spirals.train()
    spirals.document.configure("dense_1", {"units": 57})
    spirals.settle()
    for answer, name in (("As trained", "then"), ("Current graph", "now")):
        said = export(spirals, "PyTorch", answer, "Without the data", name)
        assert ("with the weights of" in said) == (name == "then")
        assert ("Linear(2, 57)" in Path(name, "model.py").read_text(encoding="utf-8")) == (name == "now")
    (question,) = spirals.answering(lambda: choose(spirals, "bundle"), "Cancel")
    assert "with weights contains the graph as it was trained" in question


@pytest.mark.parametrize("keys", ["Ctrl+W", "Ctrl+Q"])
def test_closing_asks_before_it_gives_up_an_export(spirals, keys):
    gate = threading.Event()
    spirals.document.exports.submit("ahead of it", lambda: gate.wait(60), lambda result: None)
    spirals.answering(lambda: choose(spirals, "svg"), "figure")
    spirals.window.activateWindow()
    spirals.wait(spirals.window.isActiveWindow)
    (question,) = spirals.answering(lambda: spirals.press(keys), "Cancel")
    gate.set()
    assert "still writing figure.svg" in question and spirals.window.isVisible()
    spirals.wait(lambda: "Wrote" in spirals.message)
    spirals.answering(spirals.window.close)
    assert not spirals.window.isVisible()


def test_data_is_read_while_an_export_goes_on(spirals):
    gate = threading.Event()
    spirals.document.exports.submit("a long one", lambda: gate.wait(300), lambda result: None)
    try:
        drop(spirals, write_rare())
        assert "table_1" in spirals.graph.nodes and spirals.document.exports.pending == ["a long one"]
    finally:
        gate.set()


def test_a_report_shows_rows_only_if_the_user_says_so(spirals):
    spirals.document.configure(None, {"epochs": 1})
    spirals.train()
    for answer, name in (("Without the data", "plain"), ("With the data", "full")):
        export(spirals, "Report", answer, name)
        assert ("Worst samples" in Path(f"{name}.html").read_text(encoding="utf-8")) == (name == "full")


def test_a_save_dialog_does_not_replace_the_data(user):
    data = Path(write_rare())
    drop(user, data)
    user.document.configure(None, {"epochs": 1})
    user.train()
    before = data.read_bytes()

    def choose_the_data(dialog):
        dialog.setOption(dialog.Option.DontConfirmOverwrite)
        name = dialog.findChild(QLineEdit, "fileNameEdit")
        name.setText(str(data.absolute()))
        QTest.keyClick(name, Qt.Key.Key_Return)

    pane = user.window.views.left
    user.open_tab(pane, "Curves")
    user.answering(pane.save_menu.format_actions[".csv"].trigger, choose_the_data)
    assert "is data that the network reads" in user.message and data.read_bytes() == before

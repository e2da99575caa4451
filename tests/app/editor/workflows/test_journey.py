"""From the first page to a trained, saved and reopened network."""

from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase
from gradwire.nodes.document import graph_text
from support.samples import write_houses
from support.table_page import accept, open_table, reopen, set_column

pytestmark = pytest.mark.slow


def test_build_train_watch_save_and_reopen(user):
    window = user.window
    user.click(window.welcome.empty)
    for title, x, y in (
        ("Toy data", 110, 200),
        ("Dense", 310, 80),
        ("ReLU", 500, 80),
        ("Dense", 690, 80),
        ("Cross-entropy", 880, 300),
    ):
        user.drop(title, x, y)
    user.drag(user.output("toy_1", "features"), user.input("dense_1"))
    user.drag(user.output("dense_1"), user.input("relu_1"))
    user.drag(user.input("dense_2"), user.output("relu_1"))
    user.drag(user.output("dense_2"), user.input("cross_entropy_1", "prediction"))
    user.drag(user.output("toy_1", "target"), user.input("cross_entropy_1", "target"))
    user.settle()
    cards = user.scene.nodes
    assert (cards["dense_1"].card.shape, cards["dense_1"].card.count) == ("64", "192")
    assert cards["dense_2"].card.shape == "2"

    user.click(user.node("dense_2"))
    user.click(window.node_panel.form.fields["units"].follow)
    assert "each of the 2 classes" in cards["cross_entropy_1"].card.error
    user.click(window.node_panel.form.fields["units"].follow)
    user.click(user.node("toy_1"))
    user.choose(window.node_panel.form.fields["pattern"].editor, "moons")
    user.show_tab(1)
    user.enter(window.training_panel.form.fields["epochs"], "40")
    user.settle()
    assert user.document.analysis.problems == []
    assert cards["dense_2"].card.shape == "2"

    user.click(user.node("relu_1"))
    user.session.options.set_speed("1 step a second")  # So that a slow machine sees the start too.
    user.click(window.toolbar.train)
    view = window.views.activations.chart
    user.wait(lambda: view.picture is not None)
    early, early_pixels = view.picture.values, view.grab().toImage()
    user.wait(lambda: window.session.state.history.last_step > 0)
    assert user.session.state.phase is Phase.RUNNING
    user.session.options.set_speed("Full speed")
    user.wait(lambda: user.session.state.phase is Phase.ENDED)

    window.views.curves.chart.grab()
    _, training, validation = window.views.curves.chart.traces
    assert training.xs[-1] == 520
    assert training.ys[-1] < training.ys[0] / 3
    assert len(validation.xs) == 40
    assert float(window.toolbar.figure.text().removesuffix(" %")) > 95
    assert (view.picture.kind, view.picture.values.shape) == ("bars", (64,))
    assert not np.allclose(view.picture.values, early)
    assert view.grab().toImage() != early_pixels

    built = graph_text(user.graph)
    user.answering(lambda: user.press("Ctrl+S"), "mine")
    assert Path("mine.gradwire").read_text() == built
    user.press("Ctrl+N")
    assert user.scene.nodes == {}
    user.answering(lambda: user.press("Ctrl+O"), "mine.gradwire")
    user.settle()
    assert graph_text(user.graph) == built
    assert (len(user.scene.nodes), len(user.scene.wires), user.document.analysis.parameters) == (5, 5, 322)
    assert window.statusBar().summary.text() == "322 parameters  ·  saved"


def test_first_start_one_click_and_train_give_a_falling_curve_and_feature_maps(user):
    user.click(user.window.welcome.tiles["digits"])
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.history.last_step > 150)
    losses = user.session.state.history.training["loss"].values
    assert losses[130:150].mean() < losses[:5].mean() / 3
    user.wait(lambda: user.window.views.activations.chart.picture)
    picture = user.window.views.activations.chart.picture
    assert (picture.kind, picture.values.shape) == ("maps", (8, 8, 16))
    assert {name: item.picture.kind for name, item in user.scene.nodes.items() if name in ("images_1", "dense_1")} == {
        "images_1": "image",
        "dense_1": "classes",
    }


def test_a_table_of_ones_own_is_set_up_in_the_inspector(user):
    window = user.window
    Path(write_houses()).write_text(Path("houses.csv").read_text().replace("price", "<b>price</b>", 1))
    user.click(window.welcome.empty)
    for title, x, y in (("Table", 130, 100), ("Dense", 400, 80), ("Squared error", 700, 200)):
        user.drop(title, x, y)
    user.drag(user.output("table_1", "features"), user.node("dense_1"))
    user.drag(user.output("table_1", "target"), user.node("squared_error_1"))
    user.drag(user.output("dense_1"), user.node("squared_error_1"))
    user.click(user.node("dense_1"))
    user.enter(window.node_panel.form.fields["units"], "1")
    user.click(user.node("table_1"))
    user.answering(lambda: user.click(window.node_panel.form.fields["path"].browse), "houses.csv")
    user.settle()
    user.click(window.toolbar.train)
    assert "No target is chosen" in user.message
    assert user.session.state.phase is Phase.IDLE

    reopen(user)
    set_column(user, "<b>price</b>", "role", "target")
    set_column(user, "rent", "role", "ignore")
    accept(user)
    assert window.data_panel.rows.facts == {"Training": "160", "Validation": "40"}
    assert user.scene.nodes["table_1"].card.shape == "3"
    user.session.options.set_speed("Full speed")
    user.click(user.node("dense_1"))
    user.press("F5")
    user.wait(lambda: user.session.state.result)
    assert window.views.curves.controls.names.findText("RMSE") > 0
    assert window.views.activations.chart.picture.names == ("predicted", "true")
    assert 40_000 < window.views.activations.chart.picture.values[1] < 220_000
    assert "<b>price</b>" in window.views.activations.caption.text()


def test_a_dropped_table_becomes_a_network_and_then_predictions(spirals):
    user, window = spirals, spirals.window
    open_table(user, write_houses())
    accept(user)
    assert "Predicts rent from houses.csv" in user.message
    assert window.data_panel.read_as.facts["Separator"] == "comma"

    user.document.configure("dense_1", {"units": 32})  # A network that has been worked on is not replaced unasked.
    reopen(user)
    set_column(user, "area", "role", "target")
    set_column(user, "rent", "role", "ignore")
    accept(user)
    assert "Use Cross-entropy" in user.scene.nodes["squared_error_1"].card.error
    window.commands["starter"].trigger()
    user.wait(lambda: "cross_entropy_1" in user.graph.nodes)
    user.session.options.set_speed("Full speed")
    user.click(window.toolbar.train)
    user.wait(lambda: user.session.state.result)

    Path("new.csv").write_text("price,size\n100000,100\n120000,100\n")
    user.answering(lambda: user.press("Ctrl+P"), "new.csv", "out")
    user.wait(lambda: "Wrote 2 rows" in user.message)
    assert [line.split(",")[2] for line in Path("out.csv").read_text().splitlines()] == ["prediction", "south", "north"]
    user.press("Ctrl+Z")
    assert "squared_error_1" in user.graph.nodes


def test_unsaved_work_is_asked_about_and_a_failed_save_keeps_it(spirals):
    user, button = spirals, QMessageBox.StandardButton
    Path("folder").mkdir()
    user.answering(lambda: user.press("Ctrl+S"), "folder/a.v1")
    saved = Path("folder/a.v1.gradwire").read_bytes()
    user.drop("Dense", 300, 400)
    assert user.window.isWindowModified()
    user.answering(user.window.close, button.Cancel)
    assert user.window.isVisible()

    Path("folder").rename("moved")
    texts = user.answering(user.window.close, button.Save, button.Cancel)
    assert "cannot be written" in texts[1]
    assert user.window.isVisible()
    user.answering(lambda: user.press("Ctrl+Shift+S"), Path("b.gradwire").absolute())
    assert "dense_4" in api.load_graph("b.gradwire").nodes

    user.press("Ctrl+Z")
    user.answering(lambda: user.press("Ctrl+N"), button.Discard)
    assert "dense_4" in api.load_graph("b.gradwire").nodes
    assert Path("moved/a.v1.gradwire").read_bytes() == saved


def test_a_bad_file_leaves_the_open_graph(spirals):
    Path("bad.gradwire").write_text('{"format": 1, "nod')
    (text,) = spirals.answering(lambda: spirals.press("Ctrl+O"), "bad.gradwire", QMessageBox.StandardButton.Ok)
    assert "ends too early" in text
    assert len(spirals.scene.nodes) == 5

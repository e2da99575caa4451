"""Building a network with the mouse: the palette, samples, automatic settings, and the view that keeps up."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from gradwire.app.editor.panels.palette import ESSENTIALS
from gradwire.nodes.document import graph_text
from gradwire.nodes.library import REGISTRY
from support.canvas import chain_of, overlaps, shown
from support.window_tasks import pick

pytestmark = pytest.mark.slow

RELU, FOLLOWS = {"activation": "relu"}, {"units": "target"}


@pytest.fixture
def empty(user):
    user.click(user.window.welcome.empty)
    return user


def settings_of(user, *names):
    return [dict(user.graph.nodes[name].settings) for name in names]


def drop_in_a_row(user, *titles):
    for place, title in enumerate(titles):
        user.drop(title, 100 + 200 * place, 120)
    user.wait(lambda: None not in user.document.analysis.reports.values())


def rows_in_view(user):
    rows = user.window.palette_panel.list
    return [item.text() for item in map(rows.item, range(rows.count())) if not item.isHidden()]


def is_one_undo_step(user, gesture):
    before, count = graph_text(user.graph), user.document.history.index()
    gesture()
    after = graph_text(user.graph)
    user.press("Ctrl+Z")
    undone = graph_text(user.graph)
    user.press("Ctrl+Shift+Z")
    return (undone, shown(user)[0], user.document.history.index()) == (before, after, count + 1)


WIRES = (("images_1", "images", "dense_1"), ("dense_1", "output", "dense_2"), ("dense_2", "output", "cross_entropy_1"))


@pytest.mark.parametrize("wires", [WIRES, WIRES[::-1]], ids=["forwards", "backwards"])
def test_four_drops_and_three_wires_make_a_sound_digits_network(empty, wires):
    user = empty
    drop_in_a_row(user, "Digits", "Dense", "Dense", "Cross-entropy")
    assert settings_of(user, "dense_1", "dense_2") == [RELU, RELU]
    for source, port, target in wires:
        assert is_one_undo_step(user, lambda: user.drag(user.output(source, port), user.node(target)))  # noqa: B023
    assert chain_of(user.graph) == ["images_1", "flatten_1", "dense_1", "dense_2", "cross_entropy_1"]
    assert settings_of(user, "dense_1", "dense_2") == [RELU, FOLLOWS]
    assert user.document.analysis.problems == [] and overlaps(user.graph) == []
    assert "Added Flatten" in user.message and user.canvas.in_view.holds(user.scene.extent)
    assert not any(user.scene.is_crossed(item.box.grown(-14)) for item in user.scene.nodes.values())


def test_double_clicks_alone_build_a_text_classifier(empty):
    for title in ("Reviews", "Dense", "Cross-entropy"):
        empty.double_click(empty.in_palette(title))
        empty.wait(lambda: None not in empty.document.analysis.reports.values())
    assert chain_of(empty.graph)[1:4] == ["embedding_1", "mean_over_time_1", "dense_1"]
    assert empty.document.analysis.errors == []


def test_what_the_user_removes_does_not_come_back(empty):
    for title in ("Digits", "Dense", "Cross-entropy"):
        empty.double_click(empty.in_palette(title))
        empty.wait(lambda: None not in empty.document.analysis.reports.values())
    empty.click(empty.node("flatten_1"))
    empty.press("Delete")
    assert "flatten_1" not in empty.graph.nodes
    empty.drag(empty.input("cross_entropy_1", "target"), empty.at(400, 20))
    empty.drag(empty.in_palette("Dropout"), empty.on_wire("cross_entropy_1", "prediction"))
    assert "dropout_1" in chain_of(empty.graph) and "target" not in empty.graph.incoming["cross_entropy_1"]


def test_a_layer_after_the_output_layer_takes_its_role_and_gives_it_back(spirals):
    user = spirals
    assert is_one_undo_step(
        user, lambda: user.drag(user.in_palette("Dense"), user.on_wire("cross_entropy_1", "prediction"))
    )
    assert settings_of(user, "dense_3", "dense_4") == [RELU, FOLLOWS]
    assert user.document.analysis.problems == []
    user.click(user.node("dense_4"))
    assert is_one_undo_step(user, lambda: user.press("Delete"))
    assert settings_of(user, "dense_3") == [FOLLOWS]


def test_an_activation_node_takes_the_place_of_relu_for_good(spirals):
    user = spirals
    user.drag(user.in_palette("Dense"), user.on_wire("dense_3"))
    user.drag(user.in_palette("Batch norm"), user.on_wire("dense_3"))
    assert settings_of(user, "dense_4") == [RELU]
    assert is_one_undo_step(user, lambda: user.drag(user.in_palette("Tanh"), user.on_wire("dense_3")))
    assert settings_of(user, "dense_4") == [{}] and user.document.analysis.problems == []
    user.click(user.node("tanh_1"))
    user.press("Delete")
    assert [problem.node for problem in user.document.analysis.problems] == ["dense_4"]
    user.click(user.node("dense_4"))
    user.click(user.button("Add ReLU to dense_4"))
    assert user.document.analysis.problems == []


@pytest.mark.parametrize("activation", ["relu", "none", "tanh"])
def test_a_chosen_activation_stays_wherever_its_layer_ends_up(spirals, activation):
    user = spirals
    user.drag(user.in_palette("Dense"), user.on_wire("dense_3"))
    user.choose(user.window.node_panel.form.fields["activation"].editor, activation)
    user.click(user.node("dense_3"))
    user.press("Delete")
    assert settings_of(user, "dense_4") == [{"activation": activation, **FOLLOWS}]
    user.drag(user.in_palette("Dense"), user.on_wire("cross_entropy_1", "prediction"))
    assert settings_of(user, "dense_4") == [{"activation": activation}]


def test_typed_layers_get_relu_unless_the_words_say_otherwise(empty):
    for line in ("spirals", "dense 8", "dense 8 none", "dense", "cross"):
        empty.press("Tab")
        empty.say(line)
        empty.settle()
    expected = [{"units": 8, **RELU}, {"units": 8, "activation": "none"}, FOLLOWS]
    assert settings_of(empty, "dense_1", "dense_2", "dense_3") == expected


def test_a_replacement_does_not_inherit_an_automatic_relu(spirals):
    spirals.drag(spirals.in_palette("Dense"), spirals.on_wire("dense_3"))
    spirals.press("R")
    spirals.say("rnn")
    assert settings_of(spirals, "rnn_1") == [{}]
    spirals.press("R")
    spirals.say("dense")
    assert settings_of(spirals, "dense_4") == [RELU]


def test_the_palette_starts_with_a_dozen_nodes_and_the_digits_and_search_finds_all(empty):
    user, rows = empty, empty.window.palette_panel.list
    user.window.resize(1280, 720)
    user.settle()
    assert rows_in_view(user)[1:15] == [*(REGISTRY[name].title for name in ESSENTIALS), "Sample data", "Digits"]
    assert len(ESSENTIALS) == 12 and rows.viewport().rect().contains(rows.visualItemRect(rows.item(14)))
    assert "GRU" not in rows_in_view(user)
    user.click(user.in_palette("Text and series"))
    assert "GRU" in rows_in_view(user)
    user.press("Return")
    assert "GRU" not in rows_in_view(user) and user.graph.nodes == {}
    for typed, title in (("gru", "GRU"), ("fashion", "Clothes"), ("moons", "Moons")):
        user.press("Ctrl+K")
        user.type(typed)
        assert rows_in_view(user)[1] == title


def test_a_sample_brings_its_training_settings_only_to_a_graph_that_has_none(empty):
    assert is_one_undo_step(empty, lambda: empty.drop("Spirals", 100, 100))
    training = dict(empty.graph.training)
    empty.drop("Penguins", 400, 100)
    assert training["learning_rate"] == 0.01 and empty.graph.training == training


def test_a_data_node_offers_the_samples_that_it_can_read(empty):
    user = empty
    user.drop("Table", 100, 100)
    chooser = user.window.node_panel.form.fields["path"].samples
    assert [action.text() for action in chooser.menu().actions()] == ["Penguins", "Reviews"]
    assert is_one_undo_step(user, lambda: pick(user, chooser, "Reviews"))
    user.click(user.card_setting("table_1"))
    user.click_choice("Penguins")
    assert settings_of(user, "table_1") == [{"path": "sample:penguins", "target": "species"}]


def test_a_value_is_clicked_or_typed_on_the_card(spirals):
    user = spirals
    user.click(user.card_setting("dense_1"))
    assert user.window.search_popup.choices[user.window.search_popup.list.currentRow()].detail == "current"
    assert is_one_undo_step(user, lambda: user.click_choice("128"))
    assert user.scene.nodes["dense_1"].card.shape == "128"
    user.click(user.card_setting("dense_1"))
    assert is_one_undo_step(user, lambda: user.say("12"))
    assert user.scene.nodes["dense_1"].card.shape == "12"
    user.drag(user.in_palette("Dropout"), user.on_wire("dense_2"))
    user.click(user.card_setting("dropout_1"))
    user.say(".35")
    assert settings_of(user, "dropout_1") == [{"rate": 0.35}]


def test_a_wrong_value_or_escape_changes_nothing_and_a_drag_still_moves_the_card(spirals):
    user, before = spirals, graph_text(spirals.graph)
    for typed in ("0", "<b>many"):
        user.click(user.card_setting("dense_1"))
        user.say(typed)
        assert "Units must be a whole number from 1" in user.message
    user.double_click(user.card_setting("dense_1"))
    assert user.window.search_popup.isVisible() and not user.canvas.text_editor.isVisible()
    user.press("Escape")
    assert graph_text(user.graph) == before and user.canvas.hasFocus()
    user.drag(user.card_setting("dense_1"), user.card_setting("dense_1") - QPoint(0, 60))
    assert user.document.history.undoText() == "move" and not user.window.search_popup.isVisible()


def test_from_afar_the_setting_shows_under_the_pointer(spirals):
    user = spirals
    user.canvas.zoom_by(0.5 / user.canvas.zoom)
    at_rest = user.canvas.grab().toImage()
    QTest.mouseMove(user.window.windowHandle(), user.card_setting("dense_2"))
    assert user.canvas.grab().toImage() != at_rest
    assert user.canvas.cursor().shape() == Qt.CursorShape.PointingHandCursor
    user.click(user.card_setting("dense_2"))
    user.click_choice("8")
    assert user.scene.nodes["dense_2"].card.shape == "8"


def test_added_nodes_and_fixes_keep_the_network_in_view(empty):
    user = empty
    user.window.resize(1280, 720)
    for title in ("Digits", "Conv 2D", "Max pool", "Conv 2D", "Cross-entropy"):
        user.double_click(user.in_palette(title))
        user.settle()
        assert user.canvas.in_view.holds(user.scene.extent), title
    user.click(user.button("Insert Flatten and a Dense"))
    assert len(user.graph.nodes) == 7 and user.canvas.in_view.holds(user.scene.extent)
    assert settings_of(user, "conv2d_1", "conv2d_2", "dense_1") == [RELU, RELU, FOLLOWS]
    assert user.document.analysis.problems == []


def test_a_convolution_that_is_dropped_after_flatten_is_moved_by_one_click(empty):
    user = empty
    for title in ("Digits", "Dense", "Cross-entropy"):
        user.double_click(user.in_palette(title))
        user.wait(lambda: None not in user.document.analysis.reports.values())
    user.drag(user.in_palette("Conv 2D"), user.on_wire("dense_1"))
    user.wait(lambda: any(callout.fix for callout in user.canvas.callouts))
    (callout,) = user.canvas.callouts
    assert is_one_undo_step(user, lambda: user.click(user.canvas.mapTo(user.window, callout.button.center().toPoint())))
    chain = chain_of(user.graph)
    assert chain == ["images_1", "conv2d_1", "flatten_1", "dense_1", "cross_entropy_1"]
    assert sorted(chain, key=lambda name: user.graph.nodes[name].position) == chain
    assert user.document.analysis.problems == [] and overlaps(user.graph) == []

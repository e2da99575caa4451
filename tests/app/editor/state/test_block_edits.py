"""Grouping nodes into blocks, editing inside them, and keeping them in the library."""

from types import SimpleNamespace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QPushButton

from gradwire.app.authoring import block_library
from gradwire.app.authoring.graphs import load_graph
from gradwire.app.editor.state.run_state import Phase
from gradwire.nodes.document import graph_to_data

pytestmark = pytest.mark.slow


def double_click(user, name):
    QTest.mouseDClick(user.window.windowHandle(), Qt.MouseButton.LeftButton, pos=user.node(name))
    QApplication.processEvents()


def button(parent, text):
    QApplication.processEvents()
    (found,) = (one for one in parent.findChildren(QPushButton) if one.text() == text and one.isVisible())
    return found


@pytest.fixture
def digits(user):
    user.click(user.window.welcome.tiles["digits"])
    user.settle()
    return user


@pytest.fixture
def grouped(digits):
    digits.click(digits.node("conv2d_1"))
    digits.click(digits.node("conv2d_2"), Qt.KeyboardModifier.ShiftModifier)
    digits.press("Ctrl+G")
    return digits


def test_grouping_and_ungrouping_keep_the_network(digits):
    user, count, before = digits, digits.document.analysis.parameters, graph_to_data(digits.graph)
    user.click(user.node("conv2d_1"))
    user.click(user.node("conv2d_2"), Qt.KeyboardModifier.ShiftModifier)
    user.press("Ctrl+G")
    assert "conv2d_1" not in user.scene.nodes and user.document.current == "group_1"
    assert user.document.analysis.parameters == count and not user.document.analysis.problems
    user.press("Ctrl+Shift+G")
    assert len(user.graph.wires) == len(before["wires"])
    assert {"conv2d_1", "conv2d_2"} <= user.scene.nodes.keys() and user.document.analysis.parameters == count
    user.press("Ctrl+Z")
    user.press("Ctrl+Z")
    assert graph_to_data(user.graph) == before


def test_an_edit_inside_a_block_is_undone_there(grouped):
    user = grouped
    double_click(user, "group_1")
    assert set(user.scene.nodes) == {"conv2d_1", "conv2d_2", "input_1", "output_1"}
    user.click(user.node("conv2d_2"))
    user.enter(user.window.node_panel.form.fields["filters"], "channels * 5")
    assert user.scene.nodes["conv2d_2"].card.shape.endswith("5") and not user.document.analysis.problems
    assert user.window.node_panel.form.fields["filters"].editor.text() == "channels * 5"
    user.click(button(user.canvas.breadcrumb, "digits"))
    assert user.document.current == "group_1" and not user.canvas.breadcrumb.isVisible()
    user.press("Ctrl+Z")
    assert not user.scene.nodes["conv2d_2"].card.shape.endswith("5")
    user.press("Ctrl+Z")
    assert "images_1" in user.scene.nodes and "group_1" not in user.scene.nodes


def test_an_exposed_setting_is_set_from_outside_and_saved(grouped, tmp_path):
    user = grouped
    double_click(user, "group_1")
    user.click(user.node("conv2d_2"))
    menu = button(user.window.node_panel, "Expose a setting").menu()
    next(action for action in menu.actions() if action.text() == "Filters").trigger()
    user.canvas.setFocus()
    user.press("Escape")
    user.press("Escape")
    user.enter(user.window.node_panel.form.fields["filters"], "7")
    assert user.document.analysis.nodes["group_1"].outputs["output_1"].shape[-1] == 7
    user.answering(lambda: user.press("Ctrl+S"), tmp_path / "mine.gradwire")
    assert graph_to_data(load_graph(tmp_path / "mine.gradwire")) == graph_to_data(user.graph)

    saved = graph_to_data(user.graph)
    double_click(user, "group_1")
    user.click(button(user.window.node_panel, "×"))
    assert user.graph.nodes["group_1"].settings == {} and not user.document.analysis.problems
    user.press("Ctrl+Z")
    assert graph_to_data(user.graph) == saved


def test_a_problem_inside_shows_on_the_block_and_training_leads_to_it(grouped):
    user = grouped
    user.click(button(user.window.node_panel, "Open block"))
    user.click(user.node("conv2d_2"))
    user.enter(user.window.node_panel.form.fields["filters"], "chanels")
    user.press("Alt+Up")
    assert user.scene.nodes["group_1"].card.error.startswith("In conv2d_2: ")
    user.press("F5")
    assert user.document.current == "group_1/conv2d_2" and "chanels" in user.message


def test_a_kept_block_is_in_the_palette_of_another_graph(grouped, monkeypatch, tmp_path):
    monkeypatch.setenv("GRADWIRE_HOME", str(tmp_path))
    user, count = grouped, grouped.document.analysis.costs["group_1"].parameters
    double_click(user, "group_1")
    title = next(one for one in user.window.node_panel.findChildren(QLineEdit) if one.isVisible())
    user.click(title)
    user.press("Ctrl+A")
    user.type("Two <b>convs")
    user.press("Return")
    user.click(button(user.window.node_panel, "Save to my library"))
    user.document.history.setClean()
    user.window.files.new("digits")
    user.settle()
    user.drop("Two <b>convs", 300, 60)
    user.drag(user.output("images_1", "input"), user.input("group_1", "input_1"))
    assert user.document.analysis.costs["group_1"].parameters == count


def test_a_built_in_layer_is_watched_inside_and_changed_only_as_a_copy(digits):
    user = digits
    user.drop("Involution", 400, 60)
    user.drag(user.output("conv2d_1"), user.input("involution_1"))
    user.drag(user.output("involution_1"), user.input("conv2d_2"))
    user.document.configure(None, {"epochs": 1})
    user.session.options.set_speed("Full speed")
    user.press("F5")
    user.wait(lambda: user.session.state.phase is Phase.ENDED and user.session.state.activations)
    double_click(user, "involution_1")
    count, inside = user.document.analysis.parameters, user.document.place.graph
    norm = next(name for name, node in inside.nodes.items() if node.type == "batch_norm")
    assert all(item.picture is not None for item in user.scene.nodes.values())
    frame = user.scene.node_rect(norm)
    user.drag(user.node(norm), user.node(norm) + QPoint(0, 60))
    user.press("Del")
    assert user.scene.node_rect(norm) == frame and "editable copy" in user.message
    user.wait(lambda: user.session.state.activations.node == f"involution_1/{norm}")

    user.click(button(user.canvas.breadcrumb, "Make an editable copy"))
    assert user.document.analysis.parameters == count
    user.click(user.node(norm))
    user.press("Del")
    assert norm not in user.scene.nodes and norm in inside.nodes and user.session.live_edits.outdated


def test_stages_are_typed_into_a_table(spirals):
    user = spirals
    user.show_tab(1)
    user.click(user.window.training_panel.form.folds["Stages"].heading)
    user.click(user.window.training_panel.form.fields["stages"].editor)
    dialog = QApplication.activeModalWidget()
    QTest.mouseClick(button(dialog, "Add a stage"), Qt.MouseButton.LeftButton)
    cell = dialog.table.visualItemRect(dialog.table.item(0, 2)).center()
    QTest.mouseClick(dialog.table.viewport(), Qt.MouseButton.LeftButton, pos=cell)
    QTest.keyClick(dialog.table, "d")
    QTest.keyClicks(dialog.table.findChild(QLineEdit), "ense_1, dense_2")
    QTest.mouseClick(button(dialog, "Apply"), Qt.MouseButton.LeftButton)
    (stage,) = user.document.analysis.training.stages
    assert stage.nodes == ("dense_1", "dense_2") and not user.document.analysis.errors


def test_grouping_within_a_block_keeps_stages_and_overrides_true(grouped):
    user = grouped
    user.document.configure("group_1", {"inner": {"conv2d_2": {"filters": 5}}})
    user.document.configure(None, {"stages": [{"nodes": ["group_1/conv2d_2"]}]})
    count = user.document.analysis.parameters
    double_click(user, "group_1")
    user.click(user.node("conv2d_2"))
    user.press("Ctrl+G")
    assert user.graph.training["stages"] == [{"nodes": ["group_1/group_1/conv2d_2"]}]
    assert (user.document.analysis.parameters, user.document.analysis.errors) == (count, [])


def test_unused_blocks_can_be_removed(grouped):
    grouped.window.commands["prune_blocks"].trigger()
    assert len(grouped.graph.registry.blocks) == 1
    grouped.press("Ctrl+Shift+G")
    grouped.window.commands["prune_blocks"].trigger()
    assert grouped.graph.registry.blocks == {}


def entry(user, name):
    QApplication.processEvents()
    fields = user.window.node_panel.findChildren(QLineEdit)
    (found,) = (one for one in fields if one.accessibleName() == name and one.isVisible())
    return SimpleNamespace(editor=found)


def test_a_setting_is_added_used_and_handed_on_to_an_inner_block(grouped):
    user = grouped
    double_click(user, "group_1")
    user.enter(entry(user, "New setting"), "reduction = 4")
    user.enter(entry(user, "Default of reduction"), "8")
    user.click(user.node("conv2d_2"))
    user.enter(user.window.node_panel.form.fields["filters"], "40 // reduction")
    user.press("Ctrl+G")
    assert user.document.current == "group_1/group_1" and user.scene.nodes["group_1"].card.shape.endswith("×5")
    user.document.go("")
    user.document.configure("group_1", {"reduction": 2})
    assert user.scene.nodes["group_1"].card.shape.endswith("×20")


def test_keeping_a_block_asks_before_it_replaces_another(grouped, monkeypatch, tmp_path):
    user, keep = grouped, grouped.window.commands["keep_block"].trigger
    monkeypatch.setenv("GRADWIRE_HOME", str(tmp_path))
    keep()
    user.document.go("group_1/")
    user.document.configure("group_1/conv2d_1", {"filters": 3})
    user.answering(keep, "Keep both")
    assert sorted(block.title for block in block_library.saved_blocks()) == ["Group", "Group 2"]


def test_a_right_click_offers_an_editable_copy(spirals):
    spirals.click(spirals.node("dense_2"))
    spirals.press("R")
    spirals.say("glu")
    spirals.drag(spirals.node("glu_1"), spirals.node("glu_1"), Qt.MouseButton.RightButton)
    menu = QApplication.activePopupWidget()
    place = menu.actionGeometry(spirals.window.commands["copy_block"]).center()
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=place)
    assert spirals.document.place.prefix == "glu_1/" and spirals.document.place.editable

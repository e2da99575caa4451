"""The inspector's Node and Training tabs, by mouse and keyboard."""

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from support.samples import DIGITS, HEAD, chain


def middle(user, widget):
    QApplication.processEvents()
    return widget.mapTo(user.window, widget.rect().center())


def settings(user, name, *nodes):
    return [user.graph.nodes[node].settings.get(name) for node in nodes]


def test_several_nodes_are_edited_and_reset_in_one_step_each(user):
    user.open_graph(chain("toy", ("dense", {"units": 8}), ("dense", {"activation": "relu"}), "maxout", "tanh", HEAD))
    user.document.select(["dense_1", "dense_2"])
    panel, history = user.window.node_panel, user.document.history
    fields = panel.form.fields
    assert (fields["units"].editor.text(), fields["units"].editor.placeholderText()) == ("", "mixed")
    assert fields["activation"].editor.currentIndex() == -1 and fields["bias"].editor.isChecked()
    assert panel.heading.text() == "2 nodes" and panel.cost.facts["parameters"] == str(3 * 8 + 9 * 64)
    user.click(fields["units"].editor)
    user.press("Tab")
    assert history.count() == 0
    user.enter(fields["units"], "12")
    user.choose(fields["activation"].editor, "gelu")
    assert settings(user, "units", "dense_1", "dense_2") == [12, 12] and history.count() == 2
    assert settings(user, "activation", "dense_1", "dense_2") == ["gelu", "gelu"]
    assert fields["units"].editor.font().bold() and panel.form.titles["units"].font().bold()
    user.click(panel.form.resets["units"])
    assert settings(user, "units", "dense_1", "dense_2") == [None, None] and not fields["units"].editor.font().bold()
    user.click(panel.reset)
    assert user.graph.nodes["dense_1"].settings == {} and history.count() == 4
    for _ in range(4):
        user.press("Ctrl+Z")
    assert settings(user, "units", "dense_1", "dense_2") == [8, None]
    user.document.select(["dense_1", "tanh_1"])
    assert list(panel.form.fields) == ["bypass"]


def test_a_port_that_two_selected_nodes_lose_takes_its_wire_once(user):
    builder = api.GraphBuilder()
    first = builder.add("lstm", state_in=True, state_out=True)
    builder.add("lstm", first, first["state"], state_in=True, state_out=True)
    user.open_graph(builder.graph)
    user.document.select(["lstm_1", "lstm_2"])
    user.click(user.window.node_panel.reset)
    assert len(user.graph.wires) == 1 and user.document.history.count() == 1


def test_a_drag_scrubs_with_live_shapes_as_one_step_and_escape_cancels(spirals):
    user, document = spirals, spirals.document
    document.select(["dense_1"])
    form, start = user.window.node_panel.form, user.graph.nodes["dense_1"].settings["units"]

    def follows(width):
        user.wait(lambda: document.analysis.nodes["dense_1"].outputs["output"].shape == (width,), 5)
        assert form.fields["units"].editor.text() == str(width)

    def at_40_pixels():
        follows(start + 10)
        user.press("Ctrl+Z")
        assert document.history.count() == 0

    title = middle(user, form.titles["units"])
    user.drag(title, title + QPoint(40, 0), midway=at_40_pixels)
    assert settings(user, "units", "dense_1") == [start + 10] and document.history.count() == 1
    field = middle(user, form.fields["units"].editor)
    user.drag(field, field - QPoint(20, 0), midway=lambda: (follows(start + 5), user.press("Escape")))
    follows(start + 10)
    assert document.history.count() == 1 and document.selected == ("dense_1",)
    user.press("Ctrl+Z")
    follows(start)

    user.window.node_panel.focus_settings()
    user.press("Up")
    user.press("Shift+Up")
    user.press("Down")
    follows(start + 10)
    assert document.history.count() == 3
    user.press("Ctrl+A")
    user.type("77")
    user.press("Escape")
    follows(start + 10)
    assert user.canvas.hasFocus() and document.history.count() == 3


@pytest.mark.slow
def test_a_run_gets_one_edit_from_a_scrub(running):
    user = running
    user.document.select(["dense_1"])
    analysis, title = user.document.analysis, middle(user, user.window.node_panel.form.titles["units"])

    def nothing_yet():
        QTest.qWait(80)
        assert user.document.analysis is analysis

    user.drag(title, title + QPoint(40, 0), midway=nothing_yet)
    user.wait(lambda: user.session.state.edits and not user.session.live_edits.outdated)
    assert user.session.state.edits == 1


def test_a_node_is_named_in_the_heading_and_a_long_form_hides_no_problem(user):
    user.window.resize(1280, 720)
    user.open_graph(chain(DIGITS, "flatten", ("conv2d", {"frozen": True}), "flatten", HEAD))
    user.document.select(["conv2d_1"])
    panel = user.window.node_panel
    fix = user.button("Bypass flatten_1")
    assert not any(part.visibleRegion().isEmpty() for part in (fix, panel.cost))
    assert panel.cost.shapes.text().split() == ["64", "→", "?"] and "x ⋆ W" in panel.formula.text()
    assert [title for title, fold in panel.form.folds.items() if fold.heading.isChecked()] == ["Learning"]
    user.click(fix)
    assert user.document.analysis.errors == []
    user.click(panel.name)
    user.press("Ctrl+A")
    user.type("<b>edges")
    user.press("Return")
    assert user.graph.nodes["conv2d_1"].label == "<b>edges" and "Conv 2D" in panel.identity.text()
    user.press("Ctrl+Z")
    assert panel.name.text() == "Conv 2D"


def test_a_size_left_at_0_shows_what_it_comes_to(user):
    user.open_graph(chain("toy", ("dense", {"units": 7}), "glu", HEAD))
    user.click(user.node("glu_1"))
    units = user.window.node_panel.form.fields["units"]
    assert (units.editor.text(), units.editor.placeholderText()) == ("", "auto: 7")
    user.enter(units, "3")
    assert units.editor.text() == "3"


def test_a_long_description_does_not_spread_the_inspector(user):
    user.click(user.window.welcome.tiles["gan"])
    user.settle()
    heading = user.window.node_panel.heading
    assert heading.height() == heading.heightForWidth(heading.width())


def test_the_training_tab_leaves_out_what_the_optimisers_and_the_schedule_do_not_read(spirals):
    spirals.show_tab(1)
    form = spirals.window.training_panel.form

    def shown():
        names = "momentum", "beta2", "epsilon", "rho", "drop_every"
        return [name for name in names if not form.fields[name].isHidden()]

    assert shown() == ["momentum", "beta2", "epsilon"]
    spirals.choose(form.fields["optimizer"].editor, "rmsprop")
    assert shown() == ["epsilon", "rho"]
    spirals.enter(form.fields["rho"], "0.5")
    spirals.choose(form.fields["optimizer"].editor, "sgd")
    assert shown() == ["momentum", "rho"]
    spirals.click(form.resets["rho"])
    spirals.document.configure("dense_1", {"optimizer": "adagrad"})
    spirals.choose(form.fields["schedule"].editor, "plateau")
    assert shown() == ["momentum", "epsilon", "drop_every"]

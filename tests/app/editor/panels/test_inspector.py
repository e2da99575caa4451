"""The inspector, the Problems tab and the summary, by mouse and keyboard."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.editor.views import problem_cards
from gradwire.app.editor.widgets.scrubber import stepped
from gradwire.nodes.declaration import TrainingSettings
from gradwire.nodes.document import AddNode, Batch, Node, SetLabel, graph_to_data
from gradwire.nodes.library import REGISTRY
from support.samples import DIGITS, HEAD, chain, written


def middle(user, widget):
    QApplication.processEvents()
    return widget.mapTo(user.window, widget.rect().center())


def cell(user, table, row, x=60):
    QApplication.processEvents()
    return table.viewport().mapTo(user.window, QPoint(x, table.rowViewportPosition(row) + 10))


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


def test_a_run_gets_one_edit_from_a_scrub(running):
    user = running
    user.document.select(["dense_1"])
    analysis, title = user.document.analysis, middle(user, user.window.node_panel.form.titles["units"])

    def nothing_yet():
        QTest.qWait(80)
        assert user.document.analysis is analysis

    user.drag(title, title + QPoint(40, 0), midway=nothing_yet)
    user.wait(lambda: user.controller.edits and not user.controller.outdated)
    assert user.controller.edits == 1


@pytest.mark.parametrize(
    ("kind", "name", "value", "steps", "result"),
    [
        (REGISTRY["dense"], "units", 3, -9, 1),
        (REGISTRY["conv2d"], "kernel", (1, 3), 2, [3, 5]),
        (REGISTRY["dropout"], "rate", 0.1, 20, 0.3),
        (REGISTRY["dropout"], "rate", 0.5, 500, 0.99),
        (REGISTRY["dense"], "sigma_init", 0.017, -1, 0.016),
        (REGISTRY["dense"], "bias_start", 0.0, -3, -0.03),
        (TrainingSettings, "learning_rate", 0.001, -1, 0.00099),
        (TrainingSettings, "learning_rate", 0.001, 90, 0.01),
    ],
)
def test_steps_are_round_and_stay_within_limits(kind, name, value, steps, result):
    assert stepped(kind.declared()[name], value, steps) == result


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


def test_problems_are_walked_and_fixed_by_keyboard_inside_a_block(user):
    builder = api.GraphBuilder()
    block = builder.block("skip")
    given = block.add("block_input")
    block.add("block_output", block.add("add", block.add("dense", given, units=7), given))
    toy = builder.add("toy")
    builder.add("cross_entropy", builder.add("dense", builder.add("block:skip", toy), units="target"), toy["target"])
    builder.add("relu", id="loose")
    user.open_graph(builder.graph)
    views, document, before = user.window.views, user.document, graph_to_data(user.graph)
    assert "Problems 2" in map(views.left.tabs.tabText, range(views.left.tabs.count()))
    assert problem_cards.fixes_for(document, "skip_1")[0][0] == "Project to 7 features after block_input_1"
    views.show_problems()
    assert document.current == "skip_1/add_1" and "skip_1/dense_1" in views.problems.remedies.cause.text()
    user.press("Down")
    assert document.current == "loose"
    user.press("Up")
    user.press("Return")
    user.press("Return")
    assert document.analysis.errors == [] and document.history.count() == 1
    assert "dense_2" in user.scene.nodes and views.problems.list.hasFocus()
    user.press("Ctrl+Z")
    assert graph_to_data(user.graph) == before
    user.click(cell(user, views.problems.list, 0))
    user.click(views.problems.remedies.show_cause)
    assert document.current == "skip_1/dense_1"
    document.configure(document.current, {"units": 2})
    document.reveal("loose")
    document.delete_selection()
    assert views.problems.current is None and views.problems.list.hint.startswith("No problems")


def test_many_problems_cost_only_those_in_view(spirals, monkeypatch):
    user, asked = spirals, []
    monkeypatch.setattr(problem_cards, "fixes_of", lambda graph, analysis, problem: asked.append(problem.node) or [])
    user.document.do("add", Batch(tuple(AddNode(Node(f"r{at}", "relu", {}, (0, 900 + 99 * at))) for at in range(300))))
    user.click(user.button("and 297 more"))
    user.press("End")
    assert user.document.current == "r299"
    user.wait(lambda: "r299" in asked, 5)
    assert len(asked) < 6


def test_the_summary_opens_blocks_sorts_selects_and_saves(user):
    user.open_graph(chain("toy", ("dense", {"units": 4}), "highway", HEAD))
    user.open_tab(user.window.views.left, "Costs")
    page, table = user.window.views.costs, user.window.views.costs.table

    def listed():
        return [line.id for line in page.model.lines]

    user.click(cell(user, table, 2, x=10))
    assert listed() == ["toy_1", "dense_1", "highway_1", "transform", "gate", "mix", "dense_2", "cross_entropy_1"]
    user.click(cell(user, table, 4))
    assert user.document.current == "highway_1/gate"
    user.click(cell(user, table, 2))
    user.press("Left")
    header = table.horizontalHeader()
    parameters = header.mapTo(user.window, QPoint(header.sectionViewportPosition(3) + 30, 8))
    user.click(parameters)
    assert listed()[:3] == ["highway_1", "dense_1", "dense_2"]
    user.document.configure("dense_1", {"units": 1})
    user.document.do("rename", SetLabel("dense_1", "=1+1"))
    assert page.model.summary.total.parameters == 3 + 4 + 4
    user.wait(lambda: page.model.index(2, 0).data(Qt.ItemDataRole.DisplayRole) == "=1+1", 5)
    user.answering(user.window.views.left.forms[".csv"].trigger, "summary")
    *rows, total = written("summary.csv")
    assert {row["path"]: row["name"] for row in rows}["dense_1"] == "'=1+1" and len(rows) == 8
    for key in ("parameters", "flops", "memory_bytes"):
        assert sum(int(row[key]) for row in rows if row["depth"] == "0") == int(total[key]) > 0


def test_a_size_left_at_0_shows_what_it_comes_to(user):
    user.open_graph(chain("toy", ("dense", {"units": 7}), "glu", HEAD))
    user.click(user.node("glu_1"))
    units = user.window.node_panel.form.fields["units"]
    assert (units.editor.text(), units.editor.placeholderText()) == ("", "auto: 7")
    user.enter(units, "3")
    assert units.editor.text() == "3"

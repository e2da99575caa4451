"""The Problems tab, by mouse and keyboard."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.editor.state import problem_fixes
from gradwire.nodes.document import AddNode, Batch, Node, graph_to_data


def cell(user, table, row, x=60):
    QApplication.processEvents()
    return table.viewport().mapTo(user.window, QPoint(x, table.rowViewportPosition(row) + 10))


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
    assert problem_fixes.fixes_for(document, "skip_1")[0][0] == "Project to 7 features after block_input_1"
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
    monkeypatch.setattr(problem_fixes, "fixes_of", lambda graph, analysis, problem: asked.append(problem.node) or [])
    user.document.do("add", Batch(tuple(AddNode(Node(f"r{at}", "relu", {}, (0, 900 + 99 * at))) for at in range(300))))
    user.click(user.button("and 297 more"))
    user.press("End")
    assert user.document.current == "r299"
    user.wait(lambda: "r299" in asked, 5)
    assert len(asked) < 6

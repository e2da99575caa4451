"""The window without a mouse, and as a screen reader finds it."""

from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QApplication, QLabel

from gradwire.app import api
from gradwire.app.editor.panels import outline
from gradwire.app.editor.widgets.keyboard_focus import FocusRing, holds_focus, tab_stops
from gradwire.nodes.document import AddNode, Batch, Node


def name_of(widget):
    interface = QAccessible.queryAccessibleInterface(widget)
    # On Linux, Qt gives a combo box's present text as its name.
    return interface.text(QAccessible.Text.Name) or widget.accessibleName()


def read_out(window):
    model = window.outline.model
    interface = QAccessible.queryAccessibleInterface(window.outline.list)
    cells = [interface.child(row) for row in range(model.rowCount())]
    lines = [cell.text(QAccessible.Text.Name) for cell in cells]
    # Qt renews its cells only while a screen reader is listening.
    QAccessible.deleteAccessibleInterface(QAccessible.uniqueId(interface))
    return lines


def rings():
    return [
        ring.parentWidget() for ring in QApplication.allWidgets() if isinstance(ring, FocusRing) and ring.isVisible()
    ]


def test_the_keyboard_reaches_every_part_and_shows_where_it_is(spirals):
    user, window = spirals, spirals.window
    parts = [window.canvas, window.palette_panel, window.outline, window.inspector, window.views, window.toolbar]
    assert rings() == []
    for number, part in enumerate(parts, start=1):
        user.press(f"Ctrl+{number}")
        assert holds_focus(part)
    assert rings() == [window.toolbar.train]
    for part in parts:
        user.press("F7")
        assert holds_focus(part)
    user.press("Shift+F7")
    user.press("Down")
    assert window.views.curves.isVisible()
    user.press("Tab")
    assert rings() == [window.views.left.tabs]
    user.press("Tab")
    assert rings() == [window.views.left.save]
    window.commands["float_inspector"].trigger()
    user.press("Ctrl+4")
    user.wait(lambda: holds_focus(window.inspector), seconds=10)
    window.activateWindow()  # As the system does at a click.
    user.click(user.node("dense_1"))
    user.wait(lambda: rings() == [], seconds=10)


def test_every_control_has_a_name_and_every_empty_view_a_hint(user):
    window, views = user.window, user.window.views
    stops = set(tab_stops(window))
    user.press("Ctrl+N")
    user.press("Ctrl+3")
    for page in (window.outline, views.rows, views.runs, views.samples, views.evaluation, views.try_it):
        for pane in (pane for pane in (views.left, views.right) if pane.isAncestorOf(page)):
            views.left.show_page(views.curves)
            pane.show_page(page)
        assert any(text.isVisible() and len(text.text()) > 30 for text in page.findChildren(QLabel)), page
    assert views.curves.chart.hint.text().startswith("Build a network")
    window.files.new("penguins")
    user.settle()
    assert views.curves.chart.hint.text().startswith("Press Train")
    user.document.select(["dense_1"])
    for index in range(window.inspector.count()):
        window.inspector.setCurrentIndex(index)
        QApplication.processEvents()
        stops |= set(tab_stops(window))
    for title in sorted(
        {*views.left.pages, *views.right.pages} - {"Experiment"}
    ):  # A trial has its tab only once it has begun.
        window.navigator.show_view(title)
        QApplication.processEvents()
        stops |= set(tab_stops(window))
    assert len(stops) > 80 and [stop.parent() for stop in stops if not any(map(str.isalpha, name_of(stop)))] == []


def test_the_outline_tells_the_graph_and_shares_its_selection(user):
    builder = api.GraphBuilder()
    data = builder.add("toy")
    hidden = builder.add("dense", data, units=5, frozen=True)
    builder.add("cross_entropy", builder.add("dense", hidden, units=3), data["target"])
    user.open_graph(builder.graph)
    window, document = user.window, user.document
    document.do("add", AddNode(Node("relu_1", "relu", position=(0, 300), label="<b>R&D</b>")))
    user.press("Ctrl+3")
    toy, named, dense, _, loss = read_out(window)
    assert toy == "toy_1, Toy data, shape 2." and dense.startswith("dense_1, Dense, shape 5, from toy_1, frozen.")
    assert named.startswith("<b>R&D</b>, ReLU.") and "&lt;b&gt;" in window.outline.model.index(1).data(3)
    assert "from dense_2 as prediction and toy_1 as target. Error: " in loss

    for key in ("Down", "Down", "Shift+Down"):
        user.press(key)
    assert document.selected == ("dense_1", "dense_2")
    user.press("Ctrl+G")
    user.press("Right")
    assert document.place.prefix
    assert "\ndense_2, Dense, shape 3" in "\n".join(read_out(window))
    user.press("Left")
    user.press("Ctrl+Z")
    document.select(["dense_2"])
    assert [index.data()[:7] for index in window.outline.list.selectedIndexes()] == ["dense_2"]
    user.press("Return")
    assert window.node_panel.form.fields["units"].editor.hasFocus()
    user.press("Ctrl+A")
    user.type("2")
    user.press("Ctrl+3")
    assert "Error" not in read_out(window)[-1]
    user.press("Del")
    assert not any(line.startswith("dense_2") for line in read_out(window))


def test_the_outline_makes_only_the_lines_in_view(spirals, monkeypatch):
    made, line = [], outline._Model.line
    monkeypatch.setattr(outline._Model, "line", lambda model, row: made.append(row) or line(model, row))
    nodes = [Node(f"relu_{number}", "relu", position=(200 * number, 900)) for number in range(400)]
    spirals.document.do("add", Batch(tuple(map(AddNode, nodes))))
    assert spirals.window.outline.model.rowCount() == 0
    spirals.press("Ctrl+3")
    spirals.press("End")
    assert spirals.document.selected == ("cross_entropy_1",) and 0 < len(set(made)) < 60

"""The canvas's basic edits, each as one undo step, and its panning and zooming."""

import json
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from gradwire.app import api
from gradwire.nodes.document import Wire, graph_text
from support.canvas import point_at, shown, tip_on


def delete_node(user):
    user.click(user.node("dense_2"))
    user.press("Del")
    assert "dense_2" not in user.graph.nodes


def delete_wire(user):
    user.click((user.output("dense_1") + user.input("dense_2")) / 2)
    user.press("Del")
    assert user.graph.incoming["dense_2"] == {}


def delete_box(user):
    user.drag(user.node("dense_1") - QPoint(60, 50), user.node("dense_2"))
    user.press("Backspace")
    assert list(user.graph.nodes) == ["toy_1", "dense_3", "cross_entropy_1"]


def move_two(user):
    user.click(user.node("dense_1"))
    user.click(user.node("dense_3"), Qt.KeyboardModifier.ShiftModifier)
    user.drag(user.node("dense_1"), user.node("dense_1") + QPoint(0, -50))
    assert [user.graph.nodes[f"dense_{number}"].position[1] < -40 for number in (1, 2, 3)] == [True, False, True]


def replace_wire(user):
    user.drag(user.output("toy_1", "features"), user.input("dense_3"))
    assert user.scene.nodes["dense_3"].card.count == "6"


def lift_wire_off(user):
    user.drag(user.input("dense_2"), user.at(400, 480))
    assert "Nothing is wired" in user.scene.nodes["dense_2"].card.error


def move_wire_end(user):
    user.drag(user.input("dense_2"), user.input("dense_3"))
    assert user.graph.outgoing["dense_1"] == [Wire("dense_1", "output", "dense_3", "input")]


def add_by_search(user):
    user.press("Tab")
    user.type("batchn")
    user.press("Return")
    assert user.document.selected == ("batch_norm_1",)


def change_setting(user):
    user.click(user.node("dense_1"))
    user.enter(user.window.node_panel.form.fields["units"], "7")
    assert user.scene.nodes["dense_2"].card.count == "256"


def set_a_wrong_value(user):
    user.click(user.node("dense_1"))
    user.enter(user.window.node_panel.form.fields["units"], "many", confirm=None)
    user.click(user.node("dense_2"))
    assert 'units is "many"' in user.scene.nodes["dense_1"].card.error


def slide_rate(user):
    slider = user.window.toolbar.rate
    user.click(slider)
    assert user.graph.training["learning_rate"] < 0.01


@pytest.mark.parametrize(
    "gesture",
    [
        delete_node,
        delete_wire,
        delete_box,
        move_two,
        replace_wire,
        lift_wire_off,
        move_wire_end,
        add_by_search,
        change_setting,
        set_a_wrong_value,
        slide_rate,
    ],
)
def test_each_gesture_is_one_undo_step(spirals, gesture):
    before = shown(spirals)
    gesture(spirals)
    after = shown(spirals)
    assert spirals.document.history.count() == 1
    spirals.press("Ctrl+Z")
    assert shown(spirals) == before
    spirals.press("Ctrl+Shift+Z")
    assert shown(spirals) == after != before


def test_a_refused_wire_says_why(spirals):
    before = shown(spirals)
    for start, end, words in (
        (spirals.output("dense_3"), spirals.input("dense_1"), "would make a loop"),
        (spirals.output("dense_2"), spirals.input("dense_2"), "cannot feed itself"),
        (spirals.output("dense_1"), spirals.output("dense_2"), "both outputs"),
    ):
        spirals.drag(start, end)
        assert words in spirals.message
        assert shown(spirals) == before


@pytest.mark.parametrize("keys", ["Escape", "Ctrl+Z"])
def test_a_drag_can_be_interrupted_and_the_next_one_works(spirals, keys):
    spirals.drop("Output", 800, 60)
    spirals.press("Ctrl+Z")
    before = shown(spirals)
    for start in (spirals.node("dense_1"), spirals.input("dense_2"), spirals.at(20, 450)):
        spirals.press("Ctrl+Shift+Z" if keys == "Ctrl+Z" else "Escape")
        spirals.drag(start, spirals.at(500, 470), midway=lambda: spirals.press(keys))
        assert shown(spirals) == before
    move_two(spirals)


def test_a_palette_drag_shows_a_card_and_lands_only_on_the_canvas(spirals):
    before, counts = shown(spirals), []
    spirals.drag(spirals.in_palette("Dense"), spirals.in_palette("Table"))
    spirals.drag(
        spirals.in_palette("Dropout"),
        spirals.at(300, 400),
        midway=lambda: (counts.append(spirals.canvas.gesture.key), spirals.press("Escape")),
    )
    assert (shown(spirals), counts) == (before, ["dropout"])
    spirals.drop("Dropout", 300, 400)
    assert (spirals.node("dropout_1") - spirals.at(300, 400)).manhattanLength() <= 3


def test_search_knows_other_names_and_adds_where_the_click_was(spirals):
    spirals.click(spirals.at(300, 365))
    spirals.press("Tab")
    spirals.type("mse")
    spirals.press("Return")
    assert (
        spirals.on_scene(spirals.scene.node_rect("squared_error_1").topLeft()) - spirals.at(300, 365)
    ).manhattanLength() < 40
    assert spirals.scene.nodes["toy_1"].picture.kind == "points"


def test_pan_zoom_and_fit(spirals):
    start = spirals.node("dense_1")
    for button in (Qt.MouseButton.MiddleButton, Qt.MouseButton.RightButton):
        spirals.drag(spirals.at(500, 450), spirals.at(530, 430), button)
    QTest.keyPress(spirals.canvas, Qt.Key.Key_Space)
    spirals.drag(spirals.at(500, 450), spirals.at(530, 430))
    QTest.keyRelease(spirals.canvas, Qt.Key.Key_Space)
    held = spirals.node("dense_1")
    assert held - start == QPoint(90, -60)

    zoom = spirals.canvas.zoom
    QTest.wheelEvent(spirals.window.windowHandle(), QPointF(held), QPoint(0, 360))
    spirals.wait(lambda: spirals.canvas.zoom > 1.4 * zoom, seconds=5)
    assert (spirals.node("dense_1") - held).manhattanLength() <= 2
    spirals.press("F")
    assert (spirals.node("dense_1") - start).manhattanLength() <= 2
    assert spirals.document.history.count() == 0


def test_a_file_with_unknown_parts_opens_and_can_be_mended(spirals):
    data = json.loads(graph_text(spirals.graph))
    data["nodes"][1]["type"] = "<i>future</i>"
    data["nodes"][2]["settings"]["depth"] = 3
    Path("odd.gradwire").write_text(json.dumps(data))
    spirals.window.files.load(Path("odd.gradwire"))
    spirals.settle()
    item = spirals.scene.nodes["dense_1"]
    assert "no node type" in item.card.error
    assert "&lt;i&gt;future" in tip_on(spirals, spirals.node("dense_1"))
    spirals.click(spirals.node("dense_2"))
    spirals.click(spirals.window.node_panel.form._forget)
    assert spirals.scene.nodes["dense_2"].card.problems == ()
    assert json.loads(shown(spirals)[0])["nodes"][1] == data["nodes"][1]


@pytest.mark.parametrize("how", ["dropped", "typed"])
def test_an_inserted_node_pushes_no_other_out_of_view(spirals, how):
    canvas = spirals.canvas
    if how == "dropped":
        spirals.drag(spirals.in_palette("Dense"), spirals.on_wire("dense_3"))
    else:
        spirals.click(spirals.node("dense_2"))
        spirals.press("Tab")
        spirals.say("dense")
    assert spirals.graph.incoming["dense_3"]["input"].source == "dense_4"
    assert canvas.in_view.holds(spirals.scene.extent) and not canvas.minimap.isVisible()


def test_another_graph_does_not_inherit_the_comparison_or_the_search(spirals):
    window = spirals.window
    spirals.open_tab(window.views.left, "Runs")
    spirals.press("Ctrl+K")
    spirals.type("drop")
    assert window.palette_panel.search.text() == "drop"
    window.files.new("digits")
    assert window.views.problems.isVisible() and not window.views.compare.isVisible()
    assert window.palette_panel.search.text() == ""


def test_a_large_block_opens_readable_and_leaving_it_brings_the_view_back(user):
    user.open_graph(api.new(template="tft"))
    user.press("Ctrl+-")
    before = user.canvas.in_view
    user.double_click(user.node("tft_1"))
    assert user.document.place.owner == "tft_1" and user.canvas.zoom > 0.4
    assert user.canvas.in_view.holds(user.scene.nodes["static"].box)
    user.press("Escape")
    assert user.canvas.in_view == pytest.approx(before)
    user.open_graph(api.new(template="digits"))
    assert user.canvas.keeps_fitted


@pytest.mark.parametrize("ending", ["click", "right click", "Escape"])
def test_the_selection_is_picked_up_by_key(spirals, ending):
    user, before, place = spirals, shown(spirals)[0], spirals.node("dense_2") + QPoint(0, -70)
    user.click(user.node("dense_2"))
    point_at(user, user.node("dense_2") + QPoint(1, 0))
    user.press("G")
    point_at(user, place)
    if ending == "click":
        user.click(place)
        assert (user.node("dense_2") - place).manhattanLength() <= 4 and user.document.history.count() == 1
        user.press("Ctrl+Z")
    elif ending == "right click":
        QTest.mouseClick(user.window.windowHandle(), Qt.MouseButton.RightButton, pos=place)
    else:
        user.press(ending)
    assert shown(user)[0] == before and user.canvas.gesture is None


def test_the_canvas_has_the_keys_after_a_cancelled_drag_from_the_palette(spirals):
    spirals.drag(spirals.in_palette("Dense"), spirals.at(200, 400), midway=lambda: spirals.press("Escape"))
    assert spirals.canvas.hasFocus() and spirals.document.history.count() == 0

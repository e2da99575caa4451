"""Each gesture with real events: what it does, that it is one undo step, and that Escape cancels it."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QNativeGestureEvent, QPointingDevice, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.editor.shell.window import MainWindow
from gradwire.nodes.document import Wire
from gradwire.nodes.document.cards import box_around, box_of
from support.canvas import chain_of, overlaps, shown, tip_on
from support.user import PLAIN, User

pytestmark = pytest.mark.slow

SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
ALT, RIGHT = Qt.KeyboardModifier.AltModifier, Qt.MouseButton.RightButton
CHAIN = ["toy_1", "dense_1", "dense_2", "dense_3", "cross_entropy_1"]
GESTURES = []


class Cancelled(Exception):
    pass


def gesture(play):
    """It calls `hesitate` at the last moment at which Escape should undo it. Only its last edit is its own."""
    GESTURES.append(play)
    return play


def with_(name, after):
    return [*CHAIN[: CHAIN.index(after) + 1], name, *CHAIN[CHAIN.index(after) + 1 :]]


def empty(user):
    return user.at(user.canvas.width() // 3, user.canvas.height() - 130)


def select(user, *names):
    for place, name in enumerate(names):
        user.click(user.node(name), SHIFT if place else PLAIN)


def searching(user, text, hesitate):
    user.type(text)
    hesitate()
    user.press("Return")


@gesture
def type_after_a_node(user, hesitate):
    select(user, "dense_1")
    user.press("Shift+A")
    searching(user, "drop 0.25", hesitate)
    assert chain_of(user.graph) == with_("dropout_1", "dense_1")
    assert user.graph.nodes["dropout_1"].settings == {"rate": 0.25}


@gesture
def double_click_to_search(user, hesitate):
    user.double_click(place := empty(user))
    assert (user.window.search_popup.pos() - place).manhattanLength() < 250
    searching(user, "Linear", hesitate)
    assert user.graph.incoming["dense_4"] == {}
    assert (user.on_scene(user.scene.node_rect("dense_4").topLeft()) - place).manhattanLength() <= 2


@gesture
def search_on_a_wire(user, hesitate):
    user.click(user.on_wire("dense_3"))
    user.press("Tab")
    searching(user, "LayerNormalization", hesitate)
    assert chain_of(user.graph) == with_("layer_norm_1", "dense_2")


@gesture
def drop_a_wire_on_nothing(user, hesitate):
    user.drag(user.output("dense_1"), empty(user))
    offered = {choice.title for choice in user.window.search_popup.choices}
    assert {"Dense", "Dropout", "Cross-entropy"} <= offered and not {"Conv 2D", "LSTM", "Table", "Embedding"} & offered
    searching(user, "tanh", hesitate)
    assert chain_of(user.graph, "tanh_1") == ["toy_1", "dense_1", "tanh_1"] and chain_of(user.graph) == CHAIN


@gesture
def drop_from_the_palette_on_a_wire(user, hesitate):
    user.drag(user.in_palette("Batch norm"), user.on_wire("dense_2"), midway=hesitate)
    assert chain_of(user.graph) == with_("batch_norm_1", "dense_1")


@gesture
def drop_a_node_on_a_wire(user, hesitate):
    user.drag(user.in_palette("Dropout"), empty(user))
    user.drag(user.node("dropout_1"), user.on_wire("dense_3"), midway=hesitate)
    assert chain_of(user.graph) == with_("dropout_1", "dense_2")


@gesture
def move_a_node_along_its_chain(user, hesitate):
    user.drag(user.node("dense_1"), user.on_wire("dense_3"), midway=hesitate, modifier=ALT)
    assert chain_of(user.graph) == ["toy_1", "dense_2", "dense_1", "dense_3", "cross_entropy_1"]


@gesture
def delete_and_heal(user, hesitate):
    select(user, "dense_1", "dense_2")
    user.press("Del")
    assert chain_of(user.graph) == ["toy_1", "dense_3", "cross_entropy_1"] and not user.document.analysis.problems


@gesture
def delete_and_leave_a_gap(user, hesitate):
    select(user, "dense_2")
    user.press("Shift+Del")
    assert chain_of(user.graph) == CHAIN[3:]


@gesture
def replace(user, hesitate):
    select(user, "dense_2")
    units = user.graph.nodes["dense_2"].settings["units"]
    user.press("R")
    searching(user, "maxout", hesitate)
    assert chain_of(user.graph) == [name.replace("dense_2", "maxout_1") for name in CHAIN]
    assert user.graph.nodes["maxout_1"].settings == {"units": units}


@gesture
def bypass(user, hesitate):
    select(user, "dense_2")
    user.press("M")
    assert user.scene.nodes["dense_2"].card.bypassed


def across(user, target):
    return user.on_wire(target) - QPoint(0, 30), user.on_wire(target) + QPoint(1, 30)


@gesture
def cut_with_the_right_button(user, hesitate):
    user.drag(*across(user, "dense_2"), RIGHT, hesitate, CONTROL)
    assert chain_of(user.graph) == CHAIN[2:]


@gesture
def cut_after_its_key(user, hesitate):
    user.press("X")
    user.drag(*across(user, "dense_3"), midway=hesitate)
    assert chain_of(user.graph) == CHAIN[3:]


@gesture
def reroute_with_a_stroke(user, hesitate):
    user.drag(*across(user, "dense_2"), RIGHT, hesitate, SHIFT)
    assert list(user.graph.points) == [user.graph.incoming["dense_2"]["input"]]


@gesture
def move_a_reroute_point(user, hesitate):
    user.double_click(place := user.on_wire("cross_entropy_1", "target"))
    user.drag(place, place + QPoint(0, 60), midway=hesitate)
    ((point,),) = user.graph.points.values()
    assert (user.on_scene(QPointF(*point)) - place - QPoint(0, 60)).manhattanLength() <= 2


@gesture
def delete_a_reroute_point(user, hesitate):
    user.double_click(place := user.on_wire("cross_entropy_1", "target"))
    user.click(place)
    user.press("Del")
    assert user.graph.points == {} and len(user.graph.wires) == 5


@gesture
def snap_a_wire_to_a_port_nearby(user, hesitate):
    def look():
        lit = {(port.node, port.name) for port in user.canvas.gesture.highlighted_ports()}
        assert lit == {("dense_2", "input"), ("dense_3", "input"), ("cross_entropy_1", "prediction")}
        hesitate()

    user.drag(user.output("dense_1"), user.input("dense_3") - QPoint(14, 22), midway=look)
    assert chain_of(user.graph) == ["toy_1", "dense_1", "dense_3", "cross_entropy_1"]


@gesture
def move_the_wires_of_an_output(user, hesitate):
    user.drag(user.output("dense_2"), user.output("dense_1"), midway=hesitate, modifier=CONTROL)
    assert {wire.target for wire in user.graph.outgoing["dense_1"]} == {"dense_2", "dense_3"}


@gesture
def wire_by_keys(user, hesitate):
    select(user, "dense_3")
    user.press("W")
    searching(user, "toy", hesitate)
    assert user.graph.incoming["dense_3"]["input"] == Wire("toy_1", "features", "dense_3", "input")


@gesture
def unwire_by_keys(user, hesitate):
    select(user, "dense_3")
    user.press("Shift+W")
    searching(user, "cross", hesitate)
    assert user.graph.outgoing["dense_3"] == []


@gesture
def duplicate(user, hesitate):
    select(user, "dense_1", "dense_2")
    user.press("Shift+D")
    assert chain_of(user.graph, "dense_5") == ["toy_1", "dense_4", "dense_5"]
    assert user.document.selected == ("dense_4", "dense_5")


@gesture
def cut_and_paste(user, hesitate):
    select(user, "dense_1", "dense_2")
    user.press("Ctrl+X")
    user.click(empty(user))
    user.press("Ctrl+V")
    assert chain_of(user.graph, "dense_2") == ["dense_1", "dense_2"] and len(chain_of(user.graph)) == 3


@gesture
def align(user, hesitate):
    select(user, "toy_1", "dense_3", "cross_entropy_1")
    user.press("Q")
    assert len({user.graph.nodes[name].position[1] for name in user.document.selected}) == 1


@gesture
def snap_while_moving(user, hesitate):
    user.window.commands["snapping"].trigger()
    user.drag(user.node("dense_2"), empty(user) + QPoint(3, 7), midway=hesitate)
    assert [part % 20 for part in user.graph.nodes["dense_2"].position] == [0, 0]


@gesture
def line_up_with_a_neighbour(user, hesitate):
    user.drag(user.node("dense_2"), user.node("dense_2") + QPoint(15, 4), midway=hesitate)
    assert user.graph.nodes["dense_2"].position[1] == user.graph.nodes["dense_1"].position[1]


@gesture
def nudge(user, hesitate):
    x, y = user.graph.nodes["toy_1"].position
    user.press("Right")
    user.press("Ctrl+Down")
    assert user.graph.nodes["toy_1"].position == (x, y + 20)


@gesture
def collapse(user, hesitate):
    select(user, "dense_1")
    user.press("H")
    assert user.scene.node_rect("dense_1").height() < 40


@gesture
def rename(user, hesitate):
    user.double_click(user.node("dense_1"))
    searching(user, "<b>First</b> & m", hesitate)
    assert user.scene.nodes["dense_1"].card.title == "<b>First</b> & m"
    assert "&lt;b&gt;First" in tip_on(user, user.node("dense_1"))


def framing(user, hesitate=lambda: None):
    select(user, "dense_1", "dense_2")
    user.press("Ctrl+J")
    searching(user, "Hidden", hesitate)
    return user.graph.annotations["frame_1"]


@gesture
def frame(user, hesitate):
    box = box_around(framing(user, hesitate))
    assert [name for name in CHAIN if box.holds(box_of(user.graph, name))] == ["dense_1", "dense_2"]


@gesture
def move_a_frame_with_its_nodes(user, hesitate):
    title = user.on_scene(QPointF(*framing(user).position) + QPointF(90, 12))
    before = {name: user.node(name) for name in CHAIN}
    user.drag(title, title + QPoint(0, -40), midway=hesitate)
    assert [name for name in CHAIN if user.node(name) != before[name]] == ["dense_1", "dense_2"]


@gesture
def resize_a_frame(user, hesitate):
    corner = user.on_scene(QPointF(*box_around(before := framing(user))[2:]) - QPointF(4, 4))
    user.drag(corner, corner + QPoint(0, 50), midway=hesitate)
    assert user.graph.annotations["frame_1"].size[1] > before.size[1] + 30


@gesture
def note(user, hesitate):
    user.click(empty(user))
    user.press("N")
    user.type("Try a wider layer")
    user.press("Shift+Return")
    searching(user, "next", hesitate)
    assert user.graph.annotations["note_1"].text == "Try a wider layer\nnext"


@gesture
def describe(user, hesitate):
    user.double_click(user.on_scene(QPointF(*user.scene.description_box.corner) + QPointF(20, 12)))
    searching(user, "Mine", hesitate)
    assert user.graph.description == "Mine"


@gesture
def tidy(user, hesitate):
    user.drag(user.node("dense_3"), user.node("dense_1") + QPoint(10, 20))
    user.press("L")
    assert sorted(CHAIN, key=lambda name: user.graph.nodes[name].position[0]) == CHAIN


@gesture
def choose_from_the_menu(user, hesitate):
    user.drag(user.node("dense_2"), user.node("dense_2"), RIGHT)
    menu = QApplication.activePopupWidget()
    QTest.mouseClick(
        menu, Qt.MouseButton.LeftButton, PLAIN, menu.actionGeometry(user.window.commands["take_out"]).center()
    )
    assert "dense_2" in user.graph.nodes and chain_of(user.graph) == [name for name in CHAIN if name != "dense_2"]


@pytest.mark.parametrize("play", GESTURES)
def test_a_gesture_can_be_cancelled_and_is_one_undo_step(spirals, play):
    history, first, counts = spirals.document.history, shown(spirals), []

    def hesitate():
        counts.append(history.count())
        spirals.press("Escape")
        raise Cancelled

    try:
        play(spirals, hesitate)
    except Cancelled:
        for button in (Qt.MouseButton.LeftButton, RIGHT):
            if QApplication.mouseButtons() & button:
                QTest.mouseRelease(spirals.window.windowHandle(), button, PLAIN, empty(spirals))
        shown(spirals)
        assert [history.count()] == counts and not spirals.window.search_popup.isVisible()
        history.setIndex(0)
        assert shown(spirals) == first
        spirals.document.select()
        spirals.canvas.setFocus()
        spirals.canvas.snap_to_grid = False
        spirals.window.commands["snapping"].setChecked(False)
        play(spirals, lambda: None)
    prepared = counts[0] if counts else int(play in (delete_a_reroute_point, cut_and_paste, tidy))
    assert history.count() == prepared + 1 and overlaps(spirals.graph) == []
    after = shown(spirals)
    spirals.window.activateWindow()
    for _ in range(prepared + 1):
        spirals.press("Ctrl+Z")
    assert shown(spirals) == first
    history.setIndex(history.count())
    assert shown(spirals) == after


def test_an_error_offers_its_fix_on_the_canvas_and_by_key(user):
    user.open_graph(api.new(template="digits"))
    user.document.select(["flatten_1"])
    user.press("Del")
    broken = shown(user)[0]
    (name,) = {problem.node for problem in user.document.analysis.errors}
    user.wait(lambda: any(one.fix for one in user.canvas.callouts))
    place = user.canvas.mapTo(user.window, user.canvas.callouts[0].button.center().toPoint())
    user.drag(place, place - QPoint(0, 200))
    assert shown(user)[0] == broken
    user.click(place)
    assert not user.document.analysis.errors
    user.press("Ctrl+Z")
    assert shown(user)[0] == broken
    user.document.select([name])
    user.press("Ctrl+.")
    user.press("Return")
    assert not user.document.analysis.errors


def test_a_whole_network_is_typed_and_trained_with_no_mouse(user):
    user.press("Ctrl+N")
    for line in ("images sample:digits", "conv 8 relu", "MaxPool2d", "flat", "dense target", "CrossEntropyLoss"):
        user.press("Tab")
        user.say(line)
    user.settle()
    assert len(chain_of(user.graph)) == 6 and user.document.analysis.problems == [] and overlaps(user.graph) == []
    assert user.canvas.in_view.holds(user.scene.nodes["cross_entropy_1"].box)
    for _ in range(4):
        user.press("Left")
    user.press("Return")
    user.press("Ctrl+A")
    user.say("4")
    assert user.graph.nodes["conv2d_1"].settings == {"filters": 4, "activation": "relu"}
    user.press("F5")
    user.wait(lambda: user.session.state.history.last_step > 3)


def test_nodes_are_pasted_into_another_window_with_their_blocks(spirals, qtbot):
    select(spirals, "dense_1", "dense_2")
    spirals.press("Ctrl+G")
    spirals.press("Ctrl+A")
    spirals.press("Ctrl+C")
    other = User(MainWindow())
    with qtbot.waitActive(other.window):
        other.window.show()
    try:
        other.press("Ctrl+N")
        other.press("Ctrl+V")
        other.settle()
        assert other.document.analysis.parameters == spirals.document.analysis.parameters > 0
        assert chain_of(other.graph) == chain_of(spirals.graph)
        QApplication.clipboard().setText('{"format": 1, "nodes": 3}')
        other.press("Ctrl+V")
        assert "holds no nodes" in other.message and other.document.history.count() == 1
    finally:
        other.document.history.setClean()
        other.window.close()


def test_find_goes_into_blocks_and_brings_the_node_into_view(spirals):
    select(spirals, "dense_2")
    spirals.press("Ctrl+G")
    spirals.canvas.pan_by(QPointF(5000, 0))
    for text, path in (("dense_3", "dense_3"), ("dense 2", "group_1/dense_2")):
        spirals.press("Ctrl+F")
        spirals.say(text)
        assert spirals.document.current == path
        assert spirals.canvas.in_view.holds(spirals.scene.nodes[spirals.document.selected[0]].box)


def test_the_minimap_shows_while_something_is_out_of_view_and_leads_there(spirals):
    minimap, canvas = spirals.canvas.minimap, spirals.canvas
    assert not minimap.isVisible()
    canvas.zoom_by(3)
    spirals.wait(minimap.isVisible, seconds=10)
    assert not canvas.in_view.meets(spirals.scene.nodes["toy_1"].box)
    spirals.click(minimap.mapTo(spirals.window, QPoint(20, minimap.height() // 2)))
    assert canvas.in_view.meets(spirals.scene.nodes["toy_1"].box)
    spirals.press("F")
    assert not minimap.isVisible()


def test_a_trackpad_pans_and_pinches_about_the_pointer(spirals):
    canvas, start = spirals.canvas, spirals.node("dense_1")
    local, nothing = QPointF(canvas.mapFrom(spirals.window, start)), Qt.MouseButton.NoButton
    scroll = QWheelEvent(
        local, local, QPoint(12, -9), QPoint(24, -18), nothing, PLAIN, Qt.ScrollPhase.ScrollUpdate, False
    )
    QApplication.sendEvent(canvas, scroll)
    assert spirals.node("dense_1") - start == QPoint(12, -9)
    zoom, local, device = canvas.zoom, local + QPointF(12, -9), QPointingDevice.primaryPointingDevice()
    pinch = QNativeGestureEvent(Qt.NativeGestureType.ZoomNativeGesture, device, 2, local, local, local, 0.5, QPointF())
    QApplication.sendEvent(canvas, pinch)
    assert canvas.zoom == 1.5 * zoom and (spirals.node("dense_1") - start - QPoint(12, -9)).manhattanLength() <= 1


def test_a_drag_past_the_edge_pans(spirals):
    left = spirals.canvas.in_view.left
    beyond = spirals.at(spirals.canvas.width() + 30, 100)
    spirals.drag(
        spirals.node("dense_1"), beyond, midway=lambda: spirals.wait(lambda: spirals.canvas.in_view.left > left + 50)
    )
    assert spirals.graph.nodes["dense_1"].position[0] > left + spirals.canvas.width() / spirals.canvas.zoom


def test_tidying_a_large_graph_shows_progress_and_can_be_cancelled(user):
    builder = api.GraphBuilder()
    x = builder.add("toy")
    for index in range(500):
        x = builder.add("relu", x, id=f"relu_{index}")
    user.open_graph(builder.graph)
    background, before, stages = user.document.background, shown(user), []
    user.wait(lambda: not background.busy_with("memory"))
    with pytest.MonkeyPatch.context() as patch:
        from gradwire.nodes.document import layout

        report, held = layout.report_progress, True

        def slowly(*given):
            while held:
                report(*given)

        patch.setattr(layout, "report_progress", slowly)
        background.progressed.connect(stages.append)
        user.press("L")
        user.click(user.button("Cancel"))
        user.wait(lambda: "cancelled" in user.message)
    assert stages[0][0] == "Tidying" and shown(user) == before
    user.press("L")
    user.wait(user.document.history.count)
    assert 1 < user.scene.extent.size[0] / user.scene.extent.size[1] < 3.5

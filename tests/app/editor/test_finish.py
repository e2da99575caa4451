"""What keeps the editor readable, and its gestures as one expects them from other node editors."""

from itertools import combinations

import pytest
from PySide6.QtCore import QPoint, QRect, QRectF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

from gradwire.app import api
from gradwire.nodes.document.cards import box_around
from support.canvas import overlaps, shown


def point_at(user, place):
    QTest.mouseMove(user.window.windowHandle(), place)
    QApplication.processEvents()


def card_on_screen(user, name):
    frame = user.scene.node_rect(name)
    return QRect(user.on_scene(frame.topLeft()), user.on_scene(frame.bottomRight()))


def test_every_template_opens_in_full_detail_with_no_wire_under_a_card(user):
    for name in user.window.welcome.tiles:
        user.window.files.new(name)
        QApplication.processEvents()
        assert user.canvas.zoom >= 0.68 and overlaps(user.graph) == [], name
        assert [one for one, item in user.scene.nodes.items() if user.scene.is_crossed(item.box.grown(-14))] == [], name


@pytest.mark.parametrize("zooms", [0, 4])
def test_an_error_at_the_edge_is_shown_whole_and_at_one_size(user, zooms):
    user.open_graph(api.new(template="digits"))
    user.click(user.node("flatten_1"))
    user.press("Del")
    for _ in range(zooms):
        user.press("Ctrl+-")
    user.wait(lambda: any(one.fix for one in user.canvas.callouts))
    (callout,) = user.canvas.callouts
    assert QRectF(user.canvas.rect()).contains(callout.area) and callout.area.width() == 250
    assert not card_on_screen(user, callout.node).intersects(callout.area.toRect().translated(user.at(0, 0)))
    user.click(user.at(*callout.button.center().toPoint().toTuple()))
    assert not user.document.analysis.errors


def test_the_messages_of_neighbours_do_not_cover_one_another(spirals):
    for name in ("dense_1", "dense_2", "dense_3"):
        spirals.document.configure(name, {"units": -1})
    spirals.click(spirals.node("dense_3"))
    spirals.wait(lambda: len(spirals.canvas.callouts) > 1 and spirals.canvas.callouts[0].node == "dense_3")
    assert not any(one.area.intersects(other.area) for one, other in combinations(spirals.canvas.callouts, 2))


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


def test_search_leaves_the_node_in_view_that_it_adds_after(spirals):
    spirals.click(spirals.node("dense_1"))
    point_at(spirals, spirals.node("dense_1") + QPoint(2, 2))
    spirals.press("Tab")
    assert spirals.window.search_popup.isVisible()
    assert not spirals.window.search_popup.geometry().intersects(card_on_screen(spirals, "dense_1"))


def test_a_node_dropped_on_a_wire_joins_the_row(spirals):
    spirals.drag(spirals.in_palette("Dense"), spirals.on_wire("dense_2") + QPoint(0, 12))
    nodes = spirals.graph.nodes
    assert spirals.graph.incoming["dense_2"]["input"].source == "dense_4"
    assert nodes["dense_4"].position[1] == nodes["dense_2"].position[1]


def test_the_canvas_has_the_keys_after_a_cancelled_drag_from_the_palette(spirals):
    spirals.drag(spirals.in_palette("Dense"), spirals.at(200, 400), midway=lambda: spirals.press("Escape"))
    assert spirals.canvas.hasFocus() and spirals.document.history.count() == 0


def test_a_new_note_keeps_clear_of_wires(spirals):
    point_at(spirals, spirals.on_wire("cross_entropy_1", "target") - QPoint(0, 20))
    spirals.press("N")
    spirals.say("Try it wider")
    (note,) = spirals.graph.annotations.values()
    assert box_around(note).top > spirals.scene.wires[spirals.graph.incoming["cross_entropy_1"]["target"]].stops[-1][1]


def test_a_long_description_does_not_spread_the_inspector(user):
    user.click(user.window.welcome.tiles["gan"])
    user.settle()
    heading = user.window.node_panel.heading
    assert heading.height() == heading.heightForWidth(heading.width())


def test_a_skip_is_typed_into_the_free_input_and_stays_in_sight(spirals):
    spirals.click(spirals.node("dense_2"))
    spirals.press("Tab")
    spirals.say("add")
    spirals.press("W")
    spirals.say("toy")
    assert {wire.source for wire in spirals.graph.incoming["add_1"].values()} == {"dense_2", "toy_1"}
    spirals.press("Ctrl+Z")
    spirals.press("W")
    spirals.say("dense_1")
    assert not spirals.document.analysis.errors and not spirals.scene.is_crossed(
        spirals.scene.nodes["dense_2"].box.grown(-14)
    )


def test_the_outline_opens_with_half_of_its_side(spirals):
    spirals.press("Ctrl+3")
    QApplication.processEvents()
    docks = spirals.window.workbench.docks
    assert docks["outline"].height() == pytest.approx(docks["palette"].height(), abs=4)
    title = spirals.window.outline.findChild(QLabel, options=Qt.FindChildOption.FindDirectChildrenOnly)
    assert title.contentsRect().height() >= title.fontMetrics().height()


def test_a_paste_that_is_wider_than_the_view_is_shown_whole(user):
    user.open_graph(api.new(template="unet"))
    for keys in ("A", "Ctrl+C", "Ctrl+N", "Ctrl+V"):
        user.press(keys)
    assert len(user.graph.nodes) == 8 and user.canvas.in_view.holds(user.scene.extent.grown(-26))


def test_a_message_keeps_off_the_cards_in_a_small_window(user):
    user.window.resize(1280, 720)
    user.window.files.new("fashion-cnn")
    user.settle()
    toast, cards = user.canvas.toast, [card_on_screen(user, name) for name in user.graph.nodes]
    user.document.informed.emit("A message that takes two lines. " * 4)
    place = QRect(toast.mapTo(user.window, QPoint()), toast.size())
    centred = place.translated(user.canvas.rect().center().x() - toast.geometry().center().x(), 0)
    assert any(map(centred.intersects, cards)) and not any(map(place.intersects, cards))
    assert user.canvas.rect().contains(toast.geometry())

"""Cards keep clear of one another, and a wire's label keeps clear of them."""

from itertools import pairwise

import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QApplication

from gradwire.app.editor.canvas.painting import label_area
from gradwire.nodes.document import MoveNode
from gradwire.nodes.document.cards import WIDTH, box_around
from support.canvas import overlaps, point_at


def test_cards_that_are_dropped_edge_to_edge_leave_a_gap_and_can_be_wired(user):
    user.window.files.new()
    user.settle()
    start = user.canvas.to_scene(QPointF(140, 150))
    for place in range(3):
        user.drag(user.in_palette("Dense"), user.on_scene(start + QPointF(place * WIDTH, 0)))
    for first, second in pairwise(item.box for item in user.scene.nodes.values()):
        assert second.left - first.right >= 20 and abs(second.top - first.top) <= 2
    user.drag(user.output("dense_1"), user.input("dense_2"))
    assert [(wire.source, wire.target) for wire in user.graph.wires] == [("dense_1", "dense_2")]


def test_a_card_that_is_moved_onto_another_lands_beside_it_in_one_undo_step(user):
    user.window.files.new("spirals")
    user.settle()
    before = user.graph.nodes["dense_1"].position
    user.drag(user.node("dense_1"), user.node("dense_3"))
    box = user.scene.nodes["dense_1"].box
    assert box.corner != before
    assert [item.name for item in user.scene.node_index.intersecting(box.grown(8))] == ["dense_1"]
    user.press("Ctrl+Z")
    assert user.graph.nodes["dense_1"].position == before


def test_a_wires_label_gives_way_to_a_card(user):
    user.window.files.new("spirals")
    user.settle()
    (wire,) = (item for item in user.scene.wires.values() if item.label)
    free = label_area(user.scene, wire, 17)
    user.document.do("move", MoveNode("dense_2", (round(free.left + free.size[0] / 2 - 80), round(free.top - 60))))
    area = label_area(user.scene, wire, 17)
    assert 100 < area.size[0] < free.size[0] / 2 and not user.scene.node_index.intersecting(area)


@pytest.mark.slow
def test_every_template_opens_in_full_detail_with_no_wire_under_a_card(user):
    for name in user.window.welcome.tiles:
        user.window.files.new(name)
        QApplication.processEvents()
        assert user.canvas.zoom >= 0.68 and overlaps(user.graph) == [], name
        assert [one for one, item in user.scene.nodes.items() if user.scene.is_crossed(item.box.grown(-14))] == [], name


def test_a_node_dropped_on_a_wire_joins_the_row(spirals):
    spirals.drag(spirals.in_palette("Dense"), spirals.on_wire("dense_2") + QPoint(0, 12))
    nodes = spirals.graph.nodes
    assert spirals.graph.incoming["dense_2"]["input"].source == "dense_4"
    assert nodes["dense_4"].position[1] == nodes["dense_2"].position[1]


def test_a_new_note_keeps_clear_of_wires(spirals):
    point_at(spirals, spirals.on_wire("cross_entropy_1", "target") - QPoint(0, 20))
    spirals.press("N")
    spirals.say("Try it wider")
    (note,) = spirals.graph.annotations.values()
    assert box_around(note).top > spirals.scene.wires[spirals.graph.incoming["cross_entropy_1"]["target"]].stops[-1][1]

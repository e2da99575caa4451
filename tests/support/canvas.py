"""Holding the canvas against the document."""

from itertools import combinations

from PySide6.QtCore import QEvent, QPointF, QRect
from PySide6.QtGui import QHelpEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from gradwire.app.editor.canvas.geometry import CardLayout
from gradwire.nodes.document import graph_text
from gradwire.nodes.document.cards import Box, box_of

EVERYWHERE = Box(-1e8, -1e8, 1e8, 1e8)


def shown(user):
    """The saved text and the cards, once the canvas is known to equal the document."""
    scene, graph = user.scene, user.document.place.graph
    assert {name: item.box for name, item in scene.nodes.items()} == {name: box_of(graph, name) for name in graph.nodes}

    def spot(name, port, is_output):
        node = graph.nodes[name]
        layout = CardLayout(*graph.ports(node), node.collapsed)
        if (port, is_output) not in layout.ports():  # It was deleted within its block.
            return layout.port_position(node.position, port, is_output)
        place = QPointF(*node.position) + layout.ports()[port, is_output]
        return place.x(), place.y()

    assert {wire: tuple(item.stops) for wire, item in scene.wires.items()} == {
        wire: (
            spot(wire.source, wire.source_port, True),
            *graph.points.get(wire, ()),
            spot(wire.target, wire.target_port, False),
        )
        for wire in graph.wires
    }
    assert (scene.annotations, scene.hidden, scene.selected) == (graph.annotations, set(), {*user.document.selected})
    for grid, items in ((scene.node_index, scene.nodes), (scene.wire_index, scene.wires)):
        assert set(grid.intersecting(EVERYWHERE)) == set(items.values())
        assert all(item in grid.intersecting(item.box) for item in items.values())
    return graph_text(user.graph), {name: item.card for name, item in scene.nodes.items()}


def overlaps(graph):
    boxes = {name: box_of(graph, name) for name in graph.nodes}
    return [(first, second) for first, second in combinations(boxes, 2) if boxes[first].meets(boxes[second])]


def chain_of(graph, last="cross_entropy_1"):
    """The ids along first inputs, from the data on."""
    names = [last]
    while wire := graph.incoming[names[0]].get(next((port.name for port in graph.ports(graph.nodes[names[0]])[0]), "")):
        names.insert(0, wire.source)
    return names


def tip_on(user, place):
    local = user.canvas.mapFrom(user.window, place)
    QApplication.sendEvent(user.canvas, QHelpEvent(QEvent.Type.ToolTip, local, user.canvas.mapToGlobal(local)))
    text = QToolTip.text()
    QToolTip.hideText()
    user.wait(lambda: not QToolTip.isVisible())
    return text


def point_at(user, place):
    QTest.mouseMove(user.window.windowHandle(), place)
    QApplication.processEvents()


def card_on_screen(user, name):
    frame = user.scene.node_rect(name)
    return QRect(user.on_scene(frame.topLeft()), user.on_scene(frame.bottomRight()))

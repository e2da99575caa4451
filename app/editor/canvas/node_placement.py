"""Where a new node goes, and how it is wired: after the selected one, on a wire, or to a port."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QPointF

from ....nodes import document as edits
from ....nodes.declaration import LossNode, NodeType
from ....nodes.document import AddWire, Edit, Graph, Position, Wire
from ....nodes.document.cards import FULL_HEIGHT, GAP, HEADER, WIDTH, Box
from ...authoring.port_compatibility import port_accepts
from ..state.places import PortAddress
from .scene import Scene

_MIN_GAPS, _DROP_GAP = (20, 8), 40
"""A card that is dropped nearer to another than the first, across and down, moves away to the second."""


def free_place(scene: Scene, corner: Position, size: Position = (WIDTH, FULL_HEIGHT + 22)) -> Position:
    """Return `corner`, or the nearest position below it at which a card covers no node."""
    x, y = round(corner[0]), round(corner[1])
    while covered := scene.node_index.intersecting(Box.at((x, y), *size).grown(10)):
        y = round(max(item.box.bottom for item in covered)) + 24
    return x, y


def spaced_place(scene: Scene, box: Box, name: str = "") -> Position:
    """Return the corner nearest to a dropped card's at which it leaves room for the ports and wires of other cards.

    `name` is that of the card, if it is on the canvas already.
    """
    width, height = box.size

    def neighbors(corner: Position, across: float, down: float) -> list[Box]:
        area = Box.at((corner[0] - across, corner[1] - down), width + 2 * across, height + 2 * down)
        return [item.box for item in scene.node_index.intersecting(area) if item.name != name]

    def distance(corner: Position) -> tuple[float, Position]:
        # A step along the row is preferred, since a network reads from left to right.
        return abs(corner[0] - box.left) + 2 * abs(corner[1] - box.top), corner

    if not neighbors(box.corner, *_MIN_GAPS):
        return box.corner
    corners: list[Position] = []
    for other in neighbors(box.corner, WIDTH, FULL_HEIGHT):
        corners += [(other.right + _DROP_GAP, box.top), (other.left - _DROP_GAP - width, box.top)]
        corners += [(box.left, other.bottom + _DROP_GAP), (box.left, other.top - _DROP_GAP - height)]
    free = [corner for corner in corners if not neighbors(corner, *_MIN_GAPS)]
    return min(free, key=distance) if free else free_place(scene, box.corner, box.size)


def input_for(scene: Scene, source: PortAddress, kind: type[NodeType], settings: Mapping[str, Any]) -> str | None:
    """Return a node type's first input that suits a port's output. A library block cannot be tried, and is trusted."""
    document = scene.document
    wire_type = document.carried_by(Wire(source.node, source.name, "", ""))
    ports = [port.name for port in kind.parse_leniently(settings).input_ports()]
    ports.sort(key=lambda port: (port == "target") != (source.name == "target"))
    accepts = partial(port_accepts, document.graph.registry, kind.name, settings)
    return next((port for port in ports if accepts(port, {port: wire_type})), None)


def attach(scene: Scene, port: PortAddress, corner: Position, key: str, settings: dict[str, Any]) -> None:
    """Add a node with a wire to a port, beside any wires that the port has."""
    document = scene.document
    item = document.offered()[key]
    node = item.kind.parse_leniently(item.settings | settings)

    def then(graph: Graph, name: str) -> Iterator[Edit]:
        if port.is_output:
            own = input_for(scene, port, item.kind, settings) or node.input_ports()[0].name
            yield AddWire(Wire(port.node, port.name, name, own))
        else:
            outputs = [one.name for one in node.output_ports()]
            own = port.name if port.name in outputs else outputs[0]
            yield edits.connect(graph, Wire(name, own, port.node, port.name))

    document.add_node(key, corner, settings, then)


def next_source(scene: Scene) -> PortAddress | None:
    """Return the output that would feed a node that is added now."""
    document = scene.document
    if wire := document.selected_wire:
        return PortAddress(wire.source, wire.source_port, True)
    outputs = scene.nodes[document.selected[-1]].layout.outputs if document.selected else ()
    return PortAddress(document.selected[-1], outputs[0].name, True) if outputs else None


def add_next(scene: Scene, key: str, point: QPointF, settings: dict[str, Any] | None = None) -> None:
    """Add a node on the selected wire, or after the selected node and before what that feeds, or else at a point."""
    document, graph, settings = scene.document, scene.graph, settings or {}
    node = document.offered()[key].kind.parse_leniently(settings)
    wires, source = list(filter(None, [document.selected_wire])), next_source(scene)
    if source and not wires:
        # What a loss compares with, such as an autoencoder's input, is no part of the chain.
        onward = (wire for wire in graph.outgoing[source.node] if wire.target_port != "target")
        wires = [wire for wire in onward if wire.source_port == source.name]
    if source is None or not node.input_ports():
        document.add_node(key, free_place(scene, (point.x(), point.y())), settings)
    elif wires and node.output_ports():
        corner = edits.place_on(graph, wires[0])
        document.add_node(key, corner, settings, lambda graph, name: edits.splice(graph, name, wires))
    else:
        x, y = graph.nodes[source.node].position
        # A loss lies low enough for the target's wire to pass under the layers.
        below = FULL_HEIGHT - HEADER - 6 if isinstance(node, LossNode) else 0
        attach(scene, source, free_place(scene, (x + WIDTH + GAP, y + below)), key, settings)

"""Putting nodes into a chain and taking them out, so that the chain stays whole and no card covers another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..declaration import Ports
from .cards import FULL_HEIGHT, GAP, WIDTH, Box, box_around, box_of, frame_around, frame_members
from .edits import AddNode, AddWire, Annotate, Batch, LazyBatch, MoveNode, RemoveWire, SetPoints, delete
from .graph import Edit, Graph, InvalidEdit, Node, Position, Wire

_CLEARANCE = 12


def _pushed(graph: Graph, name: str) -> dict[str, Box]:
    """Return where a node and those to its right must go, so that each clears the ones before it."""
    own, feeding = box_of(graph, name), graph.upstream([name])
    sources = {wire.source for wire in graph.incoming[name].values()}
    targets = {wire.target for wire in graph.outgoing[name]}
    behind = max((graph.nodes[source].position[0] for source in sources), default=own.left - WIDTH)
    moved: dict[str, Box] = {name: own}
    recent = [name]
    for other in sorted(graph.nodes.keys() - {name}, key=lambda other: (graph.nodes[other].position[0], other)):
        x = graph.nodes[other].position[0]
        if x + WIDTH + GAP <= own.left and not (other in targets and x > behind):
            continue
        if not (recent := [one for one in recent if moved[one].right + GAP > x]):
            break
        box, fed_by = box_of(graph, other), {wire.source for wire in graph.incoming[other].values()}
        level = [one for one in recent if moved[one].top < box.bottom and box.top < moved[one].bottom]
        if name in level and other not in targets and (other in feeding or x < own.left - WIDTH / 2):
            if x < own.right and len(moved) == 1:
                moved[name] = own = Box.at((max(own.left, box.right + GAP), own.top), *own.size)
            continue
        before = [
            one for one in fed_by if one in recent and x > (behind if one == name else graph.nodes[one].position[0])
        ]
        needed = max((moved[one].right + GAP for one in (*level, *before)), default=x)
        if needed > x + _CLEARANCE:
            moved[other] = Box.at((needed, box.top), *box.size)
            recent.append(other)
    return moved


def make_room(graph: Graph, name: str) -> Edit:
    """Return the edit that pushes cards aside for a node that has just been wired in.

    Frames grow to keep their nodes.
    """
    moved = _pushed(graph, name)
    shifts = {other: box.left - graph.nodes[other].position[0] for other, box in moved.items()}
    edits: list[Edit] = [MoveNode(other, box.corner) for other, box in moved.items() if shifts[other]]
    for wire, points in graph.points.items():
        ends = [shifts.get(wire.source, 0), shifts.get(wire.target, 0)]
        if any(ends):
            shifted = ((x + ends[0 if 2 * at + 1 < len(points) else 1], y) for at, (x, y) in enumerate(points))
            edits.append(SetPoints(wire, tuple(shifted)))
    for frame in (one for one in graph.annotations.values() if one.kind == "frame"):
        if held := [moved[other] for other in frame_members(graph, frame) if other in moved]:
            box = Box.around([box_around(frame), frame_around(held)._replace(top=frame.position[1])])
            edits.append(Annotate(frame.id, replace(frame, position=box.corner, size=box.size)))
    return Batch(tuple(edits))


def through_ports(graph: Graph, node: Node, wire: Wire) -> tuple[str, str] | None:
    """Return the input and output through which a wire would pass a node, or None if it cannot."""
    inputs, outputs = graph.ports(node)
    if not inputs or not outputs or node.id in (wire.source, wire.target):
        return None
    return inputs[0].name, outputs[0].name


def splice(graph: Graph, name: str, wires: Sequence[Wire]) -> Iterator[Edit]:
    """Yield the edits that lead wires from one port through a node that has no wires yet."""
    if not (ports := through_ports(graph, graph.nodes[name], wires[0])):
        raise InvalidEdit(
            f"{name} needs an input and an output to be inserted on a wire. Put it beside the wire instead."
        )
    for wire in wires:
        points = graph.points.get(wire, ())
        yield RemoveWire(wire)
        yield AddWire(replace(wire, source=name, source_port=ports[1]), points)
    yield AddWire(replace(wires[0], target=name, target_port=ports[0]))
    yield make_room(graph, name)


def place_on(graph: Graph, wire: Wire) -> Position:
    """Return the position for a node that is inserted on a wire."""
    source, target = graph.nodes[wire.source], graph.nodes[wire.target]
    (x, y), outputs = source.position, graph.ports(source)[1]
    if target.position[0] > x and len(graph.incoming[wire.target]) == 1:
        y = target.position[1]
    elif outputs and wire.source_port != outputs[0].name:
        y += FULL_HEIGHT + GAP
    return x + WIDTH + GAP, y


def insert_on(graph: Graph, wire: Wire, type_name: str, settings: Mapping[str, Any] | None = None) -> tuple[Edit, str]:
    """Return the edit that inserts a new node on a wire, and the node's id.

    The node takes whatever feeds the wire's input port when the edit is made.
    """
    name = graph.new_id(type_name)

    def steps(graph: Graph) -> Iterator[Edit]:
        if not (present := graph.incoming.get(wire.target, {}).get(wire.target_port)):
            raise InvalidEdit(f"There is no wire from {wire.source} to {wire.target}.")
        yield AddNode(Node(name, type_name, dict(settings or {}), place_on(graph, present)))
        yield from splice(graph, name, [present])

    return LazyBatch(steps), name


def bridging_wires(graph: Graph, names: Iterable[str]) -> list[Wire]:
    """Return the wires that close the gaps which these nodes would leave.

    Each starts at what fed a node's first input.
    """
    gone, origins = set(names), dict[tuple[str, str], Wire | None]()

    def feeding(wire: Wire) -> Wire | None:
        (inputs, outputs), wired = graph.ports(graph.nodes[wire.source]), graph.incoming[wire.source]
        if wire.source_port in wired or [wire.source_port] != [port.name for port in outputs[:1]]:
            return wired.get(wire.source_port)
        return next((wired[port.name] for port in inputs if port.name in wired), None)

    def origin(wire: Wire | None) -> Wire | None:
        passed = []
        while wire and wire.source in gone:
            key = wire.source, wire.source_port
            passed.append(key)
            wire = origins[key] if key in origins else feeding(wire)
        origins.update(dict.fromkeys(passed, wire))
        return wire

    leaving = [wire for name in sorted(gone) for wire in graph.outgoing[name] if wire.target not in gone]
    return [
        replace(wire, source=found.source, source_port=found.source_port) for wire in leaving if (found := origin(wire))
    ]


def dissolve(graph: Graph, names: Sequence[str]) -> Edit:
    """Return the edit that deletes nodes, and reconnects the chains that they were in."""
    return Batch((delete(graph, names), *map(AddWire, bridging_wires(graph, names))))


def detach(graph: Graph, names: Sequence[str]) -> Edit:
    """Return the edit that takes nodes out of their chains, and reconnects those. Wires among the nodes stay."""
    own = set(names)
    wires = [wire for name in names for wire in graph.wires_at(name)]
    cut = [RemoveWire(wire) for wire in wires if not {wire.source, wire.target} <= own]
    return Batch((*cut, *map(AddWire, bridging_wires(graph, names))))


def _matched(old: Ports, new: Ports) -> dict[str, str]:
    """Map old ports to new ones: by name where possible, and else in order."""
    same = {port.name: port.name for port in old if any(port.name == other.name for other in new)}
    left, free = ([port.name for port in side if port.name not in same] for side in (old, new))
    return same | dict(zip(left, free, strict=False))


def replace_node(
    graph: Graph, name: str, type_name: str, settings: Mapping[str, Any] | None = None
) -> tuple[Edit, str]:
    """Return the edit that replaces a node by one of another type, and the new id. Wires and shared settings stay."""
    old, new_name = graph.nodes[name], graph.new_id(type_name)

    def steps(graph: Graph) -> Iterator[Edit]:
        kind, before = graph.registry[type_name], graph.ports(old)
        chosen = {key: value for key, value in old.settings.items() if key not in old.automatic}
        shared = {key: value for key, value in chosen.items() if key in kind.declared() and key != "inner"}
        if "inputs" in kind.declared() and len(graph.incoming[name]) > kind.declared()["inputs"].default:
            shared["inputs"] = len(graph.incoming[name])
        valid = kind.parse_leniently(shared).model_fields_set
        kept = {key: value for key, value in shared.items() if key in valid} | dict(settings or {})
        node = Node(new_name, type_name, kept, old.position, label=old.label, collapsed=old.collapsed)
        inputs, outputs = map(_matched, before, graph.ports(node))
        wires = [
            AddWire(replace(wire, target=node.id, target_port=inputs[port]), graph.points.get(wire, ()))
            for port, wire in graph.incoming[name].items()
            if port in inputs
        ] + [
            AddWire(replace(wire, source=node.id, source_port=outputs[wire.source_port]), graph.points.get(wire, ()))
            for wire in graph.outgoing[name]
            if wire.source_port in outputs
        ]
        yield Batch((delete(graph, [name]), AddNode(node, list(graph.nodes).index(name)), *wires))

    return LazyBatch(steps), new_name

"""Small invertible edits, which address nodes by id, and the larger ones that are made of them.

Each class implements the protocol `Edit`: its `apply` changes a graph, and returns the edit that undoes it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from ...engine.errors import GradwireError
from ..storage.limits import MAX_BLOCK_SETTINGS, MAX_BLOCKS, MAX_NODES
from .blocks import BLOCK_PREFIX, may_expose
from .graph import Annotation, Block, Edit, Graph, InvalidEdit, Node, Position, Wire

__all__ = ["Edit"]

_ID = re.compile(r"[\w-]{1,100}")
_RESERVED_IDS = ("training",)


class _Unset(Enum):
    UNSET = 0


UNSET = _Unset.UNSET
"""The value of a setting that is left at its default."""


def _node(graph: Graph, node: str) -> Node:
    if node not in graph.nodes:
        raise InvalidEdit(f'There is no node "{node}". The nodes are: {", ".join(graph.nodes) or "none"}.')
    return graph.nodes[node]


def _require_wire(graph: Graph, wire: Wire) -> None:
    if graph.incoming.get(wire.target, {}).get(wire.target_port) != wire:
        raise InvalidEdit(f"There is no wire from {wire.source} to {wire.target}.")


def _update(graph: Graph, edit: Edit, node: str, **changes: Any) -> Node:
    """Change some fields of a node as part of `edit`, and return the node as it was."""
    before = _node(graph, node)
    graph.nodes[node] = replace(before, **changes)
    graph.announce(edit)
    return before


def _with(settings: Mapping[str, Any], name: str, value: Any) -> dict[str, Any]:
    return {key: kept for key, kept in {**settings, name: value}.items() if kept is not UNSET}


@dataclass(frozen=True)
class AddNode:
    """Add a node without wires."""

    node: Node
    index: int | None = None
    """Its place in the graph's order. By default the last."""

    def apply(self, graph: Graph) -> Edit:
        name = self.node.id
        if name in graph.nodes:
            raise InvalidEdit(f'Two nodes cannot share the id "{name}".')
        if not _ID.fullmatch(name) or name in _RESERVED_IDS:
            raise InvalidEdit(
                f'"{name[:100]}" cannot be a node\'s id. Use letters, digits, _ and -. The id "training" is reserved.'
            )
        if len(graph.nodes) >= MAX_NODES:
            raise InvalidEdit(
                f"A graph may have at most {MAX_NODES:,} nodes. Put recurring layers in a block, and repeat it."
            )
        graph.nodes[name], graph.incoming[name], graph.outgoing[name] = self.node, {}, []
        if self.index is not None:
            for later in list(graph.nodes)[self.index : -1]:
                graph.nodes[later] = graph.nodes.pop(later)
        graph.announce(self)
        return RemoveNode(name)


@dataclass(frozen=True)
class RemoveNode:
    """Remove a node that has no wires."""

    node: str

    def apply(self, graph: Graph) -> Edit:
        undo = AddNode(_node(graph, self.node), list(graph.nodes).index(self.node))
        if graph.wires_at(self.node):
            raise InvalidEdit(f"{self.node} still has wires. Remove them first.")
        del graph.nodes[self.node], graph.incoming[self.node], graph.outgoing[self.node]
        graph.announce(self)
        return undo


@dataclass(frozen=True)
class RemoveNodes:
    """Remove many nodes that have no wires, in one pass over the graph's order."""

    nodes: tuple[str, ...]

    def apply(self, graph: Graph) -> Edit:
        gone = {_node(graph, name).id for name in self.nodes}
        if wired := [name for name in self.nodes if graph.wires_at(name)]:
            raise InvalidEdit(f"{wired[0]} still has wires. Remove them first.")
        additions = tuple(AddNode(node, at) for at, node in enumerate(graph.nodes.values()) if node.id in gone)
        for name in dict.fromkeys(self.nodes):
            del graph.nodes[name], graph.incoming[name], graph.outgoing[name]
            graph.announce(RemoveNode(name))
        return _RestoreNodes(additions)


@dataclass(frozen=True)
class _RestoreNodes:
    additions: tuple[AddNode, ...]

    def apply(self, graph: Graph) -> Edit:
        others, places = iter(list(graph.nodes)), {one.index: one.node.id for one in self.additions}
        Batch(tuple(AddNode(one.node) for one in self.additions)).apply(graph)
        for name in [places.get(index) or next(others) for index in range(len(graph.nodes))]:
            graph.nodes[name] = graph.nodes.pop(name)
        return RemoveNodes(tuple(places.values()))


@dataclass(frozen=True)
class SetLabel:
    """Give a node the user's own name, or with "" its type's title."""

    node: str
    label: str

    def apply(self, graph: Graph) -> Edit:
        return SetLabel(self.node, _update(graph, self, self.node, label=self.label).label)


@dataclass(frozen=True)
class SetCollapsed:
    """Collapse or expand a node's card."""

    node: str
    collapsed: bool

    def apply(self, graph: Graph) -> Edit:
        return SetCollapsed(self.node, _update(graph, self, self.node, collapsed=self.collapsed).collapsed)


@dataclass(frozen=True)
class MoveNode:
    """Move a node's card."""

    node: str
    position: Position

    def apply(self, graph: Graph) -> Edit:
        return MoveNode(self.node, _update(graph, self, self.node, position=self.position).position)


@dataclass(frozen=True)
class SetSetting:
    """Change one setting, without validating it. UNSET restores the default."""

    node: str | None
    """None for the training settings."""
    name: str
    value: Any
    automatic: bool = False
    """Whether the editor chose the value, and may choose another later."""

    def apply(self, graph: Graph) -> Edit:
        before: Mapping[str, Any]
        was_automatic = False
        if self.node is None:
            before = graph.training
            graph.training = _with(before, self.name, self.value)
        else:
            node = _node(graph, self.node)
            before, was_automatic = node.settings, self.name in node.automatic
            automatic = node.automatic | {self.name} if self.automatic else node.automatic - {self.name}
            graph.nodes[self.node] = replace(node, settings=_with(before, self.name, self.value), automatic=automatic)
        graph.announce(self)
        return SetSetting(self.node, self.name, before.get(self.name, UNSET), was_automatic)


@dataclass(frozen=True)
class AddWire:
    """Add a wire to a free input, optionally routed through `points`."""

    wire: Wire
    points: tuple[Position, ...] = ()

    def apply(self, graph: Graph) -> Edit:
        _node(graph, self.wire.source)
        _node(graph, self.wire.target)
        if reason := graph.wire_error(self.wire):
            raise InvalidEdit(reason)
        graph.link(self.wire, self.points)
        graph.announce(self)
        return RemoveWire(self.wire)


@dataclass(frozen=True)
class RemoveWire:
    """Remove a wire."""

    wire: Wire

    def apply(self, graph: Graph) -> Edit:
        _require_wire(graph, self.wire)
        points = graph.points.pop(self.wire, ())
        del graph.incoming[self.wire.target][self.wire.target_port]
        graph.outgoing[self.wire.source].remove(self.wire)
        graph.announce(self)
        return AddWire(self.wire, points)


@dataclass(frozen=True)
class SetPoints:
    """Route a wire through these points."""

    wire: Wire
    points: tuple[Position, ...]

    def apply(self, graph: Graph) -> Edit:
        _require_wire(graph, self.wire)
        before = graph.points.pop(self.wire, ())
        if self.points:
            graph.points[self.wire] = self.points
        graph.announce(self)
        return SetPoints(self.wire, before)


@dataclass(frozen=True)
class Annotate:
    """Add or replace a note or a frame, or with None remove it."""

    name: str
    annotation: Annotation | None

    def apply(self, graph: Graph) -> Edit:
        before = graph.annotations.pop(self.name, None)
        if self.annotation:
            graph.annotations[self.name] = self.annotation
        graph.announce(self)
        return Annotate(self.name, before)


@dataclass(frozen=True)
class SetDescription:
    """Change the graph's description."""

    description: str

    def apply(self, graph: Graph) -> Edit:
        before, graph.description = graph.description, self.description
        graph.announce(self)
        return SetDescription(before)


COSMETIC = MoveNode, SetLabel, SetCollapsed, SetPoints, Annotate, SetDescription
"""The edits that change nothing of the network."""


@dataclass(frozen=True)
class DefineBlock:
    """Add or replace one of the graph's blocks, or with None remove it."""

    name: str
    block: Block | None

    def apply(self, graph: Graph) -> Edit:
        if not _ID.fullmatch(self.name):
            raise InvalidEdit(f'"{self.name[:100]}" cannot be a block\'s name. Use letters, digits, _ and -.')
        names = [exposed.name for exposed in self.block.settings] if self.block else []
        if len(names) > MAX_BLOCK_SETTINGS:
            raise InvalidEdit(
                f"A block may have at most {MAX_BLOCK_SETTINGS} settings. Compute some from others with expressions."
            )
        if odd := [name for name in names if not may_expose(name) or names.count(name) > 1]:
            raise InvalidEdit(
                f'"{odd[0][:50]}" cannot name a setting of this block. '
                "Choose another name, with lower-case letters, digits and _."
            )
        blocks = graph.registry.blocks
        before = blocks.get(self.name)
        if self.block and not before and len(blocks) >= MAX_BLOCKS:
            raise InvalidEdit(
                f"A graph may have at most {MAX_BLOCKS:,} blocks. Replace similar blocks with one that has settings."
            )
        if self.block is None:
            blocks.pop(self.name, None)
        else:
            blocks[self.name] = self.block
            try:
                defaults = {exposed.name: exposed.default for exposed in self.block.settings}
                graph.registry[BLOCK_PREFIX + self.name].parse(defaults)
            except GradwireError as error:
                DefineBlock(self.name, before).apply(graph)
                raise InvalidEdit(str(error)) from None
        graph.announce(self)
        return DefineBlock(self.name, before)


@dataclass(frozen=True)
class Batch:
    """Apply several edits atomically: all of them, or none."""

    edits: tuple[Edit, ...]

    def apply(self, graph: Graph) -> Edit:
        return _apply_all(graph, self.edits)


@dataclass(frozen=True)
class LazyBatch:
    """A Batch whose edits come from a generator, so that each can look at what those before it have done."""

    make: Callable[[Graph], Iterable[Edit]]

    def apply(self, graph: Graph) -> Edit:
        return _apply_all(graph, self.make(graph))


def _apply_all(graph: Graph, edits: Iterable[Edit]) -> Edit:
    undo: list[Edit] = []
    try:
        for edit in edits:
            undo.append(edit.apply(graph))
    except GradwireError:
        Batch(tuple(reversed(undo))).apply(graph)
        raise
    return Batch(tuple(reversed(undo)))


@dataclass(frozen=True)
class EditOther:
    """Apply an edit to another graph, such as a block's body, and tell this graph's listeners."""

    other: Graph
    edit: Edit

    def apply(self, graph: Graph) -> Edit:
        undo = EditOther(self.other, self.other.apply(self.edit))
        graph.announce(self)
        return undo


def connect(graph: Graph, wire: Wire, instead_of: Wire | None = None) -> Edit:
    """Return the edit that adds a wire, replacing `instead_of` and the wire that its input port had."""
    old = dict.fromkeys([instead_of, graph.incoming[wire.target].get(wire.target_port)])
    return Batch((*(RemoveWire(gone) for gone in old if gone), AddWire(wire)))


def delete(graph: Graph, nodes: Iterable[str], wires: Iterable[Wire] = ()) -> Edit:
    """Return the edit that removes nodes with their wires, and further wires."""
    nodes = list(nodes)
    attached = [wire for node in nodes for wire in graph.wires_at(node)]
    return Batch((*map(RemoveWire, dict.fromkeys([*attached, *wires])), RemoveNodes(tuple(nodes))))


def configure(graph: Graph, node: str | None, changes: Mapping[str, Any]) -> Edit:
    """Return the edit that changes settings, or with a `node` of None the training settings.

    Wires are removed with a port that disappears, and follow a label that moves to another port.
    """
    if node is None:
        return Batch(tuple(SetSetting(None, name, value) for name, value in changes.items()))
    settings = _node(graph, node).settings
    if kind := graph.registry.get(graph.nodes[node].type):
        changes = {**kind.implied_by(changes, settings), **changes}
    edits = tuple(SetSetting(node, name, value) for name, value in changes.items())
    for name, value in changes.items():
        settings = _with(settings, name, value)
    inputs, outputs = graph.ports(replace(graph.nodes[node], settings=settings))
    labels = {port.name: port.label for port in graph.ports(graph.nodes[node])[1]}
    by_label = {port.label: port.name for port in outputs if port.label}
    moved = {
        wire: replace(wire, source_port=port)
        for wire in graph.outgoing[node]
        if (port := by_label.get(labels.get(wire.source_port, ""), wire.source_port)) != wire.source_port
    }
    kept = {port.name for port in outputs} - {wire.source_port for wire in moved.values()}
    loose = [wire for name, wire in graph.incoming[node].items() if all(port.name != name for port in inputs)]
    loose += [wire for wire in graph.outgoing[node] if wire in moved or wire.source_port not in kept]
    return Batch((*map(RemoveWire, loose), *edits, *map(AddWire, moved.values())))

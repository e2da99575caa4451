"""The graph: nodes, wires and training settings, with settings kept as the user gave them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, Literal, Protocol

from ...engine.errors import GradwireError
from ..declaration import NodeType, Port, Ports, Registry
from .blocks import BLOCK_PREFIX, BlockInput, BlockOutput, ExposedFields, ExposedSetting, PortNode, block_type

Position = tuple[float, float]


class InvalidEdit(GradwireError):
    """Raised for an edit that would break the graph's structure."""


@dataclass(frozen=True)
class Node:
    """A node in a graph. Its settings are raw: they hold only what the user set, and are validated when lowered."""

    id: str
    type: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    position: Position = (0, 0)
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Keys of the file that this version does not know. They are written back."""
    mark: str = field(default_factory=partial(next, map(str, count())), compare=False, repr=False)
    """Tells this node from a later one with the same id, and stays with it through edits, undo and grouping.
    A run's weights follow it. It is not saved.
    """
    label: str = ""
    """The user's own name for it, which stands in place of its type's title."""
    collapsed: bool = False
    automatic: frozenset[str] = frozenset()
    """The settings that the editor chooses from the node's place in the network, until the user sets them."""


@dataclass(frozen=True)
class Wire:
    """A connection from an output port to an input port, given by node ids and port names."""

    source: str
    source_port: str
    target: str
    target_port: str


@dataclass(frozen=True)
class Annotation:
    """A note, or a frame around the nodes that lie within it. Neither bears on training."""

    id: str
    kind: Literal["note", "frame"]
    text: str
    position: Position
    size: Position
    color: str = ""


def stem_of(name: str) -> str:
    """Return an id without its number: `dense` for `dense_2`."""
    return re.sub(r"_\d+$", "", name)[:90]


def is_within(path: str, outer: str) -> bool:
    """Return whether a node's path is `outer`, or lies inside that block."""
    return f"{path}/".startswith(f"{outer}/")


class Edit(Protocol):
    """An invertible change to a graph."""

    def apply(self, graph: Graph) -> Edit:
        """Change the graph, or raise InvalidEdit and leave it. Returns the edit that undoes this one."""


class Graph:
    """Nodes, wires, annotations and training settings. Read the attributes freely, but change them only by `apply`.

    From Python, `new`, `load_graph` and `GraphBuilder` make one, and the jobs take it in place of a path.

    Example:
        >>> graph = api.new(template="penguins")
        >>> graph.nodes["dense_1"].type
        'dense'
    """

    def __init__(self, registry: Registry) -> None:
        self.registry = registry if isinstance(registry, GraphRegistry) else GraphRegistry(registry)
        self.nodes: dict[str, Node] = {}
        self.incoming: dict[str, dict[str, Wire]] = {}
        """By node, then by input port."""
        self.outgoing: dict[str, list[Wire]] = {}
        self.points: dict[Wire, tuple[Position, ...]] = {}
        """The points that a wire is routed through, if it has any."""
        self.wire_extra: dict[Wire, Mapping[str, Any]] = {}
        """Keys of the file that this version does not know. They outlast their wire, since undo may bring it back."""
        self.annotations: dict[str, Annotation] = {}
        self.training: dict[str, Any] = {}
        self.description = ""
        self.other_blocks: Any = []
        """What the file has as blocks that this version cannot read."""
        self.notes: Any = []
        """What the file has as notes that this version cannot read."""
        self.extra: dict[str, Any] = {}
        self.listeners: list[Callable[[Edit], None]] = []
        """Each is told of every single edit, after it is made."""

    @property
    def wires(self) -> list[Wire]:
        """All wires, in an order that does not depend on when they were added."""
        return [self.incoming[node][port] for node in self.nodes for port in sorted(self.incoming[node])]

    def wires_at(self, node: str) -> list[Wire]:
        """Return the wires into a node, and then those out of it."""
        return [*self.incoming[node].values(), *self.outgoing[node]]

    def with_block_bodies(self) -> list[Graph]:
        """Return this graph, and then the contents of each block that it defines."""
        return [self, *(block.body for block in self.registry.blocks.values())]

    def apply(self, edit: Edit) -> Edit:
        """Make an edit, and return the edit that undoes it."""
        return edit.apply(self)

    def announce(self, edit: Edit) -> None:
        """Tell the listeners of an edit that has been made."""
        for listener in self.listeners:
            listener(edit)

    def new_id(self, type_name: str) -> str:
        """Return the first free id for a node of this type, such as `dense_3`."""
        stem = type_name.removeprefix(BLOCK_PREFIX)[:90]
        return next(f"{stem}_{number}" for number in count(1) if f"{stem}_{number}" not in self.nodes)

    def fill_from(self, other: Graph, change: Callable[[Node], Node] = lambda node: node) -> Graph:
        """Copy another graph's nodes, wires and notes into this new one.

        `change` may alter any node, but not its id.
        """
        self.nodes = {name: change(node) for name, node in other.nodes.items()}
        self.incoming = {name: dict(wires) for name, wires in other.incoming.items()}
        self.outgoing = {name: list(wires) for name, wires in other.outgoing.items()}
        self.points, self.annotations = dict(other.points), dict(other.annotations)
        self.wire_extra, self.notes = other.wire_extra, other.notes
        return self

    def part(self, names: Iterable[str], annotations: Iterable[str] = ()) -> Graph:
        """Return the subgraph of some nodes and the wires among them."""
        found, chosen = Graph(self.registry), set(names)
        found.nodes = {name: node for name, node in self.nodes.items() if name in chosen}
        found.incoming, found.outgoing = {name: {} for name in found.nodes}, {name: [] for name in found.nodes}
        for wire in (wire for name in found.nodes for wire in self.incoming[name].values() if wire.source in chosen):
            found.link(wire, self.points.get(wire, ()))
        found.annotations = {name: self.annotations[name] for name in annotations}
        return found

    def class_of(self, node: Node) -> type[NodeType]:
        """Return a node's type, or the base class if this version does not know it."""
        return self.registry.get(node.type, NodeType)

    def ports(self, node: Node) -> tuple[Ports, Ports]:
        """Return a node's inputs and outputs. A node of unknown type has the ones that its wires use."""
        if node.type in self.registry:
            configured = self.registry[node.type].parse_leniently(node.settings)
            return configured.input_ports(), configured.output_ports()
        used = dict.fromkeys(wire.source_port for wire in self.outgoing[node.id])
        return tuple(map(Port, sorted(self.incoming[node.id]))), tuple(map(Port, sorted(used)))

    def upstream(self, starts: Iterable[str]) -> set[str]:
        """Return these nodes and all their ancestors."""
        return set(self._walk(starts, False))

    def _walk(self, starts: Iterable[str], forwards: bool) -> Iterator[str]:
        found = set(starts)
        waiting = list(found)
        while waiting:
            name = waiting.pop()
            yield name
            if forwards:
                ends = {wire.target for wire in self.outgoing[name]}
            else:
                ends = {wire.source for wire in self.incoming[name].values()}
            waiting += ends - found
            found |= ends

    def downstream(self, start: str) -> set[str]:
        """Return this node and all its descendants."""
        return set(self._walk([start], True))

    def feeds(self, first: str, last: str) -> bool:
        """Return whether a path leads from `first` to `last`. It searches from both ends, until either runs out."""
        walks = zip(self._walk([first], True), self._walk([last], False), strict=False)
        return any(ahead == last or behind == first for ahead, behind in walks)

    def ordered(self) -> list[str]:
        """Return the ids in topological order. Nodes on or behind a cycle are left out."""
        unmet = {node: len(wires) for node, wires in self.incoming.items()}
        order = [node for node in self.nodes if not unmet[node]]
        place = {node: index for index, node in enumerate(self.nodes)}
        for node in order:
            # The order of ops is the order of sums, so it must not depend on when a wire was drawn.
            for target in sorted((wire.target for wire in self.outgoing[node]), key=place.__getitem__):
                unmet[target] -= 1
                if not unmet[target]:
                    order.append(target)
        return order

    def wire_error(self, wire: Wire) -> str | None:
        """Return why a wire cannot be added, or None. A shape conflict is allowed, and shown as a problem."""
        if wire.source == wire.target:
            return "A node cannot feed itself. Connect it to another node."
        if self.feeds(wire.target, wire.source):
            return f"That would make a loop: {wire.target} already feeds {wire.source}. Wires must run one way."
        return None

    def link(self, wire: Wire, points: tuple[Position, ...] = ()) -> None:
        """Record a wire, checking all but cycles. For edits and the file reader."""
        for node in (wire.source, wire.target):
            if node not in self.nodes:
                raise InvalidEdit(f'A wire names the node "{node}", which is not in the graph.')
        if wire.target_port in self.incoming[wire.target]:
            raise InvalidEdit(
                f"The port {wire.target_port} of {wire.target} already has a wire. "
                "Combine inputs with Add or Concatenate."
            )
        self.incoming[wire.target][wire.target_port] = wire
        self.outgoing[wire.source].append(wire)
        if points:
            self.points[wire] = points


@dataclass(frozen=True)
class Block:
    """The definition of a user's block. Nodes use it through the type `block:NAME`."""

    name: str
    title: str
    body: Graph
    settings: tuple[ExposedSetting, ...] = ()
    description: str = ""
    extra: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """Keys of the file that this version does not know. They are written back."""


def port_nodes(body: Graph, kind: type[PortNode]) -> list[str]:
    """Return the ids of a block's input nodes or output nodes, in the order of its ports."""
    return [name for name, node in body.nodes.items() if node.type == kind.name]


def _ports(body: Graph, kind: type[PortNode]) -> Ports:
    names = port_nodes(body, kind)
    labels = (str(body.nodes[name].settings.get("label") or (name if len(names) > 1 else "")) for name in names)
    return tuple(Port(name, label, True, True) for name, label in zip(names, labels, strict=True))


class GraphRegistry(Mapping[str, type[NodeType]]):
    """The registry of a graph: the built-in node types and its own blocks. Its blocks' bodies share it."""

    def __init__(self, base: Registry) -> None:
        self.base = base
        self.blocks: dict[str, Block] = {}

    def block(self, type_name: str) -> Block | None:
        """Return the block that a type name refers to, or None for any other type."""
        return self.blocks.get(type_name.removeprefix(BLOCK_PREFIX)) if type_name.startswith(BLOCK_PREFIX) else None

    def __getitem__(self, type_name: str) -> type[NodeType]:
        if (block := self.block(type_name)) is None:
            return self.base[type_name]
        ports = _ports(block.body, BlockInput), _ports(block.body, BlockOutput)
        return block_type(block.name, block.title, block.description, *ports, ExposedFields(self.base, block.settings))

    def __iter__(self) -> Iterator[str]:
        return iter([*self.base, *(BLOCK_PREFIX + name for name in self.blocks)])

    def __len__(self) -> int:
        return len(self.base) + len(self.blocks)

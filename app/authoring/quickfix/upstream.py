"""Following a wire upstream through the nodes that the user drew, into blocks and out of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ....nodes.declaration import NodeType, WireType
from ....nodes.document import BlockInput, Graph, Wire, port_nodes
from ....nodes.lowering import Analysis


@dataclass(frozen=True)
class EditableNode:
    """A node that the user can edit."""

    path: str
    graph: Graph
    """The top level, or the body of one of the user's blocks."""
    id: str


class Outdated(Exception):
    """Raised when the graph has lost a node since it was analysed, as it has for a moment during an edit."""


def editable_node_at(graph: Graph, analysis: Analysis, path: str) -> EditableNode:
    """Return the node at an instance path or, if that lies in a built-in layer, the layer."""
    parts, prefix = path.split("/"), ""
    while True:
        if (name := parts.pop(0)) not in graph.nodes:
            raise Outdated
        block = graph.registry.block(graph.nodes[name].type)
        if not parts or block is None:
            return EditableNode(prefix + name, graph, name)
        graph, prefix = block.body, f"{prefix}{name}/"
        if prefix + parts[0] not in analysis.marks:  # It is a repeat's number.
            prefix += f"{parts.pop(0)}/"


def inputs_of(analysis: Analysis, path: str) -> list[Wire]:
    """Return the wires that lead into a node, or to the inputs within a built-in layer."""
    if path not in analysis.bodies:
        return list(analysis.nodes[path].wires)
    names, nodes = port_nodes(analysis.bodies[path], BlockInput), analysis.nodes
    ports = (nodes.get(f"{path}/{name}") or nodes.get(f"{path}/1/{name}") for name in names)  # Or the first repeat's.
    return [port.wires[0] for port in ports if port]


@dataclass(frozen=True)
class TraceStep:
    """One node of a trace: the types `before` and `after` it on its main input. A source has no `wire`."""

    site: EditableNode
    settings: NodeType
    wire: Wire | None
    before: WireType | None
    after: WireType

    @property
    def width_setting(self) -> str | None:
        """The setting that gives the size of its last axis, if it has one."""
        return next((name for name in ("units", "filters") if name in self.settings.declared()), None)

    @property
    def keeps_rank(self) -> bool:
        """Whether the node's output has as many axes as its input."""
        return self.before is not None and len(self.before.shape) == len(self.after.shape)


def trace_upstream(graph: Graph, analysis: Analysis, wire: Wire) -> Iterator[TraceStep]:
    """Trace a wire upstream, from the node that computes it back to a source."""
    while after := analysis.type_on(wire):
        node, site = analysis.nodes[wire.source], editable_node_at(graph, analysis, wire.source)
        is_built_in = wire.source in analysis.bodies and not graph.registry.block(node.settings.name)
        if analysis.passes_on(wire.source) and not is_built_in:
            wire = next((given for given in node.wires if given.target_port == wire.source_port), node.wires[0])
            continue
        if analysis.is_ensemble(wire.source):
            wire = analysis.from_first_member(wire)
            continue
        given = [(one, kind) for one in inputs_of(analysis, wire.source) if (kind := analysis.type_on(one))]
        if not given:
            yield TraceStep(site, node.settings, None, None, after)
            return
        wire, before = min(given, key=lambda pair: pair[1].shape[:-1] != after.shape[:-1])
        yield TraceStep(site, node.settings, wire, before, after)

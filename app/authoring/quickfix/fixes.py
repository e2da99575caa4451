"""A fix as plain data, which can be made on the graph or tried on a copy of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ....nodes.document import (
    Batch,
    Edit,
    EditOther,
    Graph,
    InvalidEdit,
    LazyBatch,
    MoveNode,
    Wire,
    configure,
    connect,
    detach,
    insert_on,
    splice,
)
from .adapters import NodeSpec
from .upstream import EditableNode


@dataclass(frozen=True)
class Insert:
    """An edit that puts nodes on the wire that leads to a port."""

    node: str
    port: str
    specs: tuple[NodeSpec, ...]

    def apply(self, graph: Graph) -> Edit:
        return graph.apply(LazyBatch(self._steps))

    def _steps(self, graph: Graph) -> Iterator[Edit]:
        for type_name, settings in self.specs:
            if (wire := graph.incoming.get(self.node, {}).get(self.port)) is None:
                raise InvalidEdit(f"Nothing is wired to the {self.port} of {self.node} any more.")
            yield insert_on(graph, wire, type_name, settings)[0]


@dataclass(frozen=True)
class MoveBefore:
    """An edit that takes a node out of its chain, and puts it on the wire that leads into another."""

    node: str
    other: str

    def apply(self, graph: Graph) -> Edit:
        return graph.apply(LazyBatch(self._steps))

    def _steps(self, graph: Graph) -> Iterator[Edit]:
        if self.node not in graph.nodes or "input" not in graph.incoming.get(self.other, {}):
            raise InvalidEdit(f"{self.node} can no longer go before {self.other}.")
        yield detach(graph, [self.node])
        yield MoveNode(self.node, graph.nodes[self.other].position)
        yield from splice(graph, self.node, [graph.incoming[self.other]["input"]])


@dataclass(frozen=True)
class Configure:
    """An edit that changes settings. It looks up the affected wires only when applied, so several can be batched."""

    node: str | None
    settings: Mapping[str, Any]

    def apply(self, graph: Graph) -> Edit:
        return graph.apply(configure(graph, self.node, self.settings))


@dataclass(frozen=True)
class Connect:
    """An edit that adds a wire, replacing the one that its input has when it is applied."""

    wire: Wire

    def apply(self, graph: Graph) -> Edit:
        if self.wire.target not in graph.nodes:
            raise InvalidEdit(f"{self.wire.target} is no longer in the graph.")
        return graph.apply(connect(graph, self.wire))


FixEdit = tuple[EditableNode, Edit]


@dataclass(frozen=True)
class Fix:
    """A quick fix: its button's label, and its edits, each with the node in whose graph it is made."""

    label: str
    changes: tuple[FixEdit, ...]

    def edit(self, graph: Graph) -> Edit:
        """Return one edit for the top-level graph. It may reach into blocks."""
        return Batch(tuple(edit if site.graph is graph else EditOther(site.graph, edit) for site, edit in self.changes))

    def tried_on(self, graph: Graph) -> Graph:
        """Return a copy of the graph with the fix applied. Blocks that it does not touch are shared."""
        types = type(graph.registry)(graph.registry.base)
        types.blocks = dict(graph.registry.blocks)
        copies = {one: Graph(types).fill_from(one) for one in {graph, *(site.graph for site, _ in self.changes)}}
        copies[graph].training = graph.training
        for name, block in types.blocks.items():
            types.blocks[name] = replace(block, body=copies.get(block.body, block.body))
        for site, edit in self.changes:
            copies[site.graph].apply(edit)
        return copies[graph]

"""Whether the graph on the canvas is still the one that a run trains."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ....nodes.document import Graph
from ....nodes.lowering import Analysis, LoweredNode, analyze_fitted
from ....nodes.runtime.schema import Schema
from ...authoring.graph_diff import changes
from ...authoring.graphs import copy_of
from ...runs.relinking import with_data_of

_DECISION = {"positive", "threshold", "threshold_for", "min_confidence"}
"""A loss's settings that act on its results, and not on training."""
_UNTRACKED = _DECISION | {"labels_path"}
"""The file of labels moves when the graph is saved, and is the same data there."""


def _contents(graph: Graph, names: set[str]) -> object:
    nodes = {
        node.id: (
            node.type,
            node.mark,
            {name: value for name, value in node.settings.items() if name not in _UNTRACKED},
        )
        for node in graph.nodes.values()
        if node.id in names
    }
    return nodes, {wire for wire in graph.wires if wire.target in names}


def _essence(node: LoweredNode) -> object:
    return (
        type(node.settings),
        node.settings.model_dump(exclude=_UNTRACKED),
        node.settings.bypass,
        node.wires,
        node.outputs,
    )


def _take_marks(graph: Graph, canvas: Graph) -> None:
    """Give a graph's nodes the marks and thresholds of those on the canvas that have the same ids and types."""
    for name, node in list(graph.nodes.items()):
        known = canvas.nodes.get(name)
        if known and known.type == node.type:
            settings = {key: value for key, value in node.settings.items() if key not in _DECISION}
            settings |= {key: value for key, value in known.settings.items() if key in _DECISION}
            graph.nodes[name] = replace(node, settings=settings, mark=known.mark)


@dataclass(frozen=True)
class GraphVersion:
    """A graph as it was at one moment, reduced to what matters for training."""

    analysis: Analysis
    key: object
    """Equal for graphs that train alike. A node that is not wired in yet does not count."""

    @classmethod
    def of(cls, graph: Graph, analysis: Analysis) -> GraphVersion:
        """Return the version of a graph as it is now."""
        needed = graph.upstream([*analysis.losses, *analysis.outputs])
        for node in map(graph.nodes.__getitem__, list(needed)):
            lenders = graph.class_of(node).parse_leniently(node.settings).references()
            needed |= graph.nodes.keys() & {name.partition("/")[0] for name in lenders}
        used = {node.settings.name for node in analysis.nodes.values()} | {graph.nodes[name].type for name in needed}
        blocks = {
            name: (block.settings, _contents(block.body, set(block.body.nodes)))
            for name, block in graph.registry.blocks.items()
            if analysis.waiting or f"block:{name}" in used
        }
        return cls(analysis, (_contents(graph, needed), blocks, dict(graph.training)))

    @classmethod
    def of_stored(cls, graph: Graph, schema: Schema, canvas: Graph) -> GraphVersion:
        """Return the version of a run that was read from disk. Training settings do not count, since it is not
        training.
        """
        own = copy_of(with_data_of(graph, canvas))
        own.training = dict(canvas.training)
        _take_marks(own, canvas)
        for name, block in own.registry.blocks.items():
            if name in canvas.registry.blocks:
                _take_marks(block.body, canvas.registry.blocks[name].body)
        own = own if changes(own, canvas) else canvas
        return cls.of(own, analyze_fitted(own, schema, training=True))

    @classmethod
    def unknown(cls, like: Analysis) -> GraphVersion:
        """Return a version that equals no other, for a run whose graph the window has not followed."""
        return cls(Analysis(like.training), object())

    @property
    def decisions(self) -> dict[str, dict[str, Any]]:
        """The positive class and threshold settings, by loss."""
        lowered = (name for name in self.analysis.losses if name in self.analysis.nodes)
        return {name: self.analysis.nodes[name].settings.model_dump(include=_DECISION) for name in lowered}

    def has(self, path: str, analysis: Analysis) -> bool:
        """Return whether a node is the same here as in another analysis."""
        then, now = self.analysis.nodes.get(path), analysis.nodes.get(path)
        return bool(then and now and (then is now or _essence(then) == _essence(now)))

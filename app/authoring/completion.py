"""Finishing what a user has just added or wired: the target's wire, and the node that a Dense needs before it."""

from __future__ import annotations

from collections.abc import Iterator

from ...nodes.declaration import DataNode, Family, LossNode, NodeType, WireType
from ...nodes.document import AddWire, Edit, Graph, Wire, insert_on
from ...nodes.lowering import Analysis, analyze
from .automatic_settings import hand_over_output_role


def _nodes_of(graph: Graph, kind: type[NodeType]) -> list[str]:
    used = {node.type for node in graph.nodes.values()}
    types = {name for name in used if issubclass(graph.registry.get(name, NodeType), kind)}
    return [node.id for node in graph.nodes.values() if node.type in types]


def _data_behind_open_losses(graph: Graph) -> dict[str, str]:
    """For each loss that lacks its target, return the data node that feeds it, if one does."""
    found: dict[str, str] = {}
    for loss in _nodes_of(graph, LossNode):
        if "target" in graph.incoming[loss] or all(port.name != "target" for port in graph.ports(graph.nodes[loss])[0]):
            continue
        upstream = graph.upstream([loss])
        for data in _nodes_of(graph, DataNode):
            if data in upstream and any(port.name == "target" for port in graph.ports(graph.nodes[data])[1]):
                found.setdefault(loss, data)
    return found


def dense_head(graph: Graph, loss: str) -> list[str]:
    """Return the Dense layers that end a network, from first to last, with only activations and norms between them."""
    layers: list[str] = []
    wire = graph.incoming[loss].get("prediction")
    while wire:
        node = graph.nodes[wire.source]
        kind = graph.registry.get(node.type)
        if node.type == "dense":
            layers.insert(0, node.id)
        elif kind is None or kind.family not in (Family.ACTIVATION, Family.NORMALIZE):
            break
        wire = graph.incoming[node.id].get("input")
    return layers


def _ways_to_one_row(given: WireType) -> tuple[str, ...]:
    """Return the types of the nodes that usually turn an image, a sequence or a text into one row."""
    if given.field and given.field.tokens:
        return "embedding", "mean_over_time"
    if given.field and given.field.category_index:
        return ("embedding",)
    return {2: ("mean_over_time",), 3: ("flatten",)}.get(len(given.shape), ())


class Completion:
    """Completes an edit that adds or wires nodes. Make one before that edit, and apply its `steps` after it.

    `graph` is the one that is edited, which is `top` or the body of one of its blocks.
    """

    def __init__(self, top: Graph, graph: Graph, analysis: Analysis) -> None:
        self._top, self._graph, self._analysis = top, graph, analysis
        self._old_nodes = set(graph.nodes)
        self._old_wires = {wire for wires in graph.outgoing.values() for wire in wires}
        self._old_losses = {loss for loss in _nodes_of(graph, LossNode) if "target" in graph.incoming[loss]}
        self._old_losses |= _data_behind_open_losses(graph).keys()
        """Those whose target is the user's own business: it was wired, or could have been."""
        self.notice = ""
        """Tells of the nodes that were added, if any were."""

    def steps(self) -> Iterator[Edit]:
        """Yield the edits that wire a new loss's target, hand over the output role, and flatten before a Dense."""
        graph = self._graph
        new_wires = [wire for wires in graph.outgoing.values() for wire in wires if wire not in self._old_wires]
        if not new_wires:
            return
        for loss, data in _data_behind_open_losses(graph).items():
            if loss not in self._old_losses:
                yield AddWire(Wire(data, "target", loss, "target"))
        for name in dict.fromkeys(end for wire in new_wires for end in (wire.source, wire.target)):
            if name not in self._old_nodes or graph.nodes[name].automatic:
                yield from hand_over_output_role(self._top, graph, name)
        for loss in _nodes_of(graph, LossNode):
            yield from self._flatten_for(loss)

    def _flatten_for(self, loss: str) -> Iterator[Edit]:
        """Give new Dense layers one row of values, if the loss could not take their prediction otherwise."""
        graph, head = self._graph, dense_head(self._graph, loss)
        if not any(graph.nodes[name].automatic for name in head):
            return
        wire, target = graph.incoming[head[0]].get("input"), graph.incoming[loss].get("target")
        if wire is None or target is None:
            return
        known = self._analysis.type_on(wire)
        if known and not _ways_to_one_row(known):
            return
        analysis = analyze(graph, self._analysis.reports.get)
        given, wanted = analysis.type_on(wire), analysis.type_on(target)
        if not given or not wanted or len(wanted.shape) > 1 or (wanted.field and wanted.field.ids):
            return
        if missing := _ways_to_one_row(given):
            for type_name in missing:
                yield insert_on(graph, wire, type_name)[0]
            titles = " and ".join(graph.registry[type_name].title for type_name in missing)
            self.notice = f"Added {titles}, since Dense needs a flat vector for each sample here."

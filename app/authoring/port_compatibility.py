"""Whether a node would take what a wire carries. It is found by lowering that node alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ...engine.graph import ops
from ...nodes.declaration import Builder, Family, LossNode, NodeType, Ports, Signal, WireType
from ...nodes.document import Graph, Node, PortNode, Wire
from ...nodes.document.graph import GraphRegistry
from ...nodes.lowering import Analysis, analyze

_TRIED = "tried"


@lru_cache(maxsize=256)
def _giving(carried: WireType) -> type[NodeType]:
    class Given(NodeType):
        name, title, family = "given", "Given", Family.TENSOR

        def input_ports(self) -> Ports:
            return ()

        def build(self, builder: Builder) -> Signal:
            extras = {name: builder.graph.leaf(ops.Input(name, kind)) for name, kind in carried.extras}
            value = builder.graph.leaf(ops.Input("given", carried.tensor))
            return Signal(value, carried.axes, carried.field, carried.probabilities, extras)

    return Given


def port_accepts(
    types: GraphRegistry, type_name: str, settings: Mapping[str, Any], port: str, given: Mapping[str, WireType | None]
) -> bool:
    """Return whether a port accepts the type that it is `given`. Other inputs that are not given get the same type."""
    if (carried := given.get(port)) is None or type_name not in types:
        return True
    node = types[type_name].parse_leniently(settings)
    ports = {one.name: one for one in node.input_ports()}
    is_target = bool(carried.field and carried.field.role == "target")
    if port not in ports or (is_target and not ports[port].takes_classes):
        return False
    if isinstance(node, LossNode):
        # A prediction's width may follow the target once it is wired, so the two are not compared yet.
        return is_target or (not carried.classes and (port != "target" or bool(carried.field)))
    if isinstance(node, PortNode):
        return True
    sources = {f"given_{index}": _giving(given.get(name) or carried) for index, name in enumerate(ports)}
    trial = Graph({**types.base, **sources})
    trial.registry.blocks = types.blocks
    alone = {**settings, "bypass": False} | ({"units": 1} if settings.get("units") == "target" else {})
    for one in (*(Node(name, name) for name in sources), Node(_TRIED, type_name, alone)):
        trial.nodes[one.id], trial.incoming[one.id], trial.outgoing[one.id] = one, {}, []
    for source, name in zip(sources, ports, strict=True):
        trial.link(Wire(source, "output", _TRIED, name))
    errors = analyze(trial, lambda source: None).errors
    return not any(error.node and error.node.startswith(_TRIED) for error in errors)


def wire_fits(graph: Graph, analysis: Analysis, prefix: str, wire: Wire) -> bool:
    """Return whether a wire's target would accept it beside its other wires. `prefix` is the graph's instance path."""
    node, wires = graph.nodes[wire.target], {**graph.incoming[wire.target], wire.target_port: wire}
    given = {port: analysis.type_on(replace(one, source=prefix + one.source)) for port, one in wires.items()}
    settings = analysis.resolved.get(prefix + node.id, node.settings)
    return port_accepts(graph.registry, node.type, settings, wire.target_port, given)

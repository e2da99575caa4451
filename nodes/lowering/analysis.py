"""Lowering every node of a graph. It goes on past a faulty node, so that all problems show at once."""

from __future__ import annotations

import difflib
from collections import deque
from collections.abc import Callable

from ...engine.errors import GradwireError
from ..data import DataReport, Schema, Source
from ..declaration import DataNode, LossNode, NodeType, OutputNode, SettingsError, TrainingSettings, WireType
from ..declaration.expressions import resolve
from ..document import BlockInput, BlockOutput, Container, Graph, PortNode, Wire, port_nodes
from ..document.blocks import SIZE_NAMES
from .fragments import fragment_of, passing_on
from .frames import Frame, body_of, flat_copy, open_block
from .judging import Judge
from .results import Analysis, LoweredNode, Problem

Describe = Callable[[Source], DataReport | None]
"""What is known of a source, or None while it is still being read."""


def analyze(graph: Graph, describe: Describe, *, training: bool = True) -> Analysis:
    return _Lowering(graph, describe, training).run()


def source_of(graph: Graph) -> Source:
    """The data that a graph trains on, found without reading it. Raises the problems that show so far."""
    outline = analyze(graph, lambda source: None)
    outline.require_sound()
    assert outline.source is not None
    return outline.source


def analyze_fitted(graph: Graph, schema: Schema, *, training: bool) -> Analysis:
    """The analysis under a schema that is fitted already. Raises its problems."""
    wanted = source_of(graph)
    analysis = analyze(graph, lambda source: DataReport(schema) if source == wanted else None, training=training)
    analysis.require_sound()
    return analysis


class _Lowering:
    def __init__(self, graph: Graph, describe: Describe, training: bool) -> None:
        self.graph, self.describe, self.training = flat_copy(graph), describe, training
        self.frames = dict.fromkeys(graph.nodes, Frame())
        self.result = Analysis(TrainingSettings.parse_leniently(graph.training))
        self.configured: dict[str, NodeType | None] = {}
        self.settled: set[str] = set()
        self.needed: set[str] = set()
        self.pending: deque[str] = deque()

    def error(self, node: str | None, message: str) -> None:
        self.result.problems.append(Problem(node, "error", message))

    def warn(self, node: str | None, message: str) -> None:
        self.result.problems.append(Problem(node, "warning", message))

    def lack(self, node: str, message: str) -> None:
        """Something unfinished, which stops training only if training needs the node."""
        (self.error if node in self.needed else self.warn)(node, message)

    def of_kind(self, kind: type[NodeType]) -> list[str]:
        types = self.graph.registry
        return [name for name, node in self.graph.nodes.items() if issubclass(types.get(node.type, NodeType), kind)]

    def run(self) -> Analysis:
        try:
            TrainingSettings.parse(self.graph.training)
        except SettingsError as error:
            self.error(None, f"Training: {error}")
        for name in self.graph.nodes:
            self.configure(name)
        wired = [[node for node in self.of_kind(kind) if self.graph.incoming[node]] for kind in (LossNode, OutputNode)]
        self.result.losses, self.result.outputs = wired
        self.needed = self.graph.upstream([*self.result.losses, *self.result.outputs])

        # A node that follows the target has to wait for that target, which may come later in the order.
        self.pending, waited = deque(self.graph.ordered()), 0
        while self.pending:
            if self.settle(name := self.pending.popleft()):
                waited = 0
            elif waited > len(self.pending) and self.sources(name) <= self.settled:
                self.error(name, "Its width follows a target that depends on this very node. Give it a number.")
                self.settled.add(name)
                waited = 0
            else:
                self.pending.append(name)
                waited += 1
        quiet = {name for name, frame in self.frames.items() if frame.built_in or frame.values.get("index")}
        Judge(self.result, self.graph, self.needed, quiet).judge_whole()
        self.result.marks = {name: node.mark for name, node in self.graph.nodes.items()}
        return self.result

    def configure(self, name: str) -> None:
        node, frame, types = self.graph.nodes[name], self.frames[name], self.graph.registry
        self.configured[name] = None
        try:
            if node.type not in types:
                close = difflib.get_close_matches(node.type, types, n=1)
                remedy = f"Did you mean {close[0]}?" if close else "Delete the node, or install what provides it."
                raise GradwireError(f'There is no node type "{node.type}". {remedy}')
            kind, settings = types[node.type], dict(node.settings)
            if frame.prefix and issubclass(kind, DataNode | LossNode | OutputNode):
                raise GradwireError("Data, losses and Output cannot lie in a block. Use a Block input or Block output.")
            if not frame.prefix and issubclass(kind, PortNode):
                raise GradwireError("It belongs inside a block. Delete it, or group some nodes with Ctrl+G.")
            if frame.prefix and name not in frame.inputs:
                given = {path: self.result.nodes[path].outputs["output"] for path in frame.inputs}
                settings = self.result.resolved[name] = resolve(kind, settings, frame.names(given))
            self.configured[name] = kind.parse(settings)
        except GradwireError as error:
            self.error(name, str(error))

    def sources(self, name: str) -> set[str]:
        """What a node needs first. Within a block that is all its inputs, whose sizes expressions may use."""
        ports = self.frames[name].inputs
        return {wire.source for wire in self.graph.incoming[name].values()} | {*(() if name in ports else ports)}

    def settle(self, name: str) -> bool:
        """Lower a node, or find that it cannot be. False if it has to wait for another."""
        if not self.sources(name) <= self.settled:
            return False
        ports = self.frames[name].inputs
        if name not in self.configured and (name in ports or all(port in self.result.nodes for port in ports)):
            self.configure(name)
        node = self.configured.get(name)
        targets = self.nearest_targets(name) if node is not None and node.follows_target and not node.bypass else []
        if any(wire.source not in self.settled for wire in targets):
            return False
        self.settled.add(name)
        if node is not None:
            try:
                self.lower(name, node, targets)
            except GradwireError as error:
                self.error(name, str(error))
        return True

    def pass_on(self, name: str, node: NodeType) -> None:
        """Lower a block's input, or a block whose nodes are done."""
        wires = tuple(self.graph.incoming[name].values())
        types = tuple(kind for wire in wires if (kind := self.result.type_on(wire)))
        if len(types) == len(wires):
            fragment = passing_on(tuple(port.name for port in node.output_ports()), types)
            self.result.nodes[name] = LoweredNode(node, wires, fragment, self.frames[name].learning_of(name, node))

    def bypass(self, name: str, node: NodeType) -> None:
        inputs, outputs = node.input_ports(), node.output_ports()
        if not inputs or not outputs:
            raise GradwireError("Only a node with an input and an output can be bypassed. Switch that off.")
        if others := [wire.source_port for wire in self.graph.outgoing[name] if wire.source_port != outputs[0].name]:
            raise GradwireError(f"It is bypassed, so its port {others[0]} gives nothing. Remove that wire.")
        if (wire := self.graph.incoming[name].get(inputs[0].name)) is None:
            self.lack(name, f"Nothing is wired to its {inputs[0].name}. Drag a wire there from another node's output.")
        elif carried := self.result.type_on(wire):
            fragment = passing_on((outputs[0].name,), (carried,))
            self.result.nodes[name] = LoweredNode(node, (wire,), fragment, self.frames[name].learning_of(name, node))

    def open(self, name: str, node: Container, wires: tuple[Wire, ...], inputs: tuple[WireType, ...]) -> None:
        body = body_of(self.graph, node, inputs)
        added = open_block(self.graph, name, node, self.frames[name], body, wires)
        self.result.bodies[name] = body
        self.frames |= added
        if name in self.needed:
            wanted = body.upstream(port_nodes(body, BlockOutput))
            self.needed |= {path for path in added if path.rpartition("/")[2] in wanted}
        self.settled.remove(name)
        self.pending.extendleft(reversed([*added, name]))

    def lower(self, name: str, node: NodeType, targets: list[Wire]) -> None:
        if isinstance(node, BlockInput) or name in self.result.bodies:
            self.pass_on(name, node)
            return
        if node.bypass:
            self.bypass(name, node)
            return
        wires = self.wires_of(name, node)
        if wires is None:
            return
        inputs = [wire_type for wire in wires if (wire_type := self.result.type_on(wire))]
        width = self.target_width(name, targets) if node.follows_target else None
        schema = self.schema_of(name, node) if isinstance(node, DataNode) else None
        if (
            len(inputs) < len(wires)
            or (node.follows_target and not width)
            or (isinstance(node, DataNode) and not schema)
        ):
            return
        if isinstance(node, Container):
            self.open(name, node, wires, tuple(inputs))
            return
        learning = self.frames[name].learning_of(name, node)
        fragment = fragment_of(node, tuple(inputs), self.training, width, schema, frozen=not learning.rate)
        if absent := [
            wire.source_port for wire in self.graph.outgoing[name] if wire.source_port not in fragment.signals
        ]:
            raise GradwireError(f"The data has no column for the port {absent[0]}. Remove its wire, or give it one.")
        self.result.nodes[name] = LoweredNode(node, wires, fragment, learning)
        for warning in fragment.warnings:
            self.warn(name, warning)

    def wires_of(self, name: str, node: NodeType) -> tuple[Wire, ...] | None:
        incoming = self.graph.incoming[name]
        inputs, outputs = ([port.name for port in side] for side in (node.input_ports(), node.output_ports()))
        strays = [port for port in incoming if port not in inputs]
        strays += [
            wire.source_port
            for wire in self.graph.outgoing[name]
            if wire.source_port not in outputs and not isinstance(node, PortNode)
        ]
        if strays:
            raise GradwireError(
                f'A wire uses the port "{strays[0]}", but the ports are {", ".join(inputs + outputs)}. '
                "Remove that wire."
            )
        empty = [port for port in inputs if port not in incoming]
        if empty and self.frames[name].prefix and empty[0] in (*self.frames[name].values, *SIZE_NAMES):
            self.lack(
                name, f"Here {empty[0]} is a port. Wire a Constant to it, with the expression {empty[0]} as its value."
            )
            return None
        if empty:
            self.lack(
                name,
                f"Nothing is wired to its {' or '.join(empty)}. Drag a wire there from another node's output.",
            )
            return None
        return tuple(incoming[port] for port in inputs)

    def nearest_targets(self, name: str) -> list[Wire]:
        """The target wires of the nearest losses whose prediction this node feeds."""
        seen, level = {name}, [name]
        while level:
            wires = [wire for node in level for wire in self.graph.outgoing[node]]
            losses = [
                wire.target for wire in wires if wire.target in self.result.losses and wire.target_port == "prediction"
            ]
            if losses:
                return [wire for loss in losses if (wire := self.graph.incoming[loss].get("target"))]
            level = list({wire.target for wire in wires} - seen)
            seen.update(level)
        return []

    def target_width(self, name: str, targets: list[Wire]) -> int | None:
        if not targets:
            self.lack(
                name,
                "Its width follows the target, but it leads to no loss that has one. "
                "Wire up a loss, or give it a number.",
            )
        widths = {
            wire.target: loss.width_for(found)
            for wire in targets
            if (found := self.result.type_on(wire)) and isinstance(loss := self.configured.get(wire.target), LossNode)
        }
        if len(set(widths.values())) > 1:
            wishes = " and ".join(f"{loss} wants {width}" for loss, width in sorted(widths.items()))
            raise GradwireError(f"Its width follows the target, but {wishes}. Give each loss a last layer of its own.")
        return next(iter(widths.values()), None)

    def schema_of(self, name: str, node: DataNode) -> Schema | None:
        if name in self.needed:
            if self.result.data_node:
                raise GradwireError(
                    f"A network reads from one data node, and {self.result.data_node} is wired in already. "
                    "Remove the wires of one."
                )
            self.result.data_node, self.result.source = name, node.source()
        report = self.describe(node.source())
        if report is None:
            self.result.waiting |= name in self.needed
            return None
        if name == self.result.data_node:
            self.result.training_rows = report.rows.get("training")
        for notice in report.notices:
            self.warn(name, notice)
        if report.error:
            (self.error if self.graph.outgoing[name] else self.warn)(name, report.error)
        return report.schema

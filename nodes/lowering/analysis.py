"""Lowering every node of a graph. It goes on past a faulty node, so that all problems show at once."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from ...engine.errors import GradwireError
from ...engine.graph import ops
from ..data import DataReport, Schema, Source
from ..declaration import DataNode, LossNode, NodeType, OutputNode, SettingsError, TrainingSettings, WireType
from ..document import Graph, Wire
from .fragments import Fragment, fragment_of

Describe = Callable[[Source], DataReport | None]
"""What is known of a source, or None while it is still being read."""


@dataclass(frozen=True)
class Problem:
    node: str | None
    severity: Literal["error", "warning"]
    message: str

    def __str__(self) -> str:
        return f"{self.node}: {self.message}" if self.node else self.message


@dataclass(frozen=True)
class LoweredNode:
    settings: NodeType
    wires: tuple[Wire, ...]
    """In the order of its input ports."""
    fragment: Fragment

    @property
    def outputs(self) -> dict[str, WireType]:
        signals = self.fragment.signals
        return {port.name: signals[port.name].type for port in self.settings.output_ports() if port.name in signals}


@dataclass
class Analysis:
    training: TrainingSettings
    nodes: dict[str, LoweredNode] = field(default_factory=dict)
    """Those that could be lowered, each after its inputs."""
    problems: list[Problem] = field(default_factory=list)
    data_node: str | None = None
    source: Source | None = None
    training_rows: int | None = None
    losses: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    waiting: bool = False
    """Whether the data that training needs is still being read."""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def parameters(self) -> int:
        return sum(node.fragment.parameters for node in self.nodes.values())

    @property
    def flops(self) -> int:
        return sum(node.fragment.flops for node in self.nodes.values())

    def type_on(self, wire: Wire) -> WireType | None:
        source = self.nodes.get(wire.source)
        signal = source.fragment.signals.get(wire.source_port) if source else None
        return signal.type if signal else None

    def require_sound(self) -> None:
        if self.errors:
            raise GradwireError("\n".join(map(str, self.errors)))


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
        self.graph, self.describe, self.training = graph, describe, training
        self.result = Analysis(TrainingSettings.parse_leniently(graph.training))
        self.configured: dict[str, NodeType] = {}
        self.settled: set[str] = set()
        self.needed: set[str] = set()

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
        self.configure()
        wired = [[node for node in self.of_kind(kind) if self.graph.incoming[node]] for kind in (LossNode, OutputNode)]
        self.result.losses, self.result.outputs = wired
        self.needed = self.graph.upstream([*self.result.losses, *self.result.outputs])

        # A node that follows the target has to wait for that target, which may come later in the order.
        pending = self.graph.ordered()
        while pending:
            left = [node for node in pending if not self.settle(node)]
            if len(left) == len(pending):
                self.error(left[0], "Its width follows a target that depends on this very node. Give it a number.")
                self.settled.add(left.pop(0))
            pending = left
        self.judge_whole()
        return self.result

    def configure(self) -> None:
        try:
            TrainingSettings.parse(self.graph.training)
        except SettingsError as error:
            self.error(None, f"Training: {error}")
        for name, node in self.graph.nodes.items():
            if node.type not in self.graph.registry:
                close = difflib.get_close_matches(node.type, self.graph.registry, n=1)
                remedy = f"Did you mean {close[0]}?" if close else "Delete the node, or install a newer Gradwire."
                self.error(name, f'There is no node type "{node.type}". {remedy}')
                continue
            try:
                self.configured[name] = self.graph.registry[node.type].parse(node.settings)
            except SettingsError as error:
                self.error(name, str(error))

    def settle(self, name: str) -> bool:
        """Lower a node, or find that it cannot be. False if it has to wait for another."""
        node = self.configured.get(name)
        targets = self.nearest_targets(name) if node is not None and node.follows_target else []
        if any(wire.source not in self.settled for wire in (*self.graph.incoming[name].values(), *targets)):
            return False
        self.settled.add(name)
        if node is not None:
            try:
                self.lower(name, node, targets)
            except GradwireError as error:
                self.error(name, str(error))
        return True

    def lower(self, name: str, node: NodeType, targets: list[Wire]) -> None:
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
        fragment = fragment_of(node, tuple(inputs), self.training, width, schema)
        if absent := [
            wire.source_port for wire in self.graph.outgoing[name] if wire.source_port not in fragment.signals
        ]:
            raise GradwireError(f"The data has no column for the port {absent[0]}. Remove its wire, or give it one.")
        self.result.nodes[name] = LoweredNode(node, wires, fragment)
        for warning in fragment.warnings:
            self.warn(name, warning)

    def wires_of(self, name: str, node: NodeType) -> tuple[Wire, ...] | None:
        incoming = self.graph.incoming[name]
        inputs, outputs = ([port.name for port in side] for side in (node.input_ports(), node.output_ports()))
        strays = [port for port in incoming if port not in inputs]
        strays += [wire.source_port for wire in self.graph.outgoing[name] if wire.source_port not in outputs]
        if strays:
            raise GradwireError(
                f'A wire uses the port "{strays[0]}", but the ports are {", ".join(inputs + outputs)}. '
                "Remove that wire."
            )
        if empty := [port for port in inputs if port not in incoming]:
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

    def judge_whole(self) -> None:
        if not self.of_kind(DataNode):
            self.error(None, "The graph has no data. Add a Table, Images, Series or Toy data node.")
        if not self.result.losses:
            self.error(
                None,
                "The graph has no loss to learn from. "
                "Wire a prediction and a target to Cross-entropy or Squared error.",
            )
        if self.result.errors or self.result.waiting:
            return
        trained = self.graph.upstream(self.result.losses)
        learning = [name for name, node in self.result.nodes.items() if node.fragment.parameters]
        if trained.isdisjoint(learning):
            self.error(
                None,
                "Nothing before the loss has weights to learn. Put a Dense between the data and the loss.",
            )
        for name in learning:
            if name not in trained:
                self.warn(name, "It leads to no loss, so it does not learn. Wire its output onwards, or delete it.")
        for name in self.result.nodes:
            idle = name not in self.needed and name not in learning
            if idle and self.graph.incoming[name] and not self.graph.outgoing[name]:
                self.warn(name, "Its output goes nowhere, so it has no effect. Wire it onwards, or delete it.")
        self.judge_leaks()
        self.judge_data_use()
        for name, node in self.result.nodes.items():
            flat = any(
                isinstance(call.op, ops.BatchNorm) and len(call.output.shape) == 2 for call in node.fragment.calls
            )
            if flat and self.result.training.batch_size == 1:
                self.warn(
                    name, "A batch of one sample has no variance, so nothing gets past this node. Use a larger batch."
                )

    def judge_data_use(self) -> None:
        data = self.result.nodes.get(self.result.data_node or "")
        if not data or not self.result.data_node:
            return
        wired = {wire.source_port for wire in self.graph.outgoing[self.result.data_node]}
        fields = [carried.field for carried in data.outputs.values() if carried.field]
        for unused in (one for one in fields if one.port not in wired and (one.tokens or one.pixels)):
            self.warn(self.result.data_node, f'Nothing reads the column "{unused.column}". Wire its port onwards.')
        if self.result.training.sampling == "balanced" and not any(one.labels and not one.shape for one in fields):
            self.error(None, "Training: Balanced sampling needs a class for each row. Set sampling to shuffled.")
        masks = [self.graph.incoming[loss]["target"] for loss in self.result.losses if loss in self.result.nodes]
        for wire in (wire for wire in masks if (kind := self.result.type_on(wire)) and kind.class_names and kind.shape):
            for name in self.graph.upstream([wire.target]) - self.graph.upstream([wire.source]):
                if "with_mask" in type(self.configured[name]).declared():
                    self.warn(
                        name, "It moves the image but not its mask. Tick With mask, and lead the mask through it."
                    )

    def judge_leaks(self) -> None:
        compared = [self.graph.incoming[loss]["prediction"] for loss in self.result.losses if loss in self.result.nodes]
        feeding = self.graph.upstream(wire.source for wire in compared)
        for wire in self.graph.wires:
            carried = self.result.type_on(wire)
            if (
                carried
                and carried.field
                and carried.field.role == "target"
                and (wire in compared or (wire.target in feeding and wire.target_port != "mask"))
            ):
                self.warn(
                    wire.target,
                    "The target flows into the prediction here, so the scores mean nothing. "
                    "Wire it to a loss's target port alone.",
                )

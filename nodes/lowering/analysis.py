"""Lowering every node of a graph. It continues past a faulty node, so that all problems show at once."""

from __future__ import annotations

import difflib
from collections import deque
from collections.abc import Callable
from functools import cache, partial
from typing import Literal

from ...engine.errors import GradwireError
from ..data import DataReport, Source
from ..declaration import DataNode, Family, LossNode, NodeType, OutputNode, Registry, SettingsError, TrainingSettings
from ..declaration.expressions import resolve
from ..document import BlockOutput, Container, Graph, PortNode, Wire, port_nodes
from ..document.blocks import SIZE_NAMES, is_ensemble
from ..runtime.schema import Schema
from .configs import NodeConfig, config_of
from .fragments import Fragment
from .inlining import InliningBudget, Scope, body_of, open_block
from .layers import lower_ensemble, lower_identity, lower_layer, problem_from
from .results import Analysis, LoweredNode, Problem
from .target_width import NearestLosses
from .validation import GraphValidator

DescribeSource = Callable[[Source], DataReport | None]
"""What is known of a source, or None while it is still being read."""


def analyze(graph: Graph, describe: DescribeSource, *, training: bool = True, learns: bool = True) -> Analysis:
    """Lower every node that can be lowered, and collect the problems of the others.

    Args:
        graph: The graph to lower.
        describe: Gives what is known of a data source.
        training: Whether to build the nodes for training, or for inference.
        learns: Whether the graph must have a loss and weights to learn. An export needs neither.
    """
    return _Lowering(graph, describe, training, learns).run()


def source_of(graph: Graph, *, learns: bool = True) -> Source:
    """Return the data source that a graph trains on, without reading it. Raises the errors that show so far."""
    outline = analyze(graph, lambda source: None, learns=learns)
    outline.raise_errors()
    assert outline.source is not None
    return outline.source


def analyze_fitted(graph: Graph, schema: Schema, *, training: bool, learns: bool = True) -> Analysis:
    """Analyse a graph under a schema that is already fitted. Raises GradwireError if it has errors."""
    wanted = source_of(graph, learns=learns)
    analysis = analyze(
        graph, lambda source: DataReport(schema) if source == wanted else None, training=training, learns=learns
    )
    analysis.raise_errors()
    return analysis


def _kind_for(types: Registry, type_name: str, in_block: bool) -> type[NodeType] | str:
    """Return a node's type, or a message that says why there can be no such node."""
    if (kind := types.get(type_name)) is None:
        close = difflib.get_close_matches(type_name[:100], types, n=1)
        remedy = f"Did you mean {close[0]}?" if close else "Delete the node, or install the plug-in that provides it."
        return f'There is no node type "{type_name[:120]}". {remedy}'
    if in_block and issubclass(kind, DataNode | LossNode | OutputNode):
        return "Data, loss and Output nodes cannot be inside a block. Use a Block input or Block output."
    if not in_block and issubclass(kind, PortNode):
        return "This node belongs inside a block. Delete it, or group some nodes with Ctrl+G."
    return kind


class _Lowering:
    def __init__(self, graph: Graph, describe: DescribeSource, training: bool, learns: bool) -> None:
        self.learns = learns
        """If not, as for an export, it is not an error that the graph has no loss or no weights to learn."""
        self.drawn = self.graph = graph
        """The latter becomes a flat copy when the first block is opened."""
        self.describe, self.training = describe, training
        self.scopes = dict.fromkeys(graph.nodes, Scope())
        self.budget = InliningBudget(len(graph.nodes))
        self.result = Analysis(TrainingSettings.parse_leniently(graph.training))
        self.kind_for = cache(partial(_kind_for, graph.registry))
        self.configs: dict[str, NodeConfig | None] = {}
        self.settled: set[str] = set()
        self.needed: set[str] = set()
        self.quiet: set[str] = set()
        self.pending: deque[str] = deque()
        self.nearest = NearestLosses(())
        self.widths: dict[tuple[Wire, ...], dict[str, int]] = {}
        """What the losses of some targets want."""

    def error(self, node: str | None, message: str) -> None:
        self.result.problems.append(Problem(node, "error", message))

    def warn(self, node: str | None, message: str) -> None:
        self.result.problems.append(Problem(node, "warning", message))

    def lack(self, node: str, message: str) -> None:
        """Report something unfinished. It is an error only if training needs the node."""
        self.result.problems.append(Problem(node, "error" if node in self.needed else "warning", message))

    def of_kind(self, kind: type[NodeType], used: set[str]) -> list[str]:
        """Return the top-level nodes of a kind. `used` are the type names that occur there."""
        types = {name for name in used if issubclass(self.drawn.registry.get(name, NodeType), kind)}
        return [name for name, node in self.drawn.nodes.items() if node.type in types] if types else []

    def run(self) -> Analysis:
        try:
            TrainingSettings.parse(self.graph.training)
        except SettingsError as error:
            self.error(None, f"Training: {error}")
        for name, node in self.graph.nodes.items():
            kind = self.kind_for(node.type, False)
            self.keep(name, kind if isinstance(kind, str) else config_of(kind, node.settings))
        used = {node.type for node in self.graph.nodes.values()}
        self.result.losses, self.result.outputs = (
            [node for node in self.of_kind(kind, used) if self.graph.incoming[node]] for kind in (LossNode, OutputNode)
        )
        self.needed = self.graph.upstream([*self.result.losses, *self.result.outputs])
        self.nearest = NearestLosses(self.result.losses)
        self.settle_all()
        if self.result.bodies:
            used = {node.type for node in self.graph.nodes.values()}
        has_data = any(issubclass(self.graph.registry.get(name, NodeType), DataNode) for name in used)
        GraphValidator(self.result, self.graph, self.needed, self.quiet).check_all(has_data, self.learns)
        self.result.marks = {name: node.mark for name, node in self.graph.nodes.items()}
        for name in self.result.bodies if self.result.problems else ():
            if (config := self.configs[name]) and is_ensemble(config.node):
                self.drop_repeated_problems(name)
        return self.result

    def drop_repeated_problems(self, ensemble: str) -> None:
        """Report a problem that several members of an ensemble have for the first alone."""
        seen, kept = set[tuple[str, str]](), []
        for problem in self.result.problems:
            if problem.node and problem.node.startswith(f"{ensemble}/"):
                within_member = problem.node.removeprefix(f"{ensemble}/").partition("/")[2]
                if (within_member, problem.message) in seen:
                    continue
                seen.add((within_member, problem.message))
            kept.append(problem)
        self.result.problems = kept

    def settle_all(self) -> None:
        # A node that follows the target has to wait for that target, which may come later in the order.
        pending, waited = self.pending, 0
        pending += self.graph.ordered()
        while pending:
            name = pending.popleft()
            if self.lower_plainly(name) or self.settle(name):
                waited = 0
            elif waited > len(pending) and self.is_ready(name):
                self.error(
                    name, "Its width follows a target that depends on this node itself. Set the width to a number."
                )
                self.settled.add(name)
                waited = 0
            else:
                pending.append(name)
                waited += 1

    def keep(self, name: str, config: NodeConfig | str) -> None:
        if isinstance(config, str):
            self.error(name, config)
            self.configs[name] = None
        else:
            self.configs[name] = config

    def config_within(self, name: str, scope: Scope) -> NodeConfig | str:
        """Validate the settings of a node in a block, which may be expressions."""
        node = self.graph.nodes[name]
        kind = self.kind_for(node.type, True)
        if isinstance(kind, str):
            return kind
        config, settings = config_of(kind, node.settings), dict(node.settings)
        if name in scope.inputs:
            return config
        if isinstance(config, str):
            given = {path: self.result.nodes[path].outputs["output"] for path in scope.inputs}
            try:
                settings = resolve(kind, settings, scope.names(given))
            except GradwireError as error:
                return str(error)
            config = config_of(kind, settings)
        self.result.resolved[name] = settings
        return config

    def is_ready(self, name: str) -> bool:
        """Whether a node has what it needs first. Within a block that is all its inputs, for expressions to use."""
        for wire in self.graph.incoming[name].values():
            if wire.source not in self.settled:
                return False
        ports = self.scopes[name].inputs
        return not ports or name in ports or self.settled.issuperset(ports)

    def lower_plainly(self, name: str) -> bool:
        """Take the fast path for a layer with one input and no problems.

        Returns False to leave the node to `settle`.
        """
        config, incoming = self.configs.get(name), self.graph.incoming[name]
        if config is None or config.sole_input is None or len(incoming) != 1:
            return False
        nodes, wire = self.result.nodes, incoming.get(config.sole_input)
        source = nodes.get(wire.source) if wire else None
        if wire is None or source is None or wire.source_port not in source.fragment.signals:
            return False
        outer = self.scopes[name].learning
        lowered = lower_layer(name, config, (wire,), (source.fragment,), outer, self.training, None, None)
        if not isinstance(lowered, LoweredNode) or lowered.fragment.warnings:
            return False
        for onward in self.graph.outgoing[name]:
            if onward.source_port not in config.outputs or onward.source_port not in lowered.fragment.signals:
                return False
        nodes[name] = lowered
        self.settled.add(name)
        return True

    def settle(self, name: str) -> bool:
        """Lower a node, or find that it cannot be. False if it has to wait for another."""
        if not self.is_ready(name):
            return False
        if name not in self.configs:
            scope = self.scopes[name]
            if name in scope.inputs or all(port in self.result.nodes for port in scope.inputs):
                self.keep(name, self.config_within(name, scope))
        config, targets = self.configs.get(name), []
        if config and config.follows_target and not config.bypass:
            losses = self.nearest.of(self.graph, name)
            targets = [wire for loss in losses if (wire := self.graph.incoming[loss].get("target"))]
            if any(wire.source not in self.settled for wire in targets):
                return False
        self.settled.add(name)
        if config:
            try:
                self.lower(name, config, targets)
            except GradwireError as error:
                self.error(name, str(error))
        return True

    def sources_of(self, wires: tuple[Wire, ...]) -> tuple[Fragment, ...] | None:
        """Return the fragments that feed these wires, or None unless every wire carries something."""
        sources: tuple[Fragment, ...] = ()
        for wire in wires:
            source = self.result.nodes.get(wire.source)
            if source is None or wire.source_port not in source.fragment.signals:
                return None
            sources += (source.fragment,)
        return sources

    def pass_on(self, name: str, config: NodeConfig, wires: tuple[Wire, ...]) -> None:
        if (sources := self.sources_of(wires)) is not None:
            lower = lower_ensemble if is_ensemble(config.node) else lower_identity
            self.result.nodes[name] = lower(name, config, wires, sources, self.scopes[name].learning)

    def bypass(self, name: str, config: NodeConfig) -> None:
        inputs, outputs = config.inputs, config.outputs
        if not inputs or not outputs:
            raise GradwireError("Only a node with an input and an output can be bypassed. Turn Bypass off.")
        incoming, passed = self.graph.incoming[name], 1
        if config.node.family is Family.AUGMENT and incoming.keys() == config.input_set:
            passed = min(len(inputs), len(outputs))  # A mask or a target passes through with its sample.
        if others := [
            wire.source_port for wire in self.graph.outgoing[name] if wire.source_port not in outputs[:passed]
        ]:
            raise GradwireError(f"This node is bypassed, so its port {others[0]} has no output. Remove that wire.")
        if inputs[0] not in incoming:
            self.lack(name, f"Nothing is wired to its {inputs[0]}. Drag a wire there from another node's output.")
        else:
            self.pass_on(name, config, tuple(incoming[port] for port in inputs[:passed]))

    def open(self, name: str, node: NodeType, wires: tuple[Wire, ...]) -> None:
        assert isinstance(node, Container)
        if self.budget.is_spent:  # It has been said once.
            return
        try:
            body = body_of(self.graph, node, tuple(filter(None, map(self.result.type_on, wires))))
        except GradwireError as error:
            self.result.problems.append(problem_from(name, error, wires))
            return
        if self.graph is self.drawn:
            self.graph = Graph(self.drawn.registry).fill_from(self.drawn)
        added = open_block(self.graph, name, node, self.scopes[name], body, wires, self.budget)
        self.result.bodies[name], self.result.members[name] = body, list(added)
        self.scopes |= added
        self.quiet.update(path for path, scope in added.items() if scope.built_in or scope.values.get("index"))
        if name in self.needed:
            wanted = body.upstream(port_nodes(body, BlockOutput))
            self.needed |= {path for path in added if path.rpartition("/")[2] in wanted}
        self.settled.remove(name)
        self.pending.extendleft(reversed([*added, name]))

    def lower(self, name: str, config: NodeConfig, targets: list[Wire]) -> None:
        if config.is_block_input or name in self.result.bodies:
            self.pass_on(name, config, tuple(self.graph.incoming[name].values()))
            return
        if config.bypass:
            self.bypass(name, config)
            return
        if (wires := self.wires_of(name, config)) is None:
            return
        sources = self.sources_of(wires)
        width = self.target_width(name, targets) if config.follows_target else None
        schema = self.schema_of(name, config.node) if config.is_data else None
        if sources is None or (config.follows_target and not width) or (config.is_data and not schema):
            return
        if config.is_block:
            self.open(name, config.node, wires)
            return
        lowered = lower_layer(name, config, wires, sources, self.scopes[name].learning, self.training, width, schema)
        if isinstance(lowered, Problem):
            self.result.problems.append(lowered)
            return
        for wire in self.graph.outgoing[name]:
            if (port := wire.source_port) not in lowered.fragment.signals:
                raise GradwireError(
                    f"The data has no column for the port {port}. Remove its wire, or choose a column for it."
                )
        self.result.nodes[name] = lowered
        for warning in lowered.fragment.warnings:
            self.warn(name, warning)

    def wires_of(self, name: str, config: NodeConfig) -> tuple[Wire, ...] | None:
        incoming = self.graph.incoming[name]
        complete = incoming.keys() == config.input_set
        strays = [] if complete else [port for port in incoming if port not in config.input_set]
        for wire in self.graph.outgoing[name]:
            if wire.source_port not in config.outputs and not config.is_port:
                strays.append(wire.source_port)
        if strays:
            ports = ", ".join(config.inputs + config.outputs)
            present = f"the ports are {ports}" if ports else "there are no ports"
            raise GradwireError(f'A wire uses the port "{strays[0]}", but {present}. Remove that wire.')
        if complete:
            return tuple(incoming.values() if len(incoming) == 1 else map(incoming.__getitem__, config.inputs))
        empty = [port for port in config.inputs if port not in incoming]
        if self.scopes[name].prefix and empty[0] in (*self.scopes[name].values, *SIZE_NAMES):
            self.lack(
                name,
                f"{empty[0]} is an input port here, not the block's value. "
                f"Connect a Constant to it, with the expression {empty[0]} as its value.",
            )
        else:
            ports = " or ".join(empty)
            self.lack(name, f"Nothing is wired to its {ports}. Drag a wire there from another node's output.")
        return None

    def target_width(self, name: str, targets: list[Wire]) -> int | None:
        if not targets:
            self.lack(
                name,
                "Its width follows the target, but it leads to no loss that has one. "
                "Connect a loss, or set the width to a number.",
            )
        key = tuple(targets)
        if (widths := self.widths.get(key)) is None:
            losses = ((wire, config.node) for wire in targets if (config := self.configs[wire.target]))
            widths = self.widths[key] = {
                wire.target: loss.width_for(found)
                for wire, loss in losses
                if (found := self.result.type_on(wire)) and isinstance(loss, LossNode)
            }
        if len(set(widths.values())) > 1:
            wishes = " and ".join(f"{loss} needs {width}" for loss, width in sorted(widths.items()))
            raise GradwireError(f"Its width follows the target, but {wishes}. Give each loss its own last layer.")
        return next(iter(widths.values()), None)

    def schema_of(self, name: str, node: NodeType) -> Schema | None:
        assert isinstance(node, DataNode)
        if name in self.needed:
            if self.result.data_node:
                raise GradwireError(
                    f"A network can use only one data node, and {self.result.data_node} is already connected. "
                    "Disconnect one of them."
                )
            self.result.data_node, self.result.source = name, node.source()
        report = self.result.reports[node.source()] = self.describe(node.source())
        if report is None:
            self.result.waiting |= name in self.needed
            return None
        if name == self.result.data_node:
            self.result.training_rows = report.rows.get("training")
        for notice in report.notices:
            self.warn(name, notice)
        if report.error:
            severity: Literal["error", "warning"] = "error" if self.graph.outgoing[name] else "warning"
            self.result.problems.append(Problem(name, severity, report.error))
        return report.schema

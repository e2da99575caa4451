"""What lowering finds out about a graph. Nodes within blocks go by their instance path."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from ...engine.errors import GradwireError
from ...engine.graph import ops
from ..data import Source
from ..declaration import NodeType, TrainingSettings, WireType
from ..document import Graph, PortNode, Wire
from .fragments import Fragment
from .frames import Learning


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
    learning: Learning

    @cached_property
    def states(self) -> list[ops.State]:
        """Its weights and statistics under their full names, whether they are its own or another node's."""
        return [call.op.within(self.learning.home) for call in self.fragment.calls if isinstance(call.op, ops.State)]

    @property
    def outputs(self) -> dict[str, WireType]:
        signals = self.fragment.signals
        return {port.name: signals[port.name].type for port in self.settings.output_ports() if port.name in signals}


@dataclass(frozen=True)
class Cost:
    parameters: int = 0
    flops: int = 0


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
    bodies: dict[str, Graph] = field(default_factory=dict)
    """The graphs of the blocks that could be opened."""
    resolved: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Within blocks, each node's settings with its expressions worked out."""
    marks: dict[str, str] = field(default_factory=dict)
    """Each node's mark, which the uses and repeats of a block share."""
    waiting: bool = False
    """Whether the data that training needs is still being read."""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @cached_property
    def states(self) -> dict[str, ops.State]:
        """All weights and statistics, as their owners have them trained."""
        found: dict[str, ops.State] = {}
        for name, node in self.nodes.items():
            for state in (state for state in node.states if state.name.rpartition("/")[0] == name):
                own = {"rate": node.learning.rate, "optimizer": node.learning.optimizer}
                found[state.name] = replace(state, **own) if isinstance(state, ops.Parameter) else state  # type: ignore[arg-type]
        return found

    @cached_property
    def costs(self) -> dict[str, Cost]:
        """By path, with all that lies within. The whole graph's is under ""."""
        parameters, flops = Counter[str](), Counter[str]()
        owned = (
            (name.rpartition("/")[0], math.prod(state.shape))
            for name, state in self.states.items()
            if isinstance(state, ops.Parameter)
        )
        for counter, counts in (
            (parameters, owned),
            (flops, ((name, node.fragment.flops) for name, node in self.nodes.items())),
        ):
            for name, count in counts:
                parts = name.split("/")
                counter.update({"/".join(parts[:depth]): count for depth in range(len(parts) + 1)})
        return {name: Cost(parameters[name], flops[name]) for name in ("", *self.nodes)}

    @property
    def parameters(self) -> int:
        return self.costs[""].parameters

    @property
    def flops(self) -> int:
        return self.costs[""].flops

    def type_on(self, wire: Wire) -> WireType | None:
        source = self.nodes.get(wire.source)
        signal = source.fragment.signals.get(wire.source_port) if source else None
        return signal.type if signal else None

    def passes_on(self, name: str) -> bool:
        """Whether this is a block, one of its ports or a bypassed node, which only hand values on."""
        return name in self.bodies or isinstance(node := self.nodes[name].settings, PortNode) or node.bypass

    def origin(self, wire: Wire) -> tuple[str, str]:
        """The node and port that make what a wire carries, through the ports of blocks."""
        while self.passes_on(wire.source):
            wires = self.nodes[wire.source].wires
            wire = next((given for given in wires if given.target_port == wire.source_port), wires[0])
        return wire.source, wire.source_port

    def require_sound(self) -> None:
        if self.errors:
            raise GradwireError("\n".join(map(str, self.errors)))

"""What lowering finds out about a graph. Nodes within blocks go by their instance path."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from ...engine.errors import GradwireError
from ...engine.graph import ops
from ..data import DataReport, Source
from ..declaration import Conflict, NodeType, TrainingSettings, WireType
from ..document import Graph, PortNode, Wire
from .fragments import Fragment
from .frames import Learning


@dataclass(frozen=True)
class Suggestion:
    """Settings that would remove a node's problem."""

    action: str
    """Such as "add ReLU to dense_1"."""
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Problem:
    node: str | None
    severity: Literal["error", "warning"]
    message: str
    conflict: Conflict | None = field(default=None, compare=False, repr=False)
    """If the node cannot take the shapes that it gets, in which way."""
    wires: tuple[Wire, ...] = field(default=(), compare=False, repr=False)
    """With a conflict, those that bring the shapes."""
    suggestion: Suggestion | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.node}: {self.message}" if self.node else self.message


@dataclass(frozen=True)
class Cost:
    parameters: int = 0
    flops: int = 0


@dataclass(frozen=True)
class LoweredNode:
    """Analyses share these, so what is cached here is worked out once for as long as the node is left alone."""

    path: str
    settings: NodeType
    wires: tuple[Wire, ...]
    """In the order of its input ports."""
    fragment: Fragment
    learning: Learning

    @cached_property
    def states(self) -> list[ops.State]:
        """Its weights and statistics under their full names, whether they are its own or another node's."""
        return [call.op.within(self.learning.home) for call in self.fragment.calls if isinstance(call.op, ops.State)]

    @cached_property
    def owned(self) -> dict[str, ops.State]:
        """Those that are its own, as it has them trained."""
        rate, optimizer = self.learning.rate, self.learning.optimizer
        return {
            state.name: replace(state, rate=rate, optimizer=optimizer) if isinstance(state, ops.Parameter) else state
            for state in self.states
            if state.name.rpartition("/")[0] == self.path
        }

    @property
    def borrows(self) -> bool:
        """Whether it uses weights other than those it owns, or in another shape."""
        if self.learning.home == self.path and self.fragment.has_own_states:
            return False
        return any(state.name not in self.owned or self.owned[state.name].shape != state.shape for state in self.states)

    @property
    def cost(self) -> Cost:
        """Without what lies within it."""
        if self.learning.home == self.path and self.fragment.has_own_states:
            return Cost(self.fragment.parameters, self.fragment.flops)
        weights = (state for state in self.owned.values() if isinstance(state, ops.Parameter))
        return Cost(sum(math.prod(state.shape) for state in weights), self.fragment.flops)

    @cached_property
    def outputs(self) -> dict[str, WireType]:
        types = self.fragment.types
        return {port.name: types[port.name] for port in self.settings.output_ports() if port.name in types}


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
    members: dict[str, list[str]] = field(default_factory=dict)
    """The paths of their nodes, repeat after repeat and in running order."""
    resolved: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Within blocks, each node's settings with its expressions worked out."""
    marks: dict[str, str] = field(default_factory=dict)
    """Each node's mark, which the uses and repeats of a block share."""
    reports: dict[Source, DataReport | None] = field(default_factory=dict)
    """What was known of each source."""
    waiting: bool = False
    """Whether the data that training needs is still being read."""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @cached_property
    def states(self) -> dict[str, ops.State]:
        """All weights and statistics, as their owners have them trained."""
        return {name: state for node in self.nodes.values() for name, state in node.owned.items()}

    @cached_property
    def costs(self) -> dict[str, Cost]:
        """By path, with all that lies within. The whole graph's is under ""."""
        own = {name: node.cost for name, node in self.nodes.items()}
        whole = Cost(sum([cost.parameters for cost in own.values()]), sum([cost.flops for cost in own.values()]))
        parameters, flops = Counter[str](), Counter[str]()
        for name, cost in own.items() if self.bodies else ():
            while (cost.parameters or cost.flops) and (name := name.rpartition("/")[0]):
                parameters[name] += cost.parameters
                flops[name] += cost.flops
        return {"": whole} | own | {name: Cost(parameters[name], flops[name]) for name in flops if name in own}

    @cached_property
    def problems_at(self) -> dict[str | None, list[Problem]]:
        """By path, with those that lie within. None has those of the graph as a whole."""
        found: dict[str | None, list[Problem]] = {}
        for problem in self.problems:
            found.setdefault(name := problem.node, []).append(problem)
            while name and (name := name.rpartition("/")[0]):
                found.setdefault(name, []).append(problem)
        return found

    @property
    def parameters(self) -> int:
        return self.costs[""].parameters

    @property
    def flops(self) -> int:
        return self.costs[""].flops

    def within(self, path: str) -> Iterator[LoweredNode]:
        """A node and all that lies in it, as far as they are lowered."""
        waiting = [path]
        for name in waiting:
            waiting += self.members.get(name, ())
            if name in self.nodes:
                yield self.nodes[name]

    def type_on(self, wire: Wire) -> WireType | None:
        source = self.nodes.get(wire.source)
        return source.fragment.types.get(wire.source_port) if source else None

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

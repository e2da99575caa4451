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
from ..declaration import Conflict, NodeType, Pretrained, TrainingSettings, WireType
from ..document import Graph, PortNode, Wire
from ..document.blocks import is_ensemble
from .fragments import Fragment
from .inlining import LearningOptions


@dataclass(frozen=True)
class Suggestion:
    """Settings that would remove a node's problem."""

    action: str
    """Such as "add ReLU to dense_1"."""
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Problem:
    """An error or a warning on a node or, with a `node` of None, on the whole graph."""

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
    """A number of parameters, and of floating-point operations for one sample."""

    parameters: int = 0
    flops: int = 0


@dataclass(frozen=True)
class LoweredNode:
    """A node with its validated settings and its ops.

    Analyses share these objects, so cached properties are computed once for as long as the node is not edited.
    """

    path: str
    settings: NodeType
    wires: tuple[Wire, ...]
    """In the order of its input ports."""
    fragment: Fragment
    learning: LearningOptions

    @cached_property
    def states(self) -> list[ops.State]:
        """Its weights and statistics under their full names, whether they are its own or another node's."""
        return [call.op.within(self.learning.home) for call in self.fragment.calls if isinstance(call.op, ops.State)]

    @cached_property
    def owned(self) -> dict[str, ops.State]:
        """The states that belong to this node, with its learning rate factor and optimiser."""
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
        """The node's own cost, without nodes within it or weights that it borrows."""
        if self.learning.home == self.path and self.fragment.has_own_states:
            return Cost(self.fragment.parameters, self.fragment.flops)
        weights = (state for state in self.owned.values() if isinstance(state, ops.Parameter))
        return Cost(sum(math.prod(state.shape) for state in weights), self.fragment.flops)

    @cached_property
    def outputs(self) -> dict[str, WireType]:
        """The type of each output, by port name."""
        types = self.fragment.types
        return {port.name: types[port.name] for port in self.settings.output_ports() if port.name in types}


@dataclass
class Analysis:
    """The result of lowering a graph: its lowered nodes, their costs, and all problems."""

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
    """Within blocks, each node's settings with its expressions evaluated."""
    marks: dict[str, str] = field(default_factory=dict)
    """Each node's mark, which the uses and repeats of a block share."""
    reports: dict[Source, DataReport | None] = field(default_factory=dict)
    """What was known of each source."""
    waiting: bool = False
    """Whether the data that training needs is still being read."""

    @property
    def errors(self) -> list[Problem]:
        """The problems that stop training."""
        return [problem for problem in self.problems if problem.severity == "error"]

    @cached_property
    def states(self) -> dict[str, ops.State]:
        """All weights and statistics, as their owners have them trained."""
        return {name: state for node in self.nodes.values() for name, state in node.owned.items()}

    @cached_property
    def costs(self) -> dict[str, Cost]:
        """The cost of each node by path, including all that lies within it. The whole graph's is under ""."""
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
        """The problems of each node by path, including those within it. None has those of the graph as a whole."""
        found: dict[str | None, list[Problem]] = {}
        for problem in self.problems:
            name = problem.node
            found.setdefault(name, []).append(problem)
            while name and (name := name.rpartition("/")[0]):
                found.setdefault(name, []).append(problem)
        return found

    @property
    def parameters(self) -> int:
        """The whole graph's number of parameters."""
        return self.costs[""].parameters

    @property
    def flops(self) -> int:
        """The whole graph's floating-point operations for one sample."""
        return self.costs[""].flops

    def within(self, path: str) -> Iterator[LoweredNode]:
        """Yield a node and all that lies in it, as far as they are lowered."""
        waiting = [path]
        for name in waiting:
            waiting += self.members.get(name, ())
            if name in self.nodes:
                yield self.nodes[name]

    def type_on(self, wire: Wire) -> WireType | None:
        """Return the type that a wire carries, or None if its source could not be lowered."""
        source = self.nodes.get(wire.source)
        return source.fragment.types.get(wire.source_port) if source else None

    def passes_on(self, name: str) -> bool:
        """Return whether a node only passes values on: a plain block, a port of one, or a bypassed node."""
        if name in self.bodies:
            return not self.is_ensemble(name)
        node = self.nodes[name].settings
        return isinstance(node, PortNode) or node.bypass

    def origin(self, wire: Wire) -> tuple[str, str]:
        """Return the node and port that compute what a wire carries, looking through nodes that pass values on."""
        while self.passes_on(wire.source):
            wires = self.nodes[wire.source].wires
            wire = next((given for given in wires if given.target_port == wire.source_port), wires[0])
        return wire.source, wire.source_port

    def is_ensemble(self, name: str) -> bool:
        """Return whether a path is that of a lowered block with several members."""
        return name in self.nodes and is_ensemble(self.nodes[name].settings)

    def from_first_member(self, wire: Wire) -> Wire:
        """Return the wire on which an ensemble gets its first member's part of what it gives on `wire`."""
        node = self.nodes[wire.source]
        return node.wires[list(node.outputs).index(wire.source_port)]

    def last_layer(self, wire: Wire) -> str:
        """Return the node that computes what a wire carries. For an ensemble's mean, it is that of the first member."""
        name, port = self.origin(wire)
        if self.is_ensemble(name):
            return self.last_layer(self.from_first_member(replace(wire, source=name, source_port=port)))
        return name

    def in_first_member(self, path: str) -> str:
        """Return the path that a node has in the first member of each ensemble that it lies in."""
        parts = path.split("/")
        return "/".join("1" if self.is_ensemble("/".join(parts[:depth])) else part for depth, part in enumerate(parts))

    def raise_errors(self) -> None:
        """Raise a GradwireError that lists all errors, if there are any."""
        if self.errors:
            raise GradwireError("\n".join(map(str, self.errors)))


def pretrained_source(node: LoweredNode) -> tuple[str, str] | None:
    """Return the file, and the layer in it, that a node's own weights start from, if any."""
    settings = node.settings
    if isinstance(settings, Pretrained) and settings.pretrained and node.owned:
        return settings.pretrained, settings.pretrained_layer
    return None

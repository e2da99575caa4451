"""Where each value is made and who needs it, in training and in prediction together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ....engine.graph import Call, Shape, TensorType, Value, ops
from ...lowering import Analysis
from ...lowering.fragments import Fragment


class ValueRef(NamedTuple):
    """A node's `PORT` or `PORT:EXTRA`, or with no node an input of the network."""

    node: str
    key: str


def _values(fragment: Fragment) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for port, signal in fragment.signals.items():
        values |= {port: signal.value} | {f"{port}:{name}": value for name, value in signal.extras.items()}
    return values


@dataclass(frozen=True)
class OpSlice:
    """The ops of a node that some of its results need, in one mode."""

    inputs: list[Value]
    calls: list[Call]
    results: list[Value]
    read: set[Value]

    @classmethod
    def of(cls, fragment: Fragment, keys: Sequence[str]) -> OpSlice:
        """Keep the calls of a fragment that the results named by `keys` need."""
        values = _values(fragment)
        results, calls = [values[key] for key in keys], []
        read = set(results)
        for call in reversed(fragment.calls):
            if call.op.writes_state or not read.isdisjoint(call.outputs):
                read.update(() if isinstance(call.op, ops.Draw) else call.inputs)
                calls.append(call)
        return cls(fragment.inputs, calls[::-1], results, read)

    @property
    def form(self) -> object:
        """A value that is equal for slices that compute the same."""
        made = [*self.inputs, *(value for call in self.calls for value in call.outputs)]
        place = {value: index for index, value in enumerate(made)}.get
        return [(call.op, [*map(place, call.inputs)]) for call in self.calls], [*map(place, self.results)]


@dataclass(frozen=True)
class Demand:
    """Which values are needed to compute some wanted ones, and by which nodes."""

    keys: dict[str, list[str]]
    """What is needed of each node."""
    reads: dict[str, list[ValueRef]]
    users: dict[ValueRef, set[str]]
    """The nodes that read each value. "" is whoever asked."""

    def leaves(self, source: ValueRef, path: str) -> bool:
        """Return whether the block at `path` computes this value for a node outside it."""
        return within(source.node, path) and any(not within(user, path) for user in self.users.get(source, ()))


def within(path: str, block: str) -> bool:
    """Return whether a path is that of a block, or lies in it."""
    return path == block or path.startswith(f"{block}/")


class Dataflow:
    """The origin of every value in a network. Nodes that only pass a value on, such as a block's ports, are skipped."""

    def __init__(self, predicting: Analysis, training: Analysis) -> None:
        self.analysis, self._training = predicting, training
        self.sources: dict[str, dict[str, ValueRef]] = {}
        self.feeds: dict[str, dict[tuple[int, str], ValueRef]] = {}
        """In the order of a fragment's inputs, by the wire's place and the extra's name."""
        self.types: dict[ValueRef, TensorType] = {}
        for path, node in predicting.nodes.items():
            self.feeds[path] = {
                (place, key.partition(":")[2]): source
                for place, wire in enumerate(node.wires)
                for key, source in self.sources[wire.source].items()
                if key.partition(":")[0] == wire.source_port
            }
            own, trained = (self._origins(path, fragment) for fragment in self._fragments(path))
            self.sources[path] = {key: one if one == trained[key] else ValueRef(path, key) for key, one in own.items()}
            self.types |= {self.sources[path][key]: value.type for key, value in _values(node.fragment).items()}

    def _fragments(self, path: str) -> tuple[Fragment, Fragment]:
        return self.analysis.nodes[path].fragment, self._training.nodes[path].fragment

    def _origins(self, path: str, fragment: Fragment) -> dict[str, ValueRef]:
        given = dict(zip(fragment.inputs, self.feeds[path].values(), strict=True))
        given |= {call.output: ValueRef("", call.op.name) for call in fragment.calls if isinstance(call.op, ops.Input)}
        return {key: given.get(value, ValueRef(path, key)) for key, value in _values(fragment).items()}

    def shape(self, source: ValueRef) -> Shape:
        """Return a value's shape in the engine."""
        return self.types[source].shape

    def cuts(self, path: str, keys: Sequence[str]) -> list[OpSlice]:
        """Return the ops that some of a node's results need: in prediction, and in training."""
        return [OpSlice.of(fragment, keys) for fragment in self._fragments(path)]

    def reads(self, path: str, keys: Sequence[str]) -> list[ValueRef]:
        """Return the values that a node reads for these results, in either mode."""
        feeds = list(self.feeds[path].values())
        places = {place for cut in self.cuts(path, keys) for place, one in enumerate(cut.inputs) if one in cut.read}
        return list(dict.fromkeys(feeds[place] for place in sorted(places)))

    def demand(self, wanted: Iterable[ValueRef]) -> Demand:
        """Trace the wanted values back to the inputs."""
        keys, reads, users = {}, {}, defaultdict(set, {source: {""} for source in wanted})
        for path in reversed(self.analysis.nodes):
            if needed := [key for key in self.sources[path] if ValueRef(path, key) in users]:
                keys[path], reads[path] = needed, self.reads(path, needed)
                for source in reads[path]:
                    users[source].add(path)
        return Demand(keys, reads, dict(users))

    def needs(self, demand: Demand, path: str) -> list[ValueRef]:
        """Return what a node or a block reads from outside itself."""
        read = (source for node in self.analysis.within(path) for source in demand.reads.get(node.path, ()))
        return list(dict.fromkeys(source for source in read if not within(source.node, path)))

    def in_order(self, demand: Demand, siblings: Sequence[str]) -> list[str]:
        """Return the needed ones of some sibling nodes, one branch at a time, as a person would list them."""
        owners = {node.path: path for path in siblings for node in self.analysis.within(path)}
        live = {owners[path] for path in owners if path in demand.keys}
        before = {path: [owners[one.node] for one in self.needs(demand, path) if one.node in owners] for path in live}
        read = {path for paths in before.values() for path in paths}
        waiting, done = [path for path in reversed(siblings) if path in live and path not in read], dict[str, None]()
        while waiting:
            if missing := [path for path in before[waiting[-1]] if path not in done]:
                waiting += reversed(missing)
            else:
                done[waiting.pop()] = None
        return list(done)

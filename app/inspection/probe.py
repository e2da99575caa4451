"""Running parts of a network on the run's present weights."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...engine.compiler import INSPECTION
from ...engine.graph import Call, TensorGraph, Value, ops, random
from ...engine.training import ArrayDataset, Inference, StateStore
from ...nodes.declaration import WireType
from ...nodes.runtime.sample_kinds.registry import sample_kind
from ..runs.training_setup import TrainingSetup
from .placeholder import is_placeholder

Arrays = dict[str, NDArray[Any]]

_KEPT_PROGRAMS, _KEPT_SIZES = 8, 4
_MAX_ROWS = 256
_SLOW_SHARE = 0.05
"""Of the time, for a result that is to be renewed only because the weights have moved."""

T = TypeVar("T")


@dataclass(frozen=True)
class _CacheEntry:
    key: Hashable
    result: Any
    step: int = 0
    due: float = 0.0


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.nan_to_num(values, nan=0, posinf=0, neginf=0))


def watching_order(count: int) -> NDArray[np.intp]:
    """Return the validation row behind each sample number. Files are often sorted by class, so it is shuffled."""
    return random.permutation(0, "watching", count)


class ActivationProbe:
    """Computes any value of a network for some samples, and caches the Programs and results that views need."""

    def __init__(self, setup: TrainingSetup, store: StateStore) -> None:
        self.setup, self.store = setup, store
        self.network, self.nodes = setup.network, setup.analysis.nodes
        self.schema, self.sample_kind = setup.data.schema, sample_kind(setup.data.schema)
        self.has_data = not is_placeholder(setup.data)
        """Whether the training data is at hand. Otherwise one typical sample stands in for it."""
        self._programs: dict[Hashable, Inference] = {}
        self._cache: dict[Hashable, _CacheEntry] = {}
        self.order = watching_order(len(setup.data.validation))
        self.step = 0
        """That of the weights that are being looked at."""
        self.at_rest = True

    def cached(self, slot: Hashable, make: Callable[[], T], key: Hashable = None) -> T:
        """Return a result that does not depend on the weights. A slot keeps that of its latest key."""
        if slot not in self._cache or self._cache[slot].key != key:
            self._cache[slot] = _CacheEntry(key, make())
        result: T = self._cache[slot].result
        return result

    def cached_for_weights(self, slot: str, key: Hashable, make: Callable[[], T]) -> T:
        """Return a result that depends on the weights. Unless the run is at rest, a slow one may be old."""
        kept, began = self._cache.get(slot), time.monotonic()
        if not kept or kept.key != key or (kept.step != self.step and (self.at_rest or began >= kept.due)):
            made = make()
            due = began + (time.monotonic() - began) / _SLOW_SHARE
            kept = self._cache[slot] = _CacheEntry(key, made, self.step, due)
        result: T = kept.result
        return result

    def first_samples(self, count: int) -> Arrays:
        """Take the validation samples with the lowest sample numbers, or all if there are fewer."""
        return self.setup.data.validation.take(self.order[:count])

    def run(self, key: Hashable, graph: Callable[[], TensorGraph], batch: Mapping[str, NDArray[Any]]) -> Arrays:
        """Run a graph on a batch. `graph` is called only if nothing has been compiled under this key lately."""
        size = _MAX_ROWS if self.setup.analysis.flops < 1e6 else self.setup.settings.batch_size
        inference = self._programs.pop(key, None) or Inference(graph(), self.store, size, passes=INSPECTION)
        inference.forget_sizes(_KEPT_SIZES)
        self._programs = dict([*self._programs.items(), (key, inference)][-_KEPT_PROGRAMS:])
        return {name: _finite(values) for name, values in inference.run(ArrayDataset(batch)).items()}

    def value(self, value: Value, batch: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        """Compute one value for a batch. What is not finite becomes 0."""
        return self.run(value, lambda: self.network.graph.with_outputs({"": value}), batch)[""]

    def port(self, path: str) -> str:
        """Return the output port that stands for a node."""
        node = self.nodes[path]
        return next(iter(node.outputs), "prediction" if "prediction" in node.fragment.signals else "output")

    def output(self, path: str) -> Value:
        """Return the value at a node's main port."""
        return self.network.values[path][self.port(path)]

    def type(self, path: str) -> WireType:
        """Return the type at a node's main port."""
        return self.nodes[path].fragment.signals[self.port(path)].type

    def upstream(self, path: str) -> set[str]:
        """Collect the paths of a node and of all that feed it."""
        found = {path}
        for name, node in reversed(self.nodes.items()):
            found |= {wire.source for wire in node.wires} if name in found else set()
        return found

    def calls_before(self, value: Value, after: Value | None = None) -> list[Call]:
        """List the calls that compute a value, without those that it needs only for computing `after`."""
        needed, calls = {value} - {after}, []
        for call in reversed(self.network.graph.calls):
            if not needed.isdisjoint(call.outputs):
                calls.append(call)
                needed.update(given for given in call.inputs if given is not after)
        return calls

    def inputs_of(self, value: Value, after: Value | None = None) -> set[str]:
        """Collect the data's ports that `calls_before` read."""
        return {call.op.name for call in self.calls_before(value, after) if isinstance(call.op, ops.Input)}

    def weights(self, name: str) -> NDArray[Any]:
        """Fetch an array of the present weights. What is not finite becomes 0."""
        return _finite(self.store.backend.download(self.store.arrays[name]))

"""Running parts of a network on the run's present weights."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.compiler import WATCHING
from ....engine.graph import TensorGraph, Value
from ....engine.training import Fixed, Inference, StateStore
from ....nodes.declaration import WireType
from ..steering.rig import Rig

Arrays = dict[str, NDArray[Any]]

_KEPT_PROGRAMS, _KEPT_SIZES = 8, 4
_MOST_ROWS = 256


class Lens:
    def __init__(self, rig: Rig, store: StateStore) -> None:
        self.rig, self.store = rig, store
        self.network, self.nodes = rig.network, rig.analysis.nodes
        self._programs: dict[Hashable, Inference] = {}

    def run(self, key: Hashable, graph: Callable[[], TensorGraph], batch: Mapping[str, NDArray[Any]]) -> Arrays:
        """`graph` is asked for only if nothing has been compiled under this key lately."""
        size = _MOST_ROWS if self.rig.analysis.flops < 1e6 else self.rig.settings.batch_size
        inference = self._programs.pop(key, None) or Inference(graph(), self.store, size, passes=WATCHING)
        inference.forget_sizes(_KEPT_SIZES)
        self._programs = dict([*self._programs.items(), (key, inference)][-_KEPT_PROGRAMS:])
        return {
            name: np.nan_to_num(values, nan=0, posinf=0, neginf=0)
            for name, values in inference.run(Fixed(batch)).items()
        }

    def value(self, value: Value, batch: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        return self.run(value, lambda: self.network.graph.selecting({"": value}), batch)[""]

    def port(self, path: str) -> str:
        """The one that stands for a node."""
        node = self.nodes[path]
        return next(iter(node.outputs), "prediction" if "prediction" in node.fragment.signals else "output")

    def output(self, path: str) -> Value:
        return self.network.values[path][self.port(path)]

    def type(self, path: str) -> WireType:
        return self.nodes[path].fragment.signals[self.port(path)].type

    def upstream(self, path: str) -> set[str]:
        found = {path}
        for name, node in reversed(self.nodes.items()):
            found |= {wire.source for wire in node.wires} if name in found else set()
        return found

    def weights(self, name: str) -> NDArray[Any]:
        return np.asarray(
            np.nan_to_num(self.store.backend.download(self.store.arrays[name]), nan=0, posinf=0, neginf=0)
        )

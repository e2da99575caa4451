"""Measuring every node's values and gradients on fixed training rows. It writes no training state."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.compiler import INSPECTION
from ....engine.graph import Value, ops, random
from ....engine.training import Inference, StateStore, with_gradients
from ....nodes.declaration.builder import MEMBER
from ....nodes.document import Wire
from ....nodes.library.activations import Activation
from ....nodes.library.losses import NumberLoss, QuantileLoss
from ....nodes.library.normalization import Dropout
from ....nodes.lowering import Analysis, LoweredNode
from ..training_setup import TrainingSetup

DEAD_SHARE = 0.7
"""Healthy ReLU layers often have a third of their units silent, and some have over half."""

RANGES = {"relu": (0.0, math.inf), "softplus": (0.0, math.inf), "sigmoid": (0.0, 1.0), "tanh": (-1.0, 1.0)}
"""The range of each activation that cannot give every value."""

_BATCH, _MAX_ROWS, _MAX_VALUES = 32, 512, 4_000_000
_BINS, _BINNED = 32, 8192
_NEAR = 0.01
_FLAT = {"sigmoid": (0.01, 0.99), "tanh": (-0.98, 0.98)}
"""Outputs beyond which the slope is under a twenty-fifth of its largest."""


@dataclass(frozen=True)
class Histogram:
    """The shares of an array's values in even bins from `low` to `high`, at one step."""

    step: int
    low: float
    high: float
    shares: NDArray[np.float32]

    @classmethod
    def of(cls, step: int, values: NDArray[Any]) -> Histogram:
        """Bin an array, or a fixed sample of a large one."""
        flat = values.reshape(-1)
        # Evenly spaced places would meet the same few channels again and again.
        some = flat if flat.size <= _BINNED else flat[np.arange(_BINNED) * 2654435761 % flat.size]
        some = np.nan_to_num(some.astype(float), nan=0, posinf=0, neginf=0)
        low, high = float(some.min()), float(some.max())
        bins = ((some - low) / (high - low or 1) * _BINS).astype(np.intp).clip(0, _BINS - 1)
        return cls(step, low, high, (np.bincount(bins, minlength=_BINS) / some.size).astype(np.float32))


@dataclass(frozen=True)
class LayerStats:
    """Statistics of each node's values and gradients at one step."""

    step: int
    rows: int = 0
    """The number of rows that a dead unit was silent on."""
    dead: dict[str, tuple[int, int]] = field(default_factory=dict)
    """By node with a ReLU, the units that never fired, and all."""
    saturated: dict[str, float] = field(default_factory=dict)
    alike: dict[str, int] = field(default_factory=dict)
    """By node whose units all have the same weights and the same gradient, their number."""
    out_of_reach: dict[str, float] = field(default_factory=dict)
    """By loss on numbers, the share of its targets that the last activation cannot give."""
    wires: dict[tuple[str, str], float] = field(default_factory=dict)
    """By node and output port, the norm of the gradient there, relative to its norm where the losses begin."""
    reached: set[str] = field(default_factory=set)
    """The parameters whose gradient is not all 0."""
    histograms: dict[tuple[str, str], Histogram] = field(default_factory=dict)
    """By "activations", "weights" or "gradients", and node."""


def activation_of(node: LoweredNode) -> str:
    """Name the activation that a node applies. The name is empty if it has none or is bypassed."""
    layer = node.settings
    if layer.bypass:
        return ""
    return layer.name if isinstance(layer, Activation) else getattr(layer, "activation", "")


def predictor_of(analysis: Analysis, loss: str) -> str:
    """Return the node whose values a loss gets, were it not for dropout."""
    source = analysis.last_layer(analysis.nodes[loss].wires[0])
    while isinstance(analysis.nodes[source].settings, Dropout):
        source = analysis.last_layer(analysis.nodes[source].wires[0])
    return source


def _units_are_alike(values: NDArray[Any]) -> bool:
    first, last = values[..., :1], values[..., -1:]
    tolerance = 1e-3 * float(np.abs(first).max())
    # Two units tell for a healthy layer, however large it is.
    return values.shape[-1] > 1 and all(np.abs(other - first).max() <= tolerance for other in (last, values))


def _norm(values: NDArray[Any]) -> float:
    flat = values.reshape(-1)
    largest = float(max(flat.max(), -flat.min()))
    if not 0 < largest < math.inf:
        return largest
    scaled = flat / largest
    return largest * math.sqrt(np.einsum("i,i", scaled, scaled))


class LayerStatsCollector:
    """Measures a network's layers. Rows pass as in training, with dropout and the batch's own statistics."""

    def __init__(self, setup: TrainingSetup, store: StateStore) -> None:
        self._setup, self._store = setup, store
        network, nodes = setup.learning_network, setup.learning.nodes
        outputs = {
            (name, port): network.values[name][port]
            for name, node in nodes.items()
            for port, wire in node.outputs.items()
            if wire.tensor.dtype == "float"
        }
        self._outputs = {name: value for (name, _), value in reversed(outputs.items())}
        self._ports = [port for port in outputs if port[0] != setup.learning.data_node]
        learned = {call.op.name: call.output for call in network.graph.calls if isinstance(call.op, ops.Parameter)}
        gradients: dict[str, Value] = {f"{name}:{port}": outputs[name, port] for name, port in self._ports}
        self._members: dict[tuple[str, str], list[str]] = {}
        """For each port that gives the mean of an ensemble, the names of its members' gradients."""
        for name, port in self._ports:
            for key, value in network.values[name].items():
                if key.startswith(f"{port}:{MEMBER}"):
                    self._members.setdefault((name, port), []).append(f"{name}:{key}")
                    gradients[f"{name}:{key}"] = value
        gradients |= {f":{name}": value for name, value in learned.items()}
        loss, size = network.graph.outputs["loss"], sum(value.type.size() for value in {*outputs.values()})
        self._batch = min(max(_MAX_VALUES // size, 2), _BATCH, len(setup.data.train))
        self._rows = random.permutation(0, "census", len(setup.data.train))[:_MAX_ROWS]
        self._rows = self._rows[: len(self._rows) // self._batch * self._batch]
        self._activations = {
            name: kind
            for name in self._outputs
            if (kind := activation_of(nodes[name])) and not setup.learning.passes_on(name)
        }
        rectified = {name: self._outputs[name] for name, kind in self._activations.items() if kind == "relu"}
        self._ranges: dict[str, tuple[float, float]] = {}
        targets: dict[str, Value] = {}
        for name in setup.learning.losses:
            kind = activation_of(nodes[predictor_of(setup.learning, name)])
            if isinstance(nodes[name].settings, NumberLoss | QuantileLoss) and kind in RANGES:
                wire, self._ranges[name] = nodes[name].wires[1], RANGES[kind]
                targets[f"{name}:target"] = network.values[wire.source][wire.source_port]
        self._whole, self._forward = (
            Inference(with_gradients(network.graph, values, loss, wanted), store, self._batch, passes=INSPECTION)
            for values, wanted in ((self._outputs | targets, gradients), (rectified, {}))
        )

    def take(self) -> LayerStats:
        """Measure with the store's present weights."""
        with np.errstate(all="ignore"):
            found = self._whole.run(self._setup.data.train, self._rows[: self._batch])
            stats = LayerStats(self._store.position.step, len(self._rows), self._dead(found))
            for name, kind in self._activations.items():
                if flat := _FLAT.get(kind):
                    stats.saturated[name] = float(np.mean((found[name] < flat[0]) | (found[name] > flat[1])))
            for name, (low, high) in self._ranges.items():
                target = found[f"{name}:target"]
                stats.out_of_reach[name] = float(np.mean((target < low - _NEAR) | (target > high + _NEAR)))
            self._follow_gradients(stats, found)
            self._add_histograms(stats, found)
        return stats

    def _dead(self, found: dict[str, NDArray[Any]]) -> dict[str, tuple[int, int]]:
        """More rows are tried for as long as some layer looks dead."""
        fired = dict.fromkeys((name for name, kind in self._activations.items() if kind == "relu"), np.zeros(1, bool))
        for first in range(0, len(self._rows), self._batch):
            if first:
                found = self._forward.run(self._setup.data.train, self._rows[first : first + self._batch])
            fired = {
                name: seen | found[name].reshape(-1, found[name].shape[-1]).any(axis=0) for name, seen in fired.items()
            }
            if all(np.mean(~seen) < DEAD_SHARE for seen in fired.values()):
                break
        return {name: (int(np.sum(~seen)), len(seen)) for name, seen in fired.items()}

    def _follow_gradients(self, stats: LayerStats, found: dict[str, NDArray[Any]]) -> None:
        analysis = self._setup.learning
        norms = {port: _norm(found[key]) for port in self._ports if (key := ":".join(port)) in found}
        of_members = defaultdict[str, float](float)
        for (name, port), keys in self._members.items():
            if not norms.get((name, port)):  # A loss that trains the members apart passes their mean by.
                own = [_norm(found[key]) if key in found else 0.0 for key in keys]
                norms[name, port] = max(own)
                for number, norm in enumerate(own if analysis.is_ensemble(name) else (), start=1):
                    of_members[f"{name}/{number}/"] = max(norm, of_members[f"{name}/{number}/"])
        ends = (analysis.nodes[loss].wires[0] for loss in analysis.losses)
        if first := max(norms.get((wire.source, wire.source_port), 0.0) for wire in ends):
            for name, port in self._ports:
                # A member that has learned these rows by heart has a far smaller gradient than one that holds some out.
                source = analysis.origin(Wire(name, port, "", ""))[0]
                reference = next((norm for member, norm in of_members.items() if source.startswith(member)), 0.0)
                stats.wires[name, port] = norms.get((name, port), 0.0) / (reference or first)
        stats.reached.update(name[1:] for name, slope in found.items() if name.startswith(":") and slope.any())

    def _add_histograms(self, stats: LayerStats, found: dict[str, NDArray[Any]]) -> None:
        step, download = stats.step, self._store.backend.download
        stats.histograms.update({("activations", name): Histogram.of(step, found[name]) for name in self._outputs})
        for name in self._setup.learning.nodes:
            if main := main_weights(self._setup, name):
                weights = download(self._store.arrays[main])
                stats.histograms["weights", name] = Histogram.of(step, weights)
                if (
                    weights.ndim > 1
                    and f":{main}" in found
                    and all(map(_units_are_alike, (weights, found[f":{main}"])))
                ):
                    stats.alike[name] = weights.shape[-1]
            slope = found.get(
                f":{main}"
                if main
                else next((f"{name}:{port}" for port in self._setup.learning.nodes[name].outputs), "")
            )
            if slope is not None:
                stats.histograms["gradients", name] = Histogram.of(step, slope)


def main_weights(setup: TrainingSetup, path: str) -> str | None:
    """Name a node's largest parameter, or a block's."""
    analysis = setup.learning
    if path in analysis.bodies:
        states = [state for name, state in analysis.states.items() if name.startswith(f"{path}/")]
    else:
        states = analysis.nodes[path].states
    learned = [state for state in states if isinstance(state, ops.Parameter)]
    return max(learned, key=lambda state: (len(state.shape) > 1, math.prod(state.shape))).name if learned else None

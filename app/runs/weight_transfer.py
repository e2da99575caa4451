"""Carrying a run's weights and optimiser state over to an edited graph."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.compiler import INSPECTION
from ...engine.graph import ops, random
from ...engine.training import Inference, Snapshot, StateStore, with_gradients
from ...engine.training.initializers import starting_values
from ...engine.training.recipe import UPDATES
from ...nodes.document import Composite
from ...nodes.library.convolution import Convolution, GroupedConvolution
from ...nodes.library.dense import Dense
from ...nodes.lowering import Analysis
from ...nodes.lowering.results import pretrained_source
from ..models.weights.pretrained import pretrained_weights
from ..models.weights.remapping import RemappedState
from ..models.weights.resizing import Layout, Overlap
from ..models.weights.unit_labels import input_labels
from .training_setup import TrainingSetup

Marks = Mapping[str, str]
"""By path, a text that identifies a node across edits, even if its id changes or is reused."""
Counts = Mapping[str, tuple[str, int]]
"""By the name of some weights, their optimiser and the number of its updates."""

_MAX_REMOVED_BYTES = 2**29
_IDENTITY_NOISE = 0.01
_PROBE_ROWS = 32
_SAME_STATE_AS = {"adamw": "adam", "nesterov": "sgd"}
"""Optimisers that remember the same things as another."""


@dataclass(frozen=True)
class WeightOrigin:
    """Where a node's weights come from. With neither, they start anew."""

    path: str | None = None
    """The node before the edit."""
    stored: tuple[int, str] | None = None
    """An earlier edit, and the path of a node that it removed or resized."""


@dataclass(frozen=True)
class NodeState:
    """One node's state, by local name."""

    mark: str
    weights: dict[str, NDArray[Any]]
    optimizer: dict[str, NDArray[Any]]
    counts: Counts
    layout: Layout

    @property
    def nbytes(self) -> int:
        """The size of its weights and optimiser state."""
        return sum(values.nbytes for values in (self.weights | self.optimizer).values())


RemovedWeights = dict[tuple[int, str], NodeState]
"""What edits have taken away, the latest last, so that undoing them brings it back."""


def _owned(analysis: Analysis) -> dict[str, dict[str, ops.State]]:
    found = defaultdict[str, dict[str, ops.State]](dict)
    for name, state in analysis.states.items():
        path, _, local = name.rpartition("/")
        found[path][local] = state
    return dict(found)


def plain_marks(analysis: Analysis) -> Marks:
    """Mark the nodes of a graph that was not edited in place: a node is the same if its path and type are."""
    return {path: f"{node.settings.name} {path}" for path, node in analysis.nodes.items()}


def with_sources(marks: Marks, analysis: Analysis) -> Marks:
    """Add each node's pretrained source to its mark, so that one which is given other weights counts as another."""
    named = {path: source for path, node in analysis.nodes.items() if (source := pretrained_source(node))}
    return {path: f"{mark} {named[path]}" if path in named else mark for path, mark in marks.items()}


def origins_of(
    old: Analysis, new: Analysis, before: Marks, after: Marks, removed: RemovedWeights
) -> dict[str, WeightOrigin]:
    """Find where the weights come from for each node that does not simply keep its own."""
    had, has = _owned(old), _owned(new)
    staying = {path for path in has if path in had and before.get(path) == after.get(path)}
    leaving = [path for path in had if path not in staying]
    origins, unclaimed = {}, list(reversed(removed))
    for path, states in has.items():
        source = path if path in staying else next((one for one in leaving if before.get(one) == after.get(path)), None)
        leaving = [one for one in leaving if one != source]
        shapes = {local: state.shape for local, state in states.items()}
        if source and shapes == {local: state.shape for local, state in had[source].items()}:
            kept = []
        else:
            kept = [key for key in unclaimed if removed[key].mark == after.get(path)]
            exact = [key for key in kept if shapes == {local: one.shape for local, one in removed[key].weights.items()}]
            kept = exact if source else kept
        stored = next((key for key in kept if key[1] == path), kept[0] if kept else None)
        unclaimed = [key for key in unclaimed if key != stored]
        if not source and not stored and path in old.nodes and before.get(path) == after.get(path):
            # It has stopped sharing another node's weights, and gets a copy of them.
            source = lender if (lender := old.nodes[path].learning.home) in had else None
        if (source, stored) != (path, None):
            origins[path] = WeightOrigin(source, stored)
    return origins


def _layouts(analysis: Analysis, names: Mapping[str, str]) -> dict[str, Layout]:
    labels = input_labels(analysis, lambda path: names.get(path, path))
    layouts = {}
    for path, states in _owned(analysis).items():
        units = getattr(analysis.nodes[path].settings, "units", 0)
        has_matrix = any(len(state.shape) > 1 for state in states.values())
        layouts[path] = Layout(labels[path], units if isinstance(units, int) else 0, has_matrix)
    return layouts


def _identity(analysis: Analysis, path: str, shape: tuple[int, ...]) -> NDArray[Any] | None:
    """The weights with which a new Dense or convolution hands its input on, if it can and may."""
    node = analysis.nodes[path]
    layer, outer = node.settings, analysis.nodes.get(path.rpartition("/")[0])
    if not isinstance(layer, Dense | GroupedConvolution) or (outer and isinstance(outer.settings, Composite)):
        return None
    given = [analysis.type_on(wire) for wire in node.wires]
    if layer.initializer != "auto" or [wire and wire.shape for wire in given] != [node.outputs["output"].shape]:
        return None
    causal, values, units = getattr(layer, "padding", "") == "causal", np.zeros(shape), np.arange(shape[-1])
    values[tuple(size - 1 if causal else (size - 1) // 2 for size in shape[:-2])][units % shape[-2], units] = 1
    return values


class WeightTransfer:
    """Builds `result`, the state for the setup `new`. What the edit takes away goes into `removed`."""

    def __init__(
        self,
        old: TrainingSetup,
        new: TrainingSetup,
        remapped: RemappedState,
        counts: Counts,
        marks: Marks,
        origins: Mapping[str, WeightOrigin],
        removed: RemovedWeights,
    ) -> None:
        state = remapped.state
        self._new, self._edit = new, state.position.edits + 1
        self._weights: dict[str, NDArray[Any]] = {}
        self._optimizer: dict[str, NDArray[Any]] = {}
        self._earlier: dict[str, int] = {}
        self._added: dict[str, tuple[NDArray[np.intp], NDArray[Any]]] = {}
        """By matrix, its new units and what their weights were drawn about."""

        def within(path: str, named: Mapping[str, Any]) -> dict[str, Any]:
            return {name.rpartition("/")[2]: one for name, one in named.items() if name.rpartition("/")[0] == path}

        present = {
            path: NodeState(
                marks.get(path, ""),
                within(path, state.weights),
                within(path, state.optimizer),
                within(path, counts),
                layout,
            )
            for path, layout in _layouts(remapped.analysis, {}).items()
        }
        layouts = _layouts(new.learning, {path: origin.path or f"new {path}" for path, origin in origins.items()})
        fresh = (path for path, origin in origins.items() if not origin.path and origin.stored not in removed)
        self._weights |= pretrained_weights(new.learning, fresh).weights
        whole = set()
        for path, states in _owned(new.learning).items():
            origin = origins.get(path, WeightOrigin(path))
            held, stored = present.get(origin.path or ""), removed.pop(origin.stored, None) if origin.stored else None
            for one in (one for one in states.values() if one.name not in self._weights):
                self._place(one, layouts[path], held or stored, stored if held else None)
            if held and all(
                local in states and states[local].shape == one.shape for local, one in held.weights.items()
            ):
                whole.add(origin.path)
        removed.update({(self._edit, path): held for path, held in present.items() if path not in whole})
        while sum(held.nbytes for held in removed.values()) > _MAX_REMOVED_BYTES:
            del removed[next(iter(removed))]
        self._revive_dead_units()
        position = replace(state.position, counts={}, earlier=self._earlier)
        if old.data.fingerprint != new.data.fingerprint:
            position.consumed = 0
        self.result = Snapshot(self._weights, self._optimizer, position)

    def _start(self, state: ops.State, *, resized: bool) -> NDArray[Any]:
        if (
            resized
            and getattr(state, "decays", False)
            and (state.initializer.form == "identity" or not state.initializer.spread)
        ):
            # Units that start alike, or at 0, would never come apart.
            state = replace(state, initializer=ops.Initializer(spread=math.sqrt(3 / math.prod(state.shape[:-1]))))
        return starting_values(replace(state, name=f"{state.name} {self._edit}"), self._new.settings.seed)

    def _place(self, state: ops.State, layout: Layout, held: NodeState | None, former: NodeState | None) -> None:
        """`former` is the node as it was when it last had its new shape."""
        path, _, local = state.name.rpartition("/")
        old = held.weights.get(local) if held else None
        if old is None and former:
            old, held, former = former.weights.get(local), former, None
        if held is None or old is None or old.ndim != len(state.shape):
            values = self._start(state, resized=False)
            base = _identity(self._new.learning, path, state.shape) if local == "weight" else None
            self._weights[state.name] = values if base is None else base + _IDENTITY_NOISE * values
            self._added[state.name] = np.arange(state.shape[-1]), np.zeros(state.shape) if base is None else base
            return
        overlap = None if old.shape == state.shape else Overlap.of(old.shape, state.shape, held.layout, layout)
        if overlap and former and not overlap.related:
            self._place(state, layout, former, None)
            return
        if overlap is None:
            self._weights[state.name] = old
        elif former:
            self._weights[state.name] = overlap.into(former.weights[local], old)
        else:
            self._weights[state.name] = overlap.into(
                self._start(state, resized=True), old, gently=getattr(state, "decays", False)
            )
            self._added[state.name] = overlap.added_units(state.shape[-1]), np.zeros(state.shape)
        optimizer, count = held.counts.get(local, ("", 0))
        wanted = getattr(state, "optimizer", "") or self._new.settings.optimizer
        if _SAME_STATE_AS.get(optimizer, optimizer) == _SAME_STATE_AS.get(wanted, wanted):
            self._earlier[state.name] = count
            for slot in UPDATES[wanted][1]:
                values = held.optimizer[f"{local}:{slot}"]
                # With no memory of its gradient's size, a new weight would take steps several times too large.
                filler = np.full(state.shape if overlap else (), values.mean() if overlap and slot == "square" else 0.0)
                self._optimizer[f"{state.name}:{slot}"] = overlap.into(filler, values) if overlap else values

    def _revive_dead_units(self) -> None:
        """Turn round the weights of each new unit that has no gradient. It is silent on every sample, and so becomes
        active.
        """
        setup, graph = self._new, self._new.learning_network.graph
        layers = {path for path, node in setup.learning.nodes.items() if isinstance(node.settings, Dense | Convolution)}
        wanted = {f"{path}/weight" for path in layers} & {
            name for name, (units, _) in self._added.items() if units.size
        }
        if not wanted:
            return
        leaves = {call.op.name: call.output for call in graph.calls if isinstance(call.op, ops.State)}
        store = StateStore(setup.backend)
        store.arrange(ops.State(name, values.shape) for name, values in self._weights.items())
        store.load(self._weights)
        rows = random.permutation(0, "waking", len(setup.data.train))[
            : min(_PROBE_ROWS, max(setup.settings.batch_size, 8))
        ]
        probe = with_gradients(graph, {}, graph.outputs["loss"], {name: leaves[name] for name in sorted(wanted)})
        for name, slope in Inference(probe, store, len(rows), passes=INSPECTION).run(setup.data.train, rows).items():
            units, base = self._added[name]
            silent = units[~slope.reshape(-1, slope.shape[-1])[:, units].any(axis=0)]
            self._weights[name][..., silent] = 2 * base[..., silent] - self._weights[name][..., silent]

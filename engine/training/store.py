"""Everything that a run carries from step to step, by name. It outlives any Program."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends import Array, Backend
from ..errors import GradwireError
from ..graph import TensorGraph, ops, shape_text
from .initializers import starting_values

AVERAGE = "average"
"""The slot, beside an optimiser's, that holds the moving average of some weights."""


@dataclass
class Position:
    """How far a run has come, in the data and in its schedule."""

    step: int = 0
    epoch: int = 0
    consumed: int = 0
    """Samples of this epoch that have been trained on."""
    counts: dict[str, int] = field(default_factory=dict)
    """Optimiser steps taken since the last edit, by group."""
    waited: int = 0
    """Validations since the last that was the best."""
    drops: int = 0
    """How often a plateau has lowered the learning rate."""
    edits: int = 0
    """How many edits the run has taken up."""
    earlier: dict[str, int] = field(default_factory=dict)
    """Optimiser steps taken before the last edit, by parameter. An edit replaces the whole dict."""
    restart: float = 0.0
    """The epochs that were done when the learning rate's schedule last began anew."""

    def copy(self) -> Position:
        """Return a copy that later steps do not change."""
        return replace(self, counts=dict(self.counts))


@dataclass(frozen=True)
class Snapshot:
    """A store's contents in host memory. The optimiser's arrays are named `PARAMETER:SLOT`."""

    weights: dict[str, NDArray[Any]]
    optimizer: dict[str, NDArray[Any]] = field(default_factory=dict)
    position: Position = field(default_factory=Position)

    def finite(self) -> bool:
        """Return whether all weights are finite."""
        return all(np.isfinite(values).all() for values in self.weights.values())

    def averaged(self) -> Snapshot:
        """Return the snapshot with the moving averages in place of the weights that have one."""
        weights = {name: self.optimizer.get(f"{name}:{AVERAGE}", values) for name, values in self.weights.items()}
        return replace(self, weights=weights)


@dataclass(frozen=True)
class ParameterGroup:
    """Parameters that share flat buffers, and so one optimiser step."""

    name: str
    decays: bool
    members: tuple[ops.Parameter, ...]
    optimizer: str
    slots: tuple[str, ...]
    rate: float
    earlier: int = 0
    """The optimiser steps that its members had taken before the last edit."""

    @property
    def sizes(self) -> list[int]:
        """The number of values that each member takes up, rounded up to whole cache lines."""
        return [size + -size % 16 for size in (math.prod(member.shape) for member in self.members)]

    def buffer(self, slot: str = "") -> ops.State:
        """Return the flat state that holds the members' weights, or their gradients or one of the optimiser's slots."""
        return ops.State(_slot_name(self.name, slot), (sum(self.sizes),))


def _slot_name(name: str, slot: str) -> str:
    return f"{name}:{slot}" if slot else name


def average_of(state: ops.State) -> ops.State:
    """Return the state that holds another's moving average."""
    return ops.State(_slot_name(state.name, AVERAGE), state.shape)


def states_of(graph: TensorGraph) -> list[ops.State]:
    """List the weights and running statistics that a graph uses, each once."""
    return list({call.op.name: call.op for call in graph.calls if isinstance(call.op, ops.State)}.values())


class StateStore:
    """Holds a run's weights, optimiser state and position on a backend's device."""

    def __init__(self, backend: Backend, seed: int = 0) -> None:
        self.backend = backend
        self.seed = seed
        self.position = Position()
        self.arrays: dict[str, Array] = {}
        self._weights: list[str] = []
        self._slots: list[str] = []

    def arrange(
        self, states: Iterable[ops.State], groups: Sequence[ParameterGroup] = (), averaged: Iterable[ops.State] = ()
    ) -> None:
        """Make room for these states. Whatever keeps its name and shape keeps its values too.

        `averaged` are the running statistics that have a moving average.
        """
        before, self.arrays = self.arrays, {}
        for group in groups:
            for slot in ("", "gradient", *group.slots):
                buffer = group.buffer(slot)
                flat = self.arrays[buffer.name] = self.backend.zeros(buffer.shape)
                start = 0
                for member, room in zip(group.members, group.sizes, strict=True):
                    view = flat[start : start + math.prod(member.shape)]
                    self.arrays[_slot_name(member.name, slot)] = view.reshape(member.shape)
                    start += room
        self._slots = [
            _slot_name(member.name, slot) for group in groups for member in group.members for slot in group.slots
        ]
        for average in map(average_of, averaged):
            self.arrays[average.name] = self.backend.zeros(average.shape)
            self._slots.append(average.name)
        self._weights = []
        for state in states:
            self._weights.append(state.name)
            if state.name not in self.arrays:
                self.arrays[state.name] = self.backend.zeros(state.shape)
            self.backend.upload(self.arrays[state.name], starting_values(state, self.seed))
            if (name := average_of(state).name) in self.arrays:
                self.arrays[name][...] = self.arrays[state.name]
        for name in self._weights + self._slots:
            if name in before and before[name].shape == self.arrays[name].shape:
                self.arrays[name][...] = before[name]

    def snapshot(self, *, optimizer: bool = True) -> Snapshot:
        """Copy the contents to host memory, with or without the optimiser's state."""
        weights, slots = (
            {name: self.backend.download(self.arrays[name]) for name in names}
            for names in (self._weights, self._slots if optimizer else ())
        )
        return Snapshot(weights, slots, self.position.copy())

    def load(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """Overwrite all weights. Raises GradwireError if one is missing or has another shape."""
        for name in self._weights:
            wanted = self.arrays[name].shape
            if name not in weights or weights[name].shape != wanted:
                found = f"have the shape {shape_text(weights[name].shape)}" if name in weights else "are missing"
                raise GradwireError(
                    f"The saved weights {name} {found}, but the network needs {shape_text(wanted)}. "
                    "Use the model with the layers that it was trained with."
                )
            self.backend.upload(self.arrays[name], weights[name])

    @contextmanager
    def using_weights(self, other: Snapshot | None) -> Iterator[None]:
        """Load the `other` weights, if there are any, for the length of a `with` block."""
        present = None if other is None else self.snapshot(optimizer=False)
        try:
            if other is not None:
                self.load(other.weights)
            yield
        finally:
            if present is not None:
                self.load(present.weights)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot's weights, optimiser state and position."""
        self.load(snapshot.weights)
        for name in self._slots:
            parameter, _, slot = name.rpartition(":")
            start = snapshot.weights[parameter] if slot == AVERAGE else np.zeros(self.arrays[name].shape)
            self.backend.upload(self.arrays[name], snapshot.optimizer.get(name, start))
        self.position = snapshot.position.copy()

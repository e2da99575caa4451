"""Fitting trained arrays into other shapes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....nodes.data.stack import signature
from ....nodes.lowering import Analysis

Labels = NDArray[np.uint64]
"""For each place on a wire's last axis, a number that stands for the unit or column that it comes from."""

_Pair = tuple[NDArray[np.intp], NDArray[np.intp]]
_NEW_INPUTS = 0.02
"""The share of their usual first size that weights from new inputs get: little enough to keep what the layer
computes, and not 0, which would keep all gradient from those inputs' units.
"""


def _numbered(name: str, count: int) -> Labels:
    return np.arange(count, dtype=np.uint64) + np.uint64(signature(name.encode()))


def _flattened(labels: Labels, shape: Sequence[int]) -> Labels:
    for axis, size in reversed(list(enumerate(shape[:-1]))):
        labels = (np.arange(size, dtype=np.uint64)[:, None] * np.uint64(signature(bytes([axis]))) + labels).reshape(-1)
    return labels


def input_labels(analysis: Analysis, identity: Callable[[str], str]) -> dict[str, list[Labels]]:
    """For each node's inputs. They follow a unit through pooling, flattening, joining and the like."""
    given: dict[tuple[str, str], Labels] = {}
    found = {}
    for name, node in analysis.nodes.items():
        inputs = found[name] = [given[wire.source, wire.source_port] for wire in node.wires]
        mixes = any(len(state.shape) > 1 for state in node.states)
        for place, (port, signal) in enumerate(node.fragment.signals.items()):
            width = signal.shape[-1] if signal.shape else 1
            if not inputs and signal.field and len(names := signal.field.feature_names) == width:
                labels = np.array([signature(feature.encode()) for feature in names], np.uint64)
            elif analysis.passes_on(name):
                labels = inputs[place]
            elif node.settings.name == "flatten" and (wire := analysis.type_on(node.wires[0])):
                labels = _flattened(inputs[0], wire.shape)
            elif node.settings.name == "concatenate" and sum(map(len, inputs)) == width:
                labels = np.concatenate(inputs)
            elif inputs and not mixes and len(inputs[0]) == width:
                labels = inputs[0]
            else:
                labels = _numbered(f"{identity(name)}:{port}", width)
            given[name, port] = labels
    return found


@dataclass(frozen=True)
class Layout:
    """What the axes of a node's arrays stand for."""

    inputs: Sequence[Labels]
    units: int
    """Gates and pieces lie side by side in stretches of this many."""
    mixes: bool
    """Whether it has matrices. If not, its vectors have a value for each feature of its input."""


@dataclass(frozen=True)
class Overlap:
    """The places that an array has in common before and after, axis by axis."""

    pairs: list[_Pair]
    related: bool
    """False if none of the inputs that it was trained on still come."""

    @classmethod
    def of(cls, old: Sequence[int], new: Sequence[int], before: Layout, after: Layout) -> Overlap:
        pairs, related = [], True
        for axis, (had, has) in enumerate(zip(old, new, strict=True), start=-len(old)):
            common = np.arange(min(had, has))
            pair = common, common
            if had != has and axis == (-2 if after.mixes else -1):
                both = zip(before.inputs, after.inputs, strict=False)
                if labels := next((two for two in both if (len(two[0]), len(two[1])) == (had, has)), None):
                    shared, was, now = np.intersect1d(*labels, return_indices=True)
                    related = bool(shared.size)
                    pair = (was, now) if related else pair
            elif axis == -1 and before.units and after.units and had / before.units == has / after.units > 1:
                stretch, unit = np.divmod(
                    np.arange(has // after.units * min(before.units, after.units)), min(before.units, after.units)
                )
                pair = stretch * before.units + unit, stretch * after.units + unit
            elif axis < -2:  # A filter keeps its middle.
                pair = common + (had - len(common)) // 2, common + (has - len(common)) // 2
            pairs.append(pair)
        return cls(pairs, related)

    def into(self, fresh: NDArray[Any], old: NDArray[Any], *, gently: bool = False) -> NDArray[Any]:
        """`fresh`, with the common places as `old` had them. `gently` keeps new inputs from upsetting old units."""
        result = np.array(fresh, old.dtype)
        if gently and self.related and result.ndim > 1:
            result[..., self.pairs[-1][1]] *= _NEW_INPUTS
        result[np.ix_(*(now for _, now in self.pairs))] = old[np.ix_(*(was for was, _ in self.pairs))]
        return result

    def added_units(self, count: int) -> NDArray[np.intp]:
        return np.setdiff1d(np.arange(count), self.pairs[-1][1])

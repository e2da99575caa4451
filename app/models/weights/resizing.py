"""Fitting trained arrays into other shapes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .unit_labels import UnitLabels

_Pair = tuple[NDArray[np.intp], NDArray[np.intp]]
_NEW_INPUTS = 0.02
"""The share of their usual first size that weights from new inputs get: little enough to keep what the layer
computes, and not 0, which would keep all gradient from those inputs' units.
"""


@dataclass(frozen=True)
class Layout:
    """What the axes of a node's arrays stand for."""

    inputs: Sequence[UnitLabels]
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
        """Match the places of an array of the shape `old` to those of the shape `new`."""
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
        """Copy `fresh`, with the common places as `old` had them. `gently` keeps new inputs from upsetting a unit."""
        result = np.array(fresh, old.dtype)
        if gently and self.related and result.ndim > 1:
            result[..., self.pairs[-1][1]] *= _NEW_INPUTS
        result[np.ix_(*(now for _, now in self.pairs))] = old[np.ix_(*(was for was, _ in self.pairs))]
        return result

    def added_units(self, count: int) -> NDArray[np.intp]:
        """List the places among `count` on the last axis that the old array lacks."""
        return np.setdiff1d(np.arange(count), self.pairs[-1][1])

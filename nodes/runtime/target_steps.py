"""The steps of targets and of row weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .steps import Step


@dataclass(frozen=True, kw_only=True)
class Weight(Step):
    """value / mean. A blank becomes 1."""

    step: Literal["weight"] = "weight"
    mean: float


@dataclass(frozen=True, kw_only=True)
class Classes(Step):
    """`names` are for display; `shares` are of the training rows."""

    classes: tuple[str, ...]
    names: tuple[str, ...]
    shares: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class ClassIndex(Classes):
    """A label's place among `classes`."""

    step: Literal["class_index"] = "class_index"


@dataclass(frozen=True, kw_only=True)
class Mask(Classes):
    """Each pixel's place among `values`. A `soft` mask is grey, and has class 1 from 128 on."""

    step: Literal["mask"] = "mask"
    shape: tuple[int, int]
    values: tuple[int, ...]
    soft: bool = False


@dataclass(frozen=True, kw_only=True)
class Labels(Classes):
    """For each of `classes`, 1 if the cell names it and else 0."""

    step: Literal["labels"] = "labels"

    @property
    def features(self) -> list[str]:
        return list(self.names)


def mask_indices(step: Mask, values: NDArray[Any]) -> NDArray[np.int32]:
    """Each pixel's class, or -1."""
    if step.soft:
        return np.asarray(values[..., 0] >= 128, np.int32)
    known = np.array(step.values)
    order = np.argsort(known)
    places = order[np.searchsorted(known[order], values[..., 0]).clip(0, len(known) - 1)]
    return np.where(known[places] == values[..., 0], places, -1).astype(np.int32)

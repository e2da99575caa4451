"""The steps of targets and of row weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .labels import label_indices, match_numbered_labels, split_labels
from .steps import Step


@dataclass(frozen=True, kw_only=True)
class Weight(Step):
    """Encodes a row's weight as value / mean. A blank becomes 1."""

    column_type = "number"

    step: Literal["weight"] = "weight"
    mean: float

    @property
    def port_shape(self) -> tuple[int, ...]:
        return ()

    def is_valid(self) -> bool:
        return self.mean > 0

    def encode(self, values: NDArray[Any], dtype: Any) -> NDArray[Any]:
        return np.asarray(np.nan_to_num(values / self.mean, nan=1.0), dtype)

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        return "1"


@dataclass(frozen=True, kw_only=True)
class Classes(Step):
    """The base of the steps that know classes. `names` are for display; `shares` are of the training rows."""

    column_type = "category"
    allows_blanks = False
    names_noun = "classes"

    classes: tuple[str, ...]
    names: tuple[str, ...]
    shares: tuple[float, ...]

    @property
    def known_names(self) -> tuple[str, ...]:
        return self.classes

    def is_valid(self) -> bool:
        return 0 < len(self.classes) == len(self.names) == len(self.shares)

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        return self.classes[random.integers(len(self.classes))]


@dataclass(frozen=True, kw_only=True)
class ClassIndex(Classes):
    """Encodes a label as its index among `classes`."""

    step: Literal["class_index"] = "class_index"

    @property
    def port_shape(self) -> tuple[int, ...]:
        return ()

    def is_valid(self) -> bool:
        return super().is_valid() and len(self.classes) >= 2

    def encode(self, values: Sequence[str], dtype: Any) -> NDArray[Any]:
        return label_indices(values, self.classes)

    def respell(self, values: Any) -> Any:
        return match_numbered_labels(values, self.classes)


@dataclass(frozen=True, kw_only=True)
class Mask(Classes):
    """Encodes each pixel as its index among `values`. A `soft` mask is grey, and has class 1 from 128 on."""

    column_type = "image"

    step: Literal["mask"] = "mask"
    shape: tuple[int, int]
    values: tuple[int, ...]
    soft: bool = False

    @property
    def port_shape(self) -> tuple[int, ...]:
        return self.shape

    def is_valid(self) -> bool:
        return super().is_valid() and min(self.shape) > 0 and len(self.values) >= 2

    def encode(self, values: NDArray[Any], dtype: Any) -> NDArray[Any]:
        return mask_indices(self, values).clip(0)


@dataclass(frozen=True, kw_only=True)
class Labels(Classes):
    """Encodes a cell as a feature for each of `classes`, which is 1 if the cell names it and else 0."""

    step: Literal["labels"] = "labels"

    @property
    def features(self) -> list[str]:
        return list(self.names)

    def encode(self, values: Sequence[str], dtype: Any) -> NDArray[Any]:
        hot = np.zeros((len(values), len(self.classes) + 1), bool)
        parts = [split_labels(cell) for cell in values]
        rows = np.repeat(np.arange(len(values)), list(map(len, parts)))
        hot[rows, label_indices((label for found in parts for label in found), self.classes)] = True
        return hot[:, :-1]


def mask_indices(step: Mask, values: NDArray[Any]) -> NDArray[np.int32]:
    """Return each pixel's class, or -1 for a value that the step does not know."""
    if step.soft:
        return np.asarray(values[..., 0] >= 128, np.int32)
    known = np.array(step.values)
    order = np.argsort(known)
    places = order[np.searchsorted(known[order], values[..., 0]).clip(0, len(known) - 1)]
    return np.where(known[places] == values[..., 0], places, -1).astype(np.int32)

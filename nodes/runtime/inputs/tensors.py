"""The input of an imported network that is neither an image nor a row of numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .base import InputStep


@dataclass(frozen=True, kw_only=True)
class Values(InputStep):
    """Passes on numbers of this shape as they are. It is described and never fitted."""

    column_type = "number"

    step: Literal["values"] = "values"
    shape: tuple[int, ...]

    @property
    def port_shape(self) -> tuple[int, ...]:
        return self.shape

    def is_valid(self) -> bool:
        return min(self.shape, default=0) > 0

    def encode(self, values: NDArray[Any], dtype: Any) -> NDArray[Any]:
        return np.asarray(values, dtype)

    @property
    def typical_cell(self) -> None:
        return None


KINDS = (Values,)

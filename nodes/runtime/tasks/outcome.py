"""The arrays that a task scores."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.heads import Outputs


@dataclass(frozen=True)
class Outcome:
    """One loss's predictions and targets for some rows, in the network's units."""

    prediction: NDArray[Any]
    target: NDArray[Any]
    """Among class indices, -1 is a class that the model does not know. It is always predicted wrongly."""
    weights: NDArray[Any] | None = None
    """By row, or by value. What has the weight 0 is not scored."""
    level: NDArray[Any] | None = None
    spread: NDArray[Any] | None = None
    """The scaling of each window of a series."""
    naive: NDArray[Any] | None = None
    """The baseline's prediction, if that is not the mean."""
    target_unseen: NDArray[np.bool_] | None = None
    """With several labels a row, the rows that also have one that the model does not know. It is always missed."""

    @classmethod
    def of(cls, loss: str, outputs: Outputs) -> Outcome:
        """Gather the outputs that are named `LOSS:FIELD`."""
        parts = {name.rpartition(":")[2]: values for name, values in outputs.items() if name.startswith(f"{loss}:")}
        return cls(**{name: values for name, values in parts.items() if name != "loss"})

    def take(self, rows: list[int]) -> Outcome:
        """Return the outcome of only these rows."""
        return Outcome(**{name: values[rows] for name, values in vars(self).items() if values is not None})

    def with_truth_of(self, other: Outcome) -> Outcome:
        """Return the outcome with the true values of another, whose windows may be scaled otherwise."""
        if self.level is None or other.spread is None:
            return self
        truth = other.target.astype(np.float64) * other.spread + other.level
        return replace(self, target=(truth - self.level) / self.spread)

    @property
    def value_weights(self) -> NDArray[Any]:
        """The weight of each value of the target."""
        weights = np.ones(1) if self.weights is None else self.weights
        aligned = weights.reshape(weights.shape + (1,) * (self.target.ndim - weights.ndim))
        return np.broadcast_to(aligned, self.target.shape)

    @property
    def known(self) -> NDArray[np.bool_]:
        """Which values of the target have a weight."""
        return self.value_weights > 0

    @property
    def scored(self) -> NDArray[np.bool_]:
        """Which values of the target count in the metrics: the known ones or, if none is known, all."""
        known = self.known
        return known if known.any() else ~known

"""Accuracy against the share of rows that is answered, when those below some confidence are set aside."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from .estimates import Estimate
from .intervals import mean_influence, normal_factor, wilson_interval

_ROUND_THRESHOLDS = np.concatenate(
    [np.arange(90) / 100, np.arange(900, 1000) / 1000, *(1 - np.arange(9, 0, -1) / 10**power for power in (4, 5, 6))]
).round(6)
"""They lie closer towards 1, where the confidences of a good model crowd."""


class AnsweredRows(TypedDict):
    """What is answered if the rows below a confidence are set aside."""

    min_confidence: float
    rows: int
    share: float
    accuracy: float | None
    """Of the rows that are answered. None if there are none."""


@dataclass(frozen=True)
class ConfidenceCurve:
    """For rising thresholds from 0 on, how many rows are answered, and how many of those answers are right."""

    thresholds: NDArray[np.float64]
    answered: NDArray[np.intp]
    right: NDArray[np.intp]
    independence: float = 1.0
    """How many independent rows each row is worth."""

    @classmethod
    def of(
        cls, confidence: NDArray[Any], is_right: NDArray[np.bool_], own: float, clusters: NDArray[np.intp] | None = None
    ) -> ConfidenceCurve:
        """Count at round thresholds, and at the model's `own`. A row whose confidence reaches one is answered."""
        thresholds, confidence = np.union1d(_ROUND_THRESHOLDS, [own]), confidence.astype(np.float64)
        answered, right = (
            len(values) - np.searchsorted(np.sort(values), thresholds) for values in (confidence, confidence[is_right])
        )
        rows, influence = len(is_right), mean_influence(is_right.astype(np.float64))
        overall = Estimate.of("accuracy", float(is_right.mean()), None, rows, influence, clusters)
        return cls(thresholds, answered, right, (overall.effective_rows or rows) / rows)

    @property
    def places(self) -> NDArray[np.intp]:
        """The indices of the curve's points. Of thresholds that answer the same rows, that is the lowest."""
        return np.flatnonzero((np.diff(self.answered, prepend=-1) != 0) & (self.answered > 0))

    @property
    def shares(self) -> NDArray[np.float64]:
        """The share of the rows that each threshold answers."""
        return np.asarray(self.answered / self.answered[0])

    @property
    def accuracies(self) -> NDArray[np.float64]:
        """The accuracy on the rows that each threshold answers, or NaN if it answers none."""
        return np.where(self.answered > 0, self.right / np.maximum(self.answered, 1), np.nan)

    def interval(self, place: int) -> tuple[float, float]:
        """Return the 95% interval of the accuracy at a point of the curve."""
        answered = int(self.answered[place])
        return wilson_interval(int(self.right[place]) / answered, answered * self.independence, normal_factor())

    def place_of(self, threshold: float) -> int:
        """Return the index of the highest threshold that is not above this one."""
        return int(np.searchsorted(self.thresholds, threshold, "right")) - 1

    def at(self, threshold: float) -> AnsweredRows:
        """Describe what one of the curve's thresholds answers."""
        place = self.place_of(threshold)
        rows = int(self.answered[place])
        accuracy = int(self.right[place]) / rows if rows else None
        return {"min_confidence": threshold, "rows": rows, "share": float(self.shares[place]), "accuracy": accuracy}

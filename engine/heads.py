"""What a network's outputs mean, and how they are decoded into classes, labels and numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

UNSEEN = ":unseen"
"""A batch may have `INPUT:unseen` beside an input of classes. It is true where the real class is one that the network
has no score for, and another stands in for it. Beside several labels a row, it marks the rows that have
such a label too."""


def decide(probabilities: NDArray[Any], positive: int = 1, threshold: float = 0.5) -> NDArray[np.intp]:
    """The likeliest class or, of two, `positive` where its probability reaches the threshold."""
    if probabilities.shape[-1] == 2 and threshold != 0.5:
        return np.where(probabilities[..., positive].astype(np.float64) >= threshold, positive, 1 - positive)
    return np.asarray(probabilities.argmax(axis=-1))


def middle(quantiles: Sequence[float]) -> int:
    """The place of the quantile that serves as the prediction."""
    return int(np.argmin(np.abs(np.array(quantiles) - 0.5)))


_UNEVEN = 4


def uneven(shares: Sequence[float]) -> bool:
    return max(shares) > _UNEVEN * min(shares)


@dataclass(frozen=True)
class Head:
    """A loss to report. The graph has the output `NAME:loss` and, if it is `scored`, `NAME:PART` for the parts of
    an Outcome.
    """

    name: str
    weight: float = 1.0
    shares: tuple[float, ...] = ()
    """For classes and labels: each one's share of the training rows. The prediction holds probabilities."""
    scale: float | None = None
    """For numbers: the target's unit in the network's. There, the training mean is 0."""
    centre: float = 0.0
    plain: bool = True
    """Whether the loss is cross-entropy, squared error or the quantile loss, so that a baseline has one too."""
    falls: bool = True
    """Whether a lower loss is better. If not, it is left out of the total that is reported."""
    several: bool = False
    """Whether a row may have any number of the labels."""
    pixels: bool = False
    class_weights: tuple[float, ...] = ()
    positive: int = 1
    threshold: float = 0.5
    quantiles: tuple[float, ...] = ()
    columns: tuple[str, ...] = ()
    """For numbers: what the last axis holds."""
    floors: tuple[float, ...] = ()
    """For each of those, the least that is predicted."""

    @property
    def kind(self) -> Literal["classes", "labels", "numbers"] | None:
        if self.shares:
            return "labels" if self.several else "classes"
        return None if self.scale is None else "numbers"

    @property
    def headline(self) -> str:
        """The metric that says the most. With uneven classes, accuracy would reward ignoring the rare ones."""
        if not self.shares:
            return "loss" if self.scale is None else "q_risk" if self.quantiles else "rmse"
        if self.several or self.pixels:
            return "roc_auc" if self.several else "iou"
        if not uneven(self.shares):
            return "accuracy"
        return "roc_auc" if len(self.shares) == 2 else "balanced_accuracy"

    @property
    def scored(self) -> bool:
        return self.kind is not None

    def in_units(self, values: NDArray[Any], level: Any = None, spread: Any = None) -> NDArray[np.float64]:
        """Numbers shaped like the target, in its own units. A series' windows each bring their level and spread."""
        level, spread = (self.centre, self.scale) if level is None else (level, spread)
        return np.asarray(values.astype(np.float64) * spread + level)

    def bands(self, prediction: NDArray[Any], level: Any = None, spread: Any = None) -> NDArray[np.float64]:
        """Predicted numbers in the target's units, with a last axis for the quantiles, which never cross."""
        apart = np.sort(prediction.reshape(*prediction.shape[:-1], -1, len(self.quantiles) or 1), axis=-1)
        bands = self.in_units(np.moveaxis(apart, -1, 0), level, spread)
        return np.moveaxis(np.maximum(bands, self.floors) if self.floors else bands, 0, -1)

    def point(self, bands: NDArray[Any]) -> NDArray[Any]:
        return bands[..., middle(self.quantiles) if self.quantiles else 0]

    def decide(self, probabilities: NDArray[Any]) -> NDArray[Any]:
        """Class indices, or for each label whether the row has it."""
        if self.several:
            return probabilities.astype(np.float64) >= self.threshold
        return decide(probabilities, self.positive, self.threshold)

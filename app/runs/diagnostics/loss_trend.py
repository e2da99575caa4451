"""How the losses have gone since the last edit, in constant space."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..history import History


@dataclass(frozen=True)
class LossReading:
    """The losses at one validation."""

    step: int
    validation: float
    training: float
    """The mean training loss since the reading before."""


class LossTrend:
    """The lowest and the latest readings of a run's losses."""

    def __init__(self) -> None:
        self.lowest: LossReading | None = None
        self.recent: deque[LossReading] = deque(maxlen=3)
        self._sum, self._steps = 0.0, 0

    @classmethod
    def of(cls, history: History) -> LossTrend:
        """Rebuild the trend since the last edit from a run's curves."""
        trend, training, validation = cls(), history.training["loss"], history.validation["loss"]
        before = history.marks[-1][0] if history.marks else 0
        for step, loss in zip(validation.steps.tolist(), validation.values.tolist(), strict=True):
            if step > before:
                trend.train(training.values[slice(*np.searchsorted(training.steps, (before, step), "right"))])
                before = int(step)
                trend.validate(before, loss)
        return trend

    def train(self, losses: NDArray[Any]) -> None:
        """Add the training losses of some steps."""
        self._sum, self._steps = self._sum + float(losses.sum(dtype=float)), self._steps + len(losses)

    def validate(self, step: int, loss: float) -> None:
        """Take a reading with the validation loss at a step."""
        if self._steps:
            reading = LossReading(step, loss, self._sum / self._steps)
            self.recent.append(reading)
            self.lowest = reading if self.lowest is None or loss < self.lowest.validation else self.lowest
            self._sum, self._steps = 0.0, 0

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
    step: int
    validation: float
    training: float
    """The mean since the reading before."""


class LossTrend:
    def __init__(self) -> None:
        self.lowest: LossReading | None = None
        self.recent: deque[LossReading] = deque(maxlen=3)
        self._sum, self._steps = 0.0, 0

    @classmethod
    def of(cls, history: History) -> LossTrend:
        trend, training, validation = cls(), history.training["loss"], history.validation["loss"]
        before = history.marks[-1][0] if history.marks else 0
        for step, loss in zip(validation.steps.tolist(), validation.values.tolist(), strict=True):
            if step > before:
                trend.train(training.values[slice(*np.searchsorted(training.steps, (before, step), "right"))])
                trend.validate(before := int(step), loss)
        return trend

    def train(self, losses: NDArray[Any]) -> None:
        self._sum, self._steps = self._sum + float(losses.sum(dtype=float)), self._steps + len(losses)

    def validate(self, step: int, loss: float) -> None:
        if self._steps:
            self.recent.append(reading := LossReading(step, loss, self._sum / self._steps))
            self.lowest = reading if self.lowest is None or loss < self.lowest.validation else self.lowest
            self._sum, self._steps = 0.0, 0

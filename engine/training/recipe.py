"""How to train: the optimiser, its rates and their schedule."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

from ..graph import Op, ops

OptimizerName = Literal["adam", "adamw", "sgd"]
ScheduleName = Literal["constant", "cosine"]


@dataclass(frozen=True)
class Recipe:
    optimizer: OptimizerName = "adam"
    learning_rate: float = 1e-3
    schedule: ScheduleName = "constant"
    momentum: float = 0.9
    """SGD's momentum, and Adam's β₁."""
    beta2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0.0
    batch_size: int = 64
    epochs: int = 10
    validate_every: int = 0
    seed: int = 0

    @property
    def update(self) -> Op:
        return ops.MomentumUpdate() if self.optimizer == "sgd" else ops.AdamUpdate()

    @property
    def slots(self) -> tuple[str, ...]:
        """What the optimiser remembers for each weight."""
        return ("velocity",) if self.optimizer == "sgd" else ("mean", "square")

    def rates(self, count: int, progress: float, decays: bool) -> tuple[float, ...]:
        """The input of `update` for a group's `count`th step (from 1), `progress` of the way through the run."""
        rate = self.learning_rate
        if self.schedule == "cosine":
            rate *= (1 + math.cos(math.pi * progress)) / 2
        decay = self.weight_decay if decays else 0.0
        if self.optimizer == "sgd":
            return rate, self.momentum, decay
        correction = math.sqrt(1 - self.beta2**count)
        size = rate * correction / (1 - self.momentum**count)
        decay, shrink = (0.0, rate * decay) if self.optimizer == "adamw" else (decay, 0.0)
        return size, 1 - self.momentum, 1 - self.beta2, self.epsilon * correction, decay, shrink

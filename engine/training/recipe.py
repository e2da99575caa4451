"""How to train: the optimiser, its rates and their schedule, and the stages."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from ..graph import Op, ops

OptimizerName = Literal["adam", "adamw", "sgd", "nesterov", "adagrad", "adadelta", "rmsprop"]
ScheduleName = Literal["constant", "cosine", "one_cycle", "cyclic", "step", "plateau"]

UPDATES: dict[str, tuple[Op, tuple[str, ...]]] = {
    "adam": (ops.AdamUpdate(), ("mean", "square")),
    "adamw": (ops.AdamUpdate(), ("mean", "square")),
    "sgd": (ops.MomentumUpdate(), ("velocity",)),
    "nesterov": (ops.NesterovUpdate(), ("velocity",)),
    "adagrad": (ops.RootUpdate(), ("square",)),
    "rmsprop": (ops.RootUpdate(), ("square",)),
    "adadelta": (ops.AdadeltaUpdate(), ("square", "change")),
}
"""Each optimiser's op, and what it remembers for each weight."""

ONE_CYCLE_PEAK, ONE_CYCLE_START = 0.3, 0.04
"""How far into the run the one-cycle schedule peaks, and the fraction of the peak at which it starts."""


def _half_cosine(progress: float) -> float:
    """Fall smoothly from 1 to 0."""
    return (1 + math.cos(math.pi * progress)) / 2


def _one_cycle(progress: float) -> float:
    if progress < ONE_CYCLE_PEAK:
        return 1 - (1 - ONE_CYCLE_START) * _half_cosine(progress / ONE_CYCLE_PEAK)
    return _half_cosine((progress - ONE_CYCLE_PEAK) / (1 - ONE_CYCLE_PEAK))


def _cyclic(progress: float, cycles: int) -> float:
    """Rise from 0 to 1 and fall back, in cycles that are each twice as long as the one before."""
    return math.sin(math.pi * math.log2(1 + (2**cycles - 1) * progress)) ** 2


@dataclass(frozen=True)
class Stage:
    """A part of training, which says which losses train which nodes. Naming none means all."""

    name: str = ""
    losses: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    share: float = 1.0
    """Of the run, beside the other stages' shares, if they come in sequence."""

    def trains(self, parameter: str) -> bool:
        """Return whether the parameter of this name learns in this stage."""
        return not self.nodes or parameter.startswith(tuple(f"{node}/" for node in self.nodes))


@dataclass(frozen=True)
class Recipe:
    """The settings of the optimiser, of the learning rate's schedule and of the loop."""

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
    rho: float = 0.9
    """How long RMSProp and Adadelta remember."""
    warm_up: int = 0
    cycles: int = 4
    drop_every: int = 10
    drop_factor: float = 0.1
    clip_norm: float = 0.0
    clip_value: float = 0.0
    l1: float = 0.0
    max_norm: float = 0.0
    patience: int = 0
    ema_decay: float = 0.0
    """Unless it is 0, a moving average of the weights is kept, and validated in their place."""
    member_holdout: float = 0.125
    """The fraction of the training rows on which each member of an ensemble stops early."""
    stages: tuple[Stage, ...] = (Stage(),)
    in_turn: bool = False
    feature_cache: int = 1000
    """Megabytes for what frozen layers give for the training and validation rows."""

    @property
    def form(self) -> tuple[object, ...]:
        """The settings that a step's Program and the order of the data depend on. The rest are fed in as inputs."""
        return (
            self.optimizer,
            self.batch_size,
            self.seed,
            self.clip_norm,
            self.clip_value,
            self.l1,
            self.max_norm,
            self.stages,
            self.feature_cache,
            self.ema_decay > 0,
            self.member_holdout,
        )

    def stage_at(self, progress: float) -> tuple[int, float]:
        """Return the stage at this share of the run, and how far into it that is, for stages in sequence."""
        total = sum(stage.share for stage in self.stages)
        ends = list(accumulate(stage.share / total for stage in self.stages))
        index = sum(progress >= end - 1e-12 for end in ends[:-1])
        start = ends[index - 1] if index else 0.0
        return index, (progress - start) / (ends[index] - start)

    def rate(self, count: int, progress: float, drops: int = 0, stage: int = 0, restart: float = 0.0) -> float:
        """Return the learning rate of the `count`th step (from 1), `progress` of the way through its stage.

        `drops` counts the plateaus so far. If the schedule began anew within this stage, after `restart` epochs, it
        spans the rest of the stage.
        """
        rate = self.learning_rate * min(1.0, count / self.warm_up) if self.warm_up else self.learning_rate
        begun = 0.0
        if 0 < restart < self.epochs:
            share = restart / self.epochs
            begun_in, begun = (stage, share) if self.in_turn else self.stage_at(share)
            begun = min(begun, progress) if begun_in == stage else 0.0
        if self.schedule == "cosine":
            return rate * ((1 + math.cos(math.pi * (progress - begun) / (1 - begun))) / 2)
        if self.schedule == "one_cycle":
            return rate * _one_cycle((progress - begun) / (1 - begun))
        if self.schedule == "cyclic":
            return rate * _cyclic((progress - begun) / (1 - begun), self.cycles)
        if self.schedule == "step":
            share = 1.0 if self.in_turn else self.stages[stage].share / sum(one.share for one in self.stages)
            drops = int((progress - begun) * share * self.epochs + 1e-9) // self.drop_every
        return rate if self.schedule == "constant" else rate * self.drop_factor**drops

    def average_rate(self, count: int) -> float:
        """Return the weight of the `count`th step in the moving average, in which the initial weights have no part."""
        return (1 - self.ema_decay) / (1 - self.ema_decay**count)

    def rates(self, optimizer: str, rate: float, count: int, decays: bool) -> tuple[float, ...]:
        """Return the numbers that an optimiser's op takes at its `count`th step. `decays` turns weight decay on."""
        decay = self.weight_decay if decays else 0.0
        if optimizer in ("sgd", "nesterov"):
            return rate, self.momentum, decay
        if optimizer in ("adagrad", "rmsprop", "adadelta"):
            kept, added = (1.0, 1.0) if optimizer == "adagrad" else (self.rho, 1 - self.rho)
            return rate, kept, added, self.epsilon, decay
        correction = math.sqrt(1 - self.beta2**count)
        size = rate * correction / (1 - self.momentum**count)
        decay, shrink = (0.0, rate * decay) if optimizer == "adamw" else (decay, 0.0)
        return size, 1 - self.momentum, 1 - self.beta2, self.epsilon * correction, decay, shrink

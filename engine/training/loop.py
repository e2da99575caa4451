"""The training loop. It takes prepared data, and knows nothing of files, windows or processes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends import Backend, Workspace
from ..graph import TensorGraph
from .events import Diverged, Event, Stepped, Validated
from .inference import Dataset, Inference
from .metrics import Metrics
from .order import epoch_order
from .recipe import Recipe
from .scoring import Head, score
from .step import TrainingStep
from .store import Snapshot, StateStore


@dataclass(frozen=True)
class Task:
    """A network in both modes, each with the output "loss", and its data."""

    training: TensorGraph
    scoring: TensorGraph
    heads: Sequence[Head]
    main_head: str | None
    train: Dataset
    validation: Dataset
    balance: NDArray[Any] | None = None
    """Each training row's class, if every class is to be drawn equally often."""
    expect: Callable[[NDArray[np.intp]], None] | None = None
    """Hears which training rows come next, so that it can fetch them from disk meanwhile."""

    @property
    def headline(self) -> str:
        return next((head.headline for head in self.heads if head.name == self.main_head), "loss")

    def merit(self, metrics: Metrics, losses: Sequence[str] = ()) -> tuple[float, float]:
        """By some losses, or all. Higher is better. With several, one head's score does not speak for all."""
        heads = [head for head in self.heads if head.name in losses or not losses]
        own = [metrics.get("heads", {}).get(head.name, metrics) for head in heads]
        score = own[0].get(heads[0].headline) if len(heads) == 1 and heads[0].shares else None
        return score or 0.0, -(sum(scores["loss"] for scores in own) if losses else metrics["loss"])


class TrainingLoop:
    """How the steps are divided among calls of `advance` has no effect on the result."""

    def __init__(
        self,
        task: Task,
        recipe: Recipe,
        backend: Backend,
        sink: Callable[[Event], None],
        start: Snapshot | None = None,
    ) -> None:
        self.task = task
        self.store = StateStore(backend, recipe.seed)
        self.seconds = 0.0
        """Spent on steps and validation, without compiling."""
        self.diverged: Diverged | None = None
        self.best: Snapshot | None = None
        """The weights with the highest merit on validation."""
        self._best_merit: tuple[float, ...] = ()
        self._sink = sink
        self._order: tuple[int, NDArray[np.intp]] | None = None

        self._batch = min(recipe.batch_size, len(task.train))
        self.steps_per_epoch = math.ceil(len(task.train) / self._batch)
        self.total_steps = self.steps_per_epoch * recipe.epochs
        workspace = Workspace(backend)
        self._step = TrainingStep(task.training, recipe, self.store, workspace)
        self._step.program(self._batch)
        self._step.program(len(task.train) % self._batch or self._batch)
        self._scoring = Inference(task.scoring, self.store, recipe.batch_size, workspace)
        self._scoring.prepare(len(task.validation))
        if start:
            self.store.restore(start)
        self._last_good = self.store.snapshot()

    @property
    def step(self) -> int:
        return self.store.position.step

    @property
    def finished(self) -> bool:
        return self.diverged is not None or self.step >= self.total_steps or self.gave_up

    @property
    def stage(self) -> int:
        """Of stages in sequence, the one that took the last step."""
        return self._step.recipe.stage_at(max(self.step - 1, 0) / self.total_steps)[0]

    @property
    def gave_up(self) -> bool:
        """Whether early stopping has ended the run."""
        recipe = self._step.recipe
        return 0 < recipe.patience <= self.store.position.waited and self.stage == len(recipe.stages) - 1

    def set_learning_rate(self, rate: float) -> None:
        self._step.recipe = replace(self._step.recipe, learning_rate=rate)

    def advance(self, steps: int) -> None:
        """Take up to `steps` steps, stopping early at a validation."""
        if self.finished:
            return
        began = time.perf_counter()
        periods = [self.steps_per_epoch, self._step.recipe.validate_every or self.steps_per_epoch]
        until_validation = min(period - self.step % period for period in periods)
        first, count = self.step, min(steps, until_validation)
        losses, samples = self._take_steps(count)
        healthy = int(np.argmin(np.append(np.isfinite(losses), False)))
        if healthy:
            self._sink(Stepped(first + healthy, losses[:healthy], samples))
        if healthy < count:
            self._diverge(first + healthy + 1)
        elif count == until_validation:
            self.validate()
        self.seconds += time.perf_counter() - began

    def _take_steps(self, count: int) -> tuple[NDArray[np.floating], int]:
        backend, position, data = self.store.backend, self.store.position, self.task.train
        losses, samples, recipe = backend.zeros((count,)), 0, self._step.recipe
        staged = len(recipe.stages) > 1 and not recipe.in_turn
        with backend.running():
            for index in range(count):
                if self._order is None or self._order[0] != position.epoch:
                    order = epoch_order(self.store.seed, position.epoch, len(data), self.task.balance)
                    self._order = position.epoch, order
                rows = self._order[1][position.consumed : position.consumed + self._batch]
                if self.task.expect:
                    self.task.expect(self._order[1][position.consumed + self._batch :][: self._batch])
                progress = position.step / self.total_steps
                if staged and recipe.stage_at(progress)[0] != self.stage:
                    position.waited = position.drops = 0
                losses[index] = self._step.run(len(rows), data.take(rows), progress)
                samples += len(rows)
                position.consumed += len(rows)
                if position.consumed == len(data):
                    position.epoch, position.consumed = position.epoch + 1, 0
        return backend.download(losses), samples

    def validate(self) -> None:
        snapshot = self.store.snapshot()
        metrics = self.score(self.task.validation, baseline=False) if snapshot.finite() else None
        if metrics is None or not math.isfinite(metrics["loss"]):
            self._diverge(self.step)
            return
        recipe, position = self._step.recipe, self.store.position
        # A later stage beats an earlier one. Stages in turn pull against each other, so no loss says which is best.
        merit = (
            (self.step,)
            if recipe.in_turn
            else (self.stage, *self.task.merit(metrics, recipe.stages[self.stage].losses))
        )
        improved = merit > self._best_merit
        position.waited = 0 if improved else position.waited + 1
        position.drops += recipe.schedule == "plateau" and not improved and position.waited % recipe.drop_every == 0
        self._last_good = snapshot = replace(snapshot, position=position.copy())
        if improved:
            self.best, self._best_merit = snapshot, merit
        self._sink(Validated(self.step, metrics, improved))

    def _diverge(self, step: int) -> None:
        self.store.restore(self._last_good)
        self.diverged = Diverged(step, self.step)
        self._sink(self.diverged)

    def score(self, data: Dataset, weights: Snapshot | None = None, *, baseline: bool = True) -> Metrics:
        return score(self.results(data, weights), self.task.heads, self.task.main_head, baseline=baseline)

    def results(self, data: Dataset, weights: Snapshot | None = None) -> dict[str, NDArray[Any]]:
        """The scoring graph's outputs under the present weights, or others. The run is left as it was."""
        present = None if weights is None else self.store.snapshot(optimizer=False)
        if weights is not None:
            self.store.load(weights.weights)
        try:
            return self._scoring.run(data)
        finally:
            if present is not None:
                self.store.load(present.weights)

"""The training loop. It takes prepared data, and knows nothing of files, windows or processes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends import Backend, BatchLoader, Dataset, Workspace
from ..graph import TensorGraph
from ..heads import Head
from ..metrics.table import METRICS, Metrics
from .events import Diverged, Event, Stepped, Validated
from .feature_cache import FeatureCache, FrozenFront
from .frozen import split_frozen
from .inference import Inference
from .members import Ensemble, MemberStopping
from .order import epoch_order
from .recipe import Recipe, Stage
from .scoring import score
from .step import TrainingStep
from .store import Position, Snapshot, StateStore


@dataclass(frozen=True)
class TrainingProblem:
    """What a loop trains: a network in training and in scoring mode, each with the output "loss", and its data."""

    training: TensorGraph
    scoring: TensorGraph
    heads: Sequence[Head]
    main_head: str | None
    train: Dataset
    validation: Dataset
    balance: NDArray[Any] | None = None
    """Each training row's class, if every class is to be drawn equally often."""
    prefetch: Callable[[NDArray[np.intp]], None] | None = None
    """Is called with the training rows that come next, so that it can fetch them from disk meanwhile."""
    ensemble: Ensemble | None = None

    @property
    def headline(self) -> str:
        """The name of the main head's headline metric."""
        return next((head.headline for head in self.heads if head.name == self.main_head), "loss")

    def merit(self, metrics: Metrics, losses: Sequence[str] = ()) -> tuple[float, float]:
        """Rate validation scores, to pick the best weights. Higher is better.

        Only the named `losses` count, or all if none is named. A single head may go by its `checkpoint_metric` first;
        several go by their loss alone.
        """
        heads = [head for head in self.heads if head.name in losses or not losses]
        own = [metrics.get("heads", {}).get(head.name, metrics) for head in heads]
        loss = sum(scores["loss"] for scores in own) if losses else metrics["loss"]
        metric = heads[0].checkpoint_metric if len(heads) == 1 else None
        if metric and own[0].get(metric):
            return METRICS[metric].sign * own[0][metric], -loss
        return 0.0, -loss


class TrainingLoop:
    """Trains a network a few steps at a time, validates it, and reports each event to `sink`.

    How the steps are divided among calls of `advance` has no effect on the result. A loop that starts from another's
    snapshot goes on as that would have; with another problem or recipe, that is a live edit.
    """

    def __init__(
        self,
        problem: TrainingProblem,
        recipe: Recipe,
        backend: Backend,
        sink: Callable[[Event], None],
        start: Snapshot | None = None,
    ) -> None:
        self.problem = problem
        self.store = StateStore(backend, recipe.seed)
        self.seconds = 0.0
        """The time spent on steps and validation, without compiling."""
        self.diverged: Diverged | None = None
        self.best: Snapshot | None = None
        """The weights with the highest merit on validation."""
        self.best_merit: tuple[float, ...] = ()
        self._sink = sink
        self._order: tuple[int, NDArray[np.intp]] | None = None

        self.batch = min(recipe.batch_size, len(problem.train))
        self.steps_per_epoch = math.ceil(len(problem.train) / self.batch)
        if start:
            self.store.position = start.position.copy()
        workspace = Workspace(backend)
        room = recipe.feature_cache * 1e6 / backend.dtype().itemsize / (len(problem.train) + len(problem.validation))
        self.members = self._member_stopping(recipe, workspace)
        """Set if the members of an ensemble choose their best weights, and not the validation rows."""
        training = self.members.training_graph(problem.training) if self.members else problem.training
        self.stepper = TrainingStep(training, recipe, self.store, workspace, room)
        self.stepper.program(self.batch)
        self.stepper.program(len(problem.train) % self.batch or self.batch)
        self._scoring = Inference(problem.scoring, self.store, recipe.batch_size, workspace)
        self.train_features, self.validation_features = FeatureCache(problem.train), FeatureCache(problem.validation)
        self._fronts: list[FrozenFront | None] = []
        self._validating: list[tuple[FrozenFront | None, Inference]] = []
        stages = list(zip(self.stepper.splits, self.stepper.changing, strict=True))
        # Stages that take turns all share the first one's front.
        for split, changing in stages[:1] if recipe.in_turn else stages:
            self._fronts.append(FrozenFront(split.front, self.batch, self.store, workspace) if split else None)
            front, rest = None, self._scoring
            if split := split_frozen(problem.scoring, changing, room):
                front = FrozenFront(split.front, min(recipe.batch_size, len(problem.validation)), self.store, workspace)
                rest = Inference(split.rest, self.store, recipe.batch_size, workspace)
            rest.prepare(len(problem.validation))
            self._validating.append((front, rest))
        if start:
            self.store.restore(start)
        self.last_good = self.store.snapshot()

    def _member_stopping(self, recipe: Recipe, workspace: Workspace) -> MemberStopping | None:
        problem, fraction = self.problem, recipe.member_holdout
        if not problem.ensemble or not fraction or recipe.stages != (Stage(),):
            return None
        members = MemberStopping(
            problem.ensemble, problem.scoring, problem.train, fraction, self.store, self.batch, workspace
        )
        return members if members.is_possible(problem.training) else None

    @property
    def recipe(self) -> Recipe:
        """The training settings in force."""
        return self.stepper.recipe

    @property
    def step(self) -> int:
        """How many steps have been taken."""
        return self.store.position.step

    @property
    def epochs(self) -> float:
        """How many epochs have been trained, with the fraction of the present one."""
        return self.store.position.epoch + self.store.position.consumed / len(self.problem.train)

    @property
    def _left_of_epoch(self) -> int:
        return math.ceil((len(self.problem.train) - self.store.position.consumed) / self.batch)

    @property
    def total_steps(self) -> int:
        """The step at which the run will end, unless it stops early."""
        later = self.recipe.epochs - self.store.position.epoch - 1
        return self.step + max(0, self._left_of_epoch + later * self.steps_per_epoch)

    def _progress(self, position: Position, back: int = 0) -> float:
        """The share of the run that lies before a step. It goes by the data, since the batch size may have changed."""
        steps = position.epoch * self.steps_per_epoch + position.consumed // self.batch
        return min(max(steps - back, 0) / (self.steps_per_epoch * self.recipe.epochs), 1.0)

    @property
    def finished(self) -> bool:
        """Whether the run has done its epochs, stopped early or diverged."""
        return self.diverged is not None or self.store.position.epoch >= self.recipe.epochs or self.stopped_early

    def _stage_before(self, position: Position) -> int:
        return self.recipe.stage_at(self._progress(position, back=1))[0]

    @property
    def stage(self) -> int:
        """The index of the stage that took the last step, if the stages come in sequence."""
        return self._stage_before(self.store.position)

    @property
    def is_at_best(self) -> bool:
        """Whether the present weights are the best ones. An average or an ensemble's choice never is."""
        are_kept_as_they_are = not self.members and not self.recipe.ema_decay
        return self.best is not None and self.best.position.step >= self.step and are_kept_as_they_are

    @property
    def stopped_early(self) -> bool:
        """Whether early stopping has ended the run."""
        return 0 < self.recipe.patience <= self.store.position.waited and self.stage == len(self.recipe.stages) - 1

    def reconfigure(self, problem: TrainingProblem, recipe: Recipe) -> None:
        """Take up a change that needs no other Programs: the same graphs and data, and a recipe of the same form."""
        self.problem, self.stepper.recipe = problem, recipe
        if (present := self.store.snapshot()).finite():
            self.last_good = present

    def renew_schedule(self) -> None:
        """Begin the schedule anew for the epochs that are left, if it has brought the rate too low to learn much."""
        recipe, position = self.recipe, self.store.position
        progress = self._progress(position)
        stage, within = (0, progress) if recipe.in_turn else recipe.stage_at(progress)
        rate = recipe.rate(max(recipe.warm_up, 1), within, position.drops, stage, position.restart)
        if progress < 1 and rate < recipe.learning_rate / 2:
            position.restart, position.drops = progress * recipe.epochs, 0
            self.last_good = replace(self.last_good, position=position.copy())

    def adopt_features(self, before: TrainingLoop) -> None:
        """Take over the features that the loop before an edit has kept. They are used for as long as they hold."""
        if before.problem.train is self.problem.train and before.problem.validation is self.problem.validation:
            self.train_features, self.validation_features = before.train_features, before.validation_features

    def advance(self, steps: int) -> None:
        """Take up to `steps` steps, stopping early at a validation."""
        if self.finished:
            return
        began, until_validation = time.perf_counter(), self._left_of_epoch
        if every := self.recipe.validate_every:
            until_validation = min(until_validation, every - self.step % every)
        first, count = self.step, min(steps, until_validation)
        losses, parts, samples = self.take_steps(count)
        healthy = int(np.argmin(np.append(np.isfinite(losses), False)))
        if healthy:
            named = {name.removesuffix(":loss"): parts[:healthy, at] for at, name in enumerate(self.stepper.parts)}
            seconds = self.seconds + time.perf_counter() - began
            self._sink(Stepped(first + healthy, losses[:healthy], samples, self.epochs, seconds, named))
        if healthy < count:
            self._diverge(first + healthy + 1)
        elif count == until_validation:
            self.validate()
        self.seconds += time.perf_counter() - began

    def _rows_left(self) -> NDArray[np.intp]:
        """Of this epoch, in their order."""
        position = self.store.position
        if self._order is None or self._order[0] != position.epoch:
            order = epoch_order(self.store.seed, position.epoch, len(self.problem.train), self.problem.balance)
            self._order = position.epoch, order
        return self._order[1][position.consumed :]

    def next_rows(self, ahead: int = 0) -> NDArray[np.intp]:
        """Return the rows of the next step, or of the one `ahead` steps later in this epoch."""
        return self._rows_left()[ahead * self.batch :][: self.batch]

    def _training_loader(self) -> tuple[BatchLoader, bool]:
        """Return the loader for the present stage's samples, and whether it reads them from the host."""
        if self.train_features.front:
            return self.train_features.loader(), False
        backend, data = self.store.backend, self.problem.train
        # The first epoch reads the samples as it goes, so that the curve starts at once.
        resident = backend.resident(data) if self.store.position.epoch else None
        return (resident, False) if resident else (backend.streamed(data), True)

    def take_steps(self, count: int) -> tuple[NDArray[np.floating], NDArray[np.floating], int]:
        """Take steps with no validation and no events. Returns the losses, their parts, and the number of samples."""
        backend, position, data = self.store.backend, self.store.position, self.problem.train
        samples, recipe = 0, self.recipe
        staged = len(recipe.stages) > 1 and not recipe.in_turn
        features, take, is_streamed = self.train_features, None, False
        with backend.running():
            losses = backend.xp.full((count, 1 + len(self.stepper.parts)), math.nan, backend.dtype())
            for index in range(count):
                rows, progress = self.next_rows(), self._progress(position)
                stage = recipe.stage_at(progress)[0] if staged else 0
                if staged and stage != self.stage:
                    position.waited = position.drops = 0
                if (front := self._fronts[stage]) is not features.front:
                    features.use(front)
                    take = None
                if take is None:
                    take, is_streamed = self._training_loader()
                if front:
                    features.prepare(self._rows_left())
                elif self.problem.prefetch and is_streamed:
                    self.problem.prefetch(self.next_rows(1))
                own = losses[index, 1:] if self.stepper.parts else None
                feeds = {**take(rows), **self.members.feeds(rows)} if self.members else take(rows)
                losses[index, 0] = self.stepper.run(len(rows), feeds, progress, own)
                samples += len(rows)
                position.consumed += len(rows)
                if position.consumed == len(data):
                    position.epoch, position.consumed = position.epoch + 1, 0
        found = backend.download(losses)
        return found[:, 0], found[:, 1:], samples

    def _merit(self, position: Position, metrics: Metrics) -> tuple[float, ...]:
        # Stages in turn pull against each other, so no loss says which is best.
        if self.recipe.in_turn:
            return (position.step,)
        stages, stage = self.recipe.stages, self._stage_before(position)
        # A stage with other losses beats all before it. Fine-tuning on the same ones has to do better.
        while stage and stages[stage - 1].losses == stages[stage].losses:
            stage -= 1
        return stage, *self.problem.merit(metrics, stages[stage].losses)

    def adopt_best(self, best: Snapshot) -> None:
        """Count these weights as the best so far."""
        self.best_merit = self._merit(best.position, self.score(self.problem.validation, best, baseline=False))
        self.best = best

    def validate(self) -> None:
        """Score the weights that would be kept on the validation rows, and update the best ones and early stopping."""
        recipe, position, snapshot = self.recipe, self.store.position, self.store.snapshot()
        if not snapshot.finite():
            self._diverge(self.step)
            return
        kept = snapshot.averaged() if recipe.ema_decay else snapshot
        merged = self.members.improved(self.best, kept) if self.members else None
        if self.members:
            kept = merged or self.best or kept
        metrics = self.score(self.problem.validation, None if kept is snapshot else kept, baseline=False)
        if not math.isfinite(metrics["loss"]):
            self._diverge(self.step)
            return
        merit = self._merit(position, metrics)
        improved = merged is not None if self.members else merit > self.best_merit
        position.waited = 0 if improved else position.waited + 1
        if recipe.schedule == "plateau" and not improved and position.waited % recipe.drop_every == 0:
            position.drops += 1
        self.last_good = replace(snapshot, position=position.copy())
        if improved:
            self.best = self.last_good if kept is snapshot else replace(kept, position=position.copy())
            self.best_merit = merit
        self._sink(Validated(self.step, metrics, improved))

    def _diverge(self, step: int) -> None:
        self.store.restore(self.last_good)
        self.diverged = Diverged(step, self.step)
        self._sink(self.diverged)

    def score(self, data: Dataset, weights: Snapshot | None = None, *, baseline: bool = True) -> Metrics:
        """Score the present weights, or other `weights`, on some data. `baseline` adds the baseline's scores."""
        return score(self.results(data, weights), self.problem.heads, self.problem.main_head, baseline=baseline)

    def results(self, data: Dataset, weights: Snapshot | None = None) -> dict[str, NDArray[Any]]:
        """Return the scoring graph's outputs under the present weights, or others. The run is left as it was."""
        with self.store.using_weights(weights):
            if data is not self.problem.validation:
                return self._scoring.run(data)
            front, rest = self._validating[0 if self.recipe.in_turn else self.stage]
            self.validation_features.use(front)
            take = self.validation_features.loader() if front else self.store.backend.resident(data)
            return rest.run(data, take=take)

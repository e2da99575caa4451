"""Permutation importance: how much worse the predictions get when one column is shuffled among the rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.graph import random
from ...engine.metrics.intervals import clustered_variance, mean_influence, student_factor
from ...engine.training import ArrayDataset, Inference, Snapshot, StateStore
from ...engine.training.store import states_of
from ...nodes.runtime.sample_kinds.registry import sample_kind
from ...nodes.runtime.samples import Batch, Samples
from ...nodes.runtime.tasks.outcome import Outcome
from ...nodes.runtime.tasks.task import Task
from ..runs.training_setup import TrainingSetup

REPEATS = 5

_FLOPS_AT_ONCE = 2e9
_MAX_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class ColumnImportance:
    """How much worse the predictions get when one column is shuffled."""

    column: str
    rise: float
    """How much the mean error rises when the column is shuffled."""
    low: float
    high: float
    """The ends of its 95% interval, which allows for the choice of rows and for the shuffles."""


@dataclass(frozen=True)
class Importance:
    """The permutation importance of all input columns, under the weights of one step."""

    columns: tuple[ColumnImportance, ...]
    """The most important first."""
    measure: str
    """The name of the error."""
    error: float
    """Its mean with no column shuffled."""
    rows: int
    repeats: int
    step: int
    """The training step of the weights."""


def donors(count: int, repeat: int) -> NDArray[np.intp]:
    """Return, for each row, the row whose cell it gets in a shuffle. None keeps its own, which would hide an effect."""
    order = random.permutation(0, "importance", count, repeat)
    result = np.empty(count, np.intp)
    result[order] = np.roll(order, 1)
    return result


class PermutationImportance:
    """Measures the importance in small pieces, so that a run can train in between, on its own copy of the weights."""

    def __init__(self, setup: TrainingSetup, task: Task, samples: Samples, weights: Snapshot) -> None:
        self._task, self._samples, self.step = task, samples, weights.position.step
        self._columns, self._clusters = sample_kind(setup.data.schema).input_columns(), samples.clusters()
        graph = setup.network.graph
        parts = setup.network.outputs_of(task.name)
        del parts[f"{task.name}:loss"]
        store = StateStore(setup.backend)
        store.arrange(states_of(graph))
        store.load(weights.weights)
        self._chunk = int(np.clip(_FLOPS_AT_ONCE / max(setup.analysis.flops, 1), 1, _MAX_ROWS_AT_ONCE))
        batch_size = self._chunk if setup.analysis.flops < 1e6 else min(self._chunk, setup.settings.batch_size)
        self._chunk -= self._chunk % batch_size
        self._inference = Inference(graph.with_outputs(parts), store, batch_size)
        self.result: Importance | None = None
        """The importance by the repeats that are complete."""
        self.done = 0.0
        """The share of the work that is done."""
        self._pieces = self._work()

    @property
    def is_finished(self) -> bool:
        """Whether all repeats are done."""
        return self.result is not None and self.result.repeats == REPEATS

    def advance(self) -> None:
        """Do one more piece."""
        next(self._pieces, None)

    def _outcome(self, batch: Batch) -> Outcome:
        return Outcome.of(self._task.name, self._inference.run(ArrayDataset(batch)))

    def _work(self) -> Iterator[None]:
        count, columns = len(self._samples), self._columns
        clusters = np.arange(count) if self._clusters is None else self._clusters
        errors, is_scored = np.zeros(count), np.zeros(count, bool)
        rises = np.zeros((len(columns), count), np.float32)
        for repeat in range(REPEATS):
            given_by = donors(count, repeat)
            for start in range(0, count, self._chunk):
                rows = np.arange(start, min(start + self._chunk, count))
                batch, donor = self._samples.take(rows), self._samples.take(given_by[rows])
                plain = self._outcome(batch)
                errors[rows], is_scored[rows] = self._task.errors(plain), self._task.has_error(plain)
                for place, column in enumerate(columns):
                    yield
                    # A window that gets another's history gets its scaling too, but the truth must stay its own.
                    shuffled = self._outcome(column.exchanged(batch, donor)).with_truth_of(plain)
                    rises[place, rows] += self._task.errors(shuffled) - errors[rows]
                    self.done = (repeat + (start + len(rows) * (place + 1) / len(columns)) / count) / REPEATS
            is_scored |= not is_scored.any()
            self.result = self._summed_up(rises[:, is_scored], errors[is_scored], clusters[is_scored], repeat + 1)

    def _summed_up(
        self, rises: NDArray[Any], errors: NDArray[Any], clusters: NDArray[np.intp], repeats: int
    ) -> Importance:
        """`rises` has the sums over the repeats, by column and row."""
        found = []
        for column, sums in zip(self._columns, rises, strict=True):
            by_row = sums.astype(float) / repeats
            mean = float(by_row.mean())
            variance, count = clustered_variance(mean_influence(by_row), clusters)
            reach = student_factor(count - 1) * variance**0.5 if count > 1 else np.nan
            found.append(ColumnImportance(column.name, mean, mean - reach, mean + reach))
        found.sort(key=lambda one: -one.rise)
        return Importance(tuple(found), self._task.error_title, float(errors.mean()), len(errors), repeats, self.step)

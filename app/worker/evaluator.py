"""Answering the window's questions about how well a run predicts."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from ...engine.training import Snapshot
from ...nodes.runtime.sample_kinds.registry import sample_kind
from ...nodes.runtime.tasks.task import Task
from ..evaluation.chart_data import ALL_SAMPLES
from ..evaluation.error_analysis import Evaluation
from ..evaluation.importance import PermutationImportance
from ..evaluation.registry import evaluation_of
from ..inspection.placeholder import is_placeholder
from ..runs.run import Run
from ..runs.scoring import as_best_of
from .messages import Evaluate, Evaluated, ImportanceMeasured, PreviewSamples, SamplesPreviewed

_LISTED, _PREVIEWED = 60, 4
_SLICE_SECONDS, _REPORT_SECONDS = 0.05, 0.25
_SHARE_WHILE_TRAINING = 0.2
"""The fraction of the time that measuring the columns' importance may take."""
_NO_TARGET = (
    "There are no scores, since no loss reads the data's labels or target column. "
    "Judge an autoencoder or a GAN by its pictures in the Activations tab."
)
_NO_DATA = (
    "The data that these weights were trained on is missing or has changed. "
    "Drop a file with labels on the window to score them on that."
)


@dataclass(frozen=True)
class _Subject:
    """What the last answer was about."""

    part: str
    task: Task
    weights: Snapshot
    evaluation: Evaluation

    @property
    def key(self) -> tuple[str, str, int]:
        return self.part, self.task.name, self.weights.position.step


def _without_stale_choices(request: Evaluate, rows: int, names: int) -> Evaluate:
    """A request may have been made before an edit of the data, and name a row or a class that is gone."""
    selection = request.selection
    is_gone = [(row or 0) >= rows for row in (selection.row, request.window)]
    is_gone += [(index or 0) >= max(names, 1) for index in (request.index, selection.mistakes, *(selection.cell or ()))]
    return replace(request, index=None, selection=ALL_SAMPLES, window=None) if any(is_gone) else request


class Evaluator:
    """Scores a run's best weights on request, and measures the columns' importance in idle moments."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._last: dict[tuple[str, int], dict[str, NDArray[Any]]] = {}
        self._subject: _Subject | None = None
        self.wants_importance = False
        """Whether the window has the columns' importance in view."""
        self._importance: PermutationImportance | None = None
        self._measured: tuple[str, str, int] | None = None
        """The key of the subject that `_importance` measures."""
        self._slice_due = self._report_due = 0.0

    def answer(self, request: Evaluate) -> Evaluated:
        """Compute the charts and samples that are asked for. The predictions are cached until the weights change."""
        run, best = self._run, self._run.loop.best
        if is_placeholder(run.setup.data):
            return Evaluated(request, error=_NO_DATA)
        heads = {head.name: head for head in run.heads(best) if isinstance(head, Task)}
        if not heads:
            return Evaluated(request, error=_NO_TARGET)
        # Test rows show only after the run, so that they cannot decide when to stop it.
        is_over = run.state == "finished"
        parts = ("validation", "test") if run.setup.data.test and is_over else ("validation",)
        samples, step = run.setup.data.by_name[request.part], best.position.step if best else run.loop.step
        if (request.part, step) not in self._last:
            self._last = {(request.part, step): run.loop.results(samples, best)}
        task = heads.get(request.head or run.setup.network.main_head or "") or next(iter(heads.values()))
        evaluation = evaluation_of(task, run.setup.network, self._last[request.part, step], samples)
        self._subject = _Subject(request.part, task, best or run.loop.store.snapshot(optimizer=False), evaluation)
        request = _without_stale_choices(request, len(samples), len(evaluation.names))
        listed, total = evaluation.worst(_LISTED, request.selection)
        columns = [run.setup.network.targets[name].column for name in heads]
        titles = {
            name: column if columns.count(column) == 1 else name for name, column in zip(heads, columns, strict=True)
        }
        loss = float(self._last[request.part, step][f"{task.name}:loss"])
        charts = evaluation.charts(loss, request.index, request.series, request.window)
        if request.part == "validation":
            charts = replace(charts, metrics=as_best_of(charts.metrics, run.validations))
        has_columns = len(sample_kind(run.setup.data.schema).input_columns()) > 1
        return Evaluated(request, charts, listed, total, step, best is not None, titles, parts, has_columns)

    def preview(self, request: PreviewSamples) -> SamplesPreviewed:
        """Return a few samples of the last answer, if the request is about that."""
        subject = self._subject
        if subject is None or subject.key != (request.part, request.head, request.step):
            return SamplesPreviewed(request, [])
        return SamplesPreviewed(request, subject.evaluation.worst(_PREVIEWED, request.selection)[0])

    def seconds_to_work(self, is_training: bool) -> float | None:
        """Return how long until `measure_importance` should be called, or None if there is nothing to measure."""
        if not self.wants_importance or self._subject is None:
            return None
        if self._measured == self._subject.key and (self._importance is None or self._importance.is_finished):
            return None
        return max(0.0, self._slice_due - time.monotonic()) if is_training else 0.0

    def _importance_for(self, subject: _Subject, is_training: bool) -> PermutationImportance:
        """During training, a measurement is finished before the next weights get theirs, or none would ever be."""
        importance, measured = self._importance, self._measured
        only_weights_differ = measured is not None and measured[:2] == subject.key[:2]
        if importance and (
            measured == subject.key or (only_weights_differ and is_training and not importance.is_finished)
        ):
            return importance
        self._measured, self._importance = subject.key, None
        setup = self._run.setup
        self._importance = PermutationImportance(setup, subject.task, setup.data.by_name[subject.part], subject.weights)
        return self._importance

    def measure_importance(self, is_training: bool) -> ImportanceMeasured | None:
        """Shuffle columns for a moment, and return the result so far if a report is due."""
        subject, began = self._subject, time.monotonic()
        assert subject is not None
        try:
            importance = self._importance_for(subject, is_training)
            while not importance.is_finished and time.monotonic() < began + _SLICE_SECONDS:
                importance.advance()
        except Exception as error:  # It is no reason to end the run.
            self._importance = None
            reason = f"The importance cannot be measured ({type(error).__name__}: {error})."
            return ImportanceMeasured(subject.part, subject.task.name, None, 1.0, reason)
        now = time.monotonic()
        self._slice_due = began + (now - began) / _SHARE_WHILE_TRAINING
        if not importance.is_finished and now < self._report_due:
            return None
        self._report_due = now + _REPORT_SECONDS
        done = 1.0 if importance.is_finished else min(importance.done, 0.99)
        return ImportanceMeasured(subject.part, subject.task.name, importance.result, done)

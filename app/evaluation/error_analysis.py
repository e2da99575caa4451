"""A closer look at predictions than the metrics give: the numbers for charts, and the worst samples."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.metrics.roc_auc import Ranking
from ...nodes.runtime.samples import Samples
from ...nodes.runtime.schema import Field
from ...nodes.runtime.tasks.categorical import CategoricalTask
from ...nodes.runtime.tasks.outcome import Outcome
from ...nodes.runtime.tasks.task import Task, names_of
from ...nodes.runtime.unseen import UnseenSamples
from .chart_data import ALL_SAMPLES, ChartData, Residuals, SamplePrediction, Selection
from .results import ErrorDetails, WorstSample

_WORST = 10
_LISTED_CONFIDENCES = 0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99
_MAX_POINTS, _LARGEST_RESIDUALS = 4000, 200
_MAX_CONFUSED, _MAX_CONFUSED_IN_FILES = 1000, 100
"""The most classes that get a confusion matrix: in a chart, and in a result that is stored or printed."""


def _thinned(ranking: Ranking | None) -> Ranking | None:
    if ranking is None or len(ranking.true_positives) <= _MAX_POINTS:
        return ranking
    kept = np.linspace(0, len(ranking.true_positives) - 1, _MAX_POINTS).astype(int)
    return Ranking(ranking.thresholds[kept], ranking.true_positives[kept], ranking.false_positives[kept])


class Evaluation:
    """One task's outcome on some samples."""

    def __init__(self, task: Task, outcome: Outcome, target: Field, samples: Samples) -> None:
        self._task, self._outcome, self._target, self._samples = task, outcome, target, samples
        self.names = names_of(target)
        """The target's classes, labels or columns."""

    @cached_property
    def _chosen(self) -> NDArray[Any]:
        return self._task.decide(self._outcome.prediction)

    @cached_property
    def _errors(self) -> NDArray[Any]:
        return self._task.errors(self._outcome)

    def _confusion(self, max_classes: int) -> NDArray[Any] | None:
        return self._task.confusion(self._outcome) if len(self.names) <= max_classes else None

    def charts(
        self, loss: float, index: int | None = None, series: str | None = None, window: int | None = None
    ) -> ChartData:
        """Gather the numbers for all of the task's charts. `index` is the class to rank, or the target column to plot.

        The forecasts are the last of a `series`, or the single one of the sample `window`.
        """
        task, outcome, clusters = self._task, self._outcome, self._samples.clusters()
        charts = ChartData(
            task,
            self.names,
            {"loss": loss, **task.assess(outcome, clusters)},
            len(self._samples),
            confusion=self._confusion(_MAX_CONFUSED),
            ranking=_thinned(task.ranking(outcome, index)),
            baseline=task.baseline_text(self.names),
            class_scores=task.class_scores(outcome, self.names),
            calibration=task.calibration(outcome, index, clusters),
            confidence=task.confidence_curve(outcome, clusters),
        )
        if (pairs := task.prediction_and_truth(outcome, index or 0)) is not None:
            charts = self._with_residuals(charts, pairs.reshape(-1, 2))
        return charts

    def _with_residuals(self, charts: ChartData, pairs: NDArray[Any]) -> ChartData:
        finite = np.flatnonzero(np.isfinite(pairs).all(axis=1))
        horizon, stride = len(pairs) // len(self._outcome.target), max(len(finite) // _MAX_POINTS, 1)
        while math.gcd(stride, horizon) > 1:  # Or it would meet only some steps of the horizon.
            stride += 1
        even = finite[::stride]
        largest = finite[np.argsort(np.abs(pairs[finite, 1] - pairs[finite, 0]))[-_LARGEST_RESIDUALS:]]
        shown = np.union1d(even, largest)
        rows = shown // horizon
        names = {row: self._samples.name(row) for row in np.unique(rows).tolist()}
        return replace(charts, pairs=pairs[even], residuals=Residuals(pairs[shown], rows, len(finite), names))

    def _selected(self, selection: Selection) -> NDArray[np.intp]:
        outcome, wanted = self._outcome, self._outcome.known
        if selection.row is not None:
            return np.array([selection.row])
        if cell := selection.cell:
            wanted = wanted & (outcome.target == cell[0]) & (self._chosen == cell[1])
        elif selection.mistakes is not None:
            wanted = self._task.mistakes(outcome, selection.mistakes)
        return np.flatnonzero(wanted.reshape(len(wanted), -1).any(axis=1))

    def worst(self, count: int, selection: Selection = ALL_SAMPLES) -> tuple[list[SamplePrediction], int]:
        """Return up to `count` of the selected samples, the worst first, and how many are selected."""
        errors, rows = self._errors, self._selected(selection)
        # Neighbouring windows overlap, and would show the same miss many times.
        apart, order = self._target.length or 1, list[int]()
        for row in rows[np.argsort(-errors[rows], kind="stable")[: 2 * count * apart]].tolist():
            if len(order) < count and all(abs(row - other) >= apart for other in order):
                order.append(row)
        return [self._sample(row, float(errors[row])) for row in order], len(rows)

    def _sample(self, row: int, error: float) -> SamplePrediction:
        task, outcome, card = self._task, self._outcome.take([row]), self._samples.card(row)
        comparison = task.compare(outcome, self.names, card.picture)
        if comparison.picture is not None:
            card = replace(card, picture=comparison.picture)
        truth = self._unseen_label(row) if comparison.truth is None else comparison.truth
        return SamplePrediction(row, card, truth, comparison.prediction, error, right=comparison.right)

    def _unseen_label(self, row: int) -> str:
        assert isinstance(self._samples, UnseenSamples)
        return f"{self._samples.label(self._target, row)} (unseen)"

    def details(self) -> ErrorDetails:
        """Return the entries of what `evaluate` gives that go beyond the scores."""
        worst: list[WorstSample] = [
            {"sample": found.card.name, "truth": found.truth, "prediction": found.prediction, "error": found.error}
            for found in self.worst(_WORST)[0]
        ]
        details: ErrorDetails = {"worst": worst}
        if (confusion := self._confusion(_MAX_CONFUSED_IN_FILES)) is not None:
            details["confusion"] = {"classes": list(self.names), "counts": confusion.tolist()}
            if (unseen := self._outcome.known & (self._outcome.target < 0)).any():
                details["confusion"]["unseen"] = np.bincount(self._chosen[unseen], minlength=len(confusion)).tolist()
        if decision := self._task.decision(self.names):
            details["decision"] = decision
        if isinstance(self._task, CategoricalTask) and (curve := self._task.confidence_curve(self._outcome, None)):
            details["by_confidence"] = [curve.at(threshold) for threshold in _LISTED_CONFIDENCES]
            if self._task.min_confidence:
                details["answered"] = curve.at(self._task.min_confidence)
        return details

"""ROC AUC and average precision, and the ROC and precision-recall curves that they are the areas under."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .table import Metrics


@dataclass(frozen=True)
class Ranking:
    """The ROC and precision-recall curves: what each threshold finds, from the highest down.

    A score that reaches a threshold counts as positive.
    """

    thresholds: NDArray[Any]
    true_positives: NDArray[Any]
    false_positives: NDArray[Any]

    @classmethod
    def of(cls, truth: NDArray[np.bool_], scores: NDArray[Any]) -> Ranking | None:
        """Rank rows by their scores. Returns None unless there are both positive and negative rows."""
        if truth.all() or not truth.any():
            return None
        order = np.argsort(-scores, kind="stable")
        ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
        true_positives = np.cumsum(truth[order])[ends]
        return cls(scores[order][ends], true_positives, ends + 1 - true_positives)

    @property
    def recall(self) -> NDArray[Any]:
        """The true positive rate at each threshold."""
        return np.asarray(self.true_positives / self.true_positives[-1])

    @property
    def false_positive_rate(self) -> NDArray[Any]:
        """The fraction of the negative rows that reach each threshold."""
        return np.asarray(self.false_positives / self.false_positives[-1])

    @property
    def precision(self) -> NDArray[Any]:
        """The fraction of positive rows among those that reach each threshold."""
        return np.asarray(self.true_positives / (self.true_positives + self.false_positives))

    @property
    def roc_auc(self) -> float:
        """The area under the ROC curve, by the trapezoidal rule."""
        rises = np.diff(self.recall, prepend=0)
        return float(np.sum(np.diff(self.false_positive_rate, prepend=0) * (self.recall - rises / 2)))

    @property
    def average_precision(self) -> float:
        """The mean precision over the thresholds, weighted by the recall that each adds."""
        return float(np.sum(np.diff(self.recall, prepend=0) * self.precision))

    def threshold_at(self, place: int) -> float:
        """Return a short number that sorts the rows as the threshold at `place` does, well clear of both neighbours."""
        high = float(self.thresholds[place])
        low = float(self.thresholds[place + 1]) if place + 1 < len(self.thresholds) else 0.0
        rounded = (round((high + low) / 2, digits) for digits in range(2, 12))
        return next((value for value in rounded if low < value < high), high)

    def best_threshold(self, metric: str) -> float:
        """Return the threshold with the best `metric`: the positive class's "f1", or "balanced_accuracy"."""
        f1 = self.true_positives / (self.true_positives + self.false_positives + self.true_positives[-1])
        return self.threshold_at(int(np.argmax(f1 if metric == "f1" else self.recall - self.false_positive_rate)))


def ranking_metrics(pairs: Sequence[tuple[NDArray[np.bool_], NDArray[Any]]]) -> Metrics:
    """Average ROC AUC and average precision over pairs of truths and scores, leaving out those that are undefined."""
    found = [ranking for truth, scores in pairs if (ranking := Ranking.of(truth, scores))]
    return {
        "roc_auc": float(np.mean([ranking.roc_auc for ranking in found])) if found else None,
        "average_precision": float(np.mean([ranking.average_precision for ranking in found])) if found else None,
    }

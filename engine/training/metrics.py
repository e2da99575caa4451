"""Scores of predictions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..heads import decide, middle

Metrics = dict[str, Any]
"""Numbers by name; None where the rows leave one undefined. "baseline", "heads" and "columns" hold Metrics, and
"estimate" has the headline metric with its rows, interval and verdict.
"""

LOWER_IS_BETTER = "loss", "rmse", "mae", "q_risk"

_MOST_RANKED = 200_000


@dataclass(frozen=True)
class Ranking:
    """What each threshold finds, from the highest down. A score that reaches a threshold counts as positive."""

    thresholds: NDArray[Any]
    hits: NDArray[Any]
    false_alarms: NDArray[Any]

    @classmethod
    def of(cls, truth: NDArray[np.bool_], scores: NDArray[Any]) -> Ranking | None:
        """None unless there are both positive and negative rows."""
        if truth.all() or not truth.any():
            return None
        order = np.argsort(-scores, kind="stable")
        ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
        hits = np.cumsum(truth[order])[ends]
        return cls(scores[order][ends], hits, ends + 1 - hits)

    @property
    def recall(self) -> NDArray[Any]:
        return np.asarray(self.hits / self.hits[-1])

    @property
    def false_alarm_rate(self) -> NDArray[Any]:
        return np.asarray(self.false_alarms / self.false_alarms[-1])

    @property
    def precision(self) -> NDArray[Any]:
        return np.asarray(self.hits / (self.hits + self.false_alarms))

    @property
    def area(self) -> float:
        """Under the ROC curve."""
        rises = np.diff(self.recall, prepend=0)
        return float(np.sum(np.diff(self.false_alarm_rate, prepend=0) * (self.recall - rises / 2)))

    @property
    def average_precision(self) -> float:
        return float(np.sum(np.diff(self.recall, prepend=0) * self.precision))

    def threshold_at(self, place: int) -> float:
        """A short number that sorts the rows as the threshold at `place` does, well clear of both neighbours."""
        high = float(self.thresholds[place])
        low = float(self.thresholds[place + 1]) if place + 1 < len(self.thresholds) else 0.0
        rounded = (round((high + low) / 2, digits) for digits in range(2, 12))
        return next((value for value in rounded if low < value < high), high)

    def best_threshold(self, metric: str) -> float:
        """For the positive class's `f1`, or for `balanced_accuracy`."""
        f1 = self.hits / (self.hits + self.false_alarms + self.hits[-1])
        return self.threshold_at(int(np.argmax(f1 if metric == "f1" else self.recall - self.false_alarm_rate)))


def _ranked(pairs: Sequence[tuple[NDArray[np.bool_], NDArray[Any]]]) -> Metrics:
    found = [ranking for truth, scores in pairs if (ranking := Ranking.of(truth, scores))]
    return {
        "roc_auc": float(np.mean([ranking.area for ranking in found])) if found else None,
        "average_precision": float(np.mean([ranking.average_precision for ranking in found])) if found else None,
    }


def with_unknown_class(labels: NDArray[Any], classes: int) -> NDArray[Any]:
    """Give the label -1 the index after the known classes."""
    return np.where(labels < 0, classes, labels) if labels.min(initial=0) < 0 else labels


def class_metrics(
    probabilities: NDArray[Any],
    labels: NDArray[Any],
    positive: int = 1,
    threshold: float = 0.5,
    *,
    pixels: bool = False,
) -> Metrics:
    """Of two classes, `positive` is the one ranked. More are ranked each against the rest, and averaged.

    The label -1 is a class that the model does not know. It counts as one more class, which is never predicted.
    """
    classes, chosen = probabilities.shape[1], decide(probabilities, positive, threshold)
    labels = with_unknown_class(labels, classes)
    actual, predicted, right = (
        np.bincount(x, minlength=classes + 1) for x in (labels, chosen, labels[chosen == labels])
    )
    present, mentioned = actual > 0, actual + predicted > 0
    some = slice(None, None, len(labels) // _MOST_RANKED | 1 if pixels else 1)
    ranked = [positive] if classes == 2 else np.flatnonzero(present[:classes]).tolist()
    found = {
        "accuracy": float(right.sum() / len(labels)),
        "balanced_accuracy": float(np.mean(right[present] / actual[present])),
        "f1": float(np.mean(2 * right[mentioned] / (actual + predicted)[mentioned])),
        **_ranked([(labels[some] == index, probabilities[some, index]) for index in ranked]),
    }
    if pixels:
        found["iou"] = float(np.mean(right[mentioned] / (actual + predicted - right)[mentioned]))
    return found


def label_metrics(probabilities: NDArray[Any], truth: NDArray[np.bool_], threshold: float = 0.5) -> Metrics:
    """For several labels a row: each is a yes-or-no question, and the scores are means over the labels."""
    chosen = probabilities.astype(np.float64) >= threshold
    hits, actual, predicted = ((rows).sum(axis=0) for rows in (chosen & truth, truth, chosen))
    mentioned, mixed = actual + predicted > 0, (actual > 0) & (actual < len(truth))
    recalls = hits[mixed] / actual[mixed], (~chosen & ~truth).sum(axis=0)[mixed] / (len(truth) - actual[mixed])
    return {
        "accuracy": float(np.mean(chosen == truth)),
        "balanced_accuracy": float(np.mean(recalls)) if mixed.any() else None,
        "f1": float(np.mean(2 * hits[mentioned] / (actual + predicted)[mentioned])) if mentioned.any() else None,
        **_ranked(list(zip(truth.T, probabilities.T, strict=True))),
    }


def number_metrics(predictions: NDArray[Any], targets: NDArray[Any], scale: float = 1.0) -> Metrics:
    errors = predictions.astype(np.float64) - targets
    squared, variance = float(np.mean(errors**2)), float(np.var(targets, dtype=np.float64))
    return {
        "rmse": math.sqrt(squared) * scale,
        "mae": float(np.mean(np.abs(errors))) * scale,
        "r2": 1 - squared / variance if variance else None,
    }


def pinball(predictions: NDArray[Any], targets: NDArray[Any], quantiles: Sequence[float]) -> NDArray[Any]:
    """The predictions have one more axis than the targets, for the quantiles."""
    errors = targets[..., None] - predictions
    return np.asarray(np.array(quantiles) * errors + np.maximum(-errors, 0))


def quantile_metrics(predictions: NDArray[Any], targets: NDArray[Any], quantiles: Sequence[float]) -> Metrics:
    """The middle quantile's q-risk, and the share of targets between the outer two."""
    size, inside = float(np.abs(targets).sum()), (predictions[:, 0] <= targets) & (targets <= predictions[:, -1])
    loss = float(pinball(predictions, targets, quantiles)[:, middle(quantiles)].sum())
    return {
        "q_risk": 2 * loss / size if size else None,
        "coverage": float(inside.mean()) if (predictions[:, 0] < predictions[:, -1]).any() else None,
    }

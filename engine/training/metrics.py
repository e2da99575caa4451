"""Scores of predictions, beside those of a trivial model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .inference import Dataset, Inference

_UNEVEN = 4

Metrics = dict[str, Any]
"""Numbers by name; None where the rows leave one undefined. "baseline" and "heads" hold further Metrics."""


@dataclass(frozen=True)
class Head:
    """A loss to report. The graph has the outputs `NAME:loss` and, if it is `scored`, `NAME:prediction` and
    `NAME:target`.
    """

    name: str
    weight: float = 1.0
    shares: tuple[float, ...] = ()
    """For classes: each one's share of the training rows. The prediction holds probabilities."""
    scale: float | None = None
    """For numbers: the target's unit in the network's. There, the training mean is 0."""

    @property
    def headline(self) -> str:
        """The metric that says the most. With uneven classes, accuracy would reward ignoring the rare ones."""
        if not self.shares:
            return "loss" if self.scale is None else "rmse"
        if max(self.shares) <= _UNEVEN * min(self.shares):
            return "accuracy"
        return "roc_auc" if len(self.shares) == 2 else "balanced_accuracy"

    @property
    def scored(self) -> bool:
        return bool(self.shares) or self.scale is not None


def _ranking(truth: NDArray[np.bool_], scores: NDArray[Any]) -> tuple[float, float]:
    """The area under the ROC curve, and average precision. Equal scores share one threshold."""
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    hits = np.cumsum(truth[order])[ends]
    misses = ends + 1 - hits
    new_hits = np.diff(hits, prepend=0)
    area = np.sum(np.diff(misses, prepend=0) * (hits - new_hits / 2)) / (hits[-1] * misses[-1])
    return float(area), float(np.sum(new_hits * hits / (ends + 1)) / hits[-1])


def class_metrics(probabilities: NDArray[Any], labels: NDArray[Any], positive: int = 1) -> Metrics:
    """Of two classes, `positive` is the one ranked. More are ranked each against the rest, and averaged."""
    classes = probabilities.shape[1]
    chosen = probabilities.argmax(axis=1)
    actual, predicted, right = (np.bincount(x, minlength=classes) for x in (labels, chosen, labels[chosen == labels]))
    present, mentioned = actual > 0, actual + predicted > 0
    ranked = [
        _ranking(labels == index, probabilities[:, index])
        for index in ([positive] if classes == 2 else range(classes))
        if 0 < actual[index] < len(labels)
    ]
    area, precision = np.mean(ranked, axis=0).tolist() if ranked else (None, None)
    return {
        "accuracy": float(right.sum() / len(labels)),
        "balanced_accuracy": float(np.mean(right[present] / actual[present])),
        "f1": float(np.mean(2 * right[mentioned] / (actual + predicted)[mentioned])),
        "roc_auc": area,
        "average_precision": precision,
    }


def number_metrics(predictions: NDArray[Any], targets: NDArray[Any], scale: float = 1.0) -> Metrics:
    errors = predictions.astype(np.float64) - targets
    squared, variance = float(np.mean(errors**2)), float(np.var(targets, dtype=np.float64))
    return {
        "rmse": math.sqrt(squared) * scale,
        "mae": float(np.mean(np.abs(errors))) * scale,
        "r2": 1 - squared / variance if variance else None,
    }


def _score(head: Head, predictions: NDArray[Any], targets: NDArray[Any], baseline: bool) -> Metrics:
    if head.scale is not None:
        found = number_metrics(predictions, targets, head.scale)
        if baseline:
            loss = head.weight * float(np.mean(np.square(targets, dtype=np.float64)))
            found["baseline"] = {
                "loss": loss,
                **number_metrics(np.zeros_like(predictions), targets, head.scale),
            }
        return found
    shares = np.array(head.shares)
    rarer = int(shares[1] <= shares[0])
    found = class_metrics(predictions, targets, rarer)
    if baseline:
        loss = head.weight * float(-np.mean(np.log(np.maximum(shares, 1e-12))[targets]))
        found["baseline"] = {
            "loss": loss,
            **class_metrics(np.broadcast_to(shares, predictions.shape), targets, rarer),
        }
    return found


def evaluate(
    inference: Inference, data: Dataset, heads: Sequence[Head], main: str | None, *, baseline: bool = True
) -> Metrics:
    """The total loss and the scores of the head `main`. If that is not all there is, "heads" has each on its own."""
    results = inference.run(data)
    scores: dict[str, Metrics] = {}
    with np.errstate(all="ignore"):
        for head in heads:
            scores[head.name] = {"loss": float(results[f"{head.name}:loss"])}
            if head.scored:
                pair = results[f"{head.name}:prediction"], results[f"{head.name}:target"]
                scores[head.name] |= _score(head, *pair, baseline)
    metrics = (scores[main] if main else {}) | {"loss": float(results["loss"])}
    return metrics if list(scores) == [main] else metrics | {"heads": scores}

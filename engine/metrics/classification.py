"""Metrics of predicted classes and labels: accuracy, balanced accuracy, macro F1 and IoU."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .roc_auc import ranking_metrics
from .table import Metrics

_MAX_RANKED = 200_000


def decide(probabilities: NDArray[Any], positive: int = 1, threshold: float = 0.5) -> NDArray[np.intp]:
    """Choose the most likely class or, of two classes, `positive` where its probability reaches the threshold."""
    if probabilities.shape[-1] == 2 and threshold != 0.5:
        return np.where(probabilities[..., positive].astype(np.float64) >= threshold, positive, 1 - positive)
    return np.asarray(probabilities.argmax(axis=-1))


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
    """Compute the metrics of rows × classes probabilities against class indices. `pixels` adds IoU.

    Of two classes, `positive` is the one ranked. More are ranked each against the rest, and averaged. The label -1 is a
    class that the model does not know. It counts as one more class, which is never predicted.
    """
    classes, chosen = probabilities.shape[1], decide(probabilities, positive, threshold)
    labels = with_unknown_class(labels, classes)
    actual, predicted, right = (
        np.bincount(x, minlength=classes + 1) for x in (labels, chosen, labels[chosen == labels])
    )
    present, mentioned = actual > 0, actual + predicted > 0
    # Of very many pixels only some are ranked. An odd stride does not keep to the same columns of the images.
    some = slice(None, None, len(labels) // _MAX_RANKED | 1 if pixels else 1)
    ranked = [positive] if classes == 2 else np.flatnonzero(present[:classes]).tolist()
    found = {
        "accuracy": float(right.sum() / len(labels)),
        "balanced_accuracy": float(np.mean(right[present] / actual[present])),
        "f1": float(np.mean(2 * right[mentioned] / (actual + predicted)[mentioned])),
        **ranking_metrics([(labels[some] == index, probabilities[some, index]) for index in ranked]),
    }
    if pixels:
        found["iou"] = float(np.mean(right[mentioned] / (actual + predicted - right)[mentioned]))
    return found


def label_metrics(probabilities: NDArray[Any], truth: NDArray[np.bool_], threshold: float = 0.5) -> Metrics:
    """Compute the metrics for several labels a row. Each is a yes-or-no question, and the scores are their means."""
    chosen = probabilities.astype(np.float64) >= threshold
    hits, actual, predicted = (rows.sum(axis=0) for rows in (chosen & truth, truth, chosen))
    mentioned, mixed = actual + predicted > 0, (actual > 0) & (actual < len(truth))
    recalls = hits[mixed] / actual[mixed], (~chosen & ~truth).sum(axis=0)[mixed] / (len(truth) - actual[mixed])
    return {
        "accuracy": float(np.mean(chosen == truth)),
        "balanced_accuracy": float(np.mean(recalls)) if mixed.any() else None,
        "f1": float(np.mean(2 * hits[mentioned] / (actual + predicted)[mentioned])) if mentioned.any() else None,
        **ranking_metrics(list(zip(truth.T, probabilities.T, strict=True))),
    }

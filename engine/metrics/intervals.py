"""How precisely a sample of rows measures a metric.

Each metric is linearised: a row's *influence* is its contribution to the metric's sampling error. Summing the
influences within clusters of dependent rows gives the cluster-robust variance, in one pass and with no resampling.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MAX_DEGREES = 10_000
_MAX_LOG_RATIO = 50


def normal_factor(confidence: float = 0.95) -> float:
    """Return the two-sided quantile of the normal distribution."""
    return NormalDist().inv_cdf((1 + confidence) / 2)


@cache
def student_factor(degrees: int, confidence: float = 0.95) -> float:
    """Return the two-sided quantile of Student's t. With t = √n·tan θ, the density of θ goes as cos^(n − 1)."""
    degrees = min(degrees, _MAX_DEGREES)
    angles = np.linspace(0, math.pi / 2, 200_001)
    heights = np.cos(angles) ** (degrees - 1)
    areas = np.concatenate(([0], np.cumsum(heights[1:] + heights[:-1])))
    return math.sqrt(degrees) * math.tan(np.interp(confidence * areas[-1], areas, angles))


def wilson_interval(share: float, rows: float, factor: float) -> tuple[float, float]:
    """Return Wilson's score interval for a proportion that was measured on this many independent rows."""
    shrink = factor**2 / rows
    centre = (share + shrink / 2) / (1 + shrink)
    reach = math.sqrt(shrink * share * (1 - share) + shrink**2 / 4) / (1 + shrink)
    # Rounding must not put a perfect score outside its own interval.
    return min(max(centre - reach, 0.0), share), max(min(centre + reach, 1.0), share)


def error_interval(error: float, rows: float, factor: float) -> tuple[float, float]:
    """Return an interval, symmetric on a log scale, for an error as precise as the RMSE of this many residuals."""
    ratio = math.exp(min(factor / math.sqrt(2 * rows), _MAX_LOG_RATIO))
    return error / ratio, error * ratio


@dataclass(frozen=True)
class Influence:
    """Each scored value's contribution to a metric's sampling error."""

    values: NDArray[np.float64]
    max_rows: float
    """A cap on the effective number of rows. A small sample, or a perfect one, understates its own variance."""


def mean_influence(values: NDArray[Any]) -> Influence:
    """Find each value's influence on their mean."""
    return Influence((values - values.mean()) / len(values), len(values))


def accuracy_influence(labels: NDArray[Any], chosen: NDArray[Any]) -> Influence:
    """Find each row's influence on accuracy."""
    return mean_influence((labels == chosen).astype(np.float64))


def balanced_accuracy_influence(labels: NDArray[Any], chosen: NDArray[Any]) -> Influence:
    """Find each row's influence on balanced accuracy. That is a weighted accuracy, so the cap is Kish's sample size."""
    right = (labels == chosen).astype(np.float64)
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    recalls = np.bincount(classes, right) / counts
    weights = 1 / (len(counts) * counts[classes])
    return Influence(weights * (right - recalls[classes]), 1 / float(np.sum(weights**2)))


def iou_influence(labels: NDArray[Any], chosen: NDArray[Any]) -> Influence:
    """Find each pixel's influence on the mean over classes of IoU. Labels must not be negative."""
    classes, right = int(max(labels.max(), chosen.max())) + 1, labels == chosen
    intersections = np.bincount(labels[right], minlength=classes)
    unions = np.bincount(labels, minlength=classes) + np.bincount(chosen, minlength=classes) - intersections
    weights = 1 / (np.count_nonzero(unions) * np.maximum(unions, 1))
    costs = weights * intersections / np.maximum(unions, 1)
    return Influence(np.where(right, weights[labels], -costs[chosen]) - costs[labels], len(labels))


def _share_below(scores: NDArray[Any], others: NDArray[Any]) -> NDArray[np.float64]:
    """For each score, the fraction of the others that it beats. A tie counts half."""
    others = np.sort(others)
    below = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
    return np.asarray(below / (2 * len(others)))


def _one_auc_influence(truth: NDArray[np.bool_], scores: NDArray[Any]) -> Influence:
    """DeLong's placement values. The cap is Hanley and McNeil's variance, in Newcombe's symmetric form."""
    positives, negatives = scores[truth], scores[~truth]
    beaten = _share_below(positives, negatives)
    area, values = float(beaten.mean()), np.empty(len(truth))
    values[truth] = (beaten - area) / len(positives)
    values[~truth] = (1 - _share_below(negatives, positives) - area) / len(negatives)
    inflation = 1 + (len(truth) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
    return Influence(values, len(positives) * len(negatives) / inflation)


def auc_influence(truth: NDArray[np.bool_], scores: NDArray[Any]) -> Influence:
    """Find each row's influence on the mean ROC AUC of the columns that have both kinds of row. There must be one."""
    mixed = np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0))
    total, inverse_rows = np.zeros(len(truth)), 0.0
    for column in mixed:
        influence = _one_auc_influence(truth[:, column], scores[:, column])
        total += influence.values
        inverse_rows += 1 / influence.max_rows
    return Influence(total / len(mixed), len(mixed) ** 2 / inverse_rows)


def rmse_influence(errors: NDArray[Any]) -> Influence:
    """Find each error's influence on the RMSE."""
    squares = np.square(errors, dtype=np.float64)
    mean = float(squares.mean())
    return Influence((squares - mean) / (2 * len(squares) * (math.sqrt(mean) or 1.0)), len(squares))


def ratio_influence(numerators: NDArray[Any], denominators: NDArray[Any]) -> Influence:
    """Find each row's influence on the ratio of two sums."""
    total = float(denominators.sum())
    return Influence((numerators - numerators.sum() / total * denominators) / total, len(numerators))


def clustered_variance(influence: Influence, clusters: NDArray[np.intp]) -> tuple[float, int]:
    """Return the metric's variance, and the effective number of clusters, which is lower if their sizes differ."""
    sizes = np.bincount(clusters).astype(np.float64)
    if np.count_nonzero(sizes) < 2:
        return 0.0, 1
    count = max(2, round(float(sizes.sum() ** 2 / np.sum(sizes**2))))
    sums = np.bincount(clusters, influence.values)
    return float(np.sum(sums**2)) * count / (count - 1), count

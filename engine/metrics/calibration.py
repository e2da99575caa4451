"""Whether predicted probabilities and quantiles come true as often as they say."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .intervals import clustered_variance, mean_influence, normal_factor, student_factor, wilson_interval

BINS = 10


@dataclass(frozen=True)
class CalibrationPoint:
    """One bin of probabilities, or one quantile."""

    stated: float
    """The bin's mean probability, or the quantile's nominal level."""
    observed: float
    low: float
    high: float
    """The ends of the 95% interval of the observed frequency."""
    count: int
    bin: int | None = None
    """It holds the probabilities from bin / BINS to (bin + 1) / BINS. None for a quantile."""


def expected_error(points: list[CalibrationPoint]) -> float:
    """Compute the expected calibration error: the mean distance from the diagonal, weighted by the bins' counts."""
    distances = [abs(point.observed - point.stated) for point in points]
    return float(np.average(distances, weights=[point.count for point in points]))


def _interval(share: float, events: NDArray[np.bool_], clusters: NDArray[np.intp] | None) -> tuple[float, float]:
    """Wilson's interval, on as many independent rows as would measure the share as precisely as these clusters do."""
    if clusters is None:
        return wilson_interval(share, len(events), normal_factor())
    mean = float(events.mean())
    variance, count = clustered_variance(mean_influence(events), clusters)
    if count == 1:
        return wilson_interval(share, 1, normal_factor())
    rows = min(mean * (1 - mean) / variance, len(events)) if variance > 0 else count
    return wilson_interval(share, rows, student_factor(count - 1))


def _clusters_by_value(known: NDArray[np.bool_], clusters: NDArray[np.intp] | None) -> NDArray[np.intp] | None:
    """The cluster of each known value. The pixels, labels or steps of one row depend on each other."""
    counts = known.reshape(len(known), -1).sum(axis=1)
    if clusters is None and counts.max(initial=0) <= 1:
        return None
    return np.repeat(np.arange(len(known)) if clusters is None else clusters, counts)


def probability_calibration(
    stated: NDArray[Any], events: NDArray[np.bool_], known: NDArray[np.bool_], clusters: NDArray[np.intp] | None
) -> list[CalibrationPoint]:
    """Bin the `stated` probabilities, and find how often the `events` came true in each bin.

    Only the `known` values count. `clusters` has a number for each row, which dependent rows share.
    """
    known = known & np.isfinite(stated)
    stated, events, by_value = stated[known], events[known], _clusters_by_value(known, clusters)
    bins, points = np.minimum((stated * BINS).astype(np.int8), BINS - 1), []
    for place in range(BINS):
        inside = bins == place
        if count := int(inside.sum()):
            share = float(events[inside].mean())
            low, high = _interval(share, events[inside], None if by_value is None else by_value[inside])
            points.append(CalibrationPoint(float(stated[inside].mean(dtype=float)), share, low, high, count, place))
    return points


def _ties(truth: NDArray[Any], quantile: NDArray[Any], floor: float) -> NDArray[np.bool_]:
    """Where both lie on the target's floor. The truth comes back from its scaling with a rounding error."""
    return np.asarray((quantile <= floor) & (np.abs(truth - floor) <= 1e-6 * np.abs(truth).max()))


def quantile_calibration(
    predicted: Mapping[float, NDArray[Any]],
    truth: NDArray[Any],
    known: NDArray[np.bool_],
    floor: float,
    clusters: NDArray[np.intp] | None,
) -> list[CalibrationPoint]:
    """Find how often the truth lies at or below each quantile, which `predicted` has by its level.

    Only the `known` values count. `floor` is the least that is ever predicted.
    """
    if not known.any():
        return []
    truth, by_value, points = truth[known], _clusters_by_value(known, clusters), []
    for level, values in predicted.items():
        quantile = values[known]
        tied = _ties(truth, quantile, floor)
        below = (truth <= quantile) & ~tied
        # If 70 % of the counts are 0, then 0 is the right quantile at every level up to that.
        share = float(np.clip(level, below.mean(), (below | tied).mean()))
        points.append(CalibrationPoint(level, share, *_interval(share, below, by_value), len(truth)))
    return points

"""Metrics of predicted numbers and quantiles: RMSE, MAE, R², q-risk and coverage."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .table import Metrics


def number_metrics(predictions: NDArray[Any], targets: NDArray[Any]) -> Metrics:
    """Compute RMSE, MAE and R²."""
    errors = predictions.astype(np.float64) - targets
    squared, variance = float(np.mean(errors**2)), float(np.var(targets, dtype=np.float64))
    return {
        "rmse": math.sqrt(squared),
        "mae": float(np.mean(np.abs(errors))),
        "r2": 1 - squared / variance if variance else None,
    }


def middle(quantiles: Sequence[float]) -> int:
    """Return the index of the quantile that serves as the prediction, which is the one nearest to 0.5."""
    return int(np.argmin(np.abs(np.array(quantiles) - 0.5)))


def pinball(predictions: NDArray[Any], targets: NDArray[Any], quantiles: Sequence[float]) -> NDArray[Any]:
    """Compute each value's quantile loss. The predictions have one more axis than the targets, for the quantiles."""
    errors = targets[..., None] - predictions
    return np.asarray(np.array(quantiles) * errors + np.maximum(-errors, 0))


def quantile_metrics(predictions: NDArray[Any], targets: NDArray[Any], quantiles: Sequence[float]) -> Metrics:
    """Compute the middle quantile's q-risk, and the coverage: the fraction of targets between the outer two."""
    size, inside = float(np.abs(targets).sum()), (predictions[:, 0] <= targets) & (targets <= predictions[:, -1])
    loss = float(pinball(predictions, targets, quantiles)[:, middle(quantiles)].sum())
    return {
        "q_risk": 2 * loss / size if size else None,
        "coverage": float(inside.mean()) if (predictions[:, 0] < predictions[:, -1]).any() else None,
    }

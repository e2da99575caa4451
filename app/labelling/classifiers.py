"""Two small classifiers on a network's features. Both give each row a probability for each class."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...nodes.runtime.progress import report_progress

Floats = NDArray[np.float32]

_STAGE = "Comparing the labels"
_STEPS, _PENALTY, _MAX_LOGISTIC_ROWS = 80, 0.1, 10_000
_INTERCEPT = 0.3
"""The value of the constant feature, whose weights are penalised like the others."""
_KERNEL_SCALE, _RIDGE, _MAX_KERNEL_ROWS = 0.5, 0.05, 4000
_SHARPNESSES = np.geomspace(2, 64, 11).tolist()
_WRONG_SHARE = 0.03
"""The share of the labels that is taken to be wrong while the probabilities are calibrated."""


def _softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def _sample(classes: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """Choose the rows to fit to. Where there are too many, the largest classes give some up."""
    order = np.random.default_rng(0).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    ranks = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return order[np.argsort(ranks, kind="stable")[:most]]


def predict_others(features: Floats, classes: NDArray[np.intp], count: int, others: Floats) -> Floats:
    """Fit a logistic regression by Nesterov's method, with Böhning's bound on the Hessian for a learning rate."""
    rows = _sample(classes, _MAX_LOGISTIC_ROWS)
    x = np.pad(features[rows], ((0, 0), (0, 1)), constant_values=_INTERCEPT)
    basis = None
    if len(x) < x.shape[1]:  # The weights lie in the span of the rows, which is far quicker to search.
        basis, triangle = np.linalg.qr(x.T)
        x = triangle.T
    inverse = np.linalg.inv(0.5 * x.T @ x + _PENALTY * np.eye(x.shape[1])).astype(np.float32)
    weights = ahead = np.zeros((x.shape[1], count), np.float32)
    for step in range(_STEPS):
        report_progress(_STAGE)
        errors = _softmax(x @ ahead)
        errors[np.arange(len(rows)), classes[rows]] -= 1
        moved = ahead - inverse @ (x.T @ errors + _PENALTY * ahead)
        weights, ahead = moved, moved + step / (step + 3) * (moved - weights)
    if basis is not None:
        weights = basis @ weights
    return _softmax(others @ weights[:-1] + _INTERCEPT * weights[-1])


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))


def _kernel(units: Floats, others: Floats) -> Floats:
    """The Gaussian kernel of rows whose length is 1."""
    report_progress(_STAGE)
    return np.asarray(np.exp(_KERNEL_SCALE * (units @ others.T - 1)))


def _sharpness(scores: Floats, classes: NDArray[np.intp]) -> float:
    """Choose the factor that turns scores into the probabilities under which the labels are likeliest."""

    def likelihood(sharpness: float) -> float:
        own = _softmax(sharpness * scores)[np.arange(len(classes)), classes]
        return float(np.log((1 - _WRONG_SHARE) * own + _WRONG_SHARE / scores.shape[1]).sum())

    return float(max(_SHARPNESSES, key=likelihood))


def predict_left_out(features: Floats, classes: NDArray[np.intp], count: int) -> Floats:
    """Predict each row from the others, by kernel ridge regression. One fit gives all leave-one-out results exactly."""
    rows = _sample(classes, _MAX_KERNEL_ROWS)
    fitted, targets = _unit(features[rows]), np.eye(count, dtype=np.float32)[classes[rows]] - 1 / count
    kernel = _kernel(fitted, fitted)
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    inverse = np.linalg.inv(kernel)
    weights = inverse @ targets
    scores = np.empty((len(classes), count), np.float32)
    scores[rows] = targets - weights / inverse.diagonal()[:, None]
    others = np.setdiff1d(np.arange(len(classes)), rows)
    for start in range(0, len(others), _MAX_KERNEL_ROWS):
        block = others[start : start + _MAX_KERNEL_ROWS]
        scores[block] = _kernel(_unit(features[block]), fitted) @ weights
    return _softmax(_sharpness(scores[rows], classes[rows]) * scores)

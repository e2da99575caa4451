"""Linear models. Each chooses the strength of its penalty on some of the training rows, and is then fitted to all."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC

from ....nodes.runtime.tasks.categorical import MIN_PROBABILITY
from .examples import Examples, Predictor

_PENALTIES = tuple(10.0**power for power in range(5, -4, -1))
"""From the strongest down, which is also from the quickest to fit."""
_DEFAULT_PENALTY = 1.0
_MAX_ITERATIONS = 200
_MIN_GAIN = 1e-4
"""The share by which a weaker penalty must lower the error, or else the search ends."""


def _best_penalty(errors_at: Callable[[float], NDArray[Any]], penalties: Sequence[float]) -> float:
    """Weaken the penalty until the error rises. `errors_at` gives each tuning row's weighted error.

    A few rows favour the wrong penalty by chance, so the default stays unless another beats it by two standard errors.
    """
    errors_at = cache(errors_at)
    best, lowest = penalties[0], math.inf
    for penalty in penalties:
        error = errors_at(penalty).mean()
        if error < lowest * (1 - _MIN_GAIN):
            best, lowest = penalty, error
        elif penalty <= _DEFAULT_PENALTY or error > lowest * 1.01:  # Under very strong ones, the error is flat.
            break
    gains = errors_at(_DEFAULT_PENALTY) - errors_at(best)
    return best if gains.mean() > 2 * gains.std() / math.sqrt(len(gains)) else _DEFAULT_PENALTY


def logistic_regression(examples: Examples) -> Predictor:
    """Fit a logistic regression to class indices from 0 on, all of which occur."""
    model = LogisticRegression(max_iter=_MAX_ITERATIONS, warm_start=True)

    def fit(rows: Examples, penalty: float) -> Any:
        return model.set_params(C=1 / penalty).fit(rows.x, rows.y, sample_weight=rows.weights)

    def errors_at(penalty: float) -> NDArray[Any]:
        of_truth = fit(fitted, penalty).predict_proba(held.x)[np.arange(len(held.y)), held.y]
        return np.asarray(-np.log(np.maximum(of_truth, MIN_PROBABILITY)) * held.weights)

    penalty = _DEFAULT_PENALTY
    if parts := examples.split():
        fitted, held = parts
        penalty = _best_penalty(errors_at, _PENALTIES[2:])
    predictor: Predictor = fit(examples, penalty).predict_proba
    return predictor


def linear_svm(examples: Examples) -> Predictor:
    """Fit a linear SVM, each class against the rest. On many words and classes, logistic regression is far slower.

    A softmax turns its scores into probabilities, at the temperature that suits the tuning rows.
    """

    def fit(rows: Examples) -> Any:
        return LinearSVC(tol=0.1, dual=True, random_state=0).fit(rows.x, rows.y, sample_weight=rows.weights)

    def error_at(factor: float) -> float:
        probabilities = softmax(factor * scores, axis=1)
        return float(log_loss(held.y, probabilities, sample_weight=held.weights, labels=np.arange(scores.shape[1])))

    factor = 1.0
    if parts := examples.split():
        fitted, held = parts
        scores = fit(fitted).decision_function(held.x)
        factor = minimize_scalar(error_at, bounds=(0.1, 20), method="bounded").x
    model = fit(examples)
    return lambda x: np.asarray(softmax(factor * model.decision_function(x), axis=1))


def ridge_regression(examples: Examples, quantiles: Sequence[float]) -> Predictor:
    """Fit a ridge regression to rows × outputs of numbers. The result has one more axis, for the quantiles.

    A quantile lies as far from the mean as it did among the errors on the tuning rows. Without any, the axis has the
    mean alone.
    """

    def fit(rows: Examples, penalty: float) -> Predictor:
        model = Ridge(penalty).fit(rows.x, rows.y, sample_weight=rows.weights)
        return lambda x: np.reshape(model.predict(x), (x.shape[0], -1))

    def errors_at(penalty: float) -> NDArray[Any]:
        return np.asarray(np.square(held.y - fit(fitted, penalty)(held.x)).mean(axis=1) * held.weights)

    penalty, fitted, held = _DEFAULT_PENALTY, examples, examples
    if parts := examples.split():
        fitted, held = parts
        penalty = _best_penalty(errors_at, _PENALTIES)
    offsets: NDArray[Any] = np.zeros(1)
    if quantiles:
        offsets = np.quantile(held.y - fit(fitted, penalty)(held.x), quantiles, axis=0).T
    mean = fit(examples, penalty)
    return lambda x: np.asarray(mean(x)[..., None] + offsets)

"""Likely labels, from a logistic regression on a network's features.

A network fits its own wrong labels, so its predictions for training images hide them. Here a labelled image is
predicted by cross-validation: by a regression that was fitted without that image and its copies.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...nodes.data.splitting import splits
from ...nodes.runtime.labels import normalize_label
from ...nodes.runtime.progress import report_progress
from .features import ImageFeatures

Floats = NDArray[np.float32]

_FOLDS, _STEPS = 5, 80
_PENALTY = 0.1
_INTERCEPT = 0.3
"""The value of the constant feature, whose weights are penalised like the others."""
_MAX_FITTED_ROWS, _MAX_CLASSES = 10_000, 1000
_UNLIKELY = 0.1
_ODDS = 2
"""A label is listed as wrong if another is so many times as likely."""
_MIN_EXAMPLES = 3
"""With fewer, the others of its class say too little about a label."""


@dataclass(frozen=True)
class Suggestion:
    """An image's likeliest label, with its probability."""

    label: str
    probability: float


@dataclass(frozen=True)
class Suggestions:
    """What is suggested, by image."""

    new: dict[str, Suggestion]
    """For the images that have no label, the least sure first."""
    wrong: dict[str, Suggestion]
    """In place of the labels that are probably wrong, the least likely label first."""
    doubted: dict[str, str]
    """Those labels."""


def _softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def _sample(classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Choose the rows to fit to. Where there are too many, the largest classes give some up."""
    order = np.random.default_rng(0).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    ranks = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return order[np.argsort(ranks, kind="stable")[:_MAX_FITTED_ROWS]]


def _fit_and_predict(features: Floats, classes: NDArray[np.intp], count: int, others: Floats) -> Floats:
    """Fit by Nesterov's method, with Böhning's bound on the Hessian in place of a learning rate."""
    rows = _sample(classes)
    x = np.pad(features[rows], ((0, 0), (0, 1)), constant_values=_INTERCEPT)
    basis = None
    if len(x) < x.shape[1]:  # The weights lie in the span of the rows, which is far quicker to search.
        basis, triangle = np.linalg.qr(x.T)
        x = triangle.T
    inverse = np.linalg.inv(0.5 * x.T @ x + _PENALTY * np.eye(x.shape[1])).astype(np.float32)
    weights = ahead = np.zeros((x.shape[1], count), np.float32)
    for step in range(_STEPS):
        report_progress("Comparing the labels")
        errors = _softmax(x @ ahead)
        errors[np.arange(len(rows)), classes[rows]] -= 1
        moved = ahead - inverse @ (x.T @ errors + _PENALTY * ahead)
        weights, ahead = moved, moved + step / (step + 3) * (moved - weights)
    if basis is not None:
        weights = basis @ weights
    return _softmax(others @ weights[:-1] + _INTERCEPT * weights[-1])


def _cross_validated(features: Floats, classes: NDArray[np.intp], count: int, copies: NDArray[np.uint64]) -> Floats:
    """Predict each row from the other folds, and then once more without fitting to the labels that look wrong."""
    _, firsts, originals = np.unique(copies, return_index=True, return_inverse=True)
    probabilities = np.full((len(classes), count), 1 / count, np.float32)
    if len(firsts) < _FOLDS:
        return probabilities
    folds = [splits.fold(len(firsts), _FOLDS, fold, 0, classes[firsts])[originals] for fold in range(_FOLDS)]

    def predict_from(trusted: NDArray[np.bool_]) -> None:
        for held in folds:
            rows = trusted & ~held
            probabilities[held] = _fit_and_predict(features[rows], classes[rows], count, features[held])

    predict_from(np.ones(len(classes), bool))
    is_unlikely = probabilities[np.arange(len(classes)), classes] < _UNLIKELY
    # A class that is mostly unlikely is merely hard, and would vanish without those rows.
    is_unlikely &= (2 * np.bincount(classes, is_unlikely) < np.bincount(classes))[classes]
    if is_unlikely.any():
        predict_from(~is_unlikely)
    return probabilities


def suggest(features: ImageFeatures, labels: Mapping[str, str]) -> Suggestions:
    """Suggest labels from those that the images have now, by key. That takes two classes."""
    spellings: dict[str, str] = {}
    usual = {label: spellings.setdefault(normalize_label(label), label) for label in dict.fromkeys(labels.values())}
    names = [name for name in spellings.values() if name]
    if len(names) > _MAX_CLASSES:
        raise GradwireError(
            f"The images have over {_MAX_CLASSES:,} different labels, which is too many to treat as classes."
        )
    places = {name: place for place, name in enumerate(names)}
    classes = np.array([places.get(usual.get(labels.get(key, ""), ""), -1) for key in features.keys], np.intp)
    labelled, unlabelled = np.flatnonzero(classes >= 0), np.flatnonzero(classes < 0)
    known, given = features.values[labelled], classes[labelled]
    if len(np.unique(given)) < 2:
        return Suggestions({}, {}, {})

    def best_of(rows: NDArray[np.intp], probabilities: Floats) -> dict[str, Suggestion]:
        found = zip(rows.tolist(), probabilities.argmax(1).tolist(), probabilities.max(1).tolist(), strict=True)
        return {features.keys[row]: Suggestion(names[best], probability) for row, best, probability in found}

    predicted = _fit_and_predict(known, given, len(names), features.values[unlabelled])
    unsure = np.argsort(predicted.max(axis=1), kind="stable")
    checked = _cross_validated(known, given, len(names), features.copies[labelled])
    own = checked[np.arange(len(given)), given]
    is_wrong = (_ODDS * own < checked.max(axis=1)) & (np.bincount(given)[given] >= _MIN_EXAMPLES)
    wrong = np.flatnonzero(is_wrong)[np.argsort(own[is_wrong], kind="stable")]
    instead = best_of(labelled[wrong], checked[wrong])
    return Suggestions(best_of(unlabelled[unsure], predicted[unsure]), instead, {key: labels[key] for key in instead})

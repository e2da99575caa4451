"""Likely labels and wrong ones, from classifiers on a network's features.

A network fits its own wrong labels, so its predictions for training images hide them. Here a labelled image is
predicted by a classifier that was fitted without that image and its copies.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...nodes.runtime.labels import normalize_label
from .classifiers import Floats, predict_left_out, predict_others
from .features import ImageFeatures

_MAX_CLASSES = 1000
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
    given = classes[labelled]
    if len(np.unique(given)) < 2:
        return Suggestions({}, {}, {})

    def best_of(rows: NDArray[np.intp], probabilities: Floats) -> dict[str, Suggestion]:
        found = zip(rows.tolist(), probabilities.argmax(1).tolist(), probabilities.max(1).tolist(), strict=True)
        return {features.keys[row]: Suggestion(names[best], probability) for row, best, probability in found}

    predicted = np.empty((0, len(names)), np.float32)
    if len(unlabelled):
        predicted = predict_others(features.values[labelled], given, len(names), features.values[unlabelled])
    unsure = np.argsort(predicted.max(axis=1), kind="stable")
    _, firsts, originals = np.unique(features.copies[labelled], return_index=True, return_inverse=True)
    checked = predict_left_out(features.details[labelled[firsts]], given[firsts], len(names))[originals]
    own = checked[np.arange(len(given)), given]
    is_wrong = (_ODDS * own < checked.max(axis=1)) & (np.bincount(given)[given] >= _MIN_EXAMPLES)
    wrong = np.flatnonzero(is_wrong)[np.argsort(own[is_wrong], kind="stable")]
    instead = best_of(labelled[wrong], checked[wrong])
    return Suggestions(best_of(unlabelled[unsure], predicted[unsure]), instead, {key: labels[key] for key in instead})

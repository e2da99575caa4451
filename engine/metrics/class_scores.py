"""Precision, recall and F1 for each class or label."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class ClassScore:
    """The counts of one class or label, in rows or in pixels. A score is None where it would divide by 0."""

    index: int
    name: str
    rows: int
    """How many truly have this class."""
    predicted: int
    right: int
    taken_for: str = ""
    """The class that is most often predicted in its place, if it is ever missed for another."""
    times_taken: int = 0

    @property
    def precision(self) -> float | None:
        """The fraction of its predictions that are correct."""
        return self.right / self.predicted if self.predicted else None

    @property
    def recall(self) -> float | None:
        """The fraction of its rows that are found."""
        return self.right / self.rows if self.rows else None

    @property
    def f1(self) -> float | None:
        """The harmonic mean of precision and recall."""
        return 2 * self.right / (self.rows + self.predicted) if self.rows or self.predicted else None


def _score(index: int, names: tuple[str, ...], counts: tuple[int, int, int], instead: NDArray[Any]) -> ClassScore:
    """`instead` counts the classes that were predicted where this one was missed."""
    times = int(instead.max())
    return ClassScore(index, names[index], *counts, names[int(instead.argmax())] if times else "", times)


def scores_by_class(truth: NDArray[Any], chosen: NDArray[Any], names: tuple[str, ...]) -> list[ClassScore]:
    """Score each class. A row of an unknown class, -1, counts against the precision of what it was taken for."""
    count = len(names)
    rows = np.bincount(truth[truth >= 0], minlength=count).tolist()
    predicted = np.bincount(chosen, minlength=count).tolist()
    right = np.bincount(chosen[chosen == truth], minlength=count).tolist()
    missed, mistaken = truth[chosen != truth], chosen[chosen != truth]
    scores = []
    for index in range(count):
        instead = np.bincount(mistaken[missed == index], minlength=count)
        scores.append(_score(index, names, (rows[index], predicted[index], right[index]), instead))
    return scores


def scores_by_label(truth: NDArray[np.bool_], chosen: NDArray[np.bool_], names: tuple[str, ...]) -> list[ClassScore]:
    """Score each label. It is taken for another where it is missed and the other is predicted wrongly."""
    false_positives = chosen & ~truth
    scores = []
    for index in range(len(names)):
        actual, predicted = truth[:, index], chosen[:, index]
        counts = int(actual.sum()), int(predicted.sum()), int((actual & predicted).sum())
        scores.append(_score(index, names, counts, false_positives[actual & ~predicted].sum(axis=0)))
    return scores

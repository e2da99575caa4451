"""Classification: each row has one of several classes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.metrics import intervals
from ....engine.metrics.calibration import CalibrationPoint, probability_calibration
from ....engine.metrics.class_scores import ClassScore, scores_by_class
from ....engine.metrics.classification import class_metrics, decide, with_unknown_class
from ....engine.metrics.roc_auc import Ranking
from ....engine.metrics.table import Metrics
from ..schema import Field
from ..starter_layers import NodeSpec
from ..wording import listed
from .categorical import MIN_PROBABILITY, CategoricalTask, classes_of
from .outcome import Outcome
from .task import CalibrationTitles, Clusters, Comparison

CHOSEN_THRESHOLD = {"threshold_for": "balanced_accuracy"}
"""The settings with which a loss chooses its threshold on the validation rows."""

_UNEVEN = 4


def _is_uneven(shares: tuple[float, ...]) -> bool:
    return max(shares) > _UNEVEN * min(shares)


def chooses_threshold(settings: Mapping[str, Any]) -> bool:
    """Return whether a loss with these raw settings chooses its threshold on the validation rows."""
    return bool(settings.get("threshold_for", "fixed") != "fixed")


def needs_threshold(target: Field) -> bool:
    """Return whether a row has one of two classes, one so rare that a threshold of 0.5 would hardly ever predict it."""
    shares = target.row_labels.shares if target.row_labels else ()
    return len(shares) == 2 and _is_uneven(shares)


@dataclass(frozen=True, kw_only=True)
class Classification(CategoricalTask):
    """The target holds class indices. It may have further axes, with a class at each place."""

    key = "classes"
    baseline_rule = "always predicts the training set's class frequencies"
    pooled_title = "Most likely class"

    class_weights: tuple[float, ...] = ()
    positive: int = 1
    """Of two classes, the one that the threshold is for."""

    @classmethod
    def suits(cls, target: Field) -> bool:
        return target.labels is not None

    @classmethod
    def starter_loss(cls, target: Field) -> NodeSpec:
        # Classes get no weights, which would raise a rare one's probability above its rate.
        return "cross_entropy", dict(CHOSEN_THRESHOLD) if needs_threshold(target) else {}

    def decide(self, decoded: NDArray[Any]) -> NDArray[Any]:
        return decide(decoded, self.positive, self.threshold)

    def confidence(self, decoded: NDArray[Any]) -> NDArray[np.float64]:
        return np.take_along_axis(decoded, self.decide(decoded)[..., None], -1)[..., 0].astype(np.float64)

    def is_right(self, outcome: Outcome) -> NDArray[np.bool_]:
        return np.asarray(self.decide(outcome.prediction) == outcome.target)

    def answer_cells(self, decoded: NDArray[Any], classes: list[str]) -> list[str]:
        return [classes[index] for index in self.decide(decoded)]

    def output_text(self, target: Field, quote: Callable[[str], str]) -> str:
        classes = classes_of(target)
        each = ", with a probability for each" if self.unit == "row" else f" for each {self.unit}"
        text = f": one of {listed(map(quote, classes))}{each}."
        if len(classes) == 2:
            text += f" {quote(classes[self.positive])} is predicted if its probability is at least {self.threshold:g}."
        return text + self.unsure_text()

    @property
    def positive_class(self) -> int | None:
        return self.positive if len(self.shares) == 2 else None

    @property
    def decision_threshold(self) -> float | None:
        return self.threshold if len(self.shares) == 2 else None

    @property
    def headline(self) -> str:
        if not _is_uneven(self.shares):
            return "accuracy"
        # Accuracy would reward ignoring the rare classes.
        return "roc_auc" if len(self.shares) == 2 else "balanced_accuracy"

    def _scored_values(self, outcome: Outcome) -> tuple[NDArray[Any], NDArray[Any]]:
        """The probabilities and the true class of each scored value."""
        scored = outcome.scored
        # With many classes the probabilities are large, so they are copied only if they must be.
        probabilities = outcome.prediction if scored.ndim == 1 and scored.all() else outcome.prediction[scored]
        return probabilities, outcome.target[scored]

    def metrics(self, outcome: Outcome) -> Metrics:
        return class_metrics(*self._scored_values(outcome), self.positive, self.threshold)

    def influence(self, outcome: Outcome, metric: str) -> intervals.Influence:
        probabilities, labels = self._scored_values(outcome)
        classes = probabilities.shape[-1]
        labels = with_unknown_class(labels, classes)
        if metric == "roc_auc":
            ranked = np.array([self.positive]) if classes == 2 else np.arange(classes)
            return intervals.auc_influence(labels[:, None] == ranked, probabilities[:, ranked])
        influence_on = {
            "accuracy": intervals.accuracy_influence,
            "balanced_accuracy": intervals.balanced_accuracy_influence,
            "iou": intervals.iou_influence,
        }
        return influence_on[metric](labels, self.decide(probabilities))

    def losses(self, outcome: Outcome) -> NDArray[Any]:
        given = np.take_along_axis(outcome.prediction, outcome.target[..., None], -1)[..., 0].astype(np.float64)
        return np.asarray(-np.log(np.maximum(np.where(outcome.target < 0, 0, given), MIN_PROBABILITY)))

    def loss(self, outcome: Outcome) -> float:
        losses = self.losses(outcome) * outcome.value_weights
        if self.class_weights:
            losses = losses * np.array(self.class_weights)[outcome.target]
        if (outcome.target >= 0).any():  # The loss of an unknown class would be infinite.
            losses = losses[outcome.target >= 0]
        return self.weight * float(np.mean(losses))

    def has_error(self, outcome: Outcome) -> NDArray[np.bool_]:
        has_no_unknown_class = (outcome.target >= 0).reshape(len(outcome.target), -1).all(axis=1)
        return np.asarray(super().has_error(outcome) & has_no_unknown_class)

    def baseline_text(self, names: tuple[str, ...]) -> str:
        return f"always “{names[int(np.argmax(self.shares))]}”"

    def baseline_loss(self, outcome: Outcome) -> float:
        if not self.class_weights:
            return super().baseline_loss(outcome)
        # Under class weights, the least loss that ignores the inputs comes from even chances.
        return self.loss(replace(outcome, prediction=np.broadcast_to(1 / len(self.shares), outcome.prediction.shape)))

    def score_to_beat(self, metric: str, baseline: Metrics) -> float | None:
        if metric != "accuracy":
            return super().score_to_beat(metric, baseline)
        # The commonest class of training may be rare among these rows, and a blind guess must not win for that.
        return max(float(baseline[metric]), 1 / len(self.shares))

    def compare(self, outcome: Outcome, names: tuple[str, ...], picture: NDArray[np.uint8] | None) -> Comparison:
        truth, chosen = outcome.target[0], self.decide(outcome.prediction)[0]
        prediction = f"{names[chosen]} {outcome.prediction[0, chosen]:.0%}"
        return Comparison(names[truth] if truth >= 0 else None, prediction, right=bool(truth == chosen))

    def confusion(self, outcome: Outcome) -> NDArray[Any]:
        count, known = outcome.prediction.shape[-1], outcome.known & (outcome.target >= 0)
        cells = outcome.target[known].astype(np.int64) * count + self.decide(outcome.prediction)[known]
        return np.bincount(cells, minlength=count * count).reshape(count, count)

    def class_scores(self, outcome: Outcome, names: tuple[str, ...]) -> list[ClassScore]:
        known = outcome.known
        return scores_by_class(outcome.target[known], self.decide(outcome.prediction)[known], names)

    def mistakes(self, outcome: Outcome, index: int) -> NDArray[np.bool_]:
        return np.asarray(outcome.known & ((outcome.target == index) != (self.decide(outcome.prediction) == index)))

    def ranking(self, outcome: Outcome, index: int | None = None) -> Ranking | None:
        """By default it is the positive class that is ranked or, of more than two, the first."""
        if index is None:
            index = self.positive_class or 0
        known = outcome.known
        return Ranking.of((outcome.target == index)[known], outcome.prediction[..., index][known])

    def calibration(self, outcome: Outcome, index: int | None, clusters: Clusters) -> list[CalibrationPoint]:
        """By default it is of the positive class or, of more than two, of the likeliest."""
        prediction, target = outcome.prediction, outcome.target
        if index is None and len(self.shares) > 2:
            stated, events = prediction.max(axis=-1), prediction.argmax(axis=-1) == target
        else:
            index = self.positive if index is None else index
            stated, events = prediction[..., index], target == index
        return probability_calibration(stated, events, outcome.known, clusters)

    def calibration_titles(self, names: tuple[str, ...], index: int | None) -> CalibrationTitles:
        if index is None and len(names) > 2:
            return CalibrationTitles(
                "the most likely class", "Confidence in the most likely class", "Accuracy", f"{self.unit}s"
            )
        return super().calibration_titles(names, index)

    def evidence(self, scores: NDArray[Any], names: tuple[str, ...]) -> tuple[NDArray[Any], str]:
        weights, name = super().evidence(scores, names)
        return weights - 1 / scores.shape[1], name  # What raises every class's score alike is no evidence.


TASKS = (Classification,)

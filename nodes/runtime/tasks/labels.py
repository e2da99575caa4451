"""Multi-label classification: each row has any number of the labels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.metrics import intervals
from ....engine.metrics.calibration import CalibrationPoint, probability_calibration
from ....engine.metrics.class_scores import ClassScore, scores_by_label
from ....engine.metrics.classification import label_metrics
from ....engine.metrics.roc_auc import Ranking
from ....engine.metrics.table import Metrics
from ..schema import Field
from ..starter_layers import NodeSpec
from ..wording import listed
from .categorical import MIN_PROBABILITY, CategoricalTask, classes_of
from .outcome import Outcome
from .task import CalibrationTitles, Clusters, Comparison


def _scored_rows(outcome: Outcome) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The scored rows' probabilities and truths. Unseen labels count as one more, with a probability of 0."""
    rows = outcome.scored[:, 0]
    probabilities, truth = outcome.prediction[rows], outcome.target[rows] > 0
    if outcome.target_unseen is None:
        return probabilities, truth
    return np.pad(probabilities, ((0, 0), (0, 1))), np.column_stack([truth, outcome.target_unseen[rows]])


@dataclass(frozen=True, kw_only=True)
class MultiLabel(CategoricalTask):
    """The target has a 1 or a 0 for each label."""

    key = "labels"
    baseline_rule = "always predicts the training mean"
    pooled_title = "All labels"

    @classmethod
    def suits(cls, target: Field) -> bool:
        return bool(target.label_shares)

    @classmethod
    def starter_loss(cls, target: Field) -> NodeSpec:
        return "binary_cross_entropy", {}

    def decide(self, decoded: NDArray[Any]) -> NDArray[Any]:
        return decoded.astype(np.float64) >= self.threshold

    def confidence(self, decoded: NDArray[Any]) -> NDArray[np.float64]:
        """It is the probability that every label is decided rightly."""
        probabilities = decoded.astype(np.float64)
        return np.asarray(np.where(self.decide(decoded), probabilities, 1 - probabilities).prod(axis=-1))

    def is_right(self, outcome: Outcome) -> NDArray[np.bool_]:
        right = (self.decide(outcome.prediction) == (outcome.target > 0)).all(axis=-1)
        return np.asarray(right if outcome.target_unseen is None else right & ~outcome.target_unseen)

    def answer_cells(self, decoded: NDArray[Any], classes: list[str]) -> list[str]:
        return ["|".join(classes[index] for index in np.flatnonzero(row)) for row in self.decide(decoded)]

    def output_text(self, target: Field, quote: Callable[[str], str]) -> str:
        return (
            f": any of {listed(map(quote, classes_of(target)))}, with a probability for each. "
            f"A label is predicted if its probability is at least {self.threshold:g}.{self.unsure_text()}"
        )

    @property
    def decision_threshold(self) -> float:
        return self.threshold

    @property
    def headline(self) -> str:
        return "roc_auc"

    def metrics(self, outcome: Outcome) -> Metrics:
        probabilities, truth = _scored_rows(outcome)
        scores = label_metrics(probabilities, truth, self.threshold)
        if outcome.target_unseen is not None:
            # The rows without an unseen label would make the model look better for not predicting it.
            right = self.decide(probabilities[:, :-1]) == truth[:, :-1]
            scores["accuracy"] = float(right.sum() / (right.size + truth[:, -1].sum()))
        return scores

    def influence(self, outcome: Outcome, metric: str) -> intervals.Influence:
        probabilities, truth = _scored_rows(outcome)
        return intervals.auc_influence(truth, probabilities)

    def counted(self, outcome: Outcome) -> NDArray[np.bool_]:
        return outcome.scored[:, :1]

    def losses(self, outcome: Outcome) -> NDArray[Any]:
        prediction = outcome.prediction.astype(np.float64)
        given = np.where(outcome.target > 0, prediction, 1 - prediction)
        return np.asarray(-np.log(np.maximum(given, MIN_PROBABILITY)))

    def baseline_text(self, names: tuple[str, ...]) -> str:
        return "each label's frequency"

    def compare(self, outcome: Outcome, names: tuple[str, ...], picture: NDArray[np.uint8] | None) -> Comparison:
        def text(marks: NDArray[Any]) -> str:
            return ", ".join(names[index] for index in np.flatnonzero(marks)) or "none"

        has_unseen = outcome.target_unseen is not None and outcome.target_unseen[0]
        truth, prediction = None if has_unseen else text(outcome.target[0]), text(self.decide(outcome.prediction)[0])
        return Comparison(truth, prediction, right=truth == prediction)

    def class_scores(self, outcome: Outcome, names: tuple[str, ...]) -> list[ClassScore]:
        rows = outcome.known[:, 0]
        return scores_by_label(outcome.target[rows] > 0, self.decide(outcome.prediction)[rows], names)

    def mistakes(self, outcome: Outcome, index: int) -> NDArray[np.bool_]:
        is_wrong = (outcome.target[:, index] > 0) != self.decide(outcome.prediction[:, index])
        return np.asarray(outcome.known[:, index] & is_wrong)

    def ranking(self, outcome: Outcome, index: int | None = None) -> Ranking | None:
        """By default it is the first label that is ranked."""
        rows, label = outcome.known[:, 0], index or 0
        return Ranking.of(outcome.target[rows, label] > 0, outcome.prediction[rows, label])

    def calibration(self, outcome: Outcome, index: int | None, clusters: Clusters) -> list[CalibrationPoint]:
        """By default it is of all labels together."""
        shown = slice(None) if index is None else slice(index, index + 1)
        stated, events = outcome.prediction[:, shown], outcome.target[:, shown] > 0
        return probability_calibration(stated, events, outcome.known[:, shown], clusters)

    def calibration_titles(self, names: tuple[str, ...], index: int | None) -> CalibrationTitles:
        if index is None:
            return CalibrationTitles("all labels", "Predicted probability", "Observed frequency", "labels")
        return super().calibration_titles(names, index)


TASKS = (MultiLabel,)

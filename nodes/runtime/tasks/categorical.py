"""What the tasks that predict probabilities have in common."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ....engine.metrics.confidence import ConfidenceCurve
from ....engine.metrics.table import Metrics
from ..cards import SamplePlot
from ..schema import Field
from .outcome import Outcome
from .task import CalibrationTitles, Clusters, PredictedColumns, Task, names_of

CONFIDENCE_COLUMN, UNSURE_COLUMN = "confidence", "unsure"

MIN_PROBABILITY = 1e-12
"""A smaller one counts as this in a loss."""


def classes_of(target: Field) -> list[str]:
    """Return a target's classes or labels, as predictions spell them."""
    return list(target.labels.classes if target.labels else target.feature_names)


@dataclass(frozen=True, kw_only=True)
class CategoricalTask(Task):
    """A task whose prediction has a probability for each class or label along its last axis."""

    metric_names: ClassVar[tuple[str, ...]] = ("accuracy", "balanced_accuracy", "f1", "roc_auc", "average_precision")
    error_title = "log loss"
    gives_probabilities = True

    shares: tuple[float, ...]
    """Each class's or label's share of the training rows."""
    threshold: float = 0.5
    min_confidence: float = 0.0
    """A row whose confidence is lower gets no answer."""

    @property
    def has_confidence(self) -> bool:
        return self.unit == "row"

    @abstractmethod
    def confidence(self, decoded: NDArray[Any]) -> NDArray[np.float64]:
        """Return the probability that the model gives to each row's answer."""

    @abstractmethod
    def is_right(self, outcome: Outcome) -> NDArray[np.bool_]:
        """Mark the rows whose whole answer is right."""

    def unsure(self, decoded: NDArray[Any]) -> NDArray[np.bool_] | None:
        return self.confidence(decoded) < self.min_confidence if self.min_confidence else None

    def unsure_text(self) -> str:
        """End `output_text` with the rule for unsure rows, if there is one."""
        if not self.min_confidence:
            return ""
        return f" A row with a confidence below {self.min_confidence:g} is marked as unsure, and gets no prediction."

    def confidence_curve(self, outcome: Outcome, clusters: Clusters) -> ConfidenceCurve | None:
        if not self.has_confidence:
            return None
        rows = outcome.scored.reshape(len(outcome.target), -1)[:, 0]
        confidence, is_right = self.confidence(outcome.prediction)[rows], self.is_right(outcome)[rows]
        return ConfidenceCurve.of(
            confidence, is_right, self.min_confidence, None if clusters is None else clusters[rows]
        )

    @abstractmethod
    def answer_cells(self, decoded: NDArray[Any], classes: list[str]) -> list[str]:
        """Write each row's answer as a cell of a table."""

    def prediction_columns(self, decoded: NDArray[Any], target: Field, suffix: str) -> PredictedColumns:
        classes = classes_of(target)
        each = {f"probability{suffix}_{name}": decoded[:, index].tolist() for index, name in enumerate(classes)}
        answers = self.answer_cells(decoded, classes)
        columns: PredictedColumns = {
            f"prediction{suffix}": answers,
            f"{CONFIDENCE_COLUMN}{suffix}": self.confidence(decoded).tolist(),
        }
        if (unsure := self.unsure(decoded)) is not None:
            columns[f"prediction{suffix}"] = np.where(unsure, np.array(None), np.array(answers, object)).tolist()
            columns[f"{UNSURE_COLUMN}{suffix}"] = np.where(unsure, UNSURE_COLUMN, "").tolist()
        return columns | each

    @property
    def checkpoint_metric(self) -> str:
        return self.headline

    def baseline(self, outcome: Outcome) -> Outcome:
        return replace(outcome, prediction=np.broadcast_to(np.array(self.shares), outcome.prediction.shape))

    def baseline_scores(self, outcome: Outcome) -> Metrics:
        if self.threshold != 0.5:  # It was chosen for the model's probabilities.
            return replace(self, threshold=0.5).baseline_scores(outcome)
        return super().baseline_scores(outcome)

    def calibration_titles(self, names: tuple[str, ...], index: int | None) -> CalibrationTitles:
        name = names[(self.positive_class or 0) if index is None else index]
        return CalibrationTitles(name, f"Predicted probability of {name}", "Observed frequency", f"{self.unit}s")

    def plot(self, outcome: Outcome, target: Field, with_truth: bool) -> SamplePlot:
        return SamplePlot("classes", outcome.prediction[0], len(outcome.prediction[0]), names_of(target))

    def evidence(self, scores: NDArray[Any], names: tuple[str, ...]) -> tuple[NDArray[Any], str]:
        chosen = int(scores[0].argmax())
        return (np.arange(scores.shape[1]) == chosen)[None].astype(float), names[chosen]

"""The base class of tasks."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from ....engine.heads import Head, Outputs
from ....engine.metrics.calibration import CalibrationPoint
from ....engine.metrics.class_scores import ClassScore
from ....engine.metrics.confidence import ConfidenceCurve
from ....engine.metrics.differences import Difference
from ....engine.metrics.estimates import Estimate
from ....engine.metrics.intervals import Influence
from ....engine.metrics.roc_auc import Ranking
from ....engine.metrics.table import Metrics
from ..cards import SamplePlot
from ..schema import Field
from ..starter_layers import NodeSpec
from .outcome import Outcome

PredictedColumns = dict[str, list[Any]]
"""The cells of a table of predictions, by column."""
Clusters = NDArray[np.intp] | None
"""A number for each row, which rows that depend on each other share. None if all are independent."""


class DecisionRule(TypedDict):
    """Of two classes, the one that is predicted when its probability reaches the threshold."""

    positive: str
    threshold: float


@dataclass(frozen=True)
class Comparison:
    """One sample's truth and prediction, for a person to read."""

    truth: str | None
    """None if the sample has a class that the model does not know."""
    prediction: str
    right: bool = False
    picture: NDArray[np.uint8] | None = None
    """What to show in place of the sample's own picture."""


@dataclass(frozen=True)
class CalibrationTitles:
    """The words on a reliability diagram."""

    subject: str
    stated: str
    observed: str
    """The titles of its axes."""
    binned: str = ""
    """What its bins count, in the plural. It is empty if the points are not bins."""


def names_of(target: Field) -> tuple[str, ...]:
    """Return the names of a target's classes, labels or columns, for display."""
    return target.labels.names if target.labels else tuple(target.feature_names)


@dataclass(frozen=True, kw_only=True)
class Task(Head, ABC):
    """A loss that compares with the data's target, and all that depends on what is predicted.

    A loss node makes one from its settings and its target. The network has an output `NAME:FIELD` for the fields of an
    `Outcome`. Methods that take `names` are given `names_of` the target.
    """

    key: ClassVar[str]
    """Names the task in an exported model."""
    metric_names: ClassVar[tuple[str, ...]]
    """The keys that `metrics` gives. Each is in the table of metrics."""
    unit: ClassVar[str] = "row"
    """What gets a prediction of its own."""
    error_title: ClassVar[str]
    """What `errors` measures."""
    baseline_rule: ClassVar[str]
    """Ends the sentence "The baseline ..."."""
    gives_probabilities: ClassVar[bool] = False
    """Whether a prediction has a probability for each class or label along its last axis."""
    pooled_title: ClassVar[str] = ""
    """What a menu calls the default of `calibration`, if that is of several classes or labels."""
    pair_legend: ClassVar[str] = ""
    """Explains the picture that `compare` gives, if that has the truth beside the prediction."""

    plain: bool = True
    """Whether the network's loss is the one that `losses` computes, so that the baseline has a loss too."""

    # The starter network

    @classmethod
    @abstractmethod
    def suits(cls, target: Field) -> bool:
        """Return whether a starter network may give this target this task."""

    @classmethod
    def starter_head(cls, target: Field) -> list[NodeSpec]:
        """Return the layers between a starter network's trunk and its loss."""
        return [("dense", {"units": "target"})]

    @classmethod
    @abstractmethod
    def starter_loss(cls, target: Field) -> NodeSpec:
        """Return a starter network's loss node, which makes this task."""

    # Predicting

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild a task from its fields, as an exported model has them."""
        return cls(**{field.name: data[field.name] for field in fields(cls) if field.init})

    def decode(self, prediction: NDArray[Any], level: Any = None, spread: Any = None) -> NDArray[Any]:
        """Turn the network's output into the array that a user gets. A series' windows bring a level and a spread."""
        return prediction

    def decide(self, decoded: NDArray[Any]) -> NDArray[Any]:
        """Turn decoded values, such as probabilities, into answers, such as classes."""
        return decoded

    @abstractmethod
    def prediction_columns(self, decoded: NDArray[Any], target: Field, suffix: str) -> PredictedColumns:
        """Lay decoded values out as a table. `suffix` tells its columns from those of the model's other outputs."""

    @abstractmethod
    def output_text(self, target: Field, quote: Callable[[str], str]) -> str:
        """End a sentence that begins with the target's name by what is predicted. `quote` marks the user's words."""

    @property
    def positive_class(self) -> int | None:
        """The index of the class to find, if there are just two."""
        return None

    @property
    def decision_threshold(self) -> float | None:
        """The probability from which a class or label is predicted, if the answers go by one."""
        return None

    def decision(self, names: tuple[str, ...]) -> DecisionRule | None:
        """Return the positive class with its threshold, if there are just two classes."""
        if self.positive_class is None or self.decision_threshold is None:
            return None
        return {"positive": names[self.positive_class], "threshold": self.decision_threshold}

    @property
    def has_confidence(self) -> bool:
        """Whether each row's answer comes with a confidence, by which unsure rows can be set aside."""
        return False

    def unsure(self, decoded: NDArray[Any]) -> NDArray[np.bool_] | None:
        """Mark the rows whose confidence is too low for an answer. None if the task sets no rows aside."""
        return None

    # Scoring

    @property
    @abstractmethod
    def headline(self) -> str: ...

    @abstractmethod
    def metrics(self, outcome: Outcome) -> Metrics:
        """Compute the task's metrics."""

    @abstractmethod
    def influence(self, outcome: Outcome, metric: str) -> Influence:
        """Find what each of the `counted` values adds to the sampling error of a metric that can be the headline."""

    def counted(self, outcome: Outcome) -> NDArray[np.bool_]:
        """Mark the values of the target that have an `influence`."""
        return outcome.scored

    @abstractmethod
    def losses(self, outcome: Outcome) -> NDArray[Any]:
        """Compute the loss of each value of the target, before any weight."""

    def loss(self, outcome: Outcome) -> float:
        """Compute the mean loss, as the network does."""
        return self.weight * float(np.mean(self.losses(outcome) * outcome.value_weights))

    def value_errors(self, outcome: Outcome) -> NDArray[Any]:
        """Measure how badly each value of the target is predicted."""
        return self.losses(outcome)

    def errors(self, outcome: Outcome) -> NDArray[Any]:
        """Measure how badly each row is predicted, as the mean error of its known values."""
        errors, known = self.value_errors(outcome), outcome.known
        by_row = (len(errors), -1)
        return np.asarray((errors * known).reshape(by_row).sum(1) / np.maximum(known.reshape(by_row).sum(1), 1))

    def has_error(self, outcome: Outcome) -> NDArray[np.bool_]:
        """Mark the rows whose `errors` can be averaged."""
        return np.asarray(outcome.known.reshape(len(outcome.target), -1).any(axis=1))

    @abstractmethod
    def baseline(self, outcome: Outcome) -> Outcome:
        """Return the outcome with the predictions of a model that learns nothing."""

    @abstractmethod
    def baseline_text(self, names: tuple[str, ...]) -> str:
        """Say in a few words what the baseline predicts."""

    def baseline_loss(self, outcome: Outcome) -> float:
        """Compute the loss of a model that learns nothing."""
        return self.loss(self.baseline(outcome))

    def baseline_scores(self, outcome: Outcome) -> Metrics:
        """Compute the baseline's loss and metrics."""
        return {"loss": self.baseline_loss(outcome) if self.plain else None, **self.metrics(self.baseline(outcome))}

    def score_to_beat(self, metric: str, baseline: Metrics) -> float | None:
        """Return the score against which the verdict is given."""
        score: float | None = baseline[metric]
        return score

    def _counted_clusters(self, outcome: Outcome, clusters: Clusters) -> tuple[int, Clusters]:
        """The number of rows that have `counted` values, and the cluster of each such value."""
        counts = self.counted(outcome).reshape(len(outcome.target), -1).sum(axis=1)
        if clusters is None and counts.max() > 1:  # The values of one row, such as a mask's, depend on each other.
            clusters = np.arange(len(counts))
        return int(np.count_nonzero(counts)), None if clusters is None else np.repeat(clusters, counts)

    def _estimate(self, outcome: Outcome, metric: str, scores: Metrics, clusters: Clusters) -> Estimate:
        rows, by_value = self._counted_clusters(outcome, clusters)
        baseline, influence = self.score_to_beat(metric, scores["baseline"]), self.influence(outcome, metric)
        if outcome.naive is not None and baseline:
            # A hard period is hard for the baseline too. That spread says nothing of the forecast, so it is taken out.
            shared = scores[metric] / baseline * self.influence(self.baseline(outcome), metric).values
            influence = replace(influence, values=influence.values - shared)
        return Estimate.of(metric, scores[metric], baseline, rows, influence, by_value)

    def difference(self, outcome: Outcome, other: Outcome, clusters: Clusters, tries: float = 1.0) -> Difference | None:
        """Subtract the headline of another model's outcome on the same rows. None if the rows leave it undefined."""
        metric = self.headline
        first, second = (self.metrics(one)[metric] for one in (outcome, other))
        if first is None or second is None or not math.isfinite(first - second):
            return None
        influences = self.influence(outcome, metric), self.influence(other, metric)
        return Difference.of(metric, first - second, influences, self._counted_clusters(outcome, clusters)[1], tries)

    def assess(self, outcome: Outcome, clusters: Clusters = None, headline: str = "") -> Metrics:
        """Compute the metrics, the baseline's, and the estimate of the task's headline or of another `headline`."""
        with np.errstate(all="ignore"):
            scores: Metrics = self.metrics(outcome) | {"baseline": self.baseline_scores(outcome)}
            metric = headline or self.headline
            if scores.get(metric) is not None and math.isfinite(scores[metric]):
                scores["estimate"] = self._estimate(outcome, metric, scores, clusters).as_data()
        return scores

    def scores(self, outputs: Outputs, *, baseline: bool, clusters: Clusters) -> Metrics:
        outcome = Outcome.of(self.name, outputs)
        return self.assess(outcome, clusters) if baseline else self.metrics(outcome)

    # Charts. The window and the report offer those for which a task gives numbers.

    @abstractmethod
    def compare(self, outcome: Outcome, names: tuple[str, ...], picture: NDArray[np.uint8] | None) -> Comparison:
        """Describe an outcome of one row, whose sample may have a `picture`."""

    def confusion(self, outcome: Outcome) -> NDArray[Any] | None:
        """Count the values by true class and predicted class."""
        return None

    def class_scores(self, outcome: Outcome, names: tuple[str, ...]) -> list[ClassScore]:
        """Score each class or label on its own."""
        return []

    def mistakes(self, outcome: Outcome, index: int) -> NDArray[np.bool_]:
        """Mark the values where one of the `class_scores`' classes is missed, or is predicted wrongly."""
        return np.zeros(len(outcome.target), bool)

    def ranking(self, outcome: Outcome, index: int | None = None) -> Ranking | None:
        """Rank one class or label against the rest, for the ROC and precision-recall curves."""
        return None

    def calibration(self, outcome: Outcome, index: int | None, clusters: Clusters) -> list[CalibrationPoint]:
        """Find the points of a reliability diagram of one class, label or column, or of the task's default."""
        return []

    def calibration_titles(self, names: tuple[str, ...], index: int | None) -> CalibrationTitles:
        """Return the words on that diagram. Only a task that gives points for it is asked."""
        raise NotImplementedError

    def confidence_curve(self, outcome: Outcome, clusters: Clusters) -> ConfidenceCurve | None:
        """Measure the accuracy against the share of rows that is answered, if the task `has_confidence`."""
        return None

    def prediction_and_truth(self, outcome: Outcome, column: int) -> NDArray[Any] | None:
        """Pair the predicted and true numbers of a column along a last axis, for a plot of the residuals."""
        return None

    # The live views

    @abstractmethod
    def plot(self, outcome: Outcome, target: Field, with_truth: bool) -> SamplePlot:
        """Say how the window draws the first row's prediction, and `with_truth` its true value too if that fits."""

    def main_values(self, prediction: NDArray[Any], level: Any = None, spread: Any = None) -> NDArray[Any]:
        """Pick from the network's output what a view follows as the inputs change, along a last axis."""
        return prediction

    def evidence(self, scores: NDArray[Any], names: tuple[str, ...]) -> tuple[NDArray[Any], str]:
        """Return the weights under which the sum of a row's scores stands for its prediction, and that in words."""
        return np.ones_like(scores), "a higher prediction"

"""The types of a comparison between a network and simpler models."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from numpy.typing import NDArray

from ....engine.metrics.estimates import Verdict
from ....engine.metrics.table import MetricValues
from ....nodes.runtime.samples import Samples

ModelKind = Literal["linear", "trees"]


@dataclass(frozen=True)
class FittedModel:
    """A simpler model that has been fitted to a network's training rows."""

    kind: ModelKind
    method: str
    predict: Callable[[Samples], NDArray[Any]]
    """Gives predictions in the form that the network's have: probabilities, or standardised numbers."""


class SimplerModelScores(TypedDict):
    """How one simpler model does on the rows that the network is scored on."""

    method: str
    """What was fitted, such as "logistic regression"."""
    scores: MetricValues
    difference: float | None
    """The network's headline score minus this model's. None if these rows leave that metric undefined."""
    interval: list[float] | None
    """The paired 95% confidence interval of the difference."""
    verdict: Verdict | None
    """Whether the network is better than this model, worse, or indistinguishable from it."""


class SimplerModels(TypedDict):
    """A network beside simpler models, all trained on the same rows and scored on the same other rows."""

    metric: str
    """The headline metric, on which the verdicts are given."""
    rows: int
    training_rows: int
    network: MetricValues
    baseline: MetricValues
    models: dict[ModelKind, SimplerModelScores]
    verdict: Verdict | None
    """It is "better" if the network beats every model, and "worse" if any model beats the network."""

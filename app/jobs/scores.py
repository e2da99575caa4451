"""The types of the scores that the results of several jobs hold."""

from typing import Any, TypedDict

from ...engine.metrics.estimates import EstimateData
from ...engine.metrics.table import MetricValues


class Scores(MetricValues, total=False):
    """The metrics on some rows, with the baseline's and those of each part of the network's output."""

    baseline: "Scores"
    """The same metrics for a trivial predictor, such as the commonest class."""
    estimate: EstimateData
    """The headline metric with its 95% interval, and its verdict against the baseline."""
    heads: dict[str, "Scores"]
    """For a network with several losses, the scores of each, by its id."""
    columns: dict[str, "Scores"]
    """For several target columns, the scores of each, by its name."""


class TrialSummary(TypedDict):
    """One run of a study."""

    candidate: int
    """The number of its settings, from 0. Several seeds and folds share it."""
    settings: dict[str, Any]
    seed: int
    fold: int | None
    state: str
    """One of finished, pruned, diverged, failed and crashed."""
    run: str | None
    validation: Scores | None
    test: Scores | None
    """In a study with folds, the scores on this run's fold."""
    parameters: int | None
    why: str
    """Why it did not finish."""

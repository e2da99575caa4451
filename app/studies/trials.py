"""One run of a study, and how runs are compared."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, cast

from ...engine.errors import GradwireError
from ...engine.metrics.scores import Scores
from ...engine.metrics.table import Metrics, metric_named
from ...nodes.data import describe
from ...nodes.document import Graph
from ...nodes.lowering import analyze
from ...nodes.storage.file_names import folder_number
from ..authoring.graphs import with_settings

Settings = dict[str, Any]
"""Values of settings, by their addresses of the form `ID.SETTING`."""

_MIN_PEERS, _GRACE = 4, 0.25
"""Pruning needs so many finished trials, and spares a run for this fraction of its steps."""


class TrialSummary(TypedDict):
    """One run of a study."""

    candidate: int
    """The number of its settings, from 0. Several seeds and folds share it."""
    settings: Settings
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


@dataclass
class Trial:
    """One run of a study: a candidate's settings, with one seed and fold. The fields are the keys of its log line."""

    candidate: int
    """The number of its settings, which several seeds and folds share."""
    settings: Settings
    seed: int
    fold: int | None = None
    state: str = "waiting"
    run: str | None = None
    validation: dict[str, Any] | None = None
    test: dict[str, Any] | None = None
    """In a study with folds, the scores on its fold, which chose nothing in the run."""
    headline: str | None = None
    parameters: int | None = None
    why: str = ""
    curve: list[tuple[float, float]] = field(default_factory=list)
    """At each validation, the share of the run that is done, and the score."""

    @property
    def key(self) -> tuple[int, int, int | None]:
        """The candidate, seed and fold, which identify it in its study."""
        return self.candidate, self.seed, self.fold

    @property
    def ended(self) -> bool:
        """Whether it is over, in whatever way."""
        return self.state not in ("waiting", "running")

    @property
    def scores(self) -> Metrics:
        """The scores by which it is judged: those on its fold, or else on validation."""
        return self.test or self.validation or {}

    def score(self, metric: str) -> float | None:
        """Return the value of a metric, or None if the trial has not finished or lacks it."""
        value = self.scores.get(metric)
        return float(value) if self.state == "finished" and isinstance(value, int | float) else None

    def as_data(self) -> TrialSummary:
        """Return the fields that a study's result shows."""
        return cast(TrialSummary, {name: getattr(self, name) for name in TrialSummary.__annotations__})


def run_prefix(study: Path) -> str:
    """Return the start of the names of a study's runs, given its folder."""
    return f"study {folder_number(study)}, "


def training_errors(graph: Graph, settings: Settings) -> str:
    """Return why the graph could not train with these settings, or else an empty text."""
    try:
        return "\n".join(map(str, analyze(with_settings(graph, settings), describe).errors))
    except GradwireError as error:
        return str(error)


def should_prune(trial: Trial, others: Sequence[Trial], metric: str) -> bool:
    """Return whether a trial's best score so far is below the median of the finished trials' at the same point."""
    share, sign = trial.curve[-1][0], metric_named(metric).sign

    def best(one: Trial) -> float:
        return max((sign * score for done, score in one.curve if done <= share + 1e-9), default=-math.inf)

    peers = [best(other) for other in others if other.state == "finished"]
    return _GRACE <= share < 1 and len(peers) >= _MIN_PEERS and best(trial) < statistics.median(peers)

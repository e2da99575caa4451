"""One run of a study, and how runs are compared."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...engine.metrics.table import Metrics, metric_named
from ...nodes.data import describe
from ...nodes.document import Graph
from ...nodes.lowering import analyze
from ..authoring.graphs import copy_of, set_settings

Settings = dict[str, Any]
"""By `ID.SETTING`."""

_FEWEST_PEERS, _GRACE = 4, 0.25


@dataclass
class Trial:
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
        return self.candidate, self.seed, self.fold

    @property
    def ended(self) -> bool:
        return self.state not in ("waiting", "running")

    @property
    def scores(self) -> Metrics:
        """Those by which it is judged."""
        return self.test or self.validation or {}

    def score(self, metric: str) -> float | None:
        value = self.scores.get(metric)
        return float(value) if self.state == "finished" and isinstance(value, int | float) else None

    def as_data(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("curve", "headline")}


def run_prefix(study: Path) -> str:
    """How the names of its runs begin."""
    return f"study {study.name.lstrip('0')}, "


def with_settings(graph: Graph, settings: Settings) -> Graph:
    set_settings(changed := copy_of(graph), settings)
    return changed


def fault_of(graph: Graph, settings: Settings) -> str:
    """Why the graph could not train with these settings, if it could not."""
    try:
        return "\n".join(map(str, analyze(with_settings(graph, settings), describe).errors))
    except GradwireError as error:
        return str(error)


def is_hopeless(trial: Trial, others: Sequence[Trial], metric: str) -> bool:
    """Whether its best score so far is worse than the median of the finished trials' at the same point."""
    share = trial.curve[-1][0]

    def best(one: Trial) -> float:
        return max(
            (metric_named(metric).sign * score for done, score in one.curve if done <= share + 1e-9), default=-math.inf
        )

    peers = [best(other) for other in others if other.state == "finished"]
    return _GRACE <= share < 1 and len(peers) >= _FEWEST_PEERS and best(trial) < statistics.median(peers)

"""What a study trains and with which resources, and how far it has got."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph
from ...nodes.runtime.progress import report_progress
from .pool import PoolWorker
from .results import StudyResults
from .trials import Settings, Trial


@dataclass
class Study:
    """A graph, the seeds and folds on which each candidate trains, the resources to use, and the results so far.

    `scheduler` is the address of a Dask cluster, if any. `watch` is called with the study many times a second.
    """

    graph: Graph
    runs: Path
    seeds: int
    folds: int | None
    metric: str = ""
    device: str = "auto"
    workers: int | None = None
    threads: int | None = None
    scheduler: str | None = None
    prune: bool = False
    watch: Callable[[Study], None] = lambda study: None
    results: StudyResults = field(default_factory=lambda: StudyResults({}))
    pool: list[PoolWorker] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def trials(self) -> list[Trial]:
        """The trials of all candidates that have been proposed."""
        return self.results.trials

    @property
    def total(self) -> int:
        """How many trials there will be."""
        return self.results.total

    def announce_progress(self) -> None:
        """Tell the progress listener and `watch` how the study stands. Either may stop it by raising."""
        done = sum(trial.ended for trial in self.trials)
        report_progress(f"{done:,} of {self.total:,} runs", done, self.total)
        self.watch(self)

    def trials_for(self, number: int, settings: Settings) -> list[Trial]:
        """Make the trials of a candidate: one for each seed and fold."""
        first, folds = TrainingSettings.parse(self.graph.training).seed, range(1, (self.folds or 0) + 1)
        return [Trial(number, settings, first + seed, fold) for seed in range(self.seeds) for fold in folds or [None]]

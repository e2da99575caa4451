"""Keeping the workers supplied with trials until all have ended."""

from __future__ import annotations

import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph, graph_to_data
from ...nodes.runtime.progress import report_progress
from ..cluster.connection import connect
from ..cluster.remote_worker import RemoteWorker
from ..worker.channel import CLOSED
from ..worker.trial_process import Prune, TrialRequest, TrialUpdate
from .comparability import check_judging, fold_settings, metrics_of
from .data_guard import DataGuard
from .pool import LocalWorker, seats_for
from .results import StudyResults
from .store import StudyStore, load_results, store_for
from .trials import Settings, Trial, fault_of, is_hopeless, run_prefix, with_settings

_MOST_LOSSES = 2
"""Of a trial's worker, before the trial itself is taken for the cause."""
_EARLIER_SCORING = (
    "An earlier version began this study, and chose each run's epoch on the fold that it scored. The remaining runs "
    "did the same, so that all can be compared. Run the study again for scores on folds that chose nothing."
)


@dataclass
class Study:
    """Candidates, each trained on the same seeds and folds."""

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
    study_results: StudyResults = field(default_factory=lambda: StudyResults({}))
    pool: list[LocalWorker | RemoteWorker] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, graph: Graph, settings: Mapping[str, Any] | None, runs: Path, **options: Any) -> Study:
        """Make a study of a graph with some settings changed. Raises if it could not train or be scored."""
        study = cls(with_settings(graph, dict(settings or {})), runs, **options)
        if study.seeds < 1 or (study.folds is not None and study.folds < 2):
            raise GradwireError("A study needs at least 1 seed, and if it has folds at least 2.")
        if fault := fault_of(study.graph, {}):
            raise GradwireError(fault)
        check_judging(study.graph, study.folds, study.metric)
        return study

    @property
    def trials(self) -> list[Trial]:
        return self.study_results.trials

    @property
    def total(self) -> int:
        return self.study_results.total

    def announce_progress(self) -> None:
        """Tell the progress listener and `watch` how the study stands. Either may stop it by raising."""
        done = sum(trial.ended for trial in self.trials)
        report_progress(f"{done:,} of {self.total:,} runs", done, self.total)
        self.watch(self)

    def _repeats(self, number: int, settings: Settings) -> list[Trial]:
        first, folds = TrainingSettings.parse(self.graph.training).seed, range(1, (self.folds or 0) + 1)
        return [Trial(number, settings, first + seed, fold) for seed in range(self.seeds) for fold in folds or [None]]

    def carry_out(
        self,
        plan: dict[str, Any],
        count: int,
        propose: Callable[[int], Settings],
        graph_for: Callable[[Trial], Graph],
    ) -> StudyResults:
        """Of `count` candidates. One is proposed only once a worker is free for it."""
        plan = plan | {"seeds": self.seeds, "folds": self.folds, "metric": self.metric}
        if self.folds:
            plan["scored_on"] = "test"
        self.study_results = study_results = StudyResults(plan)
        seats = seats_for(self.total, self.device, self.workers, self.threads) if self.scheduler is None else []
        guard = DataGuard(self.graph)
        with (
            nullcontext() if self.scheduler is None else connect(self.scheduler) as cluster,
            store_for(self.runs, plan, self.graph, guard.fingerprint) as study_store,
        ):
            study_results.folder = study_store.folder
            if self.folds and not load_results(study_store.folder).scores_test:
                del plan["scored_on"]
                self.notices.append(_EARLIER_SCORING)
            ended = {trial.key: trial for trial in study_store.ended}
            for number, settings in study_store.candidates.items():
                study_results.trials += [ended.get(trial.key, trial) for trial in self._repeats(number, settings)]
            if ended:
                self.notices.append(f"It went on from {len(ended):,} of {self.total:,} runs in {study_store.folder}.")
            try:
                self.pool += (
                    RemoteWorker.all_of(cluster, self.device, self.workers or self.total, self.threads)
                    if cluster
                    else map(LocalWorker, seats)
                )
                _TrialScheduler(self, study_store, guard, count, propose, graph_for).work()
            except KeyboardInterrupt:
                done = sum(trial.ended for trial in self.trials)
                raise KeyboardInterrupt(
                    f"Stopped after {done:,} of {self.total:,} trials. The same command goes on from there."
                ) from None
            finally:
                for worker in self.pool:
                    worker.close()
                for worker in self.pool:
                    worker.wait()
        study_results.finished = True
        self.announce_progress()
        return study_results


class _TrialScheduler:
    def __init__(
        self,
        study: Study,
        study_store: StudyStore,
        guard: DataGuard,
        count: int,
        propose: Callable[[int], Settings],
        graph_for: Callable[[Trial], Graph],
    ) -> None:
        self._study, self._study_store, self._propose, self._graph_for = study, study_store, propose, graph_for
        self._unproposed = deque(number for number in range(count) if number not in study_store.candidates)
        self._waiting = deque(place for place, trial in enumerate(study.trials) if not trial.ended)
        self._losses = Counter[int]()
        self._guard = guard
        self._rewrites_at_start: dict[int, int] = {}
        """For each trial under way, the guard's count when it began."""
        self._fold_headline = metrics_of(study.graph)[1] if study.study_results.scores_test else ""

    def _end(self, trial: Trial, changes: Mapping[str, Any]) -> None:
        vars(trial).update(changes)
        self._study_store.note_end(trial)

    def _supply(self, worker: LocalWorker | RemoteWorker) -> None:
        study = self._study
        if not self._waiting and self._unproposed:
            number = self._unproposed.popleft()
            self._study_store.note_candidate(number, settings := self._propose(number))
            before = len(study.trials)
            study.trials.extend(study._repeats(number, settings))
            self._waiting += range(before, len(study.trials))
        if not self._waiting:
            return
        trial = study.trials[place := self._waiting.popleft()]
        if any(other.state == "pruned" for other in study.trials if other.candidate == trial.candidate):
            self._end(trial, {"state": "pruned", "why": "Another run of these settings was pruned."})
            return
        own: Settings = {"training.seed": trial.seed}
        if study.folds and trial.fold:
            own |= fold_settings(study.folds, trial.fold, "test" if study.study_results.scores_test else "validation")
        graph = with_settings(self._graph_for(trial), own)
        self._guard.watch(graph)
        if not (isinstance(worker, RemoteWorker) and worker.has_data(graph)):
            self._guard.check()
        self._rewrites_at_start[place] = self._guard.rewrites
        name = run_prefix(self._study_store.folder) + study.study_results.title_of(trial)
        device, threads = worker.slot.device, worker.slot.threads
        worker.send(
            TrialRequest(
                place, graph_to_data(graph), study.runs, name, device, threads, study.metric, self._fold_headline
            )
        )
        worker.task, trial.state, trial.curve = place, "running", []

    def _take(self, worker: LocalWorker | RemoteWorker, news: TrialUpdate) -> None:
        study, trial = self._study, self._study.trials[worker.task]
        if "state" in news.changes:
            if not isinstance(worker, RemoteWorker):  # A cluster's workers keep the data that they were sent.
                self._guard.check()
            if self._rewrites_at_start.pop(worker.task) == self._guard.rewrites:
                self._end(trial, news.changes)
            else:
                trial.state = "waiting"
                self._waiting.appendleft(worker.task)
            worker.task = None
            return
        vars(trial).update(news.changes)
        if news.point:
            trial.curve = [*trial.curve, news.point]
            if study.prune and is_hopeless(trial, study.trials, study.study_results.metric):
                worker.send(Prune(worker.task))

    def _replace(self, worker: LocalWorker | RemoteWorker) -> None:
        worker.close()
        worker.wait()
        pool = self._study.pool
        pool[pool.index(worker)] = worker.successor()
        if worker.task is not None:
            trial = self._study.trials[worker.task]
            self._losses[worker.task] += 1
            if self._losses[worker.task] < _MOST_LOSSES:
                trial.state = "waiting"
                self._waiting.appendleft(worker.task)
            else:
                why = f"Its worker was lost twice. {worker.ending}"
                self._end(trial, {"state": "crashed", "why": why})

    def work(self) -> None:
        pool = self._study.pool
        while self._waiting or self._unproposed or any(worker.task is not None for worker in pool):
            for worker in list(pool):
                for message in worker.receive():
                    if message is CLOSED:
                        self._replace(worker)
                    else:
                        self._take(worker, message)
            for worker in (worker for worker in pool if worker.task is None):
                self._supply(worker)
            self._study.announce_progress()
            time.sleep(0.02)

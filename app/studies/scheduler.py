"""Scheduling a study's trials: keeping the workers supplied until all trials have ended."""

from __future__ import annotations

import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from ...nodes.document import Graph, graph_to_data
from ..authoring.graphs import with_settings
from ..cluster.connection import connect
from ..cluster.remote_worker import RemoteWorker
from ..worker.channel import CLOSED
from ..worker.trial_process import Prune, TrialRequest, TrialUpdate
from .comparability import fold_settings, ranking_metrics
from .data_guard import DataGuard
from .pool import LocalWorker, PoolWorker, plan_slots
from .results import StudyPlan, StudyResults
from .store import StudyStore, load_results, open_store
from .study import Study
from .trials import Settings, Trial, run_prefix, should_prune

_MAX_WORKER_LOSSES = 2
"""How often a trial's worker may be lost before the trial itself is taken for the cause."""
_EARLIER_SCORING = (
    "An earlier version began this study, and chose each run's epoch on the fold that it scored. The remaining runs "
    "did the same, so that all can be compared. Run the study again to get scores on folds that were not used to "
    "choose the epoch."
)


def run_study(
    study: Study,
    plan: StudyPlan,
    count: int,
    propose: Callable[[int], Settings],
    graph_for: Callable[[Trial], Graph],
) -> StudyResults:
    """Train all trials of `count` candidates, or those that an interrupted study of the same plan has left.

    `plan` is what is stored to repeat the study. `propose` gives a candidate's settings by its number, and is called
    only once a worker is free for it. `graph_for` gives a trial's graph, but for its seed and fold.
    """
    plan = plan | {"seeds": study.seeds, "folds": study.folds, "metric": study.metric}
    if study.folds:
        plan["scored_on"] = "test"
    study.results = results = StudyResults(plan)
    slots = []
    if study.scheduler is None:
        slots = plan_slots(study.graph, study.total, study.device, study.workers, study.threads)
    guard = DataGuard(study.graph)
    with (
        nullcontext() if study.scheduler is None else connect(study.scheduler) as cluster,
        open_store(study.runs, plan, study.graph, guard.fingerprint) as store,
    ):
        results.folder = store.folder
        if study.folds and not load_results(store.folder).scores_test:
            del plan["scored_on"]
            study.notices.append(_EARLIER_SCORING)
        ended = {trial.key: trial for trial in store.ended}
        for number, settings in store.candidates.items():
            results.trials += [ended.get(trial.key, trial) for trial in study.trials_for(number, settings)]
        if ended:
            study.notices.append(
                f"The study resumed with {len(ended):,} of {study.total:,} runs already done, in {store.folder}."
            )
        try:
            if cluster:
                study.pool += RemoteWorker.all_of(cluster, study.device, study.workers or study.total, study.threads)
            else:
                study.pool += map(LocalWorker, slots)
            TrialScheduler(study, store, guard, count, propose, graph_for).run()
        except KeyboardInterrupt:
            done = sum(trial.ended for trial in study.trials)
            notice = f"Stopped after {done:,} of {study.total:,} trials. Run the same command to resume."
            raise KeyboardInterrupt(notice) from None
        finally:
            for worker in study.pool:
                worker.close()
            for worker in study.pool:
                worker.wait()
    results.finished = True
    study.announce_progress()
    return results


class TrialScheduler:
    """Hands each free worker the next trial, records its updates, and prunes hopeless trials.

    A trial is trained again if its worker was lost, or if the data's file was rewritten under it.
    """

    def __init__(
        self,
        study: Study,
        store: StudyStore,
        guard: DataGuard,
        count: int,
        propose: Callable[[int], Settings],
        graph_for: Callable[[Trial], Graph],
    ) -> None:
        self._study, self._store, self._propose, self._graph_for = study, store, propose, graph_for
        self._unproposed = deque(number for number in range(count) if number not in store.candidates)
        self._waiting = deque(place for place, trial in enumerate(study.trials) if not trial.ended)
        self._worker_losses = Counter[int]()
        self._guard = guard
        self._rewrites_at_start: dict[int, int] = {}
        """For each trial under way, the guard's count when it began."""
        self._fold_headline = ranking_metrics(study.graph)[1] if study.results.scores_test else ""

    def _end(self, trial: Trial, changes: Mapping[str, Any]) -> None:
        vars(trial).update(changes)
        self._store.add_trial(trial)

    def _assign_trial(self, worker: PoolWorker) -> None:
        study = self._study
        if not self._waiting and self._unproposed:
            number = self._unproposed.popleft()
            settings = self._propose(number)
            self._store.add_candidate(number, settings)
            before = len(study.trials)
            study.trials.extend(study.trials_for(number, settings))
            self._waiting += range(before, len(study.trials))
        if not self._waiting:
            return
        place = self._waiting.popleft()
        trial = study.trials[place]
        if any(other.state == "pruned" for other in study.trials if other.candidate == trial.candidate):
            self._end(trial, {"state": "pruned", "why": "Another run of these settings was pruned."})
            return
        own: Settings = {"training.seed": trial.seed}
        if study.folds and trial.fold:
            own |= fold_settings(study.folds, trial.fold, "test" if study.results.scores_test else "validation")
        graph = with_settings(self._graph_for(trial), own)
        self._guard.watch(graph)
        if not (isinstance(worker, RemoteWorker) and worker.has_data(graph)):
            self._guard.check()
        self._rewrites_at_start[place] = self._guard.rewrites
        name = run_prefix(self._store.folder) + study.results.title_of(trial)
        data, device, threads = graph_to_data(graph), worker.slot.device, worker.slot.threads
        worker.send(TrialRequest(place, data, study.runs, name, device, threads, study.metric, self._fold_headline))
        worker.task, trial.state, trial.curve = place, "running", []

    def _handle_update(self, worker: PoolWorker, update: TrialUpdate) -> None:
        study, trial = self._study, self._study.trials[worker.task]
        if "state" in update.changes:
            if not isinstance(worker, RemoteWorker):  # A cluster's workers keep the data that they were sent.
                self._guard.check()
            if self._rewrites_at_start.pop(worker.task) == self._guard.rewrites:
                self._end(trial, update.changes)
            else:
                trial.state = "waiting"
                self._waiting.appendleft(worker.task)
            worker.task = None
            return
        vars(trial).update(update.changes)
        if update.point:
            trial.curve = [*trial.curve, update.point]
            if study.prune and should_prune(trial, study.trials, study.results.metric):
                worker.send(Prune(worker.task))

    def _replace_lost(self, worker: PoolWorker) -> None:
        worker.close()
        worker.wait()
        pool = self._study.pool
        pool[pool.index(worker)] = worker.replacement()
        if worker.task is not None:
            trial = self._study.trials[worker.task]
            self._worker_losses[worker.task] += 1
            if self._worker_losses[worker.task] < _MAX_WORKER_LOSSES:
                trial.state = "waiting"
                self._waiting.appendleft(worker.task)
            else:
                why = f"Its worker was lost twice. {worker.loss_details}"
                self._end(trial, {"state": "crashed", "why": why})

    def run(self) -> None:
        """Poll and supply the workers until every trial has ended."""
        pool = self._study.pool
        while self._waiting or self._unproposed or any(worker.task is not None for worker in pool):
            for worker in list(pool):
                for message in worker.receive():
                    if message is CLOSED:
                        self._replace_lost(worker)
                    else:
                        self._handle_update(worker, message)
            for worker in (worker for worker in pool if worker.task is None):
                self._assign_trial(worker)
            self._study.announce_progress()
            time.sleep(0.02)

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
from ...nodes.storage import paths
from ..authoring.graphs import PathLike
from ..cluster.connection import connected
from ..cluster.remote_worker import RemoteHand
from ..models.model_file import Model, open_subject
from ..worker.channel import CLOSED
from ..worker.trial_process import Job, News, Prune
from .comparability import check_judging, fold_settings, metrics_of
from .data_guard import DataGuard
from .pool import Hand, seats_for
from .results import Standings
from .store import Ledger, ledger_for, load_standings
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
    standings: Standings = field(default_factory=lambda: Standings({}))
    hands: list[Hand | RemoteHand] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, subject: Graph | Model | PathLike, settings: Mapping[str, Any] | None, runs: Path | None, **options: Any
    ) -> Study:
        graph, _, path = open_subject(subject)
        study = cls(with_settings(graph, dict(settings or {})), runs or paths.runs_folder(path), **options)
        if study.seeds < 1 or (study.folds is not None and study.folds < 2):
            raise GradwireError("A study needs at least 1 seed, and if it has folds at least 2.")
        if fault := fault_of(study.graph, {}):
            raise GradwireError(fault)
        check_judging(study.graph, study.folds, study.metric)
        return study

    @property
    def trials(self) -> list[Trial]:
        return self.standings.trials

    @property
    def total(self) -> int:
        return self.standings.total

    def _repeats(self, number: int, settings: Settings) -> list[Trial]:
        first, folds = TrainingSettings.parse(self.graph.training).seed, range(1, (self.folds or 0) + 1)
        return [Trial(number, settings, first + seed, fold) for seed in range(self.seeds) for fold in folds or [None]]

    def carry_out(
        self,
        plan: dict[str, Any],
        count: int,
        propose: Callable[[int], Settings],
        graph_for: Callable[[Trial], Graph],
    ) -> Standings:
        """Of `count` candidates. One is proposed only once a worker is free for it."""
        plan = plan | {"seeds": self.seeds, "folds": self.folds, "metric": self.metric}
        if self.folds:
            plan["scored_on"] = "test"
        self.standings = standings = Standings(plan)
        seats = seats_for(self.total, self.device, self.workers, self.threads) if self.scheduler is None else []
        guard = DataGuard(self.graph)
        with (
            nullcontext() if self.scheduler is None else connected(self.scheduler) as cluster,
            ledger_for(self.runs, plan, self.graph, guard.fingerprint) as ledger,
        ):
            standings.folder = ledger.folder
            if self.folds and not load_standings(ledger.folder).scores_test:
                del plan["scored_on"]
                self.notices.append(_EARLIER_SCORING)
            ended = {trial.key: trial for trial in ledger.ended}
            for number, settings in ledger.candidates.items():
                standings.trials += [ended.get(trial.key, trial) for trial in self._repeats(number, settings)]
            if ended:
                self.notices.append(f"It went on from {len(ended):,} of {self.total:,} runs in {ledger.folder}.")
            try:
                self.hands += (
                    RemoteHand.all_of(cluster, self.device, self.workers or self.total, self.threads)
                    if cluster
                    else map(Hand, seats)
                )
                _Foreman(self, ledger, guard, count, propose, graph_for).work()
            except KeyboardInterrupt:
                done = sum(trial.ended for trial in self.trials)
                raise KeyboardInterrupt(
                    f"Stopped after {done:,} of {self.total:,} trials. The same command goes on from there."
                ) from None
            finally:
                for hand in self.hands:
                    hand.close()
                for hand in self.hands:
                    hand.wait()
        standings.finished = True
        self.watch(self)
        return standings


class _Foreman:
    def __init__(
        self,
        study: Study,
        ledger: Ledger,
        guard: DataGuard,
        count: int,
        propose: Callable[[int], Settings],
        graph_for: Callable[[Trial], Graph],
    ) -> None:
        self._study, self._ledger, self._propose, self._graph_for = study, ledger, propose, graph_for
        self._unproposed = deque(number for number in range(count) if number not in ledger.candidates)
        self._waiting = deque(place for place, trial in enumerate(study.trials) if not trial.ended)
        self._losses = Counter[int]()
        self._guard = guard
        self._rewrites_at_start: dict[int, int] = {}
        """For each trial under way, the guard's count when it began."""
        self._fold_headline = metrics_of(study.graph)[1] if study.standings.scores_test else ""

    def _end(self, trial: Trial, changes: Mapping[str, Any]) -> None:
        vars(trial).update(changes)
        self._ledger.note_end(trial)

    def _supply(self, hand: Hand | RemoteHand) -> None:
        study = self._study
        if not self._waiting and self._unproposed:
            number = self._unproposed.popleft()
            self._ledger.note_candidate(number, settings := self._propose(number))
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
            own |= fold_settings(study.folds, trial.fold, "test" if study.standings.scores_test else "validation")
        graph = with_settings(self._graph_for(trial), own)
        self._guard.watch(graph)
        if not (isinstance(hand, RemoteHand) and hand.has_data(graph)):
            self._guard.check()
        self._rewrites_at_start[place] = self._guard.rewrites
        name = run_prefix(self._ledger.folder) + study.standings.title_of(trial)
        device, threads = hand.seat.device, hand.seat.threads
        hand.send(
            Job(place, graph_to_data(graph), study.runs, name, device, threads, study.metric, self._fold_headline)
        )
        hand.task, trial.state, trial.curve = place, "running", []

    def _take(self, hand: Hand | RemoteHand, news: News) -> None:
        study, trial = self._study, self._study.trials[hand.task]
        if "state" in news.changes:
            if not isinstance(hand, RemoteHand):  # A cluster's workers keep the data that they were sent.
                self._guard.check()
            if self._rewrites_at_start.pop(hand.task) == self._guard.rewrites:
                self._end(trial, news.changes)
            else:
                trial.state = "waiting"
                self._waiting.appendleft(hand.task)
            hand.task = None
            return
        vars(trial).update(news.changes)
        if news.point:
            trial.curve = [*trial.curve, news.point]
            if study.prune and is_hopeless(trial, study.trials, study.standings.metric):
                hand.send(Prune(hand.task))

    def _replace(self, hand: Hand | RemoteHand) -> None:
        hand.close()
        hand.wait()
        hands = self._study.hands
        hands[hands.index(hand)] = hand.successor()
        if hand.task is not None:
            trial = self._study.trials[hand.task]
            self._losses[hand.task] += 1
            if self._losses[hand.task] < _MOST_LOSSES:
                trial.state = "waiting"
                self._waiting.appendleft(hand.task)
            else:
                why = f"Its worker was lost twice. {hand.ending}"
                self._end(trial, {"state": "crashed", "why": why})

    def work(self) -> None:
        hands = self._study.hands
        while self._waiting or self._unproposed or any(hand.task is not None for hand in hands):
            for hand in list(hands):
                for message in hand.receive():
                    if message is CLOSED:
                        self._replace(hand)
                    else:
                        self._take(hand, message)
            for hand in (hand for hand in hands if hand.task is None):
                self._supply(hand)
            self._study.watch(self._study)
            time.sleep(0.02)

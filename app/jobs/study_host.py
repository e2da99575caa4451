"""A process that carries out one study for the window, and stops it when its pipe closes."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from ...engine.errors import GradwireError
from ...nodes.document import graph_from_data
from ...nodes.library import REGISTRY
from ..studies.results import StudyResults
from ..studies.scheduler import Study
from ..studies.trials import Trial
from ..worker.channel import CLOSED, Channel
from .ablate import ablate
from .cross_validate import cross_validate
from .sweep import sweep

_UPDATE_SECONDS = 0.25
_PLANNED = {
    "sweep": ("vary", "method", "trials", "prune", "seeds", "folds", "metric"),
    "ablation": ("nodes", "stand_ins", "instead", "seeds", "folds", "metric"),
    "cross_validation": ("folds",),
}
"""A plan may come from a file, which must not give other arguments, such as a table to write."""


@dataclass(frozen=True)
class StudyRequest:
    plan: dict[str, Any]
    graph: dict[str, Any]
    runs: Path
    device: str
    scheduler: str | None


@dataclass(frozen=True)
class StudyUpdate:
    study_results: StudyResults
    """Without its trials."""
    changed: dict[int, Trial]
    """By their places."""


@dataclass(frozen=True)
class StudyEnded:
    notices: list[str]
    trouble: str = ""


class _Reporter:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._due = channel, 0.0
        self._told: dict[int, object] = {}
        self._study_results: StudyResults | None = None

    def watch(self, study: Study) -> None:
        self._study_results = study.study_results
        if CLOSED in self._channel.peek():
            raise KeyboardInterrupt
        if time.monotonic() > self._due:
            self.report()

    def report(self) -> None:
        if study_results := self._study_results:
            now = {place: (one.state, one.run, len(one.curve)) for place, one in enumerate(study_results.trials)}
            changed = {place: study_results.trials[place] for place in now if now[place] != self._told.get(place)}
            self._channel.send(StudyUpdate(replace(study_results, trials=[]), changed))
            self._told, self._due = dict(now), time.monotonic() + _UPDATE_SECONDS


def _carry_out(order: StudyRequest, reporter: _Reporter) -> list[str]:
    asked = {name: value for name, value in order.plan.items() if name in _PLANNED.get(order.plan["kind"], ())}
    graph = graph_from_data(order.graph, REGISTRY)
    asked |= {"device": order.device, "scheduler": order.scheduler, "_runs": order.runs, "_watch": reporter.watch}
    if order.plan["kind"] == "cross_validation":
        return list(cross_validate(graph, **asked)["notices"])
    if order.plan["kind"] == "ablation":
        return list(ablate(graph, **asked)["notices"])
    return list(sweep(graph, dict(asked.pop("vary")), **asked)["notices"])


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    channel = Channel(incoming, outgoing)
    reporter, (order, *others) = _Reporter(channel), channel.receive(None)
    if CLOSED in (order, *others):
        return
    try:
        over = StudyEnded(_carry_out(order, reporter))
    except KeyboardInterrupt:
        over = StudyEnded([])
    except GradwireError as error:
        over = StudyEnded([], str(error))
    reporter.report()
    channel.send(over)
    channel.finish()

"""Running the study that a plan describes, in a child process, while the editor shows how it stands."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...nodes.document import graph_from_data
from ...nodes.library import REGISTRY
from ..studies.results import StudyPlan, StudyResults
from ..studies.study import Study
from ..studies.trials import Trial
from .ablate import ablate
from .child_process import publish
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
class StudyUpdate:
    """How a study stands. Of its trials, only those that have changed are sent."""

    results: StudyResults
    """Without its trials."""
    changed: dict[int, Trial]
    """By their places."""


class _UpdatePublisher:
    def __init__(self) -> None:
        self._due = 0.0
        self._published: dict[int, object] = {}
        self._study_results: StudyResults | None = None

    def watch(self, study: Study) -> None:
        self._study_results = study.results
        if time.monotonic() > self._due:
            self.flush()

    def flush(self) -> None:
        if results := self._study_results:
            now = {place: (one.state, one.run, len(one.curve)) for place, one in enumerate(results.trials)}
            changed = {place: results.trials[place] for place in now if now[place] != self._published.get(place)}
            publish(StudyUpdate(replace(results, trials=[]), changed))
            self._published, self._due = dict(now), time.monotonic() + _UPDATE_SECONDS


def run_plan(plan: StudyPlan, graph_data: dict[str, Any], runs: Path, device: str, scheduler: str | None) -> list[str]:
    """Run the job that a study's plan names, publish a `StudyUpdate` now and then, and return the job's notices."""
    graph, updates = graph_from_data(graph_data, REGISTRY), _UpdatePublisher()
    arguments: dict[str, Any] = {name: value for name, value in plan.items() if name in _PLANNED.get(plan["kind"], ())}
    arguments |= {"device": device, "scheduler": scheduler, "_runs": runs, "_watch": updates.watch}
    try:
        if plan["kind"] == "cross_validation":
            return cross_validate(graph, **arguments)["notices"]
        if plan["kind"] == "ablation":
            return ablate(graph, **arguments)["notices"]
        return sweep(graph, dict(arguments.pop("vary")), **arguments)["notices"]
    finally:
        updates.flush()

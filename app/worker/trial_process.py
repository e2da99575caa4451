"""A process that trains one trial after another."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TypedDict

from ...engine.errors import GradwireError
from ...engine.metrics.scores import Scores
from ...engine.training import Event, Validated
from ...nodes.data import PreparedData
from ...nodes.document import graph_from_data
from ...nodes.library import REGISTRY
from ...nodes.runtime.tasks.outcome import Outcome
from ...nodes.runtime.tasks.task import Task
from ..runs.launcher import Launcher
from ..runs.result import TrainResult
from ..runs.run import Run
from .channel import CLOSED, Channel


@dataclass(frozen=True)
class DeviceSlot:
    """The share of a machine that one worker may use."""

    device: str
    threads: int
    gpu: str | None = None


@dataclass(frozen=True)
class TrialRequest:
    """The command to train one trial. `metric` is the one that its curve follows, by default the headline."""

    number: int
    graph: dict[str, Any]
    runs: Path
    name: str
    device: str
    threads: int
    metric: str
    fold_headline: str = ""
    """If the run's test part is a fold on which it is judged, the metric whose interval is wanted."""


@dataclass(frozen=True)
class Prune:
    """The command to stop the trial with this number."""

    number: int


class TrialChanges(TypedDict, total=False):
    """New values for some fields of a study's trial."""

    state: str
    why: str
    run: str | None
    parameters: int
    headline: str
    curve: list[tuple[float, float]]
    validation: Scores
    test: Mapping[str, Any]


@dataclass(frozen=True)
class TrialUpdate:
    """News of a trial: a point of its curve, or new values of its fields. The last update changes `state`."""

    changes: TrialChanges
    point: tuple[float, float] | None = None
    result: TrainResult | None = None
    """In the last update, all that `train` returns."""


def _fold_scores(run: Run, scores: Scores, headline: str) -> Mapping[str, Any]:
    """A run picks its headline by its own training rows' classes, but all folds must estimate the same metric."""
    network, fold, best = run.setup.network, run.setup.data.test, run.loop.best
    if headline == run.loop.problem.headline or fold is None:
        return scores
    for head in run.heads(best):
        if head.name == network.main_head and isinstance(head, Task):
            assessment = head.assess(Outcome.of(head.name, run.loop.results(fold, best)), fold.clusters(), headline)
            return {**scores, "estimate": assessment.get("estimate")}
    return scores


def _train(
    request: TrialRequest,
    on_progress: Callable[[TrialUpdate], None],
    stopped: Callable[[], bool],
    data: PreparedData | None,
) -> TrialUpdate:
    run: Run | None = None

    def on_event(event: Event) -> None:
        if run and isinstance(event, Validated):
            score = event.metrics.get(request.metric or headline)
            on_progress(TrialUpdate({}, None if score is None else (event.step / run.loop.total_steps, score)))

    launcher = Launcher(request.device, request.threads, on_event, data=data)
    run = launcher.begin(graph_from_data(request.graph, REGISTRY), request.runs)
    headline = request.fold_headline or run.loop.problem.headline
    try:
        run.folder.update({"name": request.name or None})
        parameters = run.setup.analysis.parameters
        facts: TrialChanges = {"run": str(run.folder.path), "parameters": parameters, "headline": headline}
        on_progress(TrialUpdate(facts))
        while not run.loop.finished and not stopped():
            run.advance()
        result = run.close()
        if request.fold_headline and run.state == "finished":
            if "test" not in result:
                raise GradwireError("Its fold has no rows that can be scored. Use fewer folds.")
            facts["test"] = _fold_scores(run, result["test"], request.fold_headline)
    finally:
        run.folder.release()
    state = "pruned" if run.state == "stopped" else run.state
    why = run.divergence() if state == "diverged" else ""
    return TrialUpdate(facts | {"state": state, "validation": result["validation"], "why": why}, result=result)


def run_trial(
    request: TrialRequest,
    on_progress: Callable[[TrialUpdate], None],
    stopped: Callable[[], bool],
    data: PreparedData | None = None,
) -> TrialUpdate:
    """Train a trial until it ends or `stopped` says so, and return its last update. An error becomes its state."""
    try:
        return _train(request, on_progress, stopped, data)
    except Exception as error:  # One trial's fault must not end the others.
        why = str(error) if isinstance(error, GradwireError) else f"{type(error).__name__}: {error}"
        return TrialUpdate({"state": "failed", "why": why})


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    """Train each trial that comes over the pipes, until they close. The new process calls this."""
    channel = Channel(incoming, outgoing)

    def is_stopped(request: TrialRequest) -> bool:
        return any(message in (CLOSED, Prune(request.number)) for message in channel.peek())

    while CLOSED not in (messages := channel.receive(None)):
        for request in (message for message in messages if isinstance(message, TrialRequest)):
            channel.send(run_trial(request, channel.send, partial(is_stopped, request)))

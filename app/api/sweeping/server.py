"""A process that trains one trial after another."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ....engine.errors import GradwireError
from ....engine.training import Event, Validated
from ....nodes.document import graph_from_data
from ....nodes.library import REGISTRY
from ..steering.launching import Launcher
from ..steering.run import Run
from ..worker.channel import CLOSED, Channel


@dataclass(frozen=True)
class Job:
    number: int
    graph: dict[str, Any]
    runs: Path
    name: str
    device: str
    threads: int
    metric: str


@dataclass(frozen=True)
class Prune:
    number: int


@dataclass(frozen=True)
class News:
    """Of a trial: a point of its curve, or new values of its fields."""

    changes: dict[str, Any]
    point: tuple[float, float] | None = None


def _train(job: Job, channel: Channel) -> dict[str, Any]:
    run: Run | None = None

    def hear(event: Event) -> None:
        if run and isinstance(event, Validated):
            score = event.metrics.get(job.metric or run.loop.task.headline)
            channel.send(News({}, None if score is None else (event.step / run.loop.total_steps, score)))

    run = Launcher(job.device, job.threads, hear).begin(graph_from_data(job.graph, REGISTRY), job.runs)
    try:
        run.folder.update({"name": job.name})
        facts = {"run": str(run.folder.path), "parameters": run.rig.analysis.parameters}
        channel.send(News(facts | {"headline": run.loop.task.headline}))
        while not run.loop.finished and not any(one in (CLOSED, Prune(job.number)) for one in channel.peek()):
            run.advance()
        result = run.close()
    finally:
        run.folder.release()
    state = "pruned" if run.state == "stopped" else run.state
    return {"state": state, "validation": result["validation"], "why": run.divergence() if state == "diverged" else ""}


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    channel = Channel(incoming, outgoing)
    while CLOSED not in (messages := channel.receive(None)):
        for job in (message for message in messages if isinstance(message, Job)):
            try:
                channel.send(News(_train(job, channel)))
            except Exception as error:  # One trial's fault must not end the others.
                why = str(error) if isinstance(error, GradwireError) else f"{type(error).__name__}: {error}"
                channel.send(News({"state": "failed", "why": why}))

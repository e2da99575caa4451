"""Training one run on a cluster, for the train command."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.document import Graph, graph_to_data
from ...nodes.numerals import number_text
from ..runs.result import TrainResult
from ..worker.channel import CLOSED
from ..worker.trial_process import TrialRequest, TrialUpdate
from .connection import connect
from .remote_worker import RemoteWorker


def _final_update(worker: RemoteWorker, on_progress: Callable[[str], None]) -> TrialUpdate:
    metric = "score"
    while True:
        for update in worker.receive():
            if update is CLOSED:
                raise GradwireError(f"The run's workers were lost. {worker.loss_details}")
            assert isinstance(update, TrialUpdate)
            if "state" in update.changes:
                return update
            metric = update.changes.get("headline", metric)
            if update.point:
                share, score = update.point
                on_progress(f"Training on the cluster, {share:.0%}: validation {metric} {number_text(score)}")
        time.sleep(0.05)


def train_on_cluster(
    scheduler: str, graph: Graph, runs: Path, device: str, threads: int | None, on_progress: Callable[[str], None]
) -> TrainResult:
    """Train a graph on one worker, and return what `train` does. After Ctrl+C, the run comes back as far as it got."""
    with connect(scheduler) as cluster:
        (worker,) = RemoteWorker.all_of(cluster, device, 1, threads)
        worker.send(TrialRequest(0, graph_to_data(graph), runs, "", device, worker.slot.threads, ""))
        try:
            update = _final_update(worker, on_progress)
        except KeyboardInterrupt:
            worker.close()
            with suppress(GradwireError, KeyError):
                folder = _final_update(worker, on_progress).changes["run"]
                raise KeyboardInterrupt(f"Stopped. The run is in {folder}.") from None
            raise
    if update.changes["state"] != "finished" or update.result is None:
        raise GradwireError(update.changes["why"])
    return update.result

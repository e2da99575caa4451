"""Training a study's trials on one of a cluster's workers."""

from __future__ import annotations

import secrets
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.document import Graph, graph_from_data
from ...nodes.library import REGISTRY
from ...nodes.storage.files import writing
from ..runs.run_folder import make_next_folder
from ..worker.channel import CLOSED
from ..worker.trial_process import DeviceSlot, Prune, TrialRequest, TrialUpdate
from . import dask_tasks
from .connection import Cluster


class RemoteWorker:
    """Stands for one of Dask's workers, with the interface of a study's `LocalWorker`."""

    def __init__(self, cluster: Cluster, slot: DeviceSlot, address: str) -> None:
        self._cluster, self.slot, self._address = cluster, slot, address
        self.task: Any = None
        self.loss_details = "It may need more memory."
        self._updates: deque[Any] = deque()
        self._running: tuple[TrialRequest, Any, str] | None = None

    @classmethod
    def all_of(cls, cluster: Cluster, device: str, limit: int, threads: int | None) -> list[RemoteWorker]:
        """Return one for each of up to `limit` workers. All threads of a worker go to one trial at a time."""
        return [
            cls(cluster, DeviceSlot(device, threads or count), address) for address, count in cluster.workers()[:limit]
        ]

    def has_data(self, graph: Graph) -> bool:
        """Return whether the cluster holds a graph's data already."""
        return self._cluster.has_data(graph)

    def send(self, message: TrialRequest | Prune) -> None:
        """Submit a trial with its data and files, or stop the one that is pruned."""
        cluster, client = self._cluster, self._cluster.client
        if isinstance(message, Prune):
            self.close()
            return
        graph = graph_from_data(message.graph, REGISTRY)
        packed, names = cluster.payload.pack(graph)
        try:
            given = cluster.data_for(graph), {name: cluster.file(name) for name in names}
        except GradwireError as error:
            self._updates.append(TrialUpdate({"state": "failed", "why": str(error)}))
            return
        except OSError as error:  # A timeout is one too.
            reason = f"The cluster has no worker to take the data ({error}). Start one, and try again."
            raise GradwireError(reason) from None
        token, updates = f"gradwire-{secrets.token_hex(8)}", deque[Any]()
        self._updates = updates
        client.subscribe_topic(token, lambda event: updates.append(TrialUpdate(event[1]["changes"], event[1]["point"])))
        place = {"workers": [self._address], "allow_other_workers": True}
        job = replace(message, graph=packed, runs=dask_tasks.NO_FOLDER)
        self._running = message, client.submit(dask_tasks.train_trial, job, *given, token, key=token, **place), token

    def receive(self) -> list[Any]:
        """Return the trial's new updates, and `CLOSED` if its worker was lost. A run that has ended is written here."""
        found = [self._updates.popleft() for _ in range(len(self._updates))]
        if self._cluster.client.status != "running":
            raise GradwireError(
                "The connection to the scheduler was lost. Start it again. A study resumes from its finished runs."
            )
        if self._running is None or not self._running[1].done():
            return found
        (job, future, token), self._running, self._updates = self._running, None, deque()
        self._cluster.client.unsubscribe_topic(token)
        if future.status != "finished":
            return [*found, CLOSED]
        update, files = future.result()
        if "run.json" not in files:
            return [*found, update]
        with writing(job.runs):
            folder = make_next_folder(job.runs)
        self._cluster.payload.unpack(files, folder)
        update.changes["run"] = str(folder)
        if update.result:
            update.result["run"] = str(folder)
        return [*found, update]

    def close(self) -> None:
        """Stop the trial that is under way."""
        if self._running:
            with suppress(OSError, RuntimeError):
                self._cluster.client.run(dask_tasks.stop_trial, self._running[2], on_error="ignore")

    def wait(self) -> None:
        """Do nothing, since the cluster's workers are not ours to end."""

    def replacement(self) -> RemoteWorker:
        """Return a replacement for a worker that was lost."""
        return RemoteWorker(self._cluster, self.slot, self._address)

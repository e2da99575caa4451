"""A window's run on a cluster's worker: commands go there, events come back, and its folder is mirrored here."""

from __future__ import annotations

import pickle
import secrets
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from ...engine.errors import GradwireError
from ...nodes.document import graph_from_data
from ...nodes.library import REGISTRY
from ...nodes.storage.files import writing
from ..runs.result import TrainResult
from ..runs.run_folder import RunFolder, make_next_folder
from ..runs.training_setup import ProgressCallback, reporting_progress
from ..worker import messages
from . import dask_tasks
from .connection import cause_of, connect, data_key

_MIRROR_SECONDS, _MIRROR_SHARE = 5, 0.1


class RemoteSession:
    """Connects to a cluster, sends it the data, and starts a server for one run on its least busy worker."""

    def __init__(self, start: messages.Start, scheduler: str, on_progress: ProgressCallback) -> None:
        self.folder: RunFolder | None = None
        self._runs_folder, self._token = start.runs_folder, f"gradwire-{secrets.token_hex(8)}"
        self._unsent: list[object] = []
        self._uploaded: set[str] = set()
        self._stamps: dask_tasks.Stamps = {}
        self._mirror_due = 0.0
        graph = graph_from_data(start.graph, REGISTRY)
        with ExitStack() as stack:
            on_progress("Connecting to the cluster")
            self._cluster = cluster = stack.enter_context(connect(scheduler))
            (self.address, threads), self.payload, self._data = cluster.workers()[0], cluster.payload, data_key(graph)
            on_progress("Sending the data")
            with reporting_progress(on_progress):
                data = cluster.data_for(graph, self.address)
            self._task = cluster.client.submit(
                dask_tasks.serve_window, self._token, data, threads, key=self._token, workers=[self.address]
            )
            on_progress("Waiting for a free worker")
            self._stack = stack.pop_all()

    def _upload(self, name: str) -> None:
        if name not in self._uploaded:
            self._unsent.append(dask_tasks.Upload(name, self.payload.content_of(name)))
            self._uploaded.add(name)

    def send(self, command: messages.Command) -> None:
        """Queue a command, with the files that it names, for the next `receive`."""
        if isinstance(command, messages.Start | messages.ApplyEdit):
            graph = graph_from_data(command.graph, REGISTRY)
            if data_key(graph) != self._data:
                raise GradwireError("Data and precision cannot change while a run is on a cluster. Press Restart.")
            packed, names = self.payload.pack(graph)
            for name in names:
                self._upload(name)
            command = replace(command, graph=packed)
        if isinstance(command, messages.Start):
            command = replace(command, runs_folder=dask_tasks.NO_FOLDER)
        elif isinstance(command, messages.Watch) and command.attempt and command.attempt.file:
            name = self.payload.name_for(str(command.attempt.file))
            self._upload(name)
            command = replace(command, attempt=replace(command.attempt, file=Path(name)))
        self._unsent.append(command)

    def _call(self, function: Any, *arguments: Any) -> Any:
        try:
            if self._task.done():
                raise RuntimeError("the run is no longer there")
            return self._cluster.client.run(function, self._token, *arguments, workers=[self.address])[self.address]
        except Exception as error:  # Dask has many kinds, and hands on the worker's own.
            cause = "the connection broke" if isinstance(error, OSError) else cause_of(error)
            raise GradwireError(f"The worker was lost ({cause}). Check the cluster and the network.") from None

    def _mirror(self) -> RunFolder:
        began = time.monotonic()
        self._stamps, files = self._call(dask_tasks.fetch, self._stamps)
        with writing(self._runs_folder):
            path = self.folder.path if self.folder else make_next_folder(self._runs_folder)
            name = RunFolder.leniently(path).record.get("name")
            self.payload.unpack(files, path)
            for file in (path / "checkpoints").glob("*.gwmodel"):
                if f"checkpoints/{file.name}" not in self._stamps:
                    file.unlink()
        if self.folder is None:
            self.folder = RunFolder(path)
            self.folder.hold()
        self.folder.update({"name": name})
        self._mirror_due = began + max(_MIRROR_SECONDS, (time.monotonic() - began) / _MIRROR_SHARE)
        return self.folder

    def receive(self) -> list[messages.Event | dask_tasks.CommandWithModel]:
        """Deliver the queued commands, and return the new events. A folder that they name is here and up to date."""
        unsent, self._unsent = self._unsent, []
        events = [pickle.loads(one)[1] for one in self._call(dask_tasks.exchange, pickle.dumps(unsent))]
        for at, event in enumerate(events):
            if isinstance(event, messages.Started):
                note = f"The worker is {self.address}. {event.device_note}".strip()
                events[at] = replace(event, folder=self._mirror().path, device_note=note)
            elif isinstance(event, messages.Ended):
                result = cast(TrainResult, event.result)  # A cluster shows no stored runs.
                result["run"] = str(self._mirror().path)
            elif isinstance(event, messages.Failed) and self.folder:
                self._mirror()
        if self.folder and time.monotonic() > self._mirror_due:
            self._mirror()
        return events

    def close(self) -> None:
        """Release the run's local folder, end the remote server, and disconnect."""
        with self._stack, suppress(GradwireError):
            if self.folder:
                self.folder.release()
            self._call(dask_tasks.exchange, pickle.dumps([None]))

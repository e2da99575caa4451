"""The functions that run on a cluster's worker. They read no file of the user's, and keep none."""

from __future__ import annotations

import copyreg
import pickle
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

from ...nodes.data import PreparedData
from ...nodes.document import graph_from_data, graph_to_data
from ...nodes.library import REGISTRY
from ..worker import messages
from ..worker.channel import CLOSED, Inbox
from ..worker.server import Server
from ..worker.trial_process import TrialRequest, TrialUpdate, run_trial

# A Windows path cannot be unpickled on Linux, nor the other way round.
copyreg.pickle(type(Path()), lambda path: (Path, (path.as_posix(),)))

NO_FOLDER = Path()
_RUN = "0001"
_LONGEST_SILENCE = 300
"""Seconds without a word from the window, after which its run is given up."""

Stamps = dict[str, tuple[int, int]]
"""The time and size of each file of a run."""

_stopped: set[str] = set()


@dataclass(frozen=True)
class Upload:
    """A command to store a file that a later command names."""

    name: str
    content: bytes


@dataclass(frozen=True)
class CommandWithModel:
    """The event that hands a command back with the model that it needs, so that it is carried out at home."""

    command: messages.SaveModel | messages.Predict
    content: bytes


def _write_file(scratch: Path, name: str, content: bytes) -> None:
    (scratch / name).parent.mkdir(parents=True, exist_ok=True)
    (scratch / name).write_bytes(content)


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def _with_scratch_paths(graph: dict[str, Any], scratch: Path) -> dict[str, Any]:
    return graph_to_data(graph_from_data(graph, REGISTRY, scratch / "graph"))


def _changed_files(folder: Path, known: Stamps) -> tuple[Stamps, dict[str, bytes]]:
    """All of a run's files, and the content of those that are not known as they are."""
    stamps, contents = Stamps(), dict[str, bytes]()
    for file in sorted(folder.rglob("[!.]*.*"), key=lambda file: file.name != "run.json"):
        with suppress(OSError):  # Checkpoints are thinned out meanwhile.
            name, facts = file.relative_to(folder).as_posix(), file.stat()
            stamp = facts.st_mtime_ns, facts.st_size
            if known.get(name) != stamp:
                contents[name] = file.read_bytes()
            stamps[name] = stamp
    return stamps, contents


def stop_trial(token: str) -> None:
    """Ask the trial with this token to stop after its present steps."""
    _stopped.add(token)


def train_trial(
    job: TrialRequest, data: PreparedData, weights: dict[str, bytes], token: str
) -> tuple[TrialUpdate, dict[str, bytes]]:
    """Train a trial, and return its last update and its run's files. Earlier updates are logged under the token."""
    from distributed import get_worker

    def on_progress(update: TrialUpdate) -> None:
        get_worker().log_event(token, {"changes": update.changes | {"run": None}, "point": update.point})

    on_progress(TrialUpdate({"curve": []}))  # This may be a second try, after a worker was lost.
    with _scratch() as scratch:
        for name, content in weights.items():
            _write_file(scratch, name, content)
        job = replace(job, graph=_with_scratch_paths(job.graph, scratch), runs=scratch)
        return run_trial(job, on_progress, lambda: token in _stopped, data), _changed_files(scratch / _RUN, {})[1]


class _Mailbox(Inbox):
    """Stands for the pipes to a window, which comes by now and then to `exchange`."""

    def __init__(self) -> None:
        super().__init__()
        self.events: SimpleQueue[bytes] = SimpleQueue()
        self.last_contact = time.monotonic()
        self.scratch: Path | None = None

    def send(self, message: object) -> None:
        self.events.put(pickle.dumps(message))

    def receive(self, timeout: float | None = 0) -> list[Any]:
        while not (found := super().receive(1 if timeout is None else timeout)):
            if time.monotonic() > self.last_contact + _LONGEST_SILENCE:
                return [CLOSED]
            if timeout is not None:
                break
        return found


_mailboxes = defaultdict[str, _Mailbox](_Mailbox)


class _RemoteServer(Server):
    """Keeps the files that commands name in a scratch folder, and sends models back instead of writing them."""

    def __init__(self, mailbox: _Mailbox, scratch: Path, data: PreparedData, threads: int) -> None:
        super().__init__(mailbox, threads, data)
        self._scratch = scratch

    def handle(self, command: messages.Command | Upload) -> None:
        scratch, connection = self._scratch, self.connection
        match command:
            case Upload(name, content):
                _write_file(scratch, name, content)
            case messages.SaveModel() | messages.Predict():
                file = scratch / "asked.gwmodel"
                with connection.reporting_errors(command):
                    self.driver.model_for(command).save(file)
                    connection.channel.send((connection.run_number, CommandWithModel(command, file.read_bytes())))
            case messages.Start():
                super().handle(replace(command, graph=_with_scratch_paths(command.graph, scratch), runs_folder=scratch))
            case messages.ApplyEdit():
                super().handle(replace(command, graph=_with_scratch_paths(command.graph, scratch)))
            case messages.Watch(attempt=attempt) if attempt and attempt.file:
                super().handle(replace(command, attempt=replace(attempt, file=scratch / attempt.file)))
            case _:
                super().handle(command)


def serve_window(token: str, data: PreparedData, threads: int) -> None:
    """Serve a window as its own worker process would."""
    mailbox = _mailboxes[token]
    try:
        with _scratch() as mailbox.scratch:
            _RemoteServer(mailbox, mailbox.scratch, data, threads).serve()
    finally:
        del _mailboxes[token]


def exchange(token: str, commands: bytes) -> list[bytes]:
    """Deliver pickled commands, and return the pickled events that wait. None among the commands closes the session."""
    mailbox = _mailboxes[token]
    mailbox.last_contact = time.monotonic()
    for command in pickle.loads(commands):
        mailbox.put(CLOSED if command is None else command)
    return [mailbox.events.get() for _ in range(mailbox.events.qsize())]


def fetch(token: str, known: Stamps) -> tuple[Stamps, dict[str, bytes]]:
    """Return the stamps of all of the run's files, and the content of those that differ from the `known` ones."""
    return _changed_files(scratch / _RUN, known) if (scratch := _mailboxes[token].scratch) else ({}, {})

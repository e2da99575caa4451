"""The caller's end of the worker process."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress

from ..process import GRACE_SECONDS
from ..worker.channel import CLOSED
from ..worker.messages import (
    Command,
    CopyRuns,
    Event,
    ExperimentResult,
    Failed,
    Moved,
    MoveRuns,
    NewRun,
    NotPredicted,
    Predict,
    Predicted,
    Predicting,
    Refused,
    Reopen,
    Saved,
    SaveModel,
    Start,
)
from ..worker.spawning import exit_text, log_tail, spawn

_OF_NO_RUN = Saved, Moved, Predicting, Predicted, NotPredicted, Refused, ExperimentResult


class WorkerClient:
    """A fresh interpreter, so that it shares neither Qt nor threads with us. It exits when its pipe closes."""

    def __init__(self) -> None:
        self.alive = True
        self.has_written = False
        """Whether it has been given anything to write, which it must be left to finish."""
        self._runs = 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process, self._channel = spawn(f"{__package__}.server", self._log)

    def send(self, command: Command) -> None:
        if isinstance(command, NewRun):
            self._runs += 1
        self.has_written |= isinstance(command, Start | Reopen | SaveModel | Predict | MoveRuns | CopyRuns)
        self._channel.send(command)

    def poll(self) -> list[Event]:
        """The events that have come since the last call, without those of runs that were replaced."""
        return list(self.events())

    def events(self) -> Iterator[Event]:
        """As `poll`, one at a time. If the caller begins another run meanwhile, the old one's are dropped."""
        for message in self._channel.receive():
            if message is CLOSED:
                if self.alive:
                    yield self._obituary()
            elif message[0] == self._runs or isinstance(message[1], _OF_NO_RUN):
                yield message[1]

    def _obituary(self) -> Failed:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_SECONDS)
        ending, details = exit_text(self.process.returncode or 0, self._log), log_tail(self._log)
        self.close(at_once=True)
        return Failed(f"The training process ended {ending}", details=details)

    def close(self, *, at_once: bool = False) -> None:
        """Let it keep a checkpoint and exit, or with `at_once` end it wherever it is."""
        self.alive = False
        self._channel.close()
        try:
            self.process.wait(0 if at_once else GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._channel.join(1)
        self._log.close()

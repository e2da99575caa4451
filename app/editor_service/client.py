"""The window's end of the worker process."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator

from ..process import GRACE_SECONDS
from ..worker import messages
from ..worker.channel import CLOSED
from ..worker.endings import ending_of
from ..worker.spawning import exit_status, log_tail, reap, spawn


class WorkerClient:
    """Starts a worker process, and talks to it.

    The process is a fresh interpreter, so it shares neither Qt nor threads with the window. It exits when its pipe
    closes.
    """

    def __init__(self) -> None:
        self.alive = True
        self.has_written = False
        """Whether it has been given anything to write, which it must be left to finish."""
        self._runs = 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process, self._channel = spawn(f"{__package__}.server", self._log)

    def send(self, command: messages.Command) -> None:
        """Send a command, without waiting."""
        if isinstance(command, messages.NewRun):
            self._runs += 1
        self.has_written |= isinstance(command, messages.Start | messages.Reopen | messages.WriteFiles)
        self._channel.send(command)

    def poll(self) -> list[messages.Event]:
        """Return the events that have come since the last call, without those of runs that were replaced."""
        return list(self.events())

    def events(self) -> Iterator[messages.Event]:
        """Yield the events of `poll` one at a time. If the caller begins another run meanwhile, the old one's are
        dropped.
        """
        for message in self._channel.receive():
            if message is CLOSED:
                if self.alive:
                    yield self._exit_failure()
            elif message[0] == self._runs or isinstance(message[1], messages.RunIndependent):
                yield message[1]

    def _exit_failure(self) -> messages.Failed:
        status, details = exit_status(self.process), log_tail(self._log)
        self.close(at_once=True)
        ending = ending_of(status, details)
        return messages.Failed(f"The training process ended {ending.cause}. {ending.remedy}", details=details)

    def close(self, *, at_once: bool = False) -> None:
        """Let the process write a checkpoint and exit, or with `at_once` kill it."""
        self.alive = False
        reap(self.process, self._channel, 0 if at_once else GRACE_SECONDS)
        self._log.close()

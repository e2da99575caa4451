"""The caller's end of the worker process."""

from __future__ import annotations

import subprocess
import sys
import tempfile

from .channel import CLOSED, Channel
from .messages import Command, Event, Experimented, Failed, Moved, Predicted, Refused, Reopen, Saved, Start

_EXIT_SECONDS = 10


def launch_script(module: str) -> str:
    """Nothing that a library prints may land among the events, so the pipes move aside before the first import."""
    return f"""
import os, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
if hasattr(os, "nice"):
    os.nice(5)  # Training takes every core, and the window must come first.
pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
from {module} import serve
serve(*pipes)
"""


class Worker:
    """A fresh interpreter, so that it shares neither Qt nor threads with us. It exits when its pipe closes."""

    def __init__(self) -> None:
        self.alive = True
        self._runs = 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", launch_script(f"{__package__}.server")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        assert self.process.stdout is not None and self.process.stdin is not None
        self._channel = Channel(self.process.stdout, self.process.stdin)

    @property
    def has_run(self) -> bool:
        return self._runs > 0

    def send(self, command: Command) -> None:
        self._runs += isinstance(command, Start | Reopen)
        self._channel.send(command)

    def poll(self) -> list[Event]:
        """The events that have come since the last call, without those of runs that were replaced."""
        events: list[Event] = []
        for message in self._channel.receive():
            if message is CLOSED:
                if self.alive:
                    events.append(Failed(self._cause_of_death()))
            elif message[0] == self._runs or isinstance(message[1], Saved | Moved | Predicted | Refused | Experimented):
                events.append(message[1])
        return events

    def _cause_of_death(self) -> str:
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        self.close()
        cause = f": {last_words[0][:300]}" if last_words else ", perhaps for lack of memory"
        return (
            f"The training process ended with status {self.process.returncode}{cause}. "
            "If that recurs, use a smaller network or batch."
        )

    def close(self, *, at_once: bool = False) -> None:
        """Let it keep a checkpoint and exit, or with `at_once` end it wherever it is."""
        self.alive = False
        self._channel.close()
        try:
            self.process.wait(0 if at_once else _EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._channel.join(1)
        self._log.close()

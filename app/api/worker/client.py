"""The caller's end of the worker process."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from typing import IO

from .channel import CLOSED, Channel
from .messages import Command, Event, Experimented, Failed, Moved, Predicted, Refused, Reopen, Saved, Start

_EXIT_SECONDS = 10


def _launch_script(module: str) -> str:
    """Nothing that a library prints may land among the events, so the pipes move aside before the first import."""
    return f"""
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
if hasattr(os, "nice"):
    os.nice(5)  # Training takes every core, and the window must come first.
pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # On Windows, a library that looks at a pipe waits while it is read.
sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
from {module} import serve
serve(*pipes)
"""


def spawn(
    module: str, log: IO[bytes] | int, environment: Mapping[str, str] | None = None
) -> tuple[subprocess.Popen[bytes], Channel]:
    """A fresh interpreter in which the module's `serve` has the other end of the channel."""
    command, pipe = [sys.executable, "-P", "-c", _launch_script(module)], subprocess.PIPE
    variables, nice = os.environ | dict(environment or {}), getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=variables, creationflags=nice)
    assert process.stdout is not None and process.stdin is not None
    return process, Channel(process.stdout, process.stdin)


def last_words(log: IO[bytes]) -> str:
    """Of a process that has died, as the end of a sentence."""
    log.seek(0)
    lines = log.read().decode(errors="replace").strip().splitlines()
    return f": {lines[-1][:300]}" if lines else ", perhaps for lack of memory"


class Worker:
    """A fresh interpreter, so that it shares neither Qt nor threads with us. It exits when its pipe closes."""

    def __init__(self) -> None:
        self.alive = True
        self._runs = 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process, self._channel = spawn(f"{__package__}.relay", self._log)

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
        cause = last_words(self._log)
        self.close()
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

"""The caller's end of the worker process."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import IO

from ..process import GRACE_SECONDS, python_running
from .channel import CLOSED, Channel
from .messages import (
    Command,
    CopyRuns,
    Event,
    Experimented,
    Failed,
    Moved,
    MoveRuns,
    NotPredicted,
    Predict,
    Predicted,
    Predicting,
    Refused,
    Reopen,
    Saved,
    SaveModel,
    Start,
    View,
)

_LOG_TAIL = 18_000
_OF_NO_RUN = Saved, Moved, Predicting, Predicted, NotPredicted, Refused, Experimented


def _launch_script(module: str) -> str:
    """Nothing that a library prints may land among the events, so the pipes move aside before the first import."""
    return f"""
import contextlib, os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
if hasattr(os, "nice"):
    os.nice(5)  # Training takes every core, and the window must come first.
with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "r+b", 0) as rank:
    rank.write(b"800")  # When memory runs out, Linux is to end this and not the window.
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
    command, pipe = python_running(_launch_script(module)), subprocess.PIPE
    variables, nice = os.environ | dict(environment or {}), getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=variables, creationflags=nice)
    assert process.stdout is not None and process.stdin is not None
    return process, Channel(process.stdout, process.stdin)


def _tail(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
    return log.read().decode(errors="replace").strip()


def last_words(log: IO[bytes]) -> str:
    """Of a process that has died, as the end of a sentence."""
    lines = _tail(log).splitlines()
    return f": {lines[-1][:300]}" if lines else ", perhaps for lack of memory"


def _ending(status: int, log: IO[bytes]) -> str:
    """What a process wrote before a signal struck it is seldom the cause, unless a library gave up on memory."""
    smaller = "If that recurs, use a smaller network or batch."
    last = _tail(log).partition("Fatal Python error")[0].strip().rpartition("\n")[2]
    if re.search("bad_alloc|MemoryError|(?i:allocat.* memory|memory allocat|out of memory)", last):
        return f"for lack of memory. {smaller}"
    with suppress(ValueError):
        if status < 0 and (struck := signal.Signals(-status).name) != "SIGKILL":
            return f"with the signal {struck}. If that recurs, try the device NumPy, and please report it."
    if status < 0:
        return f"because it was killed, perhaps for lack of memory. {smaller}"
    return f"with status {status}{last_words(log)}. {smaller}"


class Worker:
    """A fresh interpreter, so that it shares neither Qt nor threads with us. It exits when its pipe closes."""

    def __init__(self) -> None:
        self.alive = True
        self.has_written = False
        """Whether it has been given anything to write, which it must be left to finish."""
        self._runs = 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process, self._channel = spawn(f"{__package__}.relay", self._log)

    def send(self, command: Command) -> None:
        self._runs += isinstance(command, Start | Reopen | View)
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
        ending, details = _ending(self.process.returncode or 0, self._log), _tail(self._log)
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

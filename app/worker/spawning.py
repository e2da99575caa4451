"""Starting a child process that talks over a channel, and ending it."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import IO

from .. import startup
from ..process import GRACE_SECONDS, python_running
from .channel import Channel

_LOG_TAIL = 18_000


def _launch_script(module: str) -> str:
    """Nothing that a library prints may land among the events, so the pipes move aside before the first import."""
    return f"""
import contextlib, faulthandler, os, signal, sys
if os.name == "nt":  # The console's keys are for the parent, but `interrupt_main_thread` needs SIGINT to end a sleep.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGBREAK, signal.SIG_IGN)
else:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
if hasattr(os, "nice"):
    os.nice(5)  # Training takes every core, and the window must come first.
with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "r+b", 0) as rank:
    rank.write(b"800")  # When memory runs out, Linux is to end this and not the window.
pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # On Windows, a library that looks at a pipe waits while it is read.
sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
faulthandler.enable()  # So that the parent can tell of a crash, and log where it happened.
from {startup.__name__} import lasting_imports, skip_needless_work
with lasting_imports():
    from {module} import serve
    skip_needless_work()
serve(*pipes)
"""


def spawn(
    module: str, log: IO[bytes] | int, environment: Mapping[str, str] | None = None
) -> tuple[subprocess.Popen[bytes], Channel]:
    """Start a fresh interpreter in which the module's `serve` has the other end of the channel. It prints to `log`."""
    command, pipe = python_running(_launch_script(module)), subprocess.PIPE
    variables, nice = os.environ | dict(environment or {}), getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=variables, creationflags=nice)
    assert process.stdout is not None and process.stdin is not None
    return process, Channel(process.stdout, process.stdin)


def reap(process: subprocess.Popen[bytes], channel: Channel, seconds: float) -> None:
    """Close a child's channel and wait for it to exit. After `seconds` it is killed."""
    channel.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    process.kill()
    process.wait()
    channel.join(1)


def log_tail(log: IO[bytes]) -> str:
    """Return the end of what a child has printed."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
    return log.read().decode(errors="replace").strip()


def exit_status(process: subprocess.Popen[bytes]) -> int:
    """Return the status of a child whose channel has closed, or 0 if it does not exit."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_SECONDS)
    return process.returncode or 0

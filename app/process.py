"""Child processes that end when their parent does, however it died and whatever they are doing.

A closed pipe is not enough, since a child that reads data or compiles does not look at it.
"""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from contextlib import suppress

GRACE_SECONDS = 10
"""How long a child has to write a checkpoint or remove temporary files, before it is ended by force."""
_POLL_SECONDS = 0.25

if sys.platform == "win32":
    STOP_SIGNAL = signal.SIGBREAK
else:
    STOP_SIGNAL = signal.SIGTERM
"""How another program asks this one to end. Windows has Ctrl+Break for it, since its SIGTERM cannot be caught."""


def python_running(script: str, *, interrupt: bool = False) -> list[str]:
    """Return the command line of a child that runs a script and ends with this process.

    With `interrupt`, the child gets SIGTERM at the start of its grace period.
    """
    prelude = f"from {__name__} import watch_parent\nwatch_parent({os.getpid()}, {interrupt})\n"
    return [sys.executable, "-P", "-c", prelude + script]


def _await_end(parent: int) -> None:
    if sys.platform == "win32":  # There, an orphan keeps its parent's number.
        import psutil

        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
    else:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)


def interrupt_main_thread() -> None:
    """Send SIGTERM to this process's main thread, even if that is waiting."""
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGINT)  # There, no other signal ends a sleep.
    else:  # Only a signal to that very thread ends a wait in it.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def watch_parent(parent: int, interrupt: bool) -> None:
    """Start a thread that ends this process `GRACE_SECONDS` after its parent. A child calls this before all else."""

    def watch() -> None:
        _await_end(parent)
        if interrupt:
            interrupt_main_thread()
        time.sleep(GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, name="parent watcher", daemon=True).start()

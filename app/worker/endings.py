"""Telling why a child process has ended without an answer."""

from __future__ import annotations

import re
import signal
from contextlib import suppress
from typing import NamedTuple

_CRASH_DUMP = re.compile("Fatal Python error|Windows fatal exception")
_LACK_OF_MEMORY = re.compile("bad_alloc|MemoryError|(?i:allocat.* memory|memory allocat|out of memory)")
# On Windows, the exit status of a process that has crashed is the code of its exception.
_FIRST_EXCEPTION = 0xC000_0000
_MEMORY_EXCEPTIONS = (0xC000_0017, 0xC000_012D)


class Ending(NamedTuple):
    """How a process ended."""

    cause: str
    """Worded to follow "ended"."""
    remedy: str
    """A sentence that says what to do if the process was training."""


def _crash_name(status: int) -> str:
    """Name the signal or the exception that an exit status stands for. Empty if the process exited or was killed."""
    if status >= _FIRST_EXCEPTION:
        return f"the exception 0x{status:X}"
    with suppress(ValueError):
        if status < 0 and (name := signal.Signals(-status).name) != "SIGKILL":
            return f"the signal {name}"
    return ""


def ending_of(status: int, log: str = "") -> Ending:
    """Explain an exit status, given the end of what the process has printed.

    What it printed before a crash is seldom the cause, unless a library gave up on memory.
    """
    printed, *dumps = _CRASH_DUMP.split(log)
    last = printed.strip().rpartition("\n")[2]
    smaller = "If that recurs, use a smaller network or batch."
    if status in _MEMORY_EXCEPTIONS or _LACK_OF_MEMORY.search(last):
        return Ending("for lack of memory", smaller)
    crash = _crash_name(status)
    if status < 0 and not crash:  # Linux and macOS kill a process when memory runs out. Windows does not.
        return Ending("because it was killed, perhaps for lack of memory", smaller)
    if crash or dumps:
        return Ending(f"with {crash or 'a crash'}", "If that recurs, try the device NumPy, and please report it.")
    last_words = f" ({last[:300]})" if last else ""
    return Ending(f"with status {status}{last_words}", "If that recurs, please report it.")

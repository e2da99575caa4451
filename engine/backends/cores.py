"""How many threads should work on one step. They wait for each other after every kernel, so slow ones can hurt."""

from __future__ import annotations

import ctypes
import os
import sys

from .resources import available_threads


def _sysctl(name: str) -> bytes:
    """Read one of macOS's system variables. It is empty if there is no such variable."""
    value, size = ctypes.create_string_buffer(64), ctypes.c_size_t(64)
    failed = ctypes.CDLL(None).sysctlbyname(name.encode(), value, ctypes.byref(size), None, ctypes.c_size_t(0))
    return b"" if failed else value.raw[: size.value]


def _apple_fast_cores() -> int:
    """Count the cores that macOS does not call efficiency cores. Some processors have two faster kinds."""
    levels = [f"hw.perflevel{level}" for level in range(int.from_bytes(_sysctl("hw.nperflevels"), sys.byteorder))]
    fast = [level for level in levels if not _sysctl(f"{level}.name").startswith(b"Efficiency")]
    return sum(int.from_bytes(_sysctl(f"{level}.logicalcpu"), sys.byteorder) for level in fast)


def _hybrid_cores() -> int:
    """Count the physical cores if only some have two hardware threads, as on hybrid Intel processors, or return 0."""
    import psutil

    physical, logical = psutil.cpu_count(logical=False) or 0, os.cpu_count() or 0
    return physical if physical < logical < 2 * physical else 0


def default_threads() -> int:
    """Return the number of threads for a network's steps: all that are available, but for two kinds of processor.

    Apple's efficiency cores are left out, since they are several times slower than the others. Intel's are closer,
    and together often do more than the performance cores, so there each core gets one thread.
    """
    useful = _apple_fast_cores() if sys.platform == "darwin" else _hybrid_cores()
    return min(useful, available_threads()) if useful else available_threads()

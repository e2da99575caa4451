"""The cores and the memory that this process may use. A container often has less of both than it sees."""

from __future__ import annotations

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _limits(root: Path, membership: Path, name: str, *older: str) -> list[list[int]]:
    """Read the numbers in a file of each cgroup that we belong to, and in the `older` files of cgroups v1."""
    groups, found = [root], []
    with suppress(OSError):
        for line in os.fsdecode(membership.read_bytes()).splitlines():
            own = root / line.partition("::")[2].lstrip("/")
            groups += [folder for folder in (own, *own.parents) if folder.is_relative_to(root)]
    for files in [*([folder / name] for folder in groups), [root / one for one in older]]:
        with suppress(OSError, ValueError):
            found.append([int(word) for file in files for word in file.read_bytes().split()])
    return [numbers for numbers in found if numbers and numbers[0] > 0]


def available_threads(root: Path = _GROUPS, membership: Path = _MEMBERSHIP) -> int:
    """Return how many cores this process may use, given its affinity and its CPU quota."""
    import psutil  # An exported predictor has a copy of this module, and never calls this.

    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    quotas = _limits(root, membership, "cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return max(1, int(min([cores, *(allowed / period + 0.5 for allowed, period in quotas)])))


def _installed_memory() -> float:
    """An exported predictor has a copy of this module and may lack psutil, which only Windows needs here."""
    if sys.platform != "win32":
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    try:
        import psutil
    except ImportError:
        return math.inf
    return int(psutil.virtual_memory().total)


def _own_limits() -> list[int]:
    """Return the memory limits that `ulimit` or a batch system has set for this process."""
    if sys.platform == "win32":
        return []
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return [limit for limit in limits if limit != resource.RLIM_INFINITY]


def available_memory(root: Path = _GROUPS, membership: Path = _MEMBERSHIP) -> float:
    """Return how many bytes this process may use, ignoring other programs.

    It is infinite if the system does not say.
    """
    limits = _limits(root, membership, "memory.max", "memory/memory.limit_in_bytes")
    return min([_installed_memory(), *(numbers[0] for numbers in limits), *_own_limits()])

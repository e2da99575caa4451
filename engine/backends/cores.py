"""How many threads this process can keep busy."""

from __future__ import annotations

import math
import os
from contextlib import suppress
from pathlib import Path


def _quota(root: Path, membership: Path) -> float:
    """The least that a Linux control group of ours allows, in cores. A container often has fewer than it sees."""
    groups, found = [root], [math.inf]
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            own = root / line.partition("::")[2].lstrip("/")
            groups += [folder for folder in (own, *own.parents) if folder.is_relative_to(root)]
    files = [(folder / "cpu.max",) for folder in groups] + [
        (root / "cpu/cpu.cfs_quota_us", root / "cpu/cpu.cfs_period_us")
    ]
    for names in files:
        with suppress(OSError, ValueError):
            allowed, period = map(int, " ".join(map(Path.read_text, names)).split())
            found += [allowed / period] * (allowed > 0)
    return min(found)


def available_threads(root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(min(cores, _quota(root, membership) + 0.5)))

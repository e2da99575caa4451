"""What a tuned kernel is given when it is bound."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any

from ..binding import KernelRegistry, ScratchAllocator
from . import processor
from .codegen import Code, KernelTask, Number
from .jit import BoundFunction, bind
from .thread_pool import Job

TUNED_KERNELS = KernelRegistry()
tuned = TUNED_KERNELS.tuned

_WORK_PER_TASK = 100_000
"""Multiply-adds in a matrix product that are worth handing to another thread."""

_TASKS_PER_THREAD = 4 if processor.IS_HYBRID else 1
"""Several let a slow thread do fewer. Each has its own buffers and sums, which would only cost time on equal cores."""

ELEMENT = 12
"""What passing over one element in memory costs, in the same unit."""


def kernel(write: Callable[..., None]) -> Callable[..., None]:
    """Mark `write(code, task, *arguments)` as a kernel. It generates the code for one task's part of the work."""

    @wraps(write)
    def entry(code: Code, index: Number, count: Number, *arguments: Any) -> None:
        write(code, KernelTask(code, index, count), *arguments)

    return entry


@dataclass
class KernelContext(ScratchAllocator):
    """Collects the jobs and the scratch memory of one op while it is bound."""

    threads: int
    cache: Path | None
    jobs: list[Job] = field(default_factory=list)
    kept: list[object] = field(default_factory=list)
    """What the jobs reach by address alone, and so must outlive them."""

    def tasks(self, work: int, parts: int, finest: int | None = None) -> int:
        """Return how many tasks should share `work` multiply-adds that come in `parts` indivisible parts.

        It depends on shapes, the thread count and the kind of processor alone, which fixes the order of every sum.
        If small tasks are inefficient, `finest` is the most that are worth making once every thread has one.
        """
        most = max(1, min(parts, work // _WORK_PER_TASK))
        return self.spread(most, finest)

    def spread(self, most: int, finest: int | None = None) -> int:
        """Return a number of tasks up to `most`. Beyond one for each thread, all threads get equally many."""
        if most <= self.threads or self.threads == 1:
            return min(most, self.threads)
        each = (most if finest is None else min(most, finest)) // self.threads
        return self.threads * max(1, min(each, _TASKS_PER_THREAD))

    def run(self, write: Callable[..., None], tasks: int, *arguments: Any) -> None:
        """Compile a `kernel`, and add it to the op's jobs."""
        self.jobs.append((bind(write, "ii", arguments, self.cache), tasks))

    def routine(self, write: Callable[..., None], passed: str, *arguments: Any) -> BoundFunction:
        """Compile a function for a kernel to call. `passed` is its signature, as `jit.bind` takes it."""
        return bind(write, passed, arguments, self.cache)


def padded_size(count: int) -> int:
    """Round up a task's number of floats, so that the next task's lie on other cache lines."""
    return count + -count % 16 + 16

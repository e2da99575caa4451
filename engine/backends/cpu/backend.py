"""The back end that prefers tuned kernels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np

from ...graph import Op
from ..backend import Array, Backend, Step
from ..binding import ScratchPool, UnsupportedCase
from ..resources import available_threads
from . import (  # noqa: F401  Importing a module registers its kernels.
    attention,
    batched,
    convolution,
    copies,
    dense,
    depthwise,
    fused_gemm,
    involution,
    normalization,
    pointwise,
    pooling,
    random,
    recurrence,
    reductions,
    sequences,
    softmax,
    updates,
    warps,
)
from .context import TUNED_KERNELS, KernelContext
from .thread_pool import MAX_THREADS, JobList, pool


class CpuBackend(Backend):
    """Runs the compiled float32 kernels on a thread pool. Their machine code is cached under `kernel_cache`."""

    name = "cpu"

    def __init__(self, threads: int, kernel_cache: Path | None = None) -> None:
        super().__init__("float32", min(threads, MAX_THREADS))
        self._cache = kernel_cache
        self._scratch = ScratchPool(self.raw_memory)
        self._pool, self._cores = pool(self._cache), min(self.threads, available_threads())
        self.declined: set[type[Op]] = set()
        """The ops that have been left to the reference kernels."""

    def bind(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> Step:
        context = KernelContext(self._scratch, self.threads, self._cache)
        try:
            TUNED_KERNELS.apply(op, context, *inputs, *outputs)
        except UnsupportedCase:
            self.declined.add(type(op))
            return super().bind(op, inputs, outputs)
        return JobList(context.jobs, self._pool, self._cores, context.kept)

    def merge_steps(self, steps: Sequence[Step]) -> list[Step]:
        found: list[Step] = []
        for are_tuned, some in groupby(steps, lambda step: isinstance(step, JobList)):
            if are_tuned:
                parts = [step for step in some if isinstance(step, JobList)]
                found.append(JobList([job for part in parts for job in part.jobs], self._pool, self._cores, parts))
            else:
                found += some
        return found

    @contextmanager
    def running(self) -> Iterator[None]:
        with super().running() if self.declined else np.errstate(all="ignore"):
            yield

    def _blas_threads(self) -> int:
        return 1  # Two pools would spin against each other.

"""The back end that prefers tuned kernels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numba

from ...graph import Op
from ..backend import Array, Backend, Step, Workspace
from . import convolution, dense, involution, normalization, pointwise, pooling, sequences, updates, warps
from .jit import cache_folder
from .site import BINDERS, Site

__all__ = [
    "CpuBackend",
    "convolution",
    "dense",
    "involution",
    "normalization",
    "pointwise",
    "pooling",
    "sequences",
    "updates",
    "warps",
]


class CpuBackend(Backend):
    name = "cpu"

    def __init__(self, threads: int, kernel_cache: Path | None = None) -> None:
        super().__init__("float32", threads)
        self._cache = cache_folder(kernel_cache)
        self._scratch = Workspace(self)

    def bind(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> Step:
        binder = BINDERS.get(type(op))
        step = binder and binder(op, Site(self.threads, self._cache, self._scratch), *inputs, *outputs)
        return step or super().bind(op, inputs, outputs)

    @contextmanager
    def running(self) -> Iterator[None]:
        previous = numba.get_num_threads()
        numba.set_num_threads(min(self.threads, numba.config.NUMBA_NUM_THREADS))
        try:
            with super().running():
                yield
        finally:
            numba.set_num_threads(previous)

    def _blas_threads(self) -> int:
        # Numba's pool is the only one: two pools would spin against each other.
        return 1

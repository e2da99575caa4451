"""The GPU's back end. float32 has CUDA C kernels and cuBLAS, and float64 the reference kernels on CuPy."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...graph import Op, ops
from ..backend import Array, Backend, BatchLoader, Precision, Step
from ..binding import ScratchPool, UnsupportedCase
from . import convolution, dense, normalization, pointwise, recurrence, updates, warps, windows  # noqa: F401
from .blas import Blas
from .context import TUNED_KERNELS, CudaKernelContext, prelude
from .replay import Launches, Replay
from .sequences import lookup
from .transfers import DeviceDataset, DeviceRows, StagingBuffer

_DATA_SHARE, _MAX_DATA = 0.25, 2**32
"""How much of the free memory the training samples may take, and how many bytes."""


class CudaBackend(Backend):
    """Runs on an NVIDIA GPU. `tf32` allows TF32 products, and `capture` replays each step as a CUDA graph."""

    name = "cuda"

    def __init__(self, precision: Precision = "float32", *, tf32: bool = False, capture: bool = False) -> None:
        import cupy

        super().__init__(precision)
        self.xp, self.blas, self.capture = cupy, Blas(cupy, tf32), capture
        self.declined: set[type[Op]] = set()
        """The ops that have been left to the reference kernels."""
        self._scratch, self._kernels = ScratchPool(self.raw_memory), dict[str, Any]()
        self._resident: tuple[BatchLoader, BatchLoader] | None = None

    def capacity(self) -> float:
        return float(self.xp.cuda.runtime.memGetInfo()[1])

    def raw_memory(self, size: int) -> Array:
        return self.xp.empty(size, np.uint8)

    @cached_property
    def _staging(self) -> StagingBuffer:
        return StagingBuffer(self.xp)

    def upload(self, buffer: Array, values: NDArray[Any] | DeviceRows) -> None:
        if not isinstance(values, DeviceRows):
            self._staging.send(buffer, values)
        elif self.notices or self.precision != "float32":
            buffer[...] = values.table.take(values.chosen, axis=0)
        else:
            context = self._context()
            lookup(ops.Lookup(), context, values.table, values.chosen, buffer)
            context.launches[0]()

    def download(self, buffer: Array) -> NDArray[Any]:
        return np.asarray(buffer.get())

    def wait(self) -> None:
        self.xp.cuda.runtime.deviceSynchronize()

    def cached_loader(self, take: BatchLoader, count: int) -> BatchLoader:
        if self._resident is None or self._resident[0] != take:
            self._resident = None
            size = count * sum(values.size for values in take(np.arange(1)).values()) * self.dtype().itemsize
            fits = size <= min(_DATA_SHARE * self.xp.cuda.runtime.memGetInfo()[0], _MAX_DATA)
            self._resident = take, DeviceDataset(self, take, count) if fits else take
        return self._resident[1]

    def _compiled(self, source: str) -> Any:
        if source not in self._kernels:
            self._kernels[source] = self.xp.RawKernel(prelude() + source, "run")
        return self._kernels[source]

    def _context(self) -> CudaKernelContext:
        return CudaKernelContext(self._scratch, self._compiled, self.blas)

    def bind(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> Step:
        context, reference = self._context(), super().bind(op, inputs, outputs)
        written = inputs[:1] if isinstance(op, ops.Assign) else outputs
        try:
            if self.precision != "float32":
                raise UnsupportedCase
            TUNED_KERNELS.apply(op, context, *inputs, *outputs)
        except UnsupportedCase:
            self.declined.add(type(op))
            return Launches(self.notices, None, reference, written)
        return Launches(self.notices, context.launches, reference, written)

    def merge_steps(self, steps: Sequence[Step], inputs: Sequence[Array], persistent: Sequence[Array]) -> list[Step]:
        if self.precision != "float32" or not persistent:
            return list(steps)
        launches = [step for step in steps if isinstance(step, Launches)]
        return [Replay(self, launches, inputs, persistent, self.blas, capture=self.capture)]

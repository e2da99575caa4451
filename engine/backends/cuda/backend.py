"""The GPU's back end. float32 has CUDA C kernels and cuBLAS, and float64 the reference kernels on CuPy."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...graph import Op, ops
from ..backend import Array, Backend, Precision, Step, Take
from ..binding import Declined, Scratch
from . import convolution, dense, normalization, pointwise, recurrence, updates, warps, windows  # noqa: F401
from .blas import Blas
from .context import BINDERS, CudaKernelContext, prelude
from .replay import Launches, Replay
from .sequences import lookup
from .transfers import Resident, Rows, Staging

_DATA_SHARE, _MOST_DATA = 0.25, 2**32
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
        self._scratch, self._kernels = Scratch(self.raw_memory), dict[str, Any]()
        self._resident: tuple[Take, Take] | None = None

    def capacity(self) -> float:
        return float(self.xp.cuda.runtime.memGetInfo()[1])

    def raw_memory(self, size: int) -> Array:
        return self.xp.empty(size, np.uint8)

    @cached_property
    def _staging(self) -> Staging:
        return Staging(self.xp)

    def upload(self, buffer: Array, values: NDArray[Any] | Rows) -> None:
        if not isinstance(values, Rows):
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

    def nearer(self, take: Take, count: int) -> Take:
        if self._resident is None or self._resident[0] != take:
            self._resident = None
            size = count * sum(values.size for values in take(np.arange(1)).values()) * self.dtype().itemsize
            fits = size <= min(_DATA_SHARE * self.xp.cuda.runtime.memGetInfo()[0], _MOST_DATA)
            self._resident = take, Resident(self, take, count) if fits else take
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
                raise Declined
            BINDERS.apply(op, context, *inputs, *outputs)
        except Declined:
            self.declined.add(type(op))
            return Launches(self.notices, None, reference, written)
        return Launches(self.notices, context.launches, reference, written)

    def joined(self, steps: Sequence[Step], inputs: Sequence[Array], lasting: Sequence[Array]) -> list[Step]:
        if self.precision != "float32" or not lasting:
            return list(steps)
        launches = [step for step in steps if isinstance(step, Launches)]
        return [Replay(self, launches, inputs, lasting, self.blas, capture=self.capture)]

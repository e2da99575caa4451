"""The reference kernels on CuPy arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backend import Array, Backend, Precision


class CudaBackend(Backend):
    name = "cuda"

    def __init__(self, precision: Precision = "float32") -> None:
        import cupy

        super().__init__(precision)
        self.xp = cupy

    def capacity(self) -> float:
        return float(self.xp.cuda.runtime.memGetInfo()[1])

    def raw_memory(self, size: int) -> Array:
        return self.xp.empty(size, np.uint8)

    def upload(self, buffer: Array, values: NDArray[Any]) -> None:
        buffer.set(np.asarray(values, buffer.dtype, order="C"))

    def download(self, buffer: Array) -> NDArray[Any]:
        return np.asarray(buffer.get())

    def wait(self) -> None:
        self.zeros((1,)).get()  # A copy to the host queues behind all earlier work.

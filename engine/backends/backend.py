"""The interface of a back end, and the memory that Programs share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from ..graph import DType, Op, Shape
from .reference import KERNELS
from .resources import available_memory

Array = Any
"""A NumPy or a CuPy array."""

Step = Callable[[], object]
"""A kernel bound to its buffers."""

BatchLoader = Callable[[NDArray[np.intp]], Mapping[str, Any]]
"""Maps row indices to those samples, by input name, in a form that `upload` takes."""

Precision = Literal["float32", "float64"]


class Backend:
    """Runs the reference kernels on NumPy. The tuned back ends subclass it, and override what they do better."""

    name = "numpy"
    xp: Any = np

    def __init__(self, precision: Precision = "float32", threads: int = 1) -> None:
        self.precision = precision
        self.threads = threads
        self.note = ""
        """Why this device was chosen, if the user left the choice to us."""
        self.notices: list[str] = []
        """Why it has given up its tuned kernels, if it has."""

    def dtype(self, kind: DType = "float") -> np.dtype[Any]:
        """Return the NumPy dtype that holds a value of this kind."""
        return np.dtype(self.precision if kind == "float" else np.int32)

    def capacity(self) -> float:
        """Return the device's memory in bytes."""
        return available_memory()

    def zeros(self, shape: Shape) -> Array:
        """Allocate a float array of zeros on the device."""
        return self.xp.zeros(shape, self.dtype())

    def raw_memory(self, size: int) -> Array:
        """Allocate `size` uninitialised bytes, aligned to a cache line."""
        block = np.empty(size + 64, np.uint8)
        start = -block.ctypes.data % 64
        return block[start : start + size]

    def upload(self, buffer: Array, values: NDArray[Any]) -> None:
        """Copy values from the host into a device buffer."""
        buffer[...] = values

    def download(self, buffer: Array) -> NDArray[Any]:
        """Return a copy of a device buffer in host memory."""
        return np.array(buffer)

    def cached_loader(self, take: BatchLoader, count: int) -> BatchLoader:
        """Return the fastest loader for `count` samples that are read repeatedly. A GPU keeps them in its memory."""
        return take

    def wait(self) -> None:
        """Block until all kernels that were started have finished."""

    def bind(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> Step:
        """Return a step that runs the op's kernel on these buffers."""
        kernel, xp = KERNELS[type(op)], self.xp

        def step() -> None:
            results = kernel(op, xp, *inputs)
            for buffer, result in zip(outputs, results if isinstance(results, tuple) else (results,), strict=True):
                buffer[...] = result

        return step

    def merge_steps(self, steps: Sequence[Step], inputs: Sequence[Array], persistent: Sequence[Array]) -> list[Step]:
        """Merge steps into as few calls as this back end can.

        The back end may check the steps by their effect on the `persistent` arrays, if any are given. `inputs` are the
        other arrays that the steps start from.
        """
        return list(steps)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run steps inside this. It sets the thread count, and leaves overflow to be seen in the loss."""
        with self._libraries.limit(limits=self._blas_threads(), user_api="blas"), np.errstate(all="ignore"):
            yield

    def _blas_threads(self) -> int:
        return self.threads

    @cached_property
    def _libraries(self) -> Any:
        return ThreadpoolController()


class Workspace:
    """Memory shared by Programs that never run at the same time. All get the same bytes if the largest asks first."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._memory = backend.raw_memory(0)

    def take(self, size: int) -> Array:
        """Return the first `size` bytes, allocating anew if there are fewer."""
        if size > self._memory.size:
            self._memory = self._backend.raw_memory(size)
        return self._memory[:size]

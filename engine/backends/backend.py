"""The interface of a back end, and the memory that Programs share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from ..graph import DType, Op, Shape, TensorGraph
from .reference import KERNELS
from .resources import available_memory

Array = Any
"""A NumPy or a CuPy array."""

Step = Callable[[], object]
"""A kernel bound to its buffers."""

Feeds = Mapping[str, Any]
"""A Program's inputs by name, in a form that `upload` takes."""

BatchLoader = Callable[[NDArray[np.intp]], Feeds]
"""Maps row indices to those samples."""

Precision = Literal["float32", "float64"]


class Dataset(Protocol):
    """Samples that can be fetched by row number."""

    def __len__(self) -> int: ...

    def take(self, rows: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        """Return these samples, as an array for each input name."""


@runtime_checkable
class ImageDataset(Dataset, Protocol):
    """A Dataset that can give its images as bytes, which are a quarter as much to send to a GPU and to keep there."""

    def as_bytes(self) -> tuple[Dataset, dict[str, NDArray[Any]]]:
        """Return the same samples with some inputs left as bytes and, for each of those, the value of every byte."""


@cache
def _libraries() -> Any:
    """Find NumPy's BLAS. That looks through every library in the process, so it is done once."""
    return ThreadpoolController()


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

    def streamed(self, data: Dataset) -> BatchLoader:
        """Return the fastest loader that reads each batch from the host."""
        return data.take

    def resident(self, data: Dataset) -> BatchLoader | None:
        """Keep samples that will be read again in the device's own memory, if it has room, and return their loader."""
        return None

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

    def bind_checked(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> Step:
        """Like `bind`, but the step compares the kernel with the reference, and changes no stored array in place.

        A kernel that fails adds to `notices`.
        """
        raise NotImplementedError

    def needs_check(self, graph: TensorGraph) -> bool:
        """Return whether a graph should run through `bind_checked` before it is trusted. It is asked for only once."""
        return False

    def merge_steps(self, steps: Sequence[Step]) -> list[Step]:
        """Merge steps into as few calls as this back end can."""
        return list(steps)

    def runner(self, steps: Sequence[Step], inputs: Mapping[str, Array]) -> Callable[[Feeds], None]:
        """Return a function that fills the `inputs` from its feeds, and runs the steps."""
        merged, upload = self.merge_steps(steps), self.upload

        def run(feeds: Feeds) -> None:
            for name, buffer in inputs.items():
                upload(buffer, feeds[name])
            for step in merged:
                step()

        return run

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run steps inside this. It sets the thread count, and leaves overflow to be seen in the loss."""
        with _libraries().limit(limits=self._blas_threads(), user_api="blas"), np.errstate(all="ignore"):
            yield

    def _blas_threads(self) -> int:
        return self.threads


class Workspace:
    """Memory shared by Programs that never run at the same time. All get the same bytes if the largest asks first."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._memory = backend.raw_memory(0)

    def take(self, size: int) -> Array:
        """Return the first `size` bytes, reallocating if there are fewer."""
        if size > self._memory.size:
            self._memory = self._backend.raw_memory(size)
        return self._memory[:size]

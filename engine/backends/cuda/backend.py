"""The GPU's back end. float32 has CUDA C kernels and cuBLAS, and float64 the reference kernels on CuPy."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from numpy.typing import NDArray

from ...errors import GradwireError
from ...graph import Op, TensorGraph
from ..backend import Array, Backend, BatchLoader, Dataset, Feeds, Precision, Step
from ..binding import ScratchPool, UnsupportedCase
from . import (  # noqa: F401
    batched,
    convolution,
    dense,
    normalization,
    pointwise,
    recurrence,
    sequences,
    updates,
    warps,
    windows,
)
from .blas import Blas
from .context import TUNED_KERNELS, CudaKernelContext
from .kernel_check import KernelCheck
from .libraries import LibraryError
from .runner import Runner
from .transfers import ByteBatch, DeviceDataset, DeviceRows, HostDataset, StagingBuffer

_DATA_SHARE = 0.25
"""How much of the free memory one set of samples may take."""
_COMPILERS = 8


@dataclass(frozen=True)
class Launches:
    """The tuned kernels of one op. Unlike a reference kernel, they can be captured."""

    launches: Sequence[Step]

    def __call__(self) -> None:
        for launch in self.launches:
            launch()


class CudaBackend(Backend):
    """Runs on an NVIDIA GPU.

    Args:
        precision: The width of floats.
        tf32: Whether products and convolutions may round their factors to TF32.
        capture: Whether each Program is replayed as a CUDA graph.
    """

    name = "cuda"

    def __init__(self, precision: Precision = "float32", *, tf32: bool = False, capture: bool = False) -> None:
        import cupy

        super().__init__(precision)
        self.xp, self.blas, self.capture = cupy, Blas(cupy), capture
        self.tf32 = tf32
        self.declined: set[type[Op]] = set()
        """The ops that have been left to the reference kernels."""
        self._scratch, self._kernels = ScratchPool(self.raw_memory), dict[str, Any]()
        self._uncompiled: list[Any] = []
        self._check = KernelCheck(self, partial(self._tuned, tf32=False))
        self._checked_graphs = WeakSet[TensorGraph]()
        self._resident = WeakKeyDictionary[Dataset, DeviceDataset | None]()

    @property
    def _is_tuned(self) -> bool:
        return self.precision == "float32" and not self.notices

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except self.xp.cuda.memory.OutOfMemoryError:
            raise GradwireError(
                "The GPU has run out of memory. Use a smaller batch, close other programs that use the GPU, or choose "
                "the device cpu."
            ) from None
        except (self.xp.cuda.runtime.CUDARuntimeError, self.xp.cuda.driver.CUDADriverError, LibraryError) as error:
            raise GradwireError(
                f"The GPU has failed ({error}), and cannot be used until Gradwire is restarted. "
                "You can resume a run on the device cpu."
            ) from error

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._explaining_errors(), np.errstate(all="ignore"):
            yield

    def _free_bytes(self) -> int:
        return int(self.xp.cuda.runtime.memGetInfo()[0] + self.xp.get_default_memory_pool().free_bytes())

    def capacity(self) -> float:
        """Return the memory that other programs leave to us."""
        with self._explaining_errors():
            return float(self._free_bytes() + self.xp.get_default_memory_pool().used_bytes())

    def zeros(self, shape: tuple[int, ...]) -> Array:
        with self._explaining_errors():
            return super().zeros(shape)

    def raw_memory(self, size: int) -> Array:
        with self._explaining_errors():
            return self.xp.empty(size, np.uint8)

    @cached_property
    def staging(self) -> StagingBuffer:
        """The pinned memory that uploads go through."""
        return StagingBuffer(self.xp)

    def upload(self, buffer: Array, values: NDArray[Any] | ByteBatch | DeviceRows) -> None:
        with self._explaining_errors():
            if isinstance(values, DeviceRows):
                buffer[...] = values.gather(self)
            else:
                self.staging.send(buffer, values.decode() if isinstance(values, ByteBatch) else values)

    def download(self, buffer: Array) -> NDArray[Any]:
        with self._explaining_errors():
            return np.asarray(buffer.get())

    def wait(self) -> None:
        with self._explaining_errors():
            self.xp.cuda.runtime.deviceSynchronize()

    def streamed(self, data: Dataset) -> BatchLoader:
        return HostDataset(data) if self._is_tuned else data.take

    def resident(self, data: Dataset) -> BatchLoader | None:
        if data not in self._resident:
            source = HostDataset(data)
            fits = source.nbytes() <= _DATA_SHARE * self._free_bytes()
            with self._explaining_errors():
                self._resident[data] = DeviceDataset(self, source) if fits else None
        return self._resident[data]

    def _kernel(self, source: str) -> Any:
        if source not in self._kernels:
            self._kernels[source] = self.xp.RawKernel(source, "run")
            self._uncompiled.append(self._kernels[source])
        return self._kernels[source]

    def _compile(self) -> None:
        """Compile the new kernels side by side. One that fails does so again at its launch, where that is handled."""
        if self._uncompiled:
            with ThreadPoolExecutor(_COMPILERS, "nvrtc") as pool:
                wait([pool.submit(kernel.compile) for kernel in self._uncompiled])
            self._uncompiled.clear()

    def _to_device(self, values: NDArray[Any]) -> Array:
        with self._explaining_errors():
            return self.xp.array(values)

    def context(self, *, tf32: bool = False) -> CudaKernelContext:
        """Return a new context, in which the launches of one op are collected."""
        return CudaKernelContext(self._scratch, self._kernel, self._to_device, self.blas, tf32)

    def _tuned(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array], *, tf32: bool) -> Launches | None:
        context = self.context(tf32=tf32)
        try:
            TUNED_KERNELS.apply(op, context, *inputs, *outputs)
        except UnsupportedCase:
            return None
        return Launches(context.launches)

    def bind(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> Step:
        if self._is_tuned and (launches := self._tuned(op, inputs, outputs, tf32=self.tf32)):
            return launches
        self.declined.add(type(op))
        return super().bind(op, inputs, outputs)

    def bind_checked(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> Step:
        self._tuned(op, inputs, outputs, tf32=False)  # So that all kernels of the graph are compiled side by side.

        def check() -> None:
            self._compile()
            self._check.run(op, inputs, outputs)
            if op.writes_state:  # It was checked on copies, whose memory cuBLAS and captured graphs may need.
                self.xp.get_default_memory_pool().free_all_blocks()

        return check

    def needs_check(self, graph: TensorGraph) -> bool:
        is_new = graph not in self._checked_graphs
        self._checked_graphs.add(graph)
        return is_new and self._is_tuned

    def runner(self, steps: Sequence[Step], inputs: Mapping[str, Array]) -> Callable[[Feeds], None]:
        if not self._is_tuned:
            return super().runner(steps, inputs)
        self._compile()
        captures = self.capture and all(isinstance(step, Launches) for step in steps)
        return Runner(self.xp, self.staging, self.context, steps, inputs, lambda: captures and self._replays_rightly)

    @cached_property
    def _replays_rightly(self) -> bool:
        """Whether a captured kernel and product follow their inputs. Work that misses the capture would go stale."""
        context, values, product = self.context(), self.zeros((2, 2)), self.zeros((2, 2))
        context.multiply(values, values, product)
        run = Runner(self.xp, self.staging, self.context, context.launches, {"values": values}, lambda: True)
        for number in (1, 2, 3):
            run({"values": np.full((2, 2), number)})
        return bool((self.download(product) == 18).all())

"""Running a Program as one upload and one launch.

The upload is a packet with all that is small: the optimiser's rates, the key of the random numbers, and the rows to
take from the samples on the GPU. The launch is a CUDA graph, whose first kernels fill the inputs from the packet.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backend import Array, Feeds, Step
from .context import CudaKernelContext, Huge, lanes_for
from .transfers import ByteBatch, DeviceRows, StagingBuffer

_SMALL_BYTES = 2**16
"""A larger input is uploaded on its own."""

_DECODE = """
    const Lanes<int> codes = load<int>({place});
    Floats values;
    EACH_LANE values[lane] = levels[codes.numbers[lane]];
    store(out + i, values);
"""
_ROW = "table + (long long)rows[row] * c_count + c"

Fill = Callable[[Any], object]
"""Takes an input's feed, and sees that it reaches the GPU."""


def _source(feed: Any) -> object:
    """Return what decides the kernels that fill an input."""
    return feed.table if isinstance(feed, DeviceRows) else isinstance(feed, ByteBatch)


class _Packet:
    """Small arrays that lie side by side, on the host and on the GPU."""

    def __init__(self, cupy: Any, capacity: int) -> None:
        self._host, self._device, self._size = np.zeros(capacity, np.uint8), cupy.empty(capacity, np.uint8), 0

    def add(self, shape: tuple[int, ...], dtype: Any) -> tuple[NDArray[Any], Array]:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        place = slice(self._size, self._size + size)
        self._size += size + -size % 16
        return self._host[place].view(dtype).reshape(shape), self._device[place].view(dtype).reshape(shape)

    def used(self) -> tuple[Array, NDArray[np.uint8]]:
        return self._device[: self._size], self._host[: self._size]


class _Feeding:
    """How the inputs are filled from one kind of feeds. The `launches` come first in the graph."""

    def __init__(
        self, cupy: Any, staging: StagingBuffer, context: CudaKernelContext, inputs: Mapping[str, Array], feeds: Feeds
    ) -> None:
        self._cupy, self._staging, self._context = cupy, staging, context
        capacity = sum(
            max(min(one.nbytes, _SMALL_BYTES), 4 * math.prod(one.shape[:1]), 1024) + 16 for one in inputs.values()
        )
        self._packet = _Packet(cupy, capacity)
        self._fills = {name: self._fill_for(buffer, feeds[name]) for name, buffer in inputs.items()}
        self._used = self._packet.used()
        self.launches = context.launches

    def _fill_for(self, buffer: Array, feed: Any) -> Fill:
        if isinstance(feed, DeviceRows):
            return self._gathered(buffer, feed)
        if isinstance(feed, ByteBatch):
            return self._decoded(buffer)
        if buffer.nbytes > _SMALL_BYTES:
            return lambda values: self._staging.send(buffer, values)
        host, device = self._packet.add(buffer.shape, buffer.dtype)
        self._context.copy(device, buffer)
        return lambda values: host.__setitem__(..., values)

    def _gathered(self, buffer: Array, feed: DeviceRows) -> Fill:
        host, rows = self._packet.add((len(buffer),), np.int32)
        table, levels, width = feed.table.values, feed.table.levels, buffer.size // len(buffer)
        arguments = {"table": Huge(table), "rows": rows, "out": buffer}
        if levels is None:
            body = f"store(out + i, load<{'int' if buffer.dtype == np.int32 else 'float'}>({_ROW}));"
        else:
            body, arguments["levels"] = _DECODE.format(place=_ROW), levels
        self._context.each({"row": len(buffer), "c": width}, body, lanes_for(width, table, buffer), **arguments)
        return lambda batch: host.__setitem__(..., batch.rows)

    def _decoded(self, buffer: Array) -> Fill:
        host, levels = self._packet.add((256,), np.float32)
        codes = self._cupy.empty(buffer.shape, np.uint8)
        body, lanes = _DECODE.format(place="bytes + i"), lanes_for(buffer.size, codes, buffer)
        self._context.each({"place": buffer.size}, body, lanes, bytes=codes, levels=levels, out=buffer)

        def fill(batch: ByteBatch) -> None:
            host[...] = batch.levels
            self._staging.send(codes, batch.codes)

        return fill

    def upload(self, feeds: Feeds) -> None:
        for name, fill in self._fills.items():
            fill(feeds[name])
        self._staging.send(*self._used)


class Runner:
    """Fills the `inputs` from its feeds, and runs the steps.

    If it `may_capture`, its second call records them as a CUDA graph, which later calls replay. The first is left to
    load the kernels, which a capture would not allow.
    """

    def __init__(
        self,
        cupy: Any,
        staging: StagingBuffer,
        new_context: Callable[[], CudaKernelContext],
        steps: Sequence[Step],
        inputs: Mapping[str, Array],
        may_capture: Callable[[], bool],
    ) -> None:
        self._cupy, self._staging, self._new_context = cupy, staging, new_context
        self._steps, self._inputs, self._may_capture = steps, inputs, may_capture
        self._capture_failed = False
        self._sources: list[object] = []
        self._feeding: _Feeding | None = None
        self._graph: Any = None

    def __call__(self, feeds: Feeds) -> None:
        sources = [_source(feeds[name]) for name in self._inputs]
        if self._feeding is None or sources != self._sources:
            self._feeding = _Feeding(self._cupy, self._staging, self._new_context(), self._inputs, feeds)
            self._sources, self._graph = sources, None
        elif self._graph is None and not self._capture_failed and self._may_capture():
            self._capture(self._feeding)
        self._feeding.upload(feeds)
        if self._graph is None:
            self._launch(self._feeding)
        else:
            self._graph.launch()

    def _launch(self, feeding: _Feeding) -> None:
        for step in (*feeding.launches, *self._steps):
            step()

    def _capture(self, feeding: _Feeding) -> None:
        """Nothing runs during a capture. So if it fails, the same kernels are simply launched one by one."""
        with suppress(RuntimeError), self._cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            try:
                self._launch(feeding)
            finally:
                graph = stream.end_capture()
            self._graph = graph
        self._capture_failed = self._graph is None

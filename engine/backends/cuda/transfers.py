"""Getting batches to the GPU without waiting for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backend import Array, Backend

_HALF_BYTES = 2**25
_ROWS_AT_ONCE = 1024


class StagingBuffer:
    """Pinned memory in two halves. The host fills one with later batches while the GPU still reads the other."""

    def __init__(self, cupy: Any) -> None:
        self._halves = [
            np.frombuffer(cupy.cuda.alloc_pinned_memory(_HALF_BYTES), np.uint8, _HALF_BYTES) for _ in range(2)
        ]
        self._read = [cupy.cuda.Event(disable_timing=True) for _ in range(2)]
        self._half = self._used = 0

    def send(self, buffer: Array, values: NDArray[Any]) -> None:
        """Copy values to a device buffer, asynchronously if they fit the pinned memory."""
        if buffer.nbytes > _HALF_BYTES or np.shape(values) != buffer.shape or not buffer.flags.c_contiguous:
            buffer.set(np.asarray(values, buffer.dtype, order="C"))
            return
        if self._used + buffer.nbytes > _HALF_BYTES:
            self._read[self._half].record()
            self._half, self._used = 1 - self._half, 0
            self._read[self._half].synchronize()
        room = self._halves[self._half][self._used : self._used + buffer.nbytes]
        room.view(buffer.dtype).reshape(buffer.shape)[...] = values
        buffer.data.copy_from_host_async(room.ctypes.data, buffer.nbytes)
        self._used += buffer.nbytes + -buffer.nbytes % 64


@dataclass(frozen=True)
class DeviceRows:
    """Some rows of an array that is on the GPU already. Uploading them gathers them there."""

    table: Array
    chosen: Array


class DeviceDataset:
    """A data set that is kept in GPU memory. Call it with row indices to get a batch."""

    def __init__(self, backend: Backend, take: Callable[[NDArray[np.intp]], Mapping[str, Any]], count: int) -> None:
        self._backend, self._tables = backend, dict[str, Array]()
        for first in range(0, count, _ROWS_AT_ONCE):
            for name, values in take(np.arange(first, min(first + _ROWS_AT_ONCE, count))).items():
                if name not in self._tables:
                    kind = backend.dtype("float" if values.dtype.kind == "f" else "int")
                    self._tables[name] = backend.xp.empty((count, *values.shape[1:]), kind)
                backend.upload(self._tables[name][first : first + len(values)], values)

    def __call__(self, rows: NDArray[np.intp]) -> dict[str, DeviceRows]:
        chosen = self._backend.xp.empty(rows.shape, np.int32)
        self._backend.upload(chosen, rows)
        return {name: DeviceRows(table, chosen) for name, table in self._tables.items()}

"""Getting batches to the GPU without waiting for it, and keeping samples there."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backend import Array, Backend, Dataset, ImageDataset

_HALF_BYTES = 2**25
_BYTES_AT_ONCE = 2**25


class StagingBuffer:
    """Pinned memory in two halves. The host fills one with later batches while the GPU still reads the other."""

    def __init__(self, cupy: Any) -> None:
        self._halves = [
            np.frombuffer(cupy.cuda.alloc_pinned_memory(_HALF_BYTES), np.uint8, _HALF_BYTES) for _ in range(2)
        ]
        self._addresses = [half.ctypes.data for half in self._halves]
        self._read = [cupy.cuda.Event(disable_timing=True) for _ in range(2)]
        self._half = self._used = 0

    def send(self, buffer: Array, values: NDArray[Any]) -> None:
        """Copy values to a device buffer. They may be changed as soon as this returns."""
        size = buffer.nbytes
        if np.shape(values) != buffer.shape or not buffer.flags.c_contiguous:
            buffer.set(np.asarray(values, buffer.dtype, order="C"))
        elif size > _HALF_BYTES:
            flat, flat_values, count = buffer.reshape(-1), np.reshape(values, -1), _HALF_BYTES // buffer.dtype.itemsize
            for first in range(0, buffer.size, count):
                self.send(flat[first : first + count], flat_values[first : first + count])
        elif size:
            if self._used + size > _HALF_BYTES:
                self._read[self._half].record()
                self._half, self._used = 1 - self._half, 0
                self._read[self._half].synchronize()
            np.ndarray(buffer.shape, buffer.dtype, self._halves[self._half], self._used)[...] = values
            buffer.data.copy_from_host_async(self._addresses[self._half] + self._used, size)
            self._used += size + -size % 64


@dataclass(frozen=True)
class ByteBatch:
    """Images in host memory as bytes, and the value of each of the 256 bytes."""

    codes: NDArray[np.uint8]
    levels: NDArray[Any]

    def __getitem__(self, rows: slice) -> ByteBatch:
        return ByteBatch(self.codes[rows], self.levels)

    def decode(self) -> NDArray[Any]:
        """Return the images' values."""
        return self.levels[self.codes]


@dataclass(frozen=True, eq=False)
class DeviceTable:
    """One input of all samples, on the GPU. With `levels`, the table has bytes that stand for those values."""

    values: Array
    levels: Array | None


@dataclass(frozen=True)
class DeviceRows:
    """Some rows of a table that is on the GPU already."""

    table: DeviceTable
    rows: NDArray[np.intp]

    def __getitem__(self, rows: slice) -> DeviceRows:
        return DeviceRows(self.table, self.rows[rows])

    def gather(self, backend: Backend) -> Array:
        """Return the rows' values in a new array on the GPU."""
        rows = backend.xp.empty(self.rows.shape, np.int32)
        backend.upload(rows, self.rows)
        values = self.table.values.take(rows, axis=0)
        return values if self.table.levels is None else self.table.levels.take(values.astype(np.int32))


class HostDataset:
    """Samples in host memory or on disk. Call it with row indices to get a batch, with its images as bytes."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.levels = data.as_bytes() if isinstance(data, ImageDataset) else (data, {})

    def nbytes(self) -> int:
        """Return about how much memory all samples take."""
        return len(self.data) * sum(values.nbytes for values in self.data.take(np.arange(1)).values())

    def __call__(self, rows: NDArray[np.intp]) -> dict[str, NDArray[Any] | ByteBatch]:
        batch = self.data.take(rows)
        return batch | {name: ByteBatch(batch[name], levels) for name, levels in self.levels.items()}


class DeviceDataset:
    """Samples that are kept in GPU memory. Call it with row indices to get a batch.

    Flags, which mark unseen classes, stay on the host: no kernel reads them.
    """

    def __init__(self, backend: Backend, source: HostDataset) -> None:
        count, xp = len(source.data), backend.xp
        self._tables, self._flags = dict[str, DeviceTable](), dict[str, NDArray[np.bool_]]()
        for name, values in source.data.take(np.arange(1)).items():
            shape = count, *values.shape[1:]
            if values.dtype == bool:
                self._flags[name] = np.empty(shape, bool)
            elif name in source.levels:
                levels = xp.empty(256, backend.dtype())
                backend.upload(levels, source.levels[name])
                self._tables[name] = DeviceTable(xp.empty(shape, np.uint8), levels)
            else:
                dtype = backend.dtype("float" if values.dtype.kind == "f" else "int")
                self._tables[name] = DeviceTable(xp.empty(shape, dtype), None)
        at_once = max(1, _BYTES_AT_ONCE * count // max(1, source.nbytes()))
        for first in range(0, count, at_once):
            rows = slice(first, min(first + at_once, count))
            for name, values in source.data.take(np.arange(rows.start, rows.stop)).items():
                if name in self._flags:
                    self._flags[name][rows] = values
                else:
                    backend.upload(self._tables[name].values[rows], values)

    def __call__(self, rows: NDArray[np.intp]) -> dict[str, DeviceRows | NDArray[np.bool_]]:
        batch = {name: DeviceRows(table, rows) for name, table in self._tables.items()}
        return batch | {name: flags[rows] for name, flags in self._flags.items()}

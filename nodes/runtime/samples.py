"""Encoded rows, ready to be taken batch by batch."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..storage.size_checks import require_memory
from .cards import SampleCard
from .clusters import row_clusters
from .columns import Columns
from .encoding import encode, encode_field
from .image_stack import ImageStack
from .schema import Field
from .steps import Encoder, Step
from .threads import in_threads

Batch = dict[str, NDArray[Any]]
"""By port. What goes with a port, such as its lengths, is named `PORT:WHAT`."""

_LARGE_BYTES = 2**28
_WIDE_FEATURES = 256
"""A large table with more features than this, as many categories give, is encoded batch by batch."""


class Samples(ABC):
    """Some of a set's samples. The parts of a split share the set's arrays."""

    _rows: NDArray[np.intp]
    _groups: NDArray[Any] | None = None
    _times: NDArray[Any] | None = None

    def __len__(self) -> int:
        return len(self._rows)

    def only(self, rows: NDArray[Any]) -> Self:
        """Return the samples that a mask or some indices choose. No values are copied."""
        part = copy.copy(self)
        part._rows = self._rows[rows]
        return part

    def relate(self, groups: NDArray[Any] | None, times: NDArray[Any] | None) -> None:
        """Note each row's group and time, for all rows of the set."""
        self._groups, self._times = groups, times

    def grouped_by(self, groups: NDArray[Any]) -> Self:
        """Return these samples with a group for each."""
        grouped = copy.copy(self)
        grouped._groups = np.zeros(self._rows.max() + 1, groups.dtype)
        grouped._groups[self._rows] = groups
        return grouped

    @property
    def groups(self) -> NDArray[Any] | None:
        """A number for each sample, shared by those of one group and by copies. None if each stands alone."""
        return None if self._groups is None else self._groups[self._rows]

    @property
    def times(self) -> NDArray[Any] | None:
        """Each sample's time, if the data is split by time."""
        return None if self._times is None else self._times[self._rows]

    def clusters(self) -> NDArray[np.intp] | None:
        """Number the samples so that those which depend on each other share a number. None if all are independent."""
        return row_clusters(self.groups, self.times)

    def scored_on(self, mark: Callable[[Columns], NDArray[np.bool_]]) -> NDArray[np.bool_]:
        """Mark the samples whose target comes from one of the rows that `mark` picks among raw columns."""
        return np.zeros(len(self), bool)

    @abstractmethod
    def take(self, rows: NDArray[np.intp]) -> Batch:
        """Gather the encoded values of these samples into a batch."""

    @abstractmethod
    def card(self, row: int) -> SampleCard:
        """Describe a sample for showing to a person."""

    def name(self, row: int) -> str:
        """Return the name on a sample's card. A subclass can avoid making the rest of it."""
        return self.card(row).name

    @abstractmethod
    def signatures(self, ports: Iterable[str]) -> NDArray[np.uint64]:
        """Hash each sample's values at these ports, so that copies get the same number."""

    def classes(self, port: str) -> NDArray[Any] | None:
        """Return each sample's class, if the port has one for each."""
        return None

    def expect(self, rows: NDArray[np.intp]) -> None:
        """Note that these rows will be taken next, so that they can be read ahead."""
        return


def row_signatures(values: NDArray[Any]) -> NDArray[np.uint64]:
    """Hash each row of an array by its values as float32."""
    flat = values.reshape(len(values), -1)
    factors = np.arange(1, flat.shape[1] + 1, dtype=np.uint64) ** 5 * np.uint64(0x9E3779B97F4A7C15) | np.uint64(1)

    def of_block(start: int) -> NDArray[np.uint64]:
        return np.asarray(np.einsum("ij,j", flat[start : start + 2**14].astype(np.float32).view(np.uint32), factors))

    return np.concatenate(list(in_threads("Comparing rows", of_block, range(0, len(flat), 2**14))))


@cache
def _fetcher() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "prefetch")


class RowSamples(Samples):
    """Samples that are a table's rows or single images.

    Images stay in their small type, on disk if they came from files, and are scaled batch by batch.
    """

    def __init__(
        self,
        fields: Sequence[Field],
        columns: Columns,
        precision: str = "float32",
        lines: NDArray[np.intp] | None = None,
        ids: Columns | None = None,
    ) -> None:
        self._fields, self._columns, self._lines, self._ids = fields, columns, lines, ids or {}
        self._dtype = np.dtype(precision)
        self._rows = np.arange(len(next(iter(columns.values()))))
        self._encoded: Batch = {}
        self._images: dict[str, tuple[Sequence[Step], ImageStack]] = {}
        self._byte_ports: Collection[str] = ()
        self._wide: dict[str, list[Encoder]] = {}
        self._signatures: Batch = {}
        for field in fields:
            steps = field.steps
            if isinstance(columns[field.column], ImageStack):
                self._images[field.port] = steps, columns[field.column]
                continue
            width = math.prod(field.shape)
            is_large = len(self._rows) * width * self._dtype.itemsize > _LARGE_BYTES
            is_wide = not field.has_own_port and width > max(_WIDE_FEATURES, 8 * len(steps))
            if is_large and is_wide and field.role == "input":
                self._wide[field.port] = [step.encoder(columns[step.column], self._dtype) for step in steps]
                continue
            require_memory(
                len(self._rows) * width * (4 if field.tokens else self._dtype.itemsize),
                f'Encoding {len(self._rows):,} rows with {width:,} values each for "{field.port}"',
                "Lower text_length." if field.tokens else "Use fewer rows, or ignore columns with many categories.",
            )
            with np.errstate(over="ignore"):  # It shows in the loss.
                self._encoded |= encode_field(field, columns, self._dtype, partial(in_threads, "Encoding"))

    def take(self, rows: NDArray[np.intp]) -> Batch:
        rows = self._rows[rows]
        batch = {port: values.take(rows, axis=0) for port, values in self._encoded.items()}
        for port, (steps, images) in self._images.items():
            pixels = images[rows].read()
            batch[port] = pixels if port in self._byte_ports else encode(steps, {steps[0].column: pixels}, self._dtype)
        for port in self._wide:
            batch[port] = self._encode_wide(port, rows)
        return batch

    def as_bytes(self) -> tuple[Self, Batch]:
        """Return these samples with their 8-bit images left unscaled and, by port, the value of every byte."""
        levels = {
            field.port: field.pixels.encode(np.arange(256, dtype=np.uint8), self._dtype)
            for field in self._fields
            if field.pixels and self._columns[field.column][:0].read().dtype == np.uint8
        }
        unscaled = copy.copy(self)
        unscaled._byte_ports = levels.keys()
        return unscaled, levels

    def _encode_wide(self, port: str, rows: NDArray[np.intp]) -> NDArray[Any]:
        with np.errstate(over="ignore"):  # It shows in the loss.
            return np.concatenate([encoder(rows) for encoder in self._wide[port]], axis=1, dtype=self._dtype)

    def columns(self) -> Columns:
        """Return the raw values of these samples."""
        return {name: values[self._rows] for name, values in self._columns.items()}

    def scored_on(self, mark: Callable[[Columns], NDArray[np.bool_]]) -> NDArray[np.bool_]:
        return mark(self.columns())

    def expect(self, rows: NDArray[np.intp]) -> None:
        for _, images in self._images.values():
            if images.pixels.nbytes > _LARGE_BYTES and isinstance(images.pixels, np.memmap):
                # Reading them once brings them into the system's cache.
                _fetcher().submit(images[self._rows[rows]].read)

    def classes(self, port: str) -> NDArray[Any] | None:
        values = self._encoded.get(port)
        return values[self._rows] if values is not None and values.ndim == 1 and values.dtype.kind == "i" else None

    def signatures(self, ports: Iterable[str]) -> NDArray[np.uint64]:
        total = np.zeros(len(self), np.uint64)
        for port in ports:
            if port not in self._signatures:
                self._signatures[port] = self._signatures_of(next(one for one in self._fields if one.port == port))
            total = total * np.uint64(0x100000001B3) + self._signatures[port][self._rows]
        return total

    def _signatures_of(self, field: Field) -> NDArray[np.uint64]:
        values = self._columns[field.column]
        if isinstance(values, ImageStack):
            return values.signatures()
        own = field.input_steps[0].signatures(values) if field.input_steps else None
        if own is not None:
            return own
        if field.port in self._wide:
            blocks = np.array_split(np.arange(len(values)), 1 + len(values) * math.prod(field.shape) // 2**22)
            encoded = (self._encode_wide(field.port, rows) for rows in blocks if len(rows))
            return np.concatenate(list(map(row_signatures, encoded)))
        return row_signatures(self._encoded[field.port])

    def name(self, row: int) -> str:
        row = int(self._rows[row])
        if ids := ", ".join(values.labels[values.codes[row]] for values in self._ids.values()):
            return ids
        for field in self._fields:
            images = self._columns[field.column]
            if field.role == "input" and isinstance(images, ImageStack):
                return str(images.name(row)) if images.names else f"image {images.name(row)}"
        return f"row {row + 1:,}" if self._lines is None else f"line {self._lines[row]:,}"

    def card(self, row: int) -> SampleCard:
        name = self.name(row)
        row, facts, picture = int(self._rows[row]), {}, None
        # Text says most about a row, so it comes first.
        for field in sorted(self._fields, key=lambda field: not field.tokens):
            for step in field.input_steps if field.role == "input" else ():
                preview = step.preview(self._columns[step.column], row)
                if isinstance(preview, str):
                    facts[step.column] = preview
                elif picture is None:
                    picture = preview
        return SampleCard(name, facts, picture)

"""Where an ONNX tensor's values lie on a wire.

A network is traced with one sample. Each tensor is a wire and a map from the tensor's places to the wire's. Transposes
and reshapes change only the map, and a node is added when an operator needs an order that the wire does not have.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.graph import Shape
from ...storage.limits import MAX_SAMPLE_VALUES
from .draft import DraftPort

Frame = tuple[int, ...]
"""For each axis of a wire, the tensor's axis. Those that are left out have size 1."""
Places = NDArray[np.int32]


@lru_cache(maxsize=16)
def _counting(size: int) -> Places:
    if not 0 < size <= MAX_SAMPLE_VALUES:
        raise GradwireError(f"a sample has {size:,} values there, but must have 1 to {MAX_SAMPLE_VALUES:,}")
    return np.arange(size, dtype=np.int32)


def flat_indices(shape: Sequence[int]) -> Places:
    """Return an array of this shape that holds its own flat indices."""
    return _counting(math.prod(shape)).reshape(shape)


def channels_last(rank: int) -> Frame:
    """Return the frame of a channels-first tensor whose wire has its channels last."""
    return (*range(2, rank), 1)


def framed(values: NDArray[Any], frame: Frame) -> NDArray[Any]:
    """Transpose an array into a frame's order, dropping the axes that the frame leaves out."""
    dropped = [axis for axis in range(values.ndim) if axis not in frame]
    return values.transpose([*dropped, *frame]).reshape([values.shape[axis] for axis in frame] or [1])


def _runs(places: Places) -> list[tuple[int, int]] | None:
    """The sizes and strides that walk a wire in this order, if any do."""
    runs, rest = list[tuple[int, int]](), places.reshape(-1)
    while len(rest) > 1:
        breaks = np.flatnonzero(rest != _counting(len(rest)).astype(np.int64) * int(rest[1]))
        size = int(breaks[0]) if len(breaks) else len(rest)
        if size < 2 or len(rest) % size or (rest.reshape(-1, size) - rest[::size, None] != rest[:size]).any():
            return None
        runs.insert(0, (size, int(rest[1])))
        rest = rest[::size]
    return runs


def _reshaped(link: DraftPort, shape: Shape) -> DraftPort:
    if link.part.type in ("reshape", "flatten"):
        link = link.part.inputs[0]
    if link.shape == shape:
        return link
    return link.then("flatten", shape) if len(shape) == 1 else link.then("reshape", shape, shape=shape)


def _permuted(link: DraftPort, order: Sequence[int]) -> DraftPort:
    return link.then("permute", tuple(link.shape[axis] for axis in order), order=tuple(order))


def _gathered(link: DraftPort, wanted: Places) -> DraftPort | None:
    """Return a wire that holds these elements of another, in this shape, if reshapes and a permute can give it."""
    if np.array_equal(wanted, flat_indices(wanted.shape)):
        return link if link.shape == wanted.shape else _reshaped(link, wanted.shape)
    own = sorted(range(wanted.ndim), key=lambda axis: -_stride(wanted, axis))
    if np.array_equal(wanted.transpose(own), flat_indices(link.shape)):
        return _permuted(link, np.argsort(own).tolist())
    if (runs := _runs(wanted)) is None:
        return None
    stored = sorted(runs, key=lambda run: -run[1])
    parted = _reshaped(link, tuple(size for size, _ in stored))
    return _reshaped(_permuted(parted, [stored.index(run) for run in runs]), wanted.shape)


def _stride(places: Places, axis: int) -> int:
    return int(places[tuple(int(other == axis) for other in range(places.ndim))]) if places.shape[axis] > 1 else 0


@dataclass(frozen=True, eq=False)
class Tensor:
    """A traced ONNX tensor: a wire, and for each of the tensor's elements its flat index on that wire."""

    link: DraftPort
    places: Places
    """Of the tensor's shape. Read in order, they can always be walked by strides."""

    @classmethod
    def on(cls, link: DraftPort, shape: Sequence[int], frame: Frame) -> Tensor:
        """Make the tensor of this shape whose axes lie on a wire as `frame` says."""
        order = [*(axis for axis in range(len(shape)) if axis not in frame), *frame]
        return cls(link, flat_indices([shape[axis] for axis in order]).transpose(np.argsort(order).tolist()))

    @property
    def shape(self) -> Shape:
        """The shape in the ONNX file, for one sample."""
        return tuple(self.places.shape)

    @property
    def ndim(self) -> int:
        """The number of axes in the ONNX file."""
        return self.places.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self.places.size

    def through(self, link: DraftPort, frame: Frame | None = None) -> Tensor:
        """Return this tensor on the output of a node that leaves every element in its place.

        `frame` is that of the node's input, if `along` gave one.
        """
        return Tensor(link, self.places) if frame is None else Tensor.on(link, self.shape, frame)

    def reshape(self, shape: Sequence[int]) -> Tensor:
        """Reshape as NumPy does, without adding a node."""
        return Tensor(self.link, self.places.reshape(shape))

    def transpose(self, order: Sequence[int]) -> Tensor:
        """Transpose as NumPy does. Nodes are added only if strides could not describe the result."""
        moved = self.places.transpose(order)
        if _runs(moved) is not None:
            return Tensor(self.link, moved)
        return Tensor(self.in_frame(self._plain(())), flat_indices(self.shape).transpose(order))

    def _plain(self, needed: Iterable[int]) -> Frame:
        has_batch = self.shape[:1] == (1,) and 0 not in needed
        return tuple(range(1 if has_batch else 0, self.ndim))

    def lies_in(self, frame: Frame) -> bool:
        """Return whether the wire already has exactly the axes of this frame."""
        if (tuple(self.shape[axis] for axis in frame) or (1,)) != self.link.shape:
            return False
        return np.array_equal(framed(self.places, frame), flat_indices(self.link.shape))

    def frame(self, needed: Iterable[int] = ()) -> Frame:
        """Choose the frame that has the `needed` axes, and takes the fewest nodes to reach."""
        needed = {*needed, *(axis for axis, size in enumerate(self.shape) if size > 1)}
        strided = tuple(sorted(needed, key=lambda axis: -_stride(self.places, axis)))
        choices = [channels_last(self.ndim)] if self.ndim > 2 and 0 not in needed else []
        choices += [self._plain(needed), strided]
        if found := [frame for frame in choices if self.lies_in(frame)]:
            return found[0]
        whole = flat_indices([self.size])
        ordered = (frame for frame in choices if np.array_equal(framed(self.places, frame).reshape(-1), whole))
        return next(ordered, choices[0] if self.ndim == 4 else self._plain(needed))

    def ending_in(self, axis: int) -> Frame:
        """Choose a frame whose last axis is `axis`."""
        return (*(other for other in self.frame([axis]) if other != axis), axis)

    def in_frame(self, frame: Frame) -> DraftPort:
        """Return a wire with the axes of this frame, adding reshapes and permutes as needed."""
        found = _gathered(self.link, framed(self.places, frame))
        if found is None:
            plain = _gathered(self.link, self.places)
            found = plain and _gathered(plain, framed(flat_indices(self.shape), frame))
        assert found is not None
        return found

    def along(self, axis: int) -> tuple[DraftPort, NDArray[Any] | slice, Frame | None]:
        """Return a wire that ends in this axis, the order that the axis has there, and the frame.

        A flattened image is left in its order, with no frame, since the weights can be reordered instead.
        """
        if self.size == self.shape[axis]:
            return _reshaped(self.link, (self.size,)), np.argsort(self.places.reshape(-1)), None
        frame = self.ending_in(axis)
        return self.in_frame(frame), slice(None), frame

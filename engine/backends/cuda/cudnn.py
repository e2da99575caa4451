"""Convolution through cuDNN's graph API, which CuPy does not wrap.

The numbers are those of the enums in `cudnn_graph.h`, which cuDNN 9 keeps fixed.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Mapping, Sequence
from ctypes import byref, c_float, c_int, c_int64, c_void_p
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...graph import Shape, ops
from ..backend import BFLOAT16, Array, Step
from .libraries import Library, LibraryError

_MAX_WORKSPACE_BYTES = 2**28
_MAX_ENGINES = 64
_ALIGNMENT = 16
_FLOAT, _BFLOAT16 = 0, 9
_CROSS_CORRELATION = 1
_HEURISTIC, _FALLBACK = 3, 2

_TENSOR_CORE = 0
_UNWANTED_NOTES = {1, 2, 3, 4}
"""Engines that round their inputs, sum in low precision, go through an FFT, or add in no fixed order."""


@dataclass(frozen=True)
class _Attribute:
    """An attribute of a descriptor: its number, the number of its type, and the C type of its values."""

    name: int
    kind: int
    c_type: Any


def _enum(name: int, kind: int) -> _Attribute:
    return _Attribute(name, kind, c_int)


_numbers = partial(_Attribute, kind=3, c_type=c_int64)
_factor = partial(_Attribute, kind=4, c_type=c_float)
_pointers = partial(_Attribute, kind=6, c_type=c_void_p)
_descriptors = partial(_Attribute, kind=15, c_type=c_void_p)
_handle = partial(_Attribute, kind=0, c_type=c_void_p)


@dataclass(frozen=True)
class Direction:
    """One of a convolution's three operations, by the numbers of its descriptor and of that one's attributes."""

    descriptor: int
    alpha: int
    beta: int
    convolution: int
    images: int
    filters: int
    results: int


FORWARD = Direction(10, alpha=700, beta=701, convolution=702, images=704, filters=703, results=705)
INPUT_GRADIENT = Direction(12, alpha=706, beta=707, convolution=708, images=710, filters=709, results=711)
FILTER_GRADIENT = Direction(11, alpha=712, beta=713, convolution=714, images=716, filters=715, results=717)


class _Descriptor:
    """One of cuDNN's descriptors, which keeps alive those that it refers to."""

    def __init__(self, library: Library, kind: int) -> None:
        self._library, self.pointer = library, c_void_p()
        self._parts: list[object] = []
        library.call("cudnnBackendCreateDescriptor", kind, byref(self.pointer))
        weakref.finalize(self, library.functions.cudnnBackendDestroyDescriptor, self.pointer).atexit = False

    def finish(self, attributes: Mapping[_Attribute, Sequence[Any]]) -> _Descriptor:
        for attribute, values in attributes.items():
            self._parts += values
            plain = [value.pointer if isinstance(value, _Descriptor) else value for value in values]
            array = (attribute.c_type * len(plain))(*plain)
            arguments = attribute.name, attribute.kind, c_int64(len(plain)), array
            self._library.call("cudnnBackendSetAttribute", self.pointer, *arguments)
        self._library.call("cudnnBackendFinalize", self.pointer)
        return self

    def read(self, attribute: _Attribute, room: Sequence[Any]) -> list[Any]:
        """Return an attribute's values, at most as many as `room` has. Descriptors in `room` are filled in."""
        array, count = (attribute.c_type * len(room))(*room), c_int64()
        arguments = attribute.name, attribute.kind, c_int64(len(room)), byref(count), array
        self._library.call("cudnnBackendGetAttribute", self.pointer, *arguments)
        return list(array)[: count.value]


@dataclass(frozen=True)
class Plan:
    """The kernels that cuDNN has chosen for one convolution, and the scratch memory that they need."""

    descriptor: _Descriptor
    workspace_bytes: int


class Cudnn:
    """A cuDNN handle and its plans. Raises LibraryError if cuDNN is not installed."""

    def __init__(self, cupy: Any) -> None:
        self._cupy, self._library, self._handle = cupy, Library("cudnn"), c_void_p()
        self._library.call("cudnnCreate", byref(self._handle))
        weakref.finalize(self, self._library.functions.cudnnDestroy, self._handle).atexit = False
        self._plans: dict[object, Plan | None] = {}

    def _describe(self, kind: int, attributes: Mapping[_Attribute, Sequence[Any]]) -> _Descriptor:
        return _Descriptor(self._library, kind).finish(attributes)

    def _tensor(self, number: int, shape: Shape, dtype: Any) -> _Descriptor:
        """Describe a contiguous array whose channels come last. cuDNN lists them second."""
        count, height, width, channels = shape
        return self._describe(
            17,
            {
                _numbers(900): [_ALIGNMENT],
                _enum(901, 1): [_BFLOAT16 if dtype == BFLOAT16 else _FLOAT],
                _numbers(902): [count, channels, height, width],
                _numbers(903): [height * width * channels, 1, width * channels, channels],
                _numbers(906): [number],
            },
        )

    def _graph(self, direction: Direction, window: ops.Window, shapes: Sequence[Shape], dtype: Any) -> _Descriptor:
        images, filters, results = (self._tensor(number, shape, dtype) for number, shape in enumerate(shapes, start=1))
        geometry = {
            _enum(100, 1): [_FLOAT],
            _enum(101, 7): [_CROSS_CORRELATION],
            _numbers(106): [2],
            _numbers(102): list(window.dilation),
            _numbers(103): list(window.stride),
            _numbers(104): list(window.after),
            _numbers(105): list(window.before),
        }
        operation = self._describe(
            direction.descriptor,
            {
                _descriptors(direction.convolution): [self._describe(1, geometry)],
                _descriptors(direction.images): [images],
                _descriptors(direction.filters): [filters],
                _descriptors(direction.results): [results],
                _factor(direction.alpha): [1.0],
                _factor(direction.beta): [0.0],
            },
        )
        return self._describe(15, {_handle(800): [self._handle], _descriptors(801): [operation]})

    def _configurations(self, graph: _Descriptor) -> Iterator[tuple[_Descriptor, set[int]]]:
        """Yield the engines that cuDNN suggests, best first, with their numerical notes."""
        for mode in (_HEURISTIC, _FALLBACK):
            heuristic = self._describe(4, {_enum(200, 8): [mode], _descriptors(201): [graph]})
            room = [_Descriptor(self._library, 3) for _ in range(_MAX_ENGINES)]
            count = len(heuristic.read(_descriptors(202), [one.pointer for one in room]))
            for configuration in room[:count]:
                engine = _Descriptor(self._library, 2)
                configuration.read(_descriptors(300), [engine.pointer])
                yield configuration, set(engine.read(_enum(1303, 11), [0] * 16))

    def _candidates(self, graph: _Descriptor, tensor_cores: bool) -> Iterator[Plan]:
        unwanted = _UNWANTED_NOTES if tensor_cores else _UNWANTED_NOTES | {_TENSOR_CORE}
        for configuration, notes in self._configurations(graph):
            if notes & unwanted:
                continue
            try:
                plan = self._describe(5, {_handle(400): [self._handle], _descriptors(401): [configuration]})
            except LibraryError:  # A suggestion may turn out not to support the case.
                continue
            (size,) = plan.read(_numbers(402), [0])
            if size <= _MAX_WORKSPACE_BYTES:
                yield Plan(plan, size)

    def plan(
        self, direction: Direction, window: ops.Window, shapes: Sequence[Shape], dtype: Any, *, tensor_cores: bool
    ) -> Plan | None:
        """Return the first fit engine that cuDNN suggests, if there is one.

        Engines are not timed, since then two runs could choose different ones and round differently.

        Args:
            direction: Which of the arrays is computed from the other two.
            window: The convolution's geometry.
            shapes: Those of the images, of the filters as out×height×width×in, and of the results.
            dtype: How all three are stored.
            tensor_cores: Whether float32 may be rounded to TF32. bfloat16 needs them.
        """
        key = direction, window, tuple(shapes), dtype, tensor_cores
        if key not in self._plans:
            try:
                graph = self._graph(direction, window, shapes, dtype)
                self._plans[key] = next(self._candidates(graph, tensor_cores), None)
            except LibraryError:
                self._plans[key] = None
        return self._plans[key]

    def launch(self, plan: Plan, arrays: Sequence[Array], workspace: Array) -> Step:
        """Return the step that runs a plan on these arrays."""
        pointers = {
            _numbers(1000): [1, 2, 3],
            _pointers(1001): [array.data.ptr for array in arrays],
            _pointers(1003): [workspace.data.ptr],
        }
        return partial(self._execute, plan, self._describe(16, pointers), (arrays, workspace))

    def _execute(self, plan: Plan, pointers: _Descriptor, keeps_alive: object) -> None:
        self._library.call("cudnnSetStream", self._handle, c_void_p(self._cupy.cuda.get_current_stream().ptr))
        self._library.call("cudnnBackendExecute", self._handle, plan.descriptor.pointer, pointers.pointer)

"""Matrix products through a cuBLAS handle of our own, since CuPy refuses cuBLAS calls during a capture."""

from __future__ import annotations

import weakref
from ctypes import byref, c_float, c_int, c_longlong, c_size_t, c_void_p
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..backend import Array, Step
from ..strides import coalesce_axes
from .libraries import Library

_WORKSPACE_BYTES = 32 * 2**20
"""What NVIDIA advises for its recent cards. Without one, cuBLAS would allocate during a capture."""
_FLOAT_TYPE = 0
_COMPUTE_FLOAT, _COMPUTE_TF32 = 68, 77
_DEFAULT_ALGORITHM = -1
_ONE, _ZERO = c_float(1), c_float(0)


def _form(view: Array) -> tuple[bool, int]:
    """Return whether a matrix is column-major, and its leading dimension."""
    (height, width), (down, across) = view.shape[-2:], (stride // view.dtype.itemsize for stride in view.strides[-2:])
    if across == 1 or width == 1:
        return False, down if height > 1 else width
    if down == 1 or height == 1:
        return True, across
    raise ValueError("Neither the rows nor the columns of a matrix are contiguous.")


def _matrix(view: Array, offset: int, stride: int | None) -> list[Any]:
    """Return the arguments that describe a matrix, or with a `stride` a stack of them."""
    arguments = [c_void_p(view.data.ptr + view.dtype.itemsize * offset), c_int(_FLOAT_TYPE), c_int(_form(view)[1])]
    return arguments if stride is None else [*arguments, c_longlong(stride)]


class Blas:
    """A cuBLAS handle with its workspace. Both are created on first use."""

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self._stream: int | None = None

    @cached_property
    def _library(self) -> Library:
        return Library("cublas")

    @cached_property
    def _handle(self) -> c_void_p:
        handle, self._workspace = c_void_p(), self._cupy.empty(_WORKSPACE_BYTES, np.uint8)
        self._library.call("cublasCreate_v2", byref(handle))
        weakref.finalize(self, self._library.functions.cublasDestroy_v2, handle).atexit = False
        return handle

    def _multiply(self, function: str, arguments: list[Any], keeps_alive: object) -> None:
        call, stream = self._library.call, self._cupy.cuda.get_current_stream().ptr
        if stream != self._stream:
            # Setting the stream makes cuBLAS forget the workspace.
            call("cublasSetStream_v2", self._handle, c_void_p(stream))
            call("cublasSetWorkspace_v2", self._handle, c_void_p(self._workspace.data.ptr), c_size_t(_WORKSPACE_BYTES))
            self._stream = stream
        call(function, self._handle, *arguments)

    def products(self, left: Array, right: Array, out: Array, *, adds: bool = False, tf32: bool = False) -> list[Step]:
        """Return the launches for stacked products. One launch covers the longest axis of the stack.

        cuBLAS is column-major, and so sees each matrix transposed: it is asked for outᵀ = rightᵀ leftᵀ.
        """
        views = right, left, out
        if _form(out)[0]:
            raise ValueError("The rows of a product must be contiguous.")
        sizes, steps = coalesce_axes(out.shape[:-2], views, skipped=2)
        longest = int(np.argmax(sizes))
        count, strides = sizes.pop(longest), steps.pop(longest)
        function, stack = ("cublasGemmStridedBatchedEx", [count]) if count > 1 else ("cublasGemmEx", [])
        shape = int(_form(right)[0]), int(_form(left)[0]), out.shape[-1], out.shape[-2], left.shape[-1]
        compute = _COMPUTE_TF32 if tf32 else _COMPUTE_FLOAT
        launches = list[Step]()
        for index in np.ndindex(*sizes):
            offsets = [sum(place * own[at] for place, own in zip(index, steps, strict=True)) for at in range(3)]
            first, second, third = map(_matrix, views, offsets, strides if count > 1 else [None] * 3)
            arguments = [*shape, byref(_ONE), *first, *second, byref(_ONE if adds else _ZERO), *third]
            launches.append(partial(self._multiply, function, [*arguments, *stack, compute, _DEFAULT_ALGORITHM], views))
        return launches

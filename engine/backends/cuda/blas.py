"""Matrix products through a cuBLAS handle of our own, since CuPy refuses cuBLAS calls during a capture."""

from __future__ import annotations

import ctypes
import weakref
from ctypes import byref, c_float, c_int, c_longlong, c_size_t, c_void_p
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..backend import Array, Step
from ..strides import coalesce_axes

_WORKSPACE_BYTES = 32 * 2**20
"""What NVIDIA advises for its recent cards. Without one, cuBLAS would allocate during a capture."""
_DEFAULT_MATH, _TF32_MATH = 0, 3
_ONE, _ZERO = c_float(1), c_float(0)


def _form(view: Array) -> tuple[bool, int]:
    """Return whether a matrix is column-major, and its leading dimension."""
    (height, width), (down, across) = view.shape[-2:], (stride // 4 for stride in view.strides[-2:])
    if across == 1 or width == 1:
        return False, down if height > 1 else width
    if down == 1 or height == 1:
        return True, across
    raise ValueError("Neither the rows nor the columns of a matrix lie in order.")


class Blas:
    """A cuBLAS handle with its workspace. Both are created on first use."""

    def __init__(self, cupy: Any, tf32: bool) -> None:
        self._cupy, self._tf32 = cupy, tf32

    @cached_property
    def _library(self) -> Any:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)

    def _call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._library, name)(*arguments):
            raise RuntimeError(f"{name} failed with status {status}")

    @cached_property
    def _handle(self) -> c_void_p:
        handle, self._workspace = c_void_p(), self._cupy.empty(_WORKSPACE_BYTES, np.uint8)
        self._call("cublasCreate_v2", byref(handle))
        weakref.finalize(self, self._library.cublasDestroy_v2, handle).atexit = False
        self._call("cublasSetMathMode", handle, c_int(_TF32_MATH if self._tf32 else _DEFAULT_MATH))
        self._call("cublasSetWorkspace_v2", handle, c_void_p(self._workspace.data.ptr), c_size_t(_WORKSPACE_BYTES))
        return handle

    def follow(self, stream: int) -> None:
        """Queue the products on this stream. Setting one makes cuBLAS forget the workspace."""
        self._call("cublasSetStream_v2", self._handle, c_void_p(stream))
        self._call(
            "cublasSetWorkspace_v2", self._handle, c_void_p(self._workspace.data.ptr), c_size_t(_WORKSPACE_BYTES)
        )

    def _multiply(self, arguments: list[Any], keeps_alive: object) -> None:
        self._call("cublasSgemmStridedBatched", self._handle, *arguments)

    def products(self, left: Array, right: Array, out: Array, adds: bool) -> list[Step]:
        """Return the launches for stacked products. One launch covers the longest axis of the stack.

        cuBLAS is column-major, and so sees each matrix transposed: it is asked for outᵀ = rightᵀ leftᵀ.
        """
        views = right, left, out
        (sizes, steps), forms = coalesce_axes(out.shape[:-2], views, skipped=2), [_form(view) for view in views]
        if forms[2][0]:
            raise ValueError("The rows of a product must lie in order.")
        longest = int(np.argmax(sizes))
        count, strides, found = sizes.pop(longest), steps.pop(longest), list[Step]()
        for index in np.ndindex(*sizes):
            first, second, third = (
                (
                    c_void_p(view.data.ptr + 4 * sum(place * own[at] for place, own in zip(index, steps, strict=True))),
                    c_int(forms[at][1]),
                    c_longlong(strides[at] if count > 1 else 0),
                )
                for at, view in enumerate(views)
            )
            shape = map(c_int, (forms[0][0], forms[1][0], out.shape[-1], out.shape[-2], left.shape[-1]))
            arguments = [*shape, byref(_ONE), *first, *second, byref(_ONE if adds else _ZERO), *third, c_int(count)]
            found.append(partial(self._multiply, arguments, views))
        return found

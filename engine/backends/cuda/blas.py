"""Matrix products through a cuBLAS handle of our own, since CuPy refuses cuBLAS calls during a capture."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from ctypes import byref, c_float, c_int, c_longlong, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backend import Array, Step
from ..strides import coalesce_axes
from .libraries import Library

_WORKSPACE_BYTES = 32 * 2**20
"""What NVIDIA advises for its recent cards. Without one, cuBLAS would allocate during a capture."""
_ALIGNMENT = 16
"""cuBLAS cannot see the addresses in a table, and may assume that they are multiples of this."""
_MAX_LISTED = 1024
"""A stack of more matrices fills the GPU by itself."""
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


def _matrix(view: Array, address: int, stride: int | None) -> list[Any]:
    """Return the arguments that describe a matrix, or with a `stride` a stack of them."""
    arguments = [c_void_p(address), c_int(_FLOAT_TYPE), c_int(_form(view)[1])]
    return arguments if stride is None else [*arguments, c_longlong(stride)]


def _addresses(views: Sequence[Array], sizes: Sequence[int], steps: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Yield the address in each view of every matrix of a stack, whose axes have these sizes and steps."""
    for index in np.ndindex(*sizes):
        offsets = (sum(place * own[at] for place, own in zip(index, steps, strict=True)) for at in range(len(views)))
        yield [view.data.ptr + view.dtype.itemsize * offset for view, offset in zip(views, offsets, strict=True)]


@dataclass(frozen=True, eq=False)
class Product:
    """Products of stacked matrices that broadcast together. With `adds`, they are added to `out`."""

    left: Array
    right: Array
    out: Array
    adds: bool = False

    @property
    def views(self) -> tuple[Array, Array, Array]:
        """cuBLAS is column-major, and so sees each matrix transposed: it is asked for outᵀ = rightᵀ leftᵀ."""
        return self.right, self.left, self.out

    @property
    def form(self) -> Hashable:
        """What must be equal for products to be batched."""
        return self.adds, *((view.shape, view.strides) for view in self.views)

    def arguments(self, matrices: Sequence[list[Any]], stack: list[int], *, tf32: bool) -> list[Any]:
        """Return what a product of cuBLAS takes after its handle. `matrices` describe the `views`."""
        (first, second, third), (height, width) = matrices, self.out.shape[-2:]
        if _form(self.out)[0]:
            raise ValueError("The rows of a product must be contiguous.")
        shape = int(_form(self.right)[0]), int(_form(self.left)[0]), width, height, self.left.shape[-1]
        options = *stack, _COMPUTE_TF32 if tf32 else _COMPUTE_FLOAT, _DEFAULT_ALGORITHM
        return [*shape, byref(_ONE), *first, *second, byref(_ONE if self.adds else _ZERO), *third, *options]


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

    def products(self, product: Product, *, tf32: bool = False) -> list[Step]:
        """Return the launches for stacked products. One launch covers the longest axis of the stack."""
        views = product.views
        sizes, steps = coalesce_axes(product.out.shape[:-2], views, skipped=2)
        longest = int(np.argmax(sizes))
        count, strides = sizes.pop(longest), steps.pop(longest)
        function, stack = ("cublasGemmStridedBatchedEx", [count]) if count > 1 else ("cublasGemmEx", [])
        launches = list[Step]()
        for addresses in _addresses(views, sizes, steps):
            matrices = map(_matrix, views, addresses, strides if count > 1 else [None] * 3)
            launches.append(
                partial(self._multiply, function, product.arguments(list(matrices), stack, tf32=tf32), views)
            )
        return launches

    def batched_products(
        self, products: Sequence[Product], to_device: Callable[[NDArray[Any]], Array], *, tf32: bool = False
    ) -> list[Step]:
        """Return the launches for products of one form that lie anywhere. There is only one, if cuBLAS allows that."""
        first = products[0]
        if len(products) > 1 and math.prod(first.out.shape[:-2]) <= _MAX_LISTED:
            sizes, steps = coalesce_axes(first.out.shape[:-2], first.views, skipped=2)
            addresses = np.array([row for one in products for row in _addresses(one.views, sizes, steps)], np.uint64)
            if not (addresses % _ALIGNMENT).any():
                tables = [to_device(np.ascontiguousarray(column)) for column in addresses.T]
                matrices = (
                    _matrix(view, table.data.ptr, None) for view, table in zip(first.views, tables, strict=True)
                )
                arguments = first.arguments(list(matrices), [len(addresses)], tf32=tf32)
                return [partial(self._multiply, "cublasGemmBatchedEx", arguments, (products, tables))]
        return [launch for product in products for launch in self.products(product, tf32=tf32)]

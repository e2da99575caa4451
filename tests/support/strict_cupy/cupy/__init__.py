"""A stand-in for CuPy that computes with NumPy and refuses what CuPy refuses.

Its arrays are not NumPy arrays, never turn into them unasked, and take none as operands. It has only functions and
keywords that CuPy has too; `tests/engine/backends/test_cuda.py` holds that against the real one wherever it is
installed.

STRICT_CUPY_FAULT=kernel, =product, =address or =crash makes it fail as a broken driver would.
"""

import ctypes
import operator
from types import SimpleNamespace

import numpy as np

from . import cuda
from ._native import RawKernel  # noqa: F401
from .cuda import counts


def _operand(value):
    cuda.finish()
    if isinstance(value, ndarray):
        return value._values
    if isinstance(value, bool | int | float | np.generic):
        return value
    raise TypeError(f"Unsupported type {type(value)}")


def _array(value):
    cuda.finish()
    if not isinstance(value, ndarray):
        raise TypeError(f"Expected a cupy.ndarray, not {type(value)}")
    return value._values


def _kernel(function, *operands, **keywords):
    cuda.fail_if_asked()
    return ndarray(function(*map(_operand, operands), **keywords))


def _index(key):
    parts = key if isinstance(key, tuple) else (key,)
    if not all(part is None or part is Ellipsis or isinstance(part, int | slice) for part in parts):
        raise TypeError("The stand-in has basic indexing only")
    # CuPy gives a view of no dimensions where NumPy gives a scalar.
    return parts if any(part is Ellipsis for part in parts) else (*parts, ...)


class _Pointer:
    def __init__(self, values):
        self.ptr, self._values = values.ctypes.data, values

    def copy_from_host_async(self, mem, size, stream=None):
        counts["bytes_to_device"] += size
        counts["uploads"] += 1
        cuda.enqueue(lambda: ctypes.memmove(self.ptr, mem, size), cuda.state.stream)


class ndarray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, values):
        self._values = np.asarray(values)
        if self._values.dtype.kind not in "biuf":
            raise ValueError(f"Unsupported dtype {self._values.dtype}")

    shape = property(lambda self: self._values.shape)
    size = property(lambda self: self._values.size)
    ndim = property(lambda self: self._values.ndim)
    dtype = property(lambda self: self._values.dtype)
    nbytes = property(lambda self: self._values.nbytes)
    strides = property(lambda self: self._values.strides)
    flags = property(lambda self: SimpleNamespace(c_contiguous=self._values.flags.c_contiguous))
    data = property(lambda self: _Pointer(self._values))
    T = property(lambda self: ndarray(self._values.T))

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use .get().")

    def __len__(self):
        return len(self._values)

    def __bool__(self):
        return bool(self.get())

    def __float__(self):
        return float(self.get())

    def __neg__(self):
        return _kernel(operator.neg, self)

    def __getitem__(self, key):
        return ndarray(self._values[_index(key)])

    def __setitem__(self, key, value):
        self._values[_index(key)] = _operand(value)

    def get(self):
        cuda.finish()
        counts["to_host"] += 1
        return self._values.copy()

    def set(self, arr):
        if not isinstance(arr, np.ndarray) or arr.dtype != self.dtype:
            raise TypeError("Only a NumPy array of the same dtype can be set")
        if arr.shape != self.shape:
            raise ValueError(f"Shape mismatch: {arr.shape} is not {self.shape}")
        if not self._values.flags.c_contiguous:
            raise RuntimeError("Cannot set to a non-contiguous array")
        cuda.finish()
        counts["bytes_to_device"] += arr.nbytes
        self._values[...] = arr

    def reshape(self, *shape):
        if not self._values.flags.c_contiguous:  # It may have to copy.
            cuda.finish()
        return ndarray(self._values.reshape(*shape))

    def transpose(self, axes):
        return ndarray(self._values.transpose(axes))

    def swapaxes(self, axis1, axis2):
        return ndarray(self._values.swapaxes(axis1, axis2))

    def view(self, dtype):
        return ndarray(self._values.view(dtype))

    def copy(self):
        return ndarray(_array(self).copy())

    def astype(self, dtype):
        return ndarray(_array(self).astype(dtype))

    def sum(self, axis=None, dtype=None, keepdims=False):
        return _kernel(np.sum, self, axis=axis, dtype=dtype, keepdims=keepdims)

    def mean(self, axis=None, dtype=None, keepdims=False):
        return _kernel(np.mean, self, axis=axis, dtype=dtype, keepdims=keepdims)

    def take(self, indices, axis=None):
        # CuPy wraps indices round silently, so none may be out of range.
        return ndarray(self._values.take(_array(indices), axis=axis))

    def argmax(self, axis=None):
        return _kernel(np.argmax, self, axis=axis)

    def max(self, axis=None, keepdims=False):
        return _kernel(np.max, self, axis=axis, keepdims=keepdims)


def _add_operator(name, arithmetic):
    def in_place(self, other):
        getattr(operator, f"__i{name}__")(self._values, _operand(other))
        return self

    function = getattr(operator, f"__{name}__")
    setattr(ndarray, f"__{name}__", lambda self, other: _kernel(function, self, other))
    if arithmetic:
        setattr(ndarray, f"__r{name}__", lambda self, other: _kernel(function, other, self))
        setattr(ndarray, f"__i{name}__", in_place)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "pow", "xor", "rshift"):
    _add_operator(_name, arithmetic=True)
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    _add_operator(_name, arithmetic=False)


def _ufunc(function):
    return lambda *operands: _kernel(function, *operands)


abs, exp, expm1, log, log1p, sqrt, tanh = map(_ufunc, (np.abs, np.exp, np.expm1, np.log, np.log1p, np.sqrt, np.tanh))
cos, sin, floor, sign = map(_ufunc, (np.cos, np.sin, np.floor, np.sign))
maximum, minimum = _ufunc(np.maximum), _ufunc(np.minimum)


def where(condition, x, y):
    _array(condition)
    return _kernel(np.where, condition, x, y)


def matmul(a, b, /):
    return ndarray(np.matmul(_array(a), _array(b)))


def concatenate(tup, axis=0):
    if not isinstance(tup, list | tuple):
        raise TypeError("The arrays must come as a list or tuple")
    return ndarray(np.concatenate([_array(part) for part in tup], axis))


def argsort(a):
    return ndarray(np.argsort(_array(a), kind="stable"))


def cumsum(a, axis=None, dtype=None):
    return ndarray(np.cumsum(_array(a), axis, dtype))


def searchsorted(a, v):
    return ndarray(np.searchsorted(_array(a), _array(v)))


def array(obj):
    return ndarray(np.array(obj))


def get_default_memory_pool():
    def free_all_blocks():
        cuda.finish()
        counts["pool_freed"] += 1

    return SimpleNamespace(free_bytes=lambda: 0, used_bytes=lambda: 0, free_all_blocks=free_all_blocks)


def empty(shape, dtype=float):
    cuda.refuse_in_capture("allocating")
    # Fresh device memory holds anything. These bytes read as NaN.
    values = np.empty(shape, dtype)
    values.reshape(-1).view(np.uint8)[:] = 255
    return ndarray(values)


def zeros(shape, dtype=float):
    cuda.refuse_in_capture("allocating")
    return ndarray(np.zeros(shape, dtype))


def zeros_like(a):
    return ndarray(np.zeros_like(_array(a)))


def full(shape, fill_value, dtype=None):
    return ndarray(np.full(shape, _operand(fill_value), dtype))


def arange(start, dtype=None):
    return ndarray(np.arange(operator.index(start), dtype=dtype))

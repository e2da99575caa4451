"""A cuBLAS that checks its arguments. runtime.cpp passes the calls on to here."""

import ctypes
import os
from ctypes import c_float, c_int, c_longlong, c_void_p

import numpy as np

from . import cuda

_INVALID_VALUE, _FAILED = 7, 13
_FLOAT, _TF32 = 68, 77


class Handle(ctypes.Structure):
    _fields_ = ("stream", c_void_p), ("workspace", c_void_p)


def _matrices(address, shape, steps):
    size = 1 + sum((size - 1) * step for size, step in zip(shape, steps, strict=True))
    flat = np.frombuffer((c_float * size).from_address(address), np.float32)
    return np.lib.stride_tricks.as_strided(flat, shape, [4 * step for step in steps])


_MATRIX = c_void_p, c_int, c_int, c_longlong


@ctypes.CFUNCTYPE(c_int, ctypes.POINTER(Handle), *[c_int] * 5, c_float, *_MATRIX * 2, c_float, *_MATRIX, c_int, c_int)
def multiply(handle, turn_a, turn_b, m, n, k, alpha, *others):
    matrices, beta, (count, compute) = (others[:4], others[4:8], others[9:13]), others[8], others[13:]
    shapes = (k, m) if turn_a else (m, k), (n, k) if turn_b else (k, n), (m, n)
    _, types, leading, hops = zip(*matrices, strict=True)
    if {turn_a, turn_b} - {0, 1} or any(step < rows for step, (rows, _) in zip(leading, shapes, strict=True)):
        return _INVALID_VALUE
    if (count > 1 and not hops[2]) or any(types) or compute not in (_FLOAT, _TF32):
        return _INVALID_VALUE
    if os.environ.get("STRICT_CUPY_FAULT") == "product":
        alpha *= 2

    def work():
        left, right, out = (
            _matrices(address, (count, *shape), (hop, 1, step))
            for (address, _, step, hop), shape in zip(matrices, shapes, strict=True)
        )
        if compute == _TF32:
            left, right = ((one.view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32) for one in (left, right))
        with np.errstate(all="ignore"):
            product = alpha * ((left.swapaxes(1, 2) if turn_a else left) @ (right.swapaxes(1, 2) if turn_b else right))
            out[...] = product + beta * out if beta else product

    try:
        if not handle.contents.workspace:
            cuda.refuse_in_capture("cuBLAS would allocate a workspace")
        cuda.enqueue(work, handle.contents.stream or 0)
    except RuntimeError:
        return _FAILED
    return 0

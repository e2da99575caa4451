"""BLAS's matrix product, callable from kernels with any row stride and with accumulation."""

from __future__ import annotations

from typing import Any

import scipy.linalg.cython_blas  # type: ignore[import-untyped]  # noqa: F401
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from ..backend import Array
from .jit import helper

# Cached kernels find the routine by name, since its address differs in each process.
_SYMBOL = "gradwire_sgemm"
binding.add_symbol(_SYMBOL, get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))


def _call_sgemm(typing_context: Any, arguments: Any) -> tuple[Any, Any]:
    letter, size, scalar, address = types.int8, types.int32, types.float32, types.uintp
    layout = (letter, letter, size, size, size, scalar, address, size, address, size, scalar, address, size)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        passed = []
        for value, given, wanted in zip(cgutils.unpack_tuple(builder, values[0]), arguments, layout, strict=True):
            converted = context.cast(builder, value, given, wanted)
            if wanted is address:
                passed.append(builder.inttoptr(converted, pointer))
            else:  # Fortran takes everything by reference.
                passed.append(builder.bitcast(cgutils.alloca_once_value(builder, converted), pointer))
        prototype = ir.FunctionType(ir.VoidType(), [pointer] * len(layout))
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, _SYMBOL), passed)

    return types.void(arguments), generate


_sgemm = intrinsic(_call_sgemm)
_PLAIN, _TRANSPOSED = ord("N"), ord("T")


@helper
def _row_stride(matrix: Array) -> int:
    # NumPy may report any stride for a single row.
    return int(max(matrix.strides[0] // 4, matrix.shape[1]))


@helper
def multiply(a: Array, transpose_a: bool, b: Array, transpose_b: bool, out: Array, keep: float) -> None:
    """out = a @ b + keep · out, on matrices whose rows are contiguous."""
    depth = a.shape[0] if transpose_a else a.shape[1]
    # BLAS reads columns where we hold rows, so it is asked for outᵀ = bᵀ @ aᵀ.
    _sgemm(
        (
            _TRANSPOSED if transpose_b else _PLAIN,
            _TRANSPOSED if transpose_a else _PLAIN,
            out.shape[1],
            out.shape[0],
            depth,
            1.0,
            b.ctypes.data,
            _row_stride(b),
            a.ctypes.data,
            _row_stride(a),
            keep,
            out.ctypes.data,
            _row_stride(out),
        )
    )

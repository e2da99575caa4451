"""Passing a kernel's arguments through plain memory: eight bytes for each number, address, size and stride."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

_WORD = ir.IntType(64)


def _words(argument: Any) -> Iterator[int]:
    if isinstance(argument, np.ndarray):
        yield from (argument.ctypes.data, *argument.shape, *argument.strides)
    elif isinstance(argument, tuple):
        for item in argument:
            yield from _words(item)
    elif isinstance(argument, float | np.floating):
        yield int(np.float64(argument).view(np.int64))
    else:
        yield int(argument)


def pack(arguments: tuple[Any, ...]) -> NDArray[np.int64]:
    """The block holds addresses, so the arrays must outlive it."""
    return np.fromiter(_words(arguments), np.int64)


def unpacker(argument_types: tuple[Any, ...]) -> Any:
    """For compiled code: a function from the address of a block to the arguments that were packed into it."""
    whole = types.Tuple(argument_types)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block, places = builder.inttoptr(values[0], _WORD.as_pointer()), count()

        def word() -> Any:
            return builder.load(builder.gep(block, [_WORD(next(places))]))

        def read(kind: Any) -> Any:
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder)
                data = builder.inttoptr(word(), array.data.type)
                shape, strides = ([word() for _ in range(kind.ndim)] for _ in range(2))
                size = kind.dtype.bitwidth // 8
                context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
                return array._getvalue()
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [read(item) for item in kind])
            if isinstance(kind, types.Float):
                return context.cast(builder, builder.bitcast(word(), ir.DoubleType()), types.float64, kind)
            return context.cast(builder, word(), types.int64, kind)

        return read(whole)

    return intrinsic(lambda typing_context, address: (whole(types.intp), generate))


def _call_entry(typing_context: Any, entry: Any, task: Any, tasks: Any, arguments: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.call(builder.inttoptr(values[0], ir.FunctionType(ir.VoidType(), [_WORD] * 3).as_pointer()), values[1:])

    return types.void(types.intp, types.intp, types.intp, types.intp), generate


call_entry = intrinsic(_call_entry)

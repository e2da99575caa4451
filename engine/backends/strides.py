"""Strided views for the tuned back ends, on NumPy or CuPy arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate

from ..graph import Op, ops
from .backend import Array

COPY_OPS = ops.Constant, ops.Assign, ops.Slice, ops.Permute, ops.Pad, ops.Concatenate, ops.Roll


def coalesce_axes(shape: Sequence[int], arrays: Sequence[Array], skipped: int = 0) -> tuple[list[int], list[list[int]]]:
    """Broadcast arrays to `shape`, and merge neighbouring axes wherever all arrays allow it.

    Returns the sizes of the remaining axes and, for each axis, each array's stride in elements. The last `skipped` axes
    of the arrays are ignored.
    """
    sizes, steps = list[int](), list[list[int]]()
    for axis, size in enumerate(shape, start=-len(shape) - skipped):
        own = [
            one.strides[axis] // one.dtype.itemsize if -axis <= one.ndim and one.shape[axis] > 1 else 0
            for one in arrays
        ]
        if size > 1 and sizes and steps[-1] == [step * size for step in own]:
            sizes[-1], steps[-1] = sizes[-1] * size, own
        elif size > 1:
            sizes.append(size)
            steps.append(own)
    return (sizes, steps) if sizes else ([1], [[1] * len(arrays)])


def _sliced(array: Array, axis: int, start: int, stop: int | None = None) -> Array:
    return array[(slice(None),) * axis + (slice(start, stop),)]


def copy_pairs(op: Op, *arrays: Array) -> Iterator[tuple[Array | float, Array]]:
    """Express one of `COPY_OPS` as pairs of a source, which is a view or a constant, and a target view."""
    first, out = arrays[0], arrays[-1]
    match op:
        case ops.Constant():
            yield float(op.value), out
        case ops.Assign():
            yield out, first
        case ops.Slice():
            yield _sliced(first, op.axis, op.start, op.stop), out
        case ops.Permute():
            yield first.transpose(op.order), out
        case ops.Roll():
            wrapped = op.shift % len(out)
            yield first[: len(out) - wrapped], out[wrapped:]
            yield first[len(out) - wrapped :], out[:wrapped]
        case ops.Pad():
            end = op.before + first.shape[op.axis]
            yield float(op.value), _sliced(out, op.axis, 0, op.before)
            yield first, _sliced(out, op.axis, op.before, end)
            yield float(op.value), _sliced(out, op.axis, end)
        case ops.Concatenate():
            for part, end in zip(arrays, accumulate(part.shape[op.axis] for part in arrays[:-1]), strict=False):
                yield part, _sliced(out, op.axis, end - part.shape[op.axis], end)

"""Arithmetic, reductions, rearrangements and matrix products."""

from __future__ import annotations

import math
from typing import Any

from ...graph import ops
from .registry import kernel


def rows(x: Any) -> Any:
    """View an array as a matrix whose columns are its last axis."""
    return x.reshape(-1, x.shape[-1])


@kernel(ops.Constant)
def constant(op: ops.Constant, xp: Any) -> float:
    return op.value


@kernel(ops.Constants)
def constants(op: ops.Constants, xp: Any) -> Any:
    return xp.array(op.values)


@kernel(ops.Assign)
def assign(op: ops.Assign, xp: Any, state: Any, value: Any) -> tuple[()]:
    state[...] = value
    return ()


@kernel(ops.Add)
def add(op: ops.Add, xp: Any, left: Any, right: Any) -> Any:
    return left + right


@kernel(ops.Subtract)
def subtract(op: ops.Subtract, xp: Any, left: Any, right: Any) -> Any:
    return left - right


@kernel(ops.Multiply)
def multiply(op: ops.Multiply, xp: Any, left: Any, right: Any) -> Any:
    return left * right


@kernel(ops.Exceeds)
def exceeds(op: ops.Exceeds, xp: Any, left: Any, right: Any) -> Any:
    return (left > right).astype(left.dtype)


@kernel(ops.Clamp)
def clamp(op: ops.Clamp, xp: Any, x: Any) -> Any:
    return xp.minimum(xp.maximum(x, op.low), op.high)


@kernel(ops.StopGradient)
def stop_gradient(op: ops.StopGradient, xp: Any, x: Any) -> Any:
    return x


@kernel(ops.Affine)
def affine(op: ops.Affine, xp: Any, x: Any) -> Any:
    return x * op.scale + op.shift


@kernel(ops.Power)
def power(op: ops.Power, xp: Any, x: Any) -> Any:
    return x**op.exponent


@kernel(ops.Reduce)
def reduce(op: ops.Reduce, xp: Any, x: Any) -> Any:
    return x.mean(axis=op.axes) if op.mean else x.sum(axis=op.axes)


@kernel(ops.Spread)
def spread(op: ops.Spread, xp: Any, x: Any) -> Any:
    kept = x.reshape(op.kept_shape)
    return kept / math.prod(op.shape[axis] for axis in op.axes) if op.mean else kept


@kernel(ops.Concatenate)
def concatenate(op: ops.Concatenate, xp: Any, *parts: Any) -> Any:
    return xp.concatenate(parts, axis=op.axis)


@kernel(ops.Slice)
def slice_(op: ops.Slice, xp: Any, x: Any) -> Any:
    return x[(slice(None),) * op.axis + (slice(op.start, op.stop),)]


@kernel(ops.Pad)
def pad(op: ops.Pad, xp: Any, x: Any) -> Any:
    before, after = (
        xp.full((*x.shape[: op.axis], size, *x.shape[op.axis + 1 :]), op.value, x.dtype)
        for size in (op.before, op.after)
    )
    return xp.concatenate([before, x, after], axis=op.axis)


@kernel(ops.Roll)
def roll(op: ops.Roll, xp: Any, x: Any) -> Any:
    return xp.concatenate([x[-op.shift % len(x) :], x[: -op.shift % len(x)]], axis=0)


@kernel(ops.Permute)
def permute(op: ops.Permute, xp: Any, x: Any) -> Any:
    return x.transpose(op.order)


@kernel(ops.MatMul)
def matmul(op: ops.MatMul, xp: Any, left: Any, right: Any) -> Any:
    return xp.matmul(
        left.swapaxes(-1, -2) if op.flip_left else left, right.swapaxes(-1, -2) if op.flip_right else right
    )


@kernel(ops.Project)
def project(op: ops.Project, xp: Any, x: Any, matrix: Any) -> Any:
    product = xp.matmul(rows(x), matrix.T if op.transposed else matrix)
    return product.reshape(*x.shape[:-1], -1)


@kernel(ops.Outer)
def outer(op: ops.Outer, xp: Any, left: Any, right: Any) -> Any:
    return xp.matmul(rows(left).T, rows(right))

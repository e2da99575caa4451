"""The ONNX forms of arithmetic, rearranging, normalising and random draws."""

from __future__ import annotations

import math

import numpy as np

from ....engine.graph import BATCH, Op, Value, ops
from .writer import FROM_PLANES, Planar, Writer, rule

_BINARY = {ops.Add: "Add", ops.Subtract: "Sub", ops.Multiply: "Mul"}


def _as_bias(writer: Writer, x: Value, bias: Value) -> str | None:
    """Fold a bias into the product that has just been written, if nothing else reads that. Returns its name if so."""
    nodes = writer.sheet.nodes
    if bias not in writer.known or x in writer.known or bias.shape != x.shape[-1:] or writer.reads[x] > 1 or not nodes:
        return None
    name, last = writer.planar(x) if writer.is_planar(x) else writer.plain(x), nodes[-1]
    if last.op_type not in ("Conv", "ConvTranspose", "Gemm") or len(last.input) > 2 or last.output[0] != name:
        return None
    last.input.append(writer.plain(bias))
    return name if last.op_type == "Gemm" else Planar(name)


@rule(*_BINARY)
def binary(op: Op, writer: Writer, left: Value, right: Value) -> str:
    if isinstance(op, ops.Add) and (joined := _as_bias(writer, left, right)):
        return joined
    names, layout = writer.alike(left, right)
    return layout(writer.sheet(_BINARY[type(op)], *names))  # type: ignore[index]


@rule(ops.Exceeds)
def exceeds(op: Op, writer: Writer, left: Value, right: Value) -> str:
    names, layout = writer.alike(left, right)
    return layout(writer.sheet.cast(writer.sheet("Greater", *names), np.float32))


@rule(ops.Affine, ops.Power, ops.Clamp, ops.StopGradient, ops.Rectify, ops.Curve)
def by_place(op: Op, writer: Writer, value: Value) -> str:
    ((x,), layout), sheet = writer.alike(value), writer.sheet
    match op:
        case ops.Affine(scale, shift):
            x = x if scale == 1 else sheet("Mul", x, float(scale))
            x = x if shift == 0 else sheet("Add", x, float(shift))
        case ops.Power(exponent):
            x = sheet("Pow", x, float(exponent))
        case ops.Clamp(low, high):
            x = sheet("Clip", x, float(low), float(high))
        case ops.Rectify(slope):
            x = sheet("LeakyRelu", x, alpha=float(slope)) if slope else sheet("Relu", x)
        case ops.Curve("silu"):
            x = sheet("Mul", x, sheet("Sigmoid", x))
        case ops.Curve(function):
            x = sheet(function.capitalize(), x)
        case _:
            x = sheet("Identity", x)
    return layout(x)


@rule(ops.Softmax)
def softmax(op: Op, writer: Writer, value: Value) -> str:
    (x,), layout = writer.alike(value)
    return layout(writer.sheet("Softmax", x, axis=1 if layout is Planar else -1))


@rule(ops.SoftmaxLoss)
def softmax_loss(op: Op, writer: Writer, scores: Value, labels: Value) -> list[str]:
    sheet = writer.sheet
    logs, places = sheet("LogSoftmax", writer.plain(scores), axis=-1), sheet("Unsqueeze", writer.plain(labels), [-1])
    return [sheet("Neg", sheet("Squeeze", sheet("GatherElements", logs, places, axis=-1), [-1])), sheet("Exp", logs)]


@rule(ops.Reduce)
def reduce(op: ops.Reduce, writer: Writer, x: Value) -> str:
    if not op.axes:
        return writer.sheet("Identity", writer.plain(x))
    if writer.is_planar(x) and op.mean and sorted(op.axes) == [1, 2]:
        return writer.sheet("Flatten", writer.sheet("GlobalAveragePool", writer.planar(x)))
    return writer.sheet("ReduceMean" if op.mean else "ReduceSum", writer.plain(x), op.axes, keepdims=0)


@rule(ops.Spread)
def spread(op: ops.Spread, writer: Writer, x: Value) -> str:
    sheet = writer.sheet
    repeated = sheet("Expand", sheet.reshape(writer.plain(x), op.kept_shape), sheet.sizes(op.shape))
    if not op.mean:
        return repeated
    count = sheet("ReduceProd", sheet.sizes(tuple(op.shape[axis] for axis in op.axes)), keepdims=0)
    return sheet("Div", repeated, sheet.cast(count, np.float32))


@rule(ops.Project)
def project(op: ops.Project, writer: Writer, x: Value, matrix: Value) -> str:
    if len(x.shape) == 2:
        return writer.sheet("Gemm", writer.plain(x), writer.plain(matrix), transB=int(op.transposed))
    if writer.is_planar(x):
        filters = writer.arranged(matrix, (0, 1, 2, 3) if op.transposed else (1, 0, 2, 3), (*matrix.shape, 1, 1))
        return Planar(writer.sheet("Conv", writer.planar(x), filters, kernel_shape=(1, 1)))
    right = writer.arranged(matrix, (1, 0)) if op.transposed else writer.plain(matrix)
    return writer.sheet("MatMul", writer.plain(x), right)


@rule(ops.MatMul)
def matmul(op: ops.MatMul, writer: Writer, left: Value, right: Value) -> str:
    def side(value: Value, flipped: bool) -> str:
        *others, rows, columns = range(len(value.shape))
        return writer.arranged(value, (*others, columns, rows)) if flipped else writer.plain(value)

    return writer.sheet("MatMul", side(left, op.flip_left), side(right, op.flip_right))


@rule(ops.Reshape)
def reshape(op: ops.Reshape, writer: Writer, x: Value) -> str:
    single = writer.is_planar(x) and x.shape[1:3] == (1, 1)
    return writer.sheet.reshape(writer.planar(x) if single else writer.plain(x), op.shape)


@rule(ops.Permute)
def permute(op: ops.Permute, writer: Writer, x: Value) -> str:
    return writer.arranged(x, op.order)


@rule(ops.Concatenate, ops.Slice, ops.Pad)
def along_axis(op: ops.Concatenate | ops.Slice | ops.Pad, writer: Writer, *values: Value) -> str:
    (names, layout), sheet = writer.alike(*values), writer.sheet
    axis = FROM_PLANES[op.axis] if layout is Planar else op.axis
    if isinstance(op, ops.Concatenate):
        return layout(sheet("Concat", *names, axis=axis))
    if isinstance(op, ops.Slice):
        return layout(sheet.cut(names[0], axis, op.start, op.stop))
    return layout(sheet("Pad", names[0], [op.before, op.after], float(op.value), [axis]))


@rule(ops.Standardize)
def standardize(op: ops.Standardize, writer: Writer, value: Value) -> str:
    sheet, rank = writer.sheet, len(value.shape)
    if op.centred and op.axes == (rank - 1,):
        return sheet("LayerNormalization", writer.plain(value), np.ones(value.shape[-1]), epsilon=float(op.epsilon))
    (x,), layout = writer.alike(value)
    axes = [FROM_PLANES[axis] for axis in op.axes] if layout is Planar else op.axes
    x = sheet("Sub", x, sheet("ReduceMean", x, axes)) if op.centred else x
    square = sheet("Add", sheet("ReduceMean", sheet("Mul", x, x), axes), float(op.epsilon))
    return layout(sheet("Div", x, sheet("Sqrt", square)))


@rule(ops.Uniform, ops.Normal, ops.DropoutMask)
def draw(op: ops.Draw, writer: Writer, key: Value) -> str:
    sheet, once = writer.sheet, [1 if size == BATCH else size for size in op.shape]
    like = sheet("ConstantOfShape", sheet.sizes(op.shape))
    if isinstance(op, ops.Normal):
        drawn = sheet("RandomNormalLike", like)
    else:
        drawn = sheet("RandomUniformLike", like, low=2.0**-24, high=1 - 2.0**-24)
    if isinstance(op, ops.DropoutMask):
        drawn = sheet("Div", sheet.cast(sheet("GreaterOrEqual", drawn, float(op.rate)), np.float32), 1.0 - op.rate)
    about = "Optional: numbers that stand in for this draw, except where they are NaN."
    given = writer.noise[op.stream] = sheet.input(op.stream, np.float32, op.shape, about, np.full(once, math.nan))
    return sheet("Where", sheet("IsNaN", given), drawn, given)

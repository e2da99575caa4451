"""The ONNX forms of arithmetic, rearranging, normalising and random draws."""

from __future__ import annotations

import math

import numpy as np

from ....engine.graph import BATCH, Op, Value, ops
from .writer import FROM_PLANES, OnnxWriter, Planar, rule

_BINARY = {ops.Add: "Add", ops.Subtract: "Sub", ops.Multiply: "Mul"}


def _as_bias(writer: OnnxWriter, x: Value, bias: Value) -> str | None:
    """Fold a bias into the product that has just been written, if nothing else reads that. Returns its name if so."""
    nodes = writer.graph.nodes
    if bias not in writer.known or x in writer.known or bias.shape != x.shape[-1:] or writer.reads[x] > 1 or not nodes:
        return None
    name, last = writer.planar(x) if writer.is_planar(x) else writer.plain(x), nodes[-1]
    if last.op_type not in ("Conv", "ConvTranspose", "Gemm") or len(last.input) > 2 or last.output[0] != name:
        return None
    last.input.append(writer.plain(bias))
    return name if last.op_type == "Gemm" else Planar(name)


@rule(*_BINARY)
def binary(op: Op, writer: OnnxWriter, left: Value, right: Value) -> str:
    if isinstance(op, ops.Add) and (joined := _as_bias(writer, left, right)):
        return joined
    names, layout = writer.alike(left, right)
    return layout(writer.graph(_BINARY[type(op)], *names))  # type: ignore[index]


@rule(ops.Exceeds)
def exceeds(op: Op, writer: OnnxWriter, left: Value, right: Value) -> str:
    names, layout = writer.alike(left, right)
    return layout(writer.graph.cast(writer.graph("Greater", *names), np.float32))


@rule(ops.Affine, ops.Power, ops.Clamp, ops.StopGradient, ops.Rectify, ops.Curve)
def elementwise(op: Op, writer: OnnxWriter, value: Value) -> str:
    ((x,), layout), graph = writer.alike(value), writer.graph
    match op:
        case ops.Affine(scale, shift):
            x = x if scale == 1 else graph("Mul", x, float(scale))
            x = x if shift == 0 else graph("Add", x, float(shift))
        case ops.Power(exponent):
            x = graph("Pow", x, float(exponent))
        case ops.Clamp(low, high):
            x = graph("Clip", x, float(low), float(high))
        case ops.Rectify(slope):
            x = graph("LeakyRelu", x, alpha=float(slope)) if slope else graph("Relu", x)
        case ops.Curve("silu"):
            x = graph("Mul", x, graph("Sigmoid", x))
        case ops.Curve(function):
            x = graph(function.capitalize(), x)
        case _:
            x = graph("Identity", x)
    return layout(x)


@rule(ops.Softmax)
def softmax(op: Op, writer: OnnxWriter, value: Value) -> str:
    (x,), layout = writer.alike(value)
    return layout(writer.graph("Softmax", x, axis=1 if layout is Planar else -1))


@rule(ops.SoftmaxLoss)
def softmax_loss(op: Op, writer: OnnxWriter, scores: Value, labels: Value) -> list[str]:
    graph = writer.graph
    logs, places = graph("LogSoftmax", writer.plain(scores), axis=-1), graph("Unsqueeze", writer.plain(labels), [-1])
    return [graph("Neg", graph("Squeeze", graph("GatherElements", logs, places, axis=-1), [-1])), graph("Exp", logs)]


@rule(ops.Reduce)
def reduce(op: ops.Reduce, writer: OnnxWriter, x: Value) -> str:
    if not op.axes:
        return writer.graph("Identity", writer.plain(x))
    if writer.is_planar(x) and op.mean and sorted(op.axes) == [1, 2]:
        return writer.graph("Flatten", writer.graph("GlobalAveragePool", writer.planar(x)))
    return writer.graph("ReduceMean" if op.mean else "ReduceSum", writer.plain(x), op.axes, keepdims=0)


@rule(ops.Spread)
def spread(op: ops.Spread, writer: OnnxWriter, x: Value) -> str:
    graph = writer.graph
    shape = op.shape
    if BATCH in op.kept_shape:  # A size of 1 leaves the batch as it is, and OpenCV 4 needs constant sizes.
        shape = tuple(1 if size == BATCH else size for size in shape)
    repeated = graph("Expand", graph.reshape(writer.plain(x), op.kept_shape), graph.sizes(shape))
    if not op.mean:
        return repeated
    count = graph("ReduceProd", graph.sizes(tuple(op.shape[axis] for axis in op.axes)), keepdims=0)
    return graph("Div", repeated, graph.cast(count, np.float32))


@rule(ops.Project)
def project(op: ops.Project, writer: OnnxWriter, x: Value, matrix: Value) -> str:
    if len(x.shape) == 2:
        return writer.graph("Gemm", writer.plain(x), writer.plain(matrix), transB=int(op.transposed))
    if writer.is_planar(x):
        filters = writer.arranged(matrix, (0, 1, 2, 3) if op.transposed else (1, 0, 2, 3), (*matrix.shape, 1, 1))
        return Planar(writer.graph("Conv", writer.planar(x), filters, kernel_shape=(1, 1)))
    right = writer.arranged(matrix, (1, 0)) if op.transposed else writer.plain(matrix)
    return writer.graph("MatMul", writer.plain(x), right)


@rule(ops.MatMul)
def matmul(op: ops.MatMul, writer: OnnxWriter, left: Value, right: Value) -> str:
    def side(value: Value, flipped: bool) -> str:
        *others, rows, columns = range(len(value.shape))
        return writer.arranged(value, (*others, columns, rows)) if flipped else writer.plain(value)

    return writer.graph("MatMul", side(left, op.flip_left), side(right, op.flip_right))


@rule(ops.Reshape)
def reshape(op: ops.Reshape, writer: OnnxWriter, x: Value) -> str:
    single = writer.is_planar(x) and x.shape[1:3] == (1, 1)
    return writer.graph.reshape(writer.planar(x) if single else writer.plain(x), op.shape)


@rule(ops.Permute)
def permute(op: ops.Permute, writer: OnnxWriter, x: Value) -> str:
    return writer.arranged(x, op.order)


@rule(ops.Concatenate, ops.Slice, ops.Pad)
def along_axis(op: ops.Concatenate | ops.Slice | ops.Pad, writer: OnnxWriter, *values: Value) -> str:
    (names, layout), graph = writer.alike(*values), writer.graph
    axis = FROM_PLANES[op.axis] if layout is Planar else op.axis
    if isinstance(op, ops.Concatenate):
        return layout(graph("Concat", *names, axis=axis))
    if isinstance(op, ops.Slice):
        return layout(graph.cut(names[0], axis, op.start, op.stop))
    return layout(graph.pad(names[0], len(values[0].shape), {axis: (op.before, op.after)}, op.value))


@rule(ops.Standardize)
def standardize(op: ops.Standardize, writer: OnnxWriter, value: Value) -> str:
    graph, rank = writer.graph, len(value.shape)
    if op.centred and op.axes == (rank - 1,):
        return graph("LayerNormalization", writer.plain(value), np.ones(value.shape[-1]), epsilon=float(op.epsilon))
    (x,), layout = writer.alike(value)
    axes = [FROM_PLANES[axis] for axis in op.axes] if layout is Planar else op.axes
    x = graph("Sub", x, graph("ReduceMean", x, axes)) if op.centred else x
    square = graph("Add", graph("ReduceMean", graph("Mul", x, x), axes), float(op.epsilon))
    return layout(graph("Div", x, graph("Sqrt", square)))


@rule(ops.Uniform, ops.Normal, ops.DropoutMask)
def draw(op: ops.Draw, writer: OnnxWriter, key: Value) -> str:
    if op.stream in writer.noise:
        return writer.noise[op.stream]
    graph, once = writer.graph, [1 if size == BATCH else size for size in op.shape]
    like = graph("ConstantOfShape", graph.sizes(op.shape))
    if isinstance(op, ops.Normal):
        drawn = graph("RandomNormalLike", like)
    else:
        drawn = graph("RandomUniformLike", like, low=2.0**-24, high=1 - 2.0**-24)
    if isinstance(op, ops.DropoutMask):
        drawn = graph("Div", graph.cast(graph("GreaterOrEqual", drawn, float(op.rate)), np.float32), 1.0 - op.rate)
    about = "Optional: numbers that replace this random sample, except where they are NaN."
    given = writer.noise[op.stream] = graph.input(op.stream, np.float32, op.shape, about, np.full(once, math.nan))
    return graph("Where", graph("IsNaN", given), drawn, given)

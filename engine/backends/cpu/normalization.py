"""Normalisation. Over the batch, each task sums its rows in float64, and the sums are joined in task order."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...graph import ops
from ..backend import Array
from ..reference.arithmetic import rows
from .codegen import DOUBLE, FLOAT, Code, KernelTask, Number, Pointer, Span
from .context import ELEMENT, KernelContext, kernel, padded_size, tuned
from .functions import rectify, rectify_gradient
from .loops import clear, copy, elementwise, times
from .reductions import column_sums, join_totals, row_sums, task_totals

Sums = tuple[Pointer, Number, Number]
"""Two rows for each task, how many tasks there are, and the length of a row."""
Gate = tuple[Pointer, Pointer, Number] | None
"""For a fused rectifier: each channel's scale and bias, which give its input again, and its slope."""


def _gated(upstream: Number, centred: Number, scale: Number, bias: Number, slope: Number) -> Number:
    return rectify_gradient(upstream, (centred * scale + bias).maximum(0), slope)


@kernel
def _moments(
    code: Code,
    task: KernelTask,
    count: Number,
    width: Number,
    x: Pointer,
    centre: Pointer,
    upstream: Pointer | None,
    gate: Gate,
    sums: Sums,
) -> None:
    """For each channel Σ u and Σ u · (x − centre), where u is `upstream` or else x − centre."""

    def terms(row: Number, span: Span) -> list[Number]:
        centred = (x + row * width)[span] - centre[span]
        other = centred if upstream is None else (upstream + row * width)[span]
        other = other if gate is None else _gated(other, centred, gate[0][span], gate[1][span], gate[2])
        return [other, other * centred]

    column_sums(
        code, *task.bounds(count), width, terms, [sums[0] + (2 * task.index + half) * sums[2] for half in (0, 1)]
    )


def _joined(code: Code, width: Number, sums: Sums, count: Number) -> Iterator[tuple[Span, Number, Number]]:
    """Yield each span of channels with the means of its two sums."""
    for span in code.spans(width):
        totals = [code.variable(code.number(0.0).to(DOUBLE), span.lanes) for _ in range(2)]
        for part in code.range(sums[1]):
            for half, total in enumerate(totals):
                total.now += (sums[0] + (2 * part + half) * sums[2])[span]
        yield span, totals[0].now / count.to(DOUBLE), totals[1].now / count.to(DOUBLE)


@kernel
def _statistics(
    code: Code,
    task: KernelTask,
    count: Number,
    width: Number,
    x: Pointer,
    sums: Sums,
    rates: Sequence[Number],
    arrays: Sequence[Pointer],
) -> None:
    epsilon, momentum, unbiased = rates
    gain, old_mean, old_variance, mean, inverse, new_mean, new_variance, scale = arrays
    for span, plain, square in _joined(code, width, sums, count):
        variance = abs(square - plain * plain).to(FLOAT)
        mean[span], inverse[span] = x[span] + plain.to(FLOAT), 1 / (variance + epsilon).sqrt()
        new_mean[span] = old_mean[span] + momentum * (mean[span] - old_mean[span])
        new_variance[span] = old_variance[span] + momentum * (variance * unbiased - old_variance[span])
        scale[span] = gain[span] * inverse[span]


@kernel
def _slopes(code: Code, task: KernelTask, count: Number, width: Number, sums: Sums, arrays: Sequence[Pointer]) -> None:
    inverse, of_gain, of_bias, shift, stretch = arrays
    for span, plain, crossed in _joined(code, width, sums, count):
        shift[span], stretch[span] = plain, crossed.to(FLOAT) * inverse[span] * inverse[span]
        of_bias[span], of_gain[span] = plain * count.to(DOUBLE), (crossed * count.to(DOUBLE)).to(FLOAT) * inverse[span]


def _normalized(
    place: Number, x: Number, mean: Number, scale: Number, bias: Number, slope: Number | None
) -> list[Number]:
    found = (x - mean) * scale + bias
    return [found if slope is None else rectify(found, slope)]


def _input_gradient(
    place: Number,
    upstream: Number,
    x: Number,
    mean: Number,
    scale: Number,
    shift: Number,
    stretch: Number,
    *gate: Number,
) -> list[Number]:
    upstream = _gated(upstream, x - mean, scale, *gate) if gate else upstream
    return [(upstream - shift - (x - mean) * stretch) * scale]


def _sums(context: KernelContext, x: Array) -> tuple[Array, int, int]:
    tasks, stride = context.tasks(ELEMENT * x.size, len(x)), padded_size(x.shape[1])
    return context.scratch(tasks, 2, stride, dtype=np.float64), tasks, stride


@tuned(ops.BatchNorm, ops.RectifiedBatchNorm)
def batch_norm(
    op: ops.BatchNorm | ops.RectifiedBatchNorm,
    context: KernelContext,
    x: Array,
    gain: Array,
    bias: Array,
    *others: Array,
) -> None:
    old_mean, old_variance, out, mean, *found = others
    x = rows(x)
    count, width = x.shape
    sums, scale = _sums(context, x), context.scratch(len(gain))
    rates = float(op.epsilon), float(op.momentum) if count > 1 else 0.0, count / max(count - 1, 1)
    # Measuring from the first row keeps the variance exact when the mean is far from 0.
    context.run(_moments, sums[1], count, width, x, x, None, None, sums)
    context.run(_statistics, 1, count, width, x, sums, rates, (gain, old_mean, old_variance, mean, *found, scale))
    slope = float(op.slope) if isinstance(op, ops.RectifiedBatchNorm) else None
    elementwise(context, _normalized, [x, mean, scale, bias], [rows(out)], slope)


@tuned(ops.BatchNormGradient, ops.RectifiedBatchNormGradient)
def batch_norm_gradient(
    op: ops.BatchNormGradient | ops.RectifiedBatchNormGradient,
    context: KernelContext,
    upstream: Array,
    x: Array,
    *others: Array,
) -> None:
    gain, mean, inverse, *bias, out, of_gain, of_bias = others
    x = rows(x)
    count, width = x.shape
    sums = _sums(context, x)
    scale, shift, stretch = context.scratch(3, len(gain))
    slope = [float(op.slope)] if isinstance(op, ops.RectifiedBatchNormGradient) else []
    elementwise(context, times, [gain, inverse], [scale])
    context.run(_moments, sums[1], count, width, x, mean, upstream, (scale, *bias, *slope) if slope else None, sums)
    context.run(_slopes, 1, count, width, sums, (inverse, of_gain, of_bias, shift, stretch))
    elementwise(context, _input_gradient, [rows(upstream), x, mean, scale, shift, stretch, *bias], [rows(out)], *slope)


@kernel
def _standardize(
    code: Code,
    task: KernelTask,
    count: Number,
    width: Number,
    centred: bool,
    epsilon: Number,
    x: Pointer,
    out: Pointer,
    inverses: Pointer,
    affine: Sequence[Pointer],
) -> None:
    """`affine` is nothing, or the gain, the bias and where the means go."""
    share = 1 / width.to(FLOAT)
    for row in task.share(count):
        given, result = x + row * width, out + row * width
        mean = row_sums(code, width, lambda span: [given[span]])[0] * share if centred else code.number(0.0)
        (square,) = row_sums(code, width, lambda span: [(given[span] - mean) * (given[span] - mean)])
        inverses[row] = inverse = 1 / (square * share + epsilon).sqrt()
        for span in code.spans(width):
            found = (given[span] - mean) * inverse
            result[span] = found * affine[0][span] + affine[1][span] if affine else found
        if affine:
            affine[2][row] = mean


@kernel
def _standardize_back(
    code: Code,
    task: KernelTask,
    count: Number,
    width: Number,
    centred: bool,
    upstream: Pointer,
    kept: Pointer,
    inverses: Pointer,
    out: Pointer,
    affine: Sequence[Pointer],
    stride: Number,
) -> None:
    """`kept` is the result. Or it is the input, and `affine` has the gain, the means, and each task's two totals."""
    share, totals = 1 / width.to(FLOAT), [total + task.index * stride for total in affine[2:]]
    for total in totals:
        clear(code, total, width)
    for row in task.share(count):
        arriving, own = upstream + row * width, kept + row * width
        inverse = inverses[row]
        mean = affine[1][row] if affine else 0.0

        def pair(span: Span) -> tuple[Number, Number]:
            if affine:
                return arriving[span] * affine[0][span], (own[span] - mean) * inverse
            return arriving[span], own[span]

        def terms(span: Span) -> list[Number]:
            gradient, normal = pair(span)
            return [gradient, gradient * normal]

        shift, stretch = row_sums(code, width, terms, 2)
        for span in code.spans(width):
            (gradient, normal), plain = pair(span), arriving[span]
            (out + row * width)[span] = (
                gradient - shift * (share if centred else 0.0) - normal * (stretch * share)
            ) * inverse
            if affine:
                totals[0][span] += plain * normal
                totals[1][span] += plain


def _in_rows(
    context: KernelContext, axes: Sequence[int], given: Sequence[Array], out: Array
) -> Iterator[tuple[int, tuple[int, int], list[Array]]]:
    """Yield once the tasks, the shape as a matrix, and the arrays with `axes` last. They are copied if need be."""
    views = [np.moveaxis(array, axes, range(-len(axes), 0)) for array in (*given, out)]
    ordered = views if views[0].flags.c_contiguous else [context.scratch(*view.shape) for view in views]
    if ordered is not views:
        for view, buffer in zip(views[:-1], ordered, strict=False):
            copy(context, view, buffer)
    width = math.prod(out.shape[axis] for axis in axes)
    yield context.tasks(2 * ELEMENT * out.size, out.size // width), (out.size // width, width), ordered
    if ordered is not views:
        copy(context, ordered[-1], views[-1])


@tuned(ops.Standardize)
def standardize(op: ops.Standardize, context: KernelContext, x: Array, out: Array, inverses: Array) -> None:
    for tasks, shape, arrays in _in_rows(context, op.axes, [x], out):
        context.run(_standardize, tasks, *shape, op.centred, float(op.epsilon), *arrays, inverses, ())


@tuned(ops.StandardizeGradient)
def standardize_gradient(
    op: ops.StandardizeGradient, context: KernelContext, upstream: Array, result: Array, inverses: Array, out: Array
) -> None:
    for tasks, shape, arrays in _in_rows(context, op.axes, [upstream, result], out):
        context.run(_standardize_back, tasks, *shape, op.centred, *arrays[:2], inverses, arrays[2], (), 0)


@tuned(ops.LayerNorm)
def layer_norm(
    op: ops.LayerNorm,
    context: KernelContext,
    x: Array,
    gain: Array,
    bias: Array,
    out: Array,
    means: Array,
    inverses: Array,
) -> None:
    tasks = context.tasks(2 * ELEMENT * x.size, means.size)
    context.run(_standardize, tasks, *rows(x).shape, True, float(op.epsilon), x, out, inverses, (gain, bias, means))


@tuned(ops.LayerNormGradient)
def layer_norm_gradient(
    op: ops.LayerNormGradient,
    context: KernelContext,
    upstream: Array,
    x: Array,
    gain: Array,
    means: Array,
    inverses: Array,
    out: Array,
    *found: Array,
) -> None:
    tasks = context.tasks(2 * ELEMENT * x.size, means.size)
    totals = [task_totals(context, tasks, one) for one in found]
    affine, stride = (gain, means, *totals), totals[0].shape[1]
    context.run(_standardize_back, tasks, *rows(x).shape, True, upstream, x, inverses, out, affine, stride)
    for total, one in zip(totals, found, strict=True):
        join_totals(context, total, one)

"""Matrix products, sums, softmax and attention."""

from __future__ import annotations

import math

from ...graph import ops
from ..backend import Array
from ..binding import group_members
from ..reference.arithmetic import rows
from .context import TUNED_KERNELS, CudaKernelContext, tuned


def add_bias(context: CudaKernelContext, bias: Array, slope: float, out: Array) -> None:
    """Add a bias to `out` in place, and apply leaky ReLU."""
    axes = {"row": out.size // bias.size, "c": bias.size}
    context.each(axes, "out[i] = rectify(out[i] + bias[c], slope);", out=out, bias=bias, slope=float(slope))


@tuned(ops.Project)
def _project(op: ops.Project, context: CudaKernelContext, x: Array, matrix: Array, out: Array) -> None:
    context.multiply(rows(x), matrix.T if op.transposed else matrix, rows(out))


@tuned(ops.FusedProject)
def _fused_project(
    op: ops.FusedProject, context: CudaKernelContext, x: Array, matrix: Array, bias: Array, out: Array
) -> None:
    _project(op.product, context, x, matrix, out)
    add_bias(context, bias, op.slope, out)


@tuned(ops.Outer)
def _outer(op: ops.Outer, context: CudaKernelContext, left: Array, right: Array, out: Array) -> None:
    context.multiply(rows(left).T, rows(right), out)


@tuned(ops.Siblings)
def _siblings(op: ops.Siblings, context: CudaKernelContext, *arrays: Array) -> None:
    """A captured step pays little for a launch, so only the sum of two products is saved."""
    for step, inputs, out, adds in group_members(op, arrays):
        if adds and isinstance(step, ops.Project):
            context.multiply(rows(inputs[0]), inputs[1].T if step.transposed else inputs[1], rows(out), adds=True)
        else:
            TUNED_KERNELS.apply(step, context, *inputs, out)


@tuned(ops.MatMul)
def _matmul(op: ops.MatMul, context: CudaKernelContext, left: Array, right: Array, out: Array) -> None:
    context.multiply(
        left.swapaxes(-1, -2) if op.flip_left else left, right.swapaxes(-1, -2) if op.flip_right else right, out
    )


@tuned(ops.Reduce)
def _reduce(op: ops.Reduce, context: CudaKernelContext, x: Array, out: Array) -> None:
    count, axes = x.size // out.size, sorted(op.axes) or [0]
    inner = math.prod(x.shape[axes[-1] + 1 :]) if op.axes else 1
    if axes[-1] - axes[0] >= len(axes):
        view, inner = x.transpose([*axes, *(axis for axis in range(x.ndim) if axis not in axes)]), out.size
        x = context.scratch(*view.shape)
        context.copy(view, x)
    scale = 1 / count if op.mean else 1.0
    context.sums(
        (out.size // inner, count, inner), ["x[at]"], "out[place] = sum[0] * scale;", x=x, out=out, scale=scale
    )


@tuned(ops.RectifyBiasGradient)
def _rectify_bias_gradient(
    op: ops.RectifyBiasGradient, context: CudaKernelContext, upstream: Array, output: Array, out: Array, total: Array
) -> None:
    term = "out[at] = rectify_gradient(upstream[at], output[at], slope)"
    arrays = {"upstream": upstream, "output": output, "out": out, "total": total}
    context.sums((1, *rows(out).shape), [term], "total[c] = sum[0];", slope=float(op.slope), **arrays)


@tuned(ops.Softmax)
def _softmax(op: ops.Softmax, context: CudaKernelContext, x: Array, out: Array) -> None:
    context.rows(len(rows(x)), x.shape[-1], "block_softmax(x + first, out + first, width);", x=x, out=out)


@tuned(ops.SoftmaxGradient)
def _softmax_gradient(
    op: ops.SoftmaxGradient, context: CudaKernelContext, upstream: Array, shares: Array, out: Array
) -> None:
    body = """
        float mean = 0;
        ALONG(j, width) mean += upstream[first + j] * shares[first + j];
        mean = block_sum(mean);
        ALONG(j, width) out[first + j] = shares[first + j] * (upstream[first + j] - mean);
    """
    context.rows(len(rows(out)), out.shape[-1], body, upstream=upstream, shares=shares, out=out)


@tuned(ops.SoftmaxLoss)
def _softmax_loss(
    op: ops.SoftmaxLoss, context: CudaKernelContext, scores: Array, labels: Array, losses: Array, shares: Array
) -> None:
    body = """
        float all = block_softmax(scores + first, shares + first, width);
        int label = labels[row];
        if (threadIdx.x == 0) losses[row] = all - (label >= 0 && label < width ? scores[first + label] : 0);
    """
    context.rows(labels.size, scores.shape[-1], body, scores=scores, labels=labels, losses=losses, shares=shares)


@tuned(ops.SoftmaxLossGradient)
def _softmax_loss_gradient(
    op: ops.SoftmaxLossGradient, context: CudaKernelContext, shares: Array, labels: Array, upstream: Array, out: Array
) -> None:
    body = "out[i] = (shares[i] - (labels[row] == c)) * upstream[row];"
    context.each(
        {"row": labels.size, "c": out.shape[-1]}, body, shares=shares, labels=labels, upstream=upstream, out=out
    )


@tuned(ops.Attention)
def _attention(
    op: ops.Attention, context: CudaKernelContext, queries: Array, keys: Array, values: Array, *others: Array
) -> None:
    """The products read the heads where they lie."""
    *masks, out, shares = others
    context.multiply(queries.swapaxes(1, 2), keys.transpose((0, 2, 3, 1)), shares)
    if masks:
        context.views(f"out0 += {' + '.join(f'v{at}' for at in range(len(masks)))};", masks, [shares])
    _softmax(ops.Softmax(), context, shares, shares)
    context.multiply(shares, values.swapaxes(1, 2), out.swapaxes(1, 2))


@tuned(ops.AttentionGradient)
def _attention_gradient(op: ops.AttentionGradient, context: CudaKernelContext, shares: Array, *others: Array) -> None:
    upstream, queries, keys, values, of_queries, of_keys, of_values = (one.swapaxes(1, 2) for one in others[:-1])
    of_scores = others[-1]
    context.multiply(upstream, values.swapaxes(2, 3), of_scores)
    _softmax_gradient(ops.SoftmaxGradient(), context, of_scores, shares, of_scores)
    context.multiply(of_scores, keys, of_queries)
    context.multiply(of_scores.swapaxes(2, 3), queries, of_keys)
    context.multiply(shares.swapaxes(2, 3), upstream, of_values)

"""Matrix products, sums, softmax and attention."""

from __future__ import annotations

import math

from ...graph import ops
from ..backend import Array
from ..binding import group_members
from ..reference.arithmetic import rows
from .context import TUNED_KERNELS, CudaKernelContext, tuned
from .sums import sum_columns


def add_bias(context: CudaKernelContext, bias: Array, slope: float, out: Array) -> None:
    """Add a bias to `out` in place, and apply leaky ReLU."""
    context.views("out = rectify(out + bias, slope);", {"bias": bias}, {"out": out}, slope=float(slope))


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
    outer, scale = out.size // inner, 1 / count if op.mean else 1.0
    if count <= 16:
        body = """
            float sum = 0;
            for (int r = 0; r < count; r++) sum += x[(o * count + r) * c_count + c];
            out[i] = sum * scale;
        """
        context.each({"o": outer, "c": inner}, body, x=x, out=out, count=count, scale=scale)
    elif inner == 1 and count <= 1024:
        body = """
            float sum = 0;
            ALONG(j) sum += total(load(x + first + j));
            sum = row_sum(sum);
            if (leads) out[row] = sum * scale;
        """
        context.rows(outer, count, body, {"x": x}, out=out, scale=scale)
    else:
        finish = "out[place] = sum[0] * scale;"
        sum_columns(context, (outer, count, inner), ["x"], finish, {"x": x}, out=out, scale=scale)


@tuned(ops.RectifyBiasGradient)
def _rectify_bias_gradient(
    op: ops.RectifyBiasGradient, context: CudaKernelContext, upstream: Array, output: Array, out: Array, of_bias: Array
) -> None:
    term, finish = "out = rectify_gradient(upstream, output, slope)", "of_bias[c] = sum[0];"
    inputs, shape = {"upstream": upstream, "output": output}, (1, *rows(out).shape)
    sum_columns(context, shape, [term], finish, inputs, {"out": out}, slope=float(op.slope), of_bias=of_bias)


@tuned(ops.Softmax)
def _softmax(op: ops.Softmax, context: CudaKernelContext, x: Array, out: Array) -> None:
    body = "row_softmax([&](int j) { return load(x + first + j); }, out + first, width);"
    context.rows(len(rows(x)), x.shape[-1], body, {"x": x, "out": out})


@tuned(ops.SoftmaxGradient)
def _softmax_gradient(
    op: ops.SoftmaxGradient, context: CudaKernelContext, upstream: Array, shares: Array, out: Array
) -> None:
    body = """
        float mean = 0;
        ALONG(j) mean += total(load(upstream + first + j) * load(shares + first + j));
        mean = row_sum(mean);
        ALONG(j) store(out + first + j, load(shares + first + j) * (load(upstream + first + j) - mean));
    """
    context.rows(len(rows(out)), out.shape[-1], body, {"upstream": upstream, "shares": shares, "out": out})


@tuned(ops.SoftmaxLoss)
def _softmax_loss(
    op: ops.SoftmaxLoss, context: CudaKernelContext, scores: Array, labels: Array, losses: Array, shares: Array
) -> None:
    body = """
        float all = row_softmax([&](int j) { return load(scores + first + j); }, shares + first, width);
        int label = labels[row];
        if (leads) losses[row] = all - (label >= 0 && label < width ? scores[first + label] : 0);
    """
    loaded = {"scores": scores, "shares": shares}
    context.rows(labels.size, scores.shape[-1], body, loaded, labels=labels, losses=losses)


@tuned(ops.SoftmaxLossGradient)
def _softmax_loss_gradient(
    op: ops.SoftmaxLossGradient, context: CudaKernelContext, shares: Array, labels: Array, upstream: Array, out: Array
) -> None:
    body = "out[i] = (labels[row] == c ? shares[i] - 1 : shares[i]) * upstream[row];"
    context.each(
        {"row": labels.size, "c": out.shape[-1]}, body, shares=shares, labels=labels, upstream=upstream, out=out
    )


def _masked_softmax(context: CudaKernelContext, scores: Array, masks: list[Array]) -> None:
    """Add masks to scores of batch×heads×queries×keys, and take the softmax in place."""
    _, heads, queries, keys = scores.shape
    loaded, steps = {"scores": scores}, dict[str, int]()
    body = "const int n = row / queries / heads, head = row / queries % heads, query = row % queries;\n"
    terms = "load(scores + first + j)"
    for at, mask in enumerate(masks):
        sizes = (1,) * (4 - mask.ndim) + mask.shape
        loaded[f"mask{at}"] = mask
        for axis, index in enumerate(("n", "head", "query")):
            steps[f"{index}_step{at}"] = math.prod(sizes[axis + 1 :]) if sizes[axis] > 1 else 0
            body += f"mask{at} += {index} * {index}_step{at};\n"
        terms += f" + load(mask{at} + j)"
    body += f"row_softmax([&](int j) {{ return {terms}; }}, scores + first, width);"
    context.rows(scores.size // keys, keys, body, loaded, heads=heads, queries=queries, **steps)


@tuned(ops.Attention)
def _attention(
    op: ops.Attention, context: CudaKernelContext, queries: Array, keys: Array, values: Array, *others: Array
) -> None:
    """The products read the heads where they lie."""
    *masks, out, shares = others
    context.multiply(queries.swapaxes(1, 2), keys.transpose((0, 2, 3, 1)), shares)
    _masked_softmax(context, shares, masks)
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

"""Batch norm by sums over columns, and the other norms by a block for each row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...graph import ops
from ..backend import Array
from ..reference.arithmetic import rows
from .context import CudaKernelContext, tuned

_NORMAL = "((x[at] - mean[c]) * inverse[c])"
_RESULT = f"({_NORMAL} * gain[c] + bias[c])"


def _named(names: str, arrays: Sequence[Array]) -> dict[str, Any]:
    return dict(zip(names.split(), arrays, strict=True))


@tuned(ops.BatchNorm, ops.RectifiedBatchNorm)
def _batch_norm(op: ops.BatchNorm | ops.RectifiedBatchNorm, context: CudaKernelContext, *arrays: Array) -> None:
    given = _named("x gain bias old_mean old_variance out mean inverse new_mean new_variance", arrays)
    count, width = rows(arrays[0]).shape
    context.sums((1, count, width), ["x[at]"], "mean[c] = sum[0] / count;", x=given["x"], mean=given["mean"])
    finish = """
        inverse[c] = 1 / sqrtf(sum[0] / count + epsilon);
        new_mean[c] = old_mean[c] + (count > 1 ? momentum * (mean[c] - old_mean[c]) : 0);
        new_variance[c] = old_variance[c] + (count > 1 ? momentum * (sum[0] / (count - 1) - old_variance[c]) : 0);
    """
    rates = {"epsilon": float(op.epsilon), "momentum": float(op.momentum)}
    context.sums((1, count, width), ["(x[at] - mean[c]) * (x[at] - mean[c])"], finish, **given, **rates)
    body = f"const int at = i; out[at] = rectify({_RESULT}, slope);"
    context.each({"r": count, "c": width}, body, slope=float(getattr(op, "slope", 1)), **given)


@tuned(ops.BatchNormGradient, ops.RectifiedBatchNormGradient)
def _batch_norm_gradient(
    op: ops.BatchNormGradient | ops.RectifiedBatchNormGradient, context: CudaKernelContext, *arrays: Array
) -> None:
    given, passed = _named("upstream x gain mean inverse out of_gain of_bias", arrays[:5] + arrays[-3:]), "upstream[at]"
    if isinstance(op, ops.RectifiedBatchNormGradient):
        given |= {"bias": arrays[5], "slope": float(op.slope)}
        passed = f"rectify_gradient(upstream[at], {_RESULT}, slope)"
    count, width = rows(arrays[0]).shape
    context.sums(
        (1, count, width), [f"{passed} * {_NORMAL}", passed], "of_gain[c] = sum[0], of_bias[c] = sum[1];", **given
    )
    body = f"""
        const int at = i;
        out[at] = ({passed} - (of_bias[c] + {_NORMAL} * of_gain[c]) / r_count) * gain[c] * inverse[c];
    """
    context.each({"r": count, "c": width}, body, **given)


_MOMENTS = """
    float centre = 0, square = 0;
    if (centred) {
        ALONG(j, width) centre += x[first + j];
        centre = block_sum(centre) / width;
    }
    ALONG(j, width) square += (x[first + j] - centre) * (x[first + j] - centre);
    const float scale = 1 / sqrtf(block_sum(square) / width + epsilon);
    if (threadIdx.x == 0) inverse[row] = scale;
"""


def _backwards(upstream: str, normal: str) -> str:
    return f"""
        float shift = 0, stretch = 0;
        ALONG(j, width) shift += {upstream}, stretch += {upstream} * {normal};
        shift = centred ? block_sum(shift) / width : 0;
        stretch = block_sum(stretch) / width;
        ALONG(j, width) out[first + j] = ({upstream} - shift - {normal} * stretch) * inverse[row];
    """


def _by_groups(
    context: CudaKernelContext, axes: Sequence[int], body: str, arrays: dict[str, Array], **arguments: Any
) -> None:
    """Run `body` with each normalised group as a row. Groups that are not contiguous go through copies."""
    order = [*(axis for axis in range(arrays["out"].ndim) if axis not in axes), *sorted(axes)]
    views = {name: array.transpose(order) for name, array in arrays.items()}
    copies = {name: context.scratch(*view.shape) for name, view in views.items() if not view.flags.c_contiguous}
    for name in copies.keys() - {"out"}:
        context.copy(views[name], copies[name])
    count = arguments["inverse"].size
    context.rows(count, arrays["out"].size // count, body, **(views | copies), **arguments)
    if copies:
        context.copy(copies["out"], views["out"])


@tuned(ops.Standardize)
def _standardize(op: ops.Standardize, context: CudaKernelContext, x: Array, out: Array, inverse: Array) -> None:
    body = f"{_MOMENTS} ALONG(j, width) out[first + j] = (x[first + j] - centre) * scale;"
    _by_groups(
        context, op.axes, body, {"x": x, "out": out}, inverse=inverse, centred=op.centred, epsilon=float(op.epsilon)
    )


@tuned(ops.StandardizeGradient)
def _standardize_gradient(
    op: ops.StandardizeGradient, context: CudaKernelContext, upstream: Array, result: Array, inverse: Array, out: Array
) -> None:
    body = _backwards("upstream[first + j]", "result[first + j]")
    arrays = _named("upstream result out", (upstream, result, out))
    _by_groups(context, op.axes, body, arrays, inverse=inverse, centred=op.centred)


@tuned(ops.LayerNorm)
def _layer_norm(op: ops.LayerNorm, context: CudaKernelContext, *arrays: Array) -> None:
    body = f"""
        {_MOMENTS}
        if (threadIdx.x == 0) mean[row] = centre;
        ALONG(j, width) out[first + j] = (x[first + j] - centre) * scale * gain[j] + bias[j];
    """
    given, (count, width) = _named("x gain bias out mean inverse", arrays), rows(arrays[0]).shape
    context.rows(count, width, body, centred=True, epsilon=float(op.epsilon), **given)


@tuned(ops.LayerNormGradient)
def _layer_norm_gradient(op: ops.LayerNormGradient, context: CudaKernelContext, *arrays: Array) -> None:
    given, (count, width) = _named("upstream x gain mean inverse out of_gain of_bias", arrays), rows(arrays[0]).shape
    body = _backwards("upstream[first + j] * gain[j]", "((x[first + j] - mean[row]) * inverse[row])")
    context.rows(count, width, body, centred=True, **given)
    terms = ["upstream[at] * (x[at] - mean[r]) * inverse[r]", "upstream[at]"]
    context.sums((1, count, width), terms, "of_gain[c] = sum[0], of_bias[c] = sum[1];", **given)

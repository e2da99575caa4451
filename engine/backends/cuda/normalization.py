"""Batch norm by sums over columns, and the other norms by a warp or a block for each row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...graph import ops
from ..backend import Array
from ..reference.arithmetic import rows
from .context import CudaKernelContext, tuned
from .sums import sum_columns

_GUESS = "(some[c] + some[spacing + c] + some[2 * spacing + c] + some[3 * spacing + c]) * 0.25f"
"""The mean of four rows. Sums of distances from it give the variance in one pass, with little cancellation."""

_STATISTICS = f"""
    const float offset = sum[0] / values, variance = at_least(sum[1] / values - offset * offset, 0);
    mean[c] = {_GUESS} + offset;
    inverse[c] = 1 / sqrtf(variance + epsilon);
    const float unbiased = variance * values / (values - 1);
    new_mean[c] = old_mean[c] + (values > 1 ? momentum * (mean[c] - old_mean[c]) : 0);
    new_variance[c] = old_variance[c] + (values > 1 ? momentum * (unbiased - old_variance[c]) : 0);
"""


def _named(names: str, arrays: Sequence[Array]) -> dict[str, Any]:
    return dict(zip(names.split(), arrays, strict=True))


@tuned(ops.BatchNorm, ops.RectifiedBatchNorm)
def _batch_norm(op: ops.BatchNorm | ops.RectifiedBatchNorm, context: CudaKernelContext, *arrays: Array) -> None:
    x, gain, bias, old_mean, old_variance, out, mean, inverse, new_mean, new_variance = arrays
    count, width = rows(x).shape
    given = _named("mean inverse new_mean new_variance", (mean, inverse, new_mean, new_variance))
    given |= {"old_mean": old_mean, "old_variance": old_variance, "values": float(count)}
    given |= {"epsilon": float(op.epsilon), "momentum": float(op.momentum)}
    # The rows are taken away from the first, which is a corner of an image.
    given |= {"some": rows(x)[count // 7 :], "spacing": count // 5 * width}
    terms = [f"x - {_GUESS}", f"(x - {_GUESS}) * (x - {_GUESS})"]
    sum_columns(context, (1, count, width), terms, _STATISTICS, {"x": x}, **given)
    inputs = _named("x mean inverse gain bias", (x, mean, inverse, gain, bias))
    body = "out = rectify((x - mean) * inverse * gain + bias, slope);"
    context.views(body, inputs, {"out": out}, slope=float(getattr(op, "slope", 1)))


@tuned(ops.BatchNormGradient, ops.RectifiedBatchNormGradient)
def _batch_norm_gradient(
    op: ops.BatchNormGradient | ops.RectifiedBatchNormGradient, context: CudaKernelContext, *arrays: Array
) -> None:
    upstream, x, out = arrays[0], arrays[1], arrays[-3]
    by_channel, settings = _named("gain mean inverse of_gain of_bias", arrays[2:5] + arrays[-2:]), {}
    # {c} stands for the index of a channel's number, where the code needs one.
    normal, passed = "(x - mean{c}) * inverse{c}", "upstream"
    if isinstance(op, ops.RectifiedBatchNormGradient):
        by_channel["bias"], settings["slope"] = arrays[5], float(op.slope)
        passed = f"rectify_gradient(upstream, {normal} * gain{{c}} + bias{{c}}, slope)"
    count, width = rows(x).shape
    terms = [term.format(c="[c]") for term in (f"{passed} * ({normal})", passed)]
    finish, inputs = "of_gain[c] = sum[0], of_bias[c] = sum[1];", {"upstream": upstream, "x": x}
    sum_columns(context, (1, count, width), terms, finish, inputs, **by_channel, **settings)
    body = f"out = ({passed} - (of_bias + {normal} * of_gain) * share) * gain * inverse;".format(c="")
    context.views(body, inputs | by_channel, {"out": out}, share=1 / count, **settings)


_MOMENTS = """
    float centre = 0, square = 0;
    if (centred) {
        ALONG(j) centre += total(load(x + first + j));
        centre = row_sum(centre) / width;
    }
    ALONG(j) {
        const Floats distance = load(x + first + j) - centre;
        square += total(distance * distance);
    }
    const float scale = 1 / sqrtf(row_sum(square) / width + epsilon);
    if (leads) inverse[row] = scale;
"""


def _backwards(upstream: str, normal: str) -> str:
    return f"""
        float shift = 0, stretch = 0;
        ALONG(j) shift += total({upstream}), stretch += total({upstream} * {normal});
        shift = centred ? row_sum(shift) / width : 0;
        stretch = row_sum(stretch) / width;
        ALONG(j) store(out + first + j, ({upstream} - shift - {normal} * stretch) * inverse[row]);
    """


def _by_groups(
    context: CudaKernelContext, axes: Sequence[int], body: str, arrays: dict[str, Array], **arguments: Any
) -> None:
    """Run `body` with each normalised group as a row. Groups that are not contiguous go through copies."""
    order = [*(axis for axis in range(arrays["out"].ndim) if axis not in axes), *sorted(axes)]
    views = {name: array.transpose(order) for name, array in arrays.items()}
    copies = {name: context.scratch(*view.shape) for name, view in views.items() if not view.flags.c_contiguous}
    for name in copies:
        if name != "out":
            context.copy(views[name], copies[name])
    count = arguments["inverse"].size
    context.rows(count, arrays["out"].size // count, body, views | copies, **arguments)
    if copies:
        context.copy(copies["out"], views["out"])


@tuned(ops.Standardize)
def _standardize(op: ops.Standardize, context: CudaKernelContext, x: Array, out: Array, inverse: Array) -> None:
    body = f"{_MOMENTS} ALONG(j) store(out + first + j, (load(x + first + j) - centre) * scale);"
    _by_groups(
        context, op.axes, body, {"x": x, "out": out}, inverse=inverse, centred=op.centred, epsilon=float(op.epsilon)
    )


@tuned(ops.StandardizeGradient)
def _standardize_gradient(
    op: ops.StandardizeGradient, context: CudaKernelContext, upstream: Array, result: Array, inverse: Array, out: Array
) -> None:
    body = _backwards("load(upstream + first + j)", "load(result + first + j)")
    arrays = _named("upstream result out", (upstream, result, out))
    _by_groups(context, op.axes, body, arrays, inverse=inverse, centred=op.centred)


@tuned(ops.LayerNorm)
def _layer_norm(op: ops.LayerNorm, context: CudaKernelContext, *arrays: Array) -> None:
    body = f"""
        {_MOMENTS}
        if (leads) mean[row] = centre;
        ALONG(j) store(out + first + j, (load(x + first + j) - centre) * scale * load(gain + j) + load(bias + j));
    """
    loaded, statistics = _named("x gain bias out", arrays[:4]), _named("mean inverse", arrays[4:])
    count, width = rows(arrays[0]).shape
    context.rows(count, width, body, loaded, centred=True, epsilon=float(op.epsilon), **statistics)


@tuned(ops.LayerNormGradient)
def _layer_norm_gradient(op: ops.LayerNormGradient, context: CudaKernelContext, *arrays: Array) -> None:
    upstream, x, gain, mean, inverse, out, of_gain, of_bias = arrays
    inputs, statistics = {"upstream": upstream, "x": x}, {"mean": mean, "inverse": inverse}
    count, width = rows(x).shape
    normal = "((load(x + first + j) - mean[row]) * inverse[row])"
    body = _backwards("load(upstream + first + j) * load(gain + j)", normal)
    context.rows(count, width, body, inputs | {"gain": gain, "out": out}, centred=True, **statistics)
    terms, finish = ["upstream * (x - mean[r]) * inverse[r]", "upstream"], "of_gain[c] = sum[0], of_bias[c] = sum[1];"
    sum_columns(context, (1, count, width), terms, finish, inputs, of_gain=of_gain, of_bias=of_bias, **statistics)

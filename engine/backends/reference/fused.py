"""Fused ops, each through the kernels of the ops that it stands for."""

from __future__ import annotations

from typing import Any

from ...graph import Op, ops
from .arithmetic import rows
from .registry import KERNELS, kernel


def _apply(op: Op, xp: Any, *inputs: Any) -> Any:
    return KERNELS[type(op)](op, xp, *inputs)


@kernel(ops.Repeat)
def repeat(op: ops.Repeat, xp: Any, x: Any) -> Any:
    return x * op.scale + xp.zeros(op.shape, x.dtype)


@kernel(ops.Pointwise, ops.Siblings)
def group(op: ops.Group, xp: Any, *inputs: Any) -> tuple[Any, ...]:
    values = list(inputs)
    precision = next((array.dtype for array in inputs if array.dtype.kind == "f"), None)
    for step, reads in op.steps:
        found = _apply(step, xp, *(values[at] for at in reads))
        values.append(found.astype(precision) if isinstance(step, ops.DropoutMask) and precision else found)
    return tuple(values[at] for at in op.results)


@kernel(ops.Batched)
def batched(op: ops.Batched, xp: Any, *inputs: Any) -> tuple[Any, ...]:
    results: list[Any] = []
    for index, part in enumerate(op.parts):
        found = _apply(part, xp, *inputs[index * op.inputs_each :][: op.inputs_each])
        results += found if isinstance(found, tuple) else [found]
    return tuple(results)


@kernel(ops.FusedProject, ops.FusedConvolve)
def fused(op: ops.Fused, xp: Any, x: Any, weights: Any, bias: Any) -> Any:
    return _apply(ops.Rectify(op.slope), xp, _apply(op.product, xp, x, weights) + bias)


@kernel(ops.RectifyBiasGradient)
def rectify_bias_gradient(op: ops.RectifyBiasGradient, xp: Any, upstream: Any, output: Any) -> tuple[Any, Any]:
    gradient = _apply(ops.RectifyGradient(op.slope), xp, upstream, output)
    return gradient, rows(gradient).sum(axis=0)


@kernel(ops.PooledConvolve)
def pooled_convolve(op: ops.PooledConvolve, xp: Any, *inputs: Any) -> Any:
    return _apply(ops.MaxPool(op.pool), xp, fused(op, xp, *inputs))


@kernel(ops.PeakConvolve)
def peak_convolve(op: ops.PeakConvolve, xp: Any, *inputs: Any) -> Any:
    return _apply(ops.MaxOverSteps(), xp, fused(op, xp, *inputs[:3])[:, 0], *inputs[3:])


def _at_peaks(window: ops.Window, image: tuple[int, ...], xp: Any, upstream: Any, winners: Any) -> Any:
    shape = image[0], window.positions(image)[1], upstream.shape[1]
    return _apply(ops.MaxOverStepsGradient(shape=shape), xp, upstream, winners)[:, None]


@kernel(ops.PeakInputGradient)
def peak_input_gradient(op: ops.PeakInputGradient, xp: Any, upstream: Any, winners: Any, filters: Any) -> Any:
    at_peaks = _at_peaks(op.window, op.shape, xp, upstream, winners)
    return _apply(ops.ConvolveInputGradient(op.window, shape=op.shape), xp, at_peaks, filters)


@kernel(ops.PeakFilterGradient)
def peak_filter_gradient(op: ops.PeakFilterGradient, xp: Any, upstream: Any, winners: Any, x: Any) -> Any:
    return _apply(ops.ConvolveFilterGradient(op.window), xp, x, _at_peaks(op.window, x.shape, xp, upstream, winners))


@kernel(ops.RectifiedBatchNorm)
def rectified_batch_norm(op: ops.RectifiedBatchNorm, xp: Any, *inputs: Any) -> tuple[Any, ...]:
    result, *others = _apply(ops.BatchNorm(op.epsilon, op.momentum), xp, *inputs)
    return _apply(ops.Rectify(op.slope), xp, result), *others


@kernel(ops.RectifiedBatchNormGradient)
def rectified_batch_norm_gradient(op: ops.RectifiedBatchNormGradient, xp: Any, upstream: Any, *inputs: Any) -> Any:
    x, gain, mean, inverse, bias = inputs
    gated = _apply(ops.RectifyGradient(op.slope), xp, upstream, xp.maximum((x - mean) * (inverse * gain) + bias, 0))
    return _apply(ops.BatchNormGradient(), xp, gated, *inputs[:4])


@kernel(ops.LayerNorm)
def layer_norm(op: ops.LayerNorm, xp: Any, x: Any, gain: Any, bias: Any) -> tuple[Any, ...]:
    normal, inverse = _apply(ops.Standardize((x.ndim - 1,), op.epsilon), xp, x)
    return normal * gain + bias, x.mean(axis=-1, keepdims=True), inverse


@kernel(ops.LayerNormGradient)
def layer_norm_gradient(
    op: ops.LayerNormGradient, xp: Any, upstream: Any, x: Any, gain: Any, mean: Any, inverse: Any
) -> tuple[Any, ...]:
    normal = (x - mean) * inverse
    of_x = _apply(ops.StandardizeGradient((x.ndim - 1,), True), xp, upstream * gain, normal, inverse)
    return of_x, rows(upstream * normal).sum(axis=0), rows(upstream).sum(axis=0)


@kernel(ops.Attention)
def attention(op: ops.Attention, xp: Any, *inputs: Any) -> tuple[Any, Any]:
    queries, keys, values = (array.swapaxes(1, 2) for array in inputs[:3])
    shares = _apply(ops.Softmax(), xp, sum(inputs[3:], xp.matmul(queries, keys.swapaxes(2, 3))))
    return xp.matmul(shares, values).swapaxes(1, 2), shares


@kernel(ops.AttentionGradient)
def attention_gradient(op: ops.AttentionGradient, xp: Any, shares: Any, *inputs: Any) -> tuple[Any, ...]:
    upstream, queries, keys, values = (array.swapaxes(1, 2) for array in inputs)
    of_scores = _apply(ops.SoftmaxGradient(), xp, xp.matmul(upstream, values.swapaxes(2, 3)), shares)
    pairs = (of_scores, keys), (of_scores.swapaxes(2, 3), queries), (shares.swapaxes(2, 3), upstream)
    return *(xp.matmul(left, right).swapaxes(1, 2) for left, right in pairs), of_scores

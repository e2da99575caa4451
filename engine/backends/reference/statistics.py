"""Normalisation, the softmax loss and random draws."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...graph import ops, random
from .arithmetic import rows
from .registry import kernel


def _channel_mean(x: Any) -> Any:
    # NumPy adds rows one by one, which in float32 loses digits over a batch of images.
    return rows(x).mean(axis=0, dtype=np.float64).astype(x.dtype)


@kernel(ops.BatchNorm)
def batch_norm(
    op: ops.BatchNorm, xp: Any, x: Any, gain: Any, bias: Any, running_mean: Any, running_variance: Any
) -> tuple[Any, ...]:
    count = x.size // x.shape[-1]
    mean = _channel_mean(x)
    centred = x - mean
    variance = _channel_mean(centred * centred)
    inverse = 1 / xp.sqrt(variance + op.epsilon)
    if count > 1:
        running_mean = running_mean + op.momentum * (mean - running_mean)
        running_variance = running_variance + op.momentum * (variance * (count / (count - 1)) - running_variance)
    return centred * (inverse * gain) + bias, mean, inverse, running_mean, running_variance


@kernel(ops.BatchNormGradient)
def batch_norm_gradient(
    op: ops.BatchNormGradient, xp: Any, upstream: Any, x: Any, gain: Any, mean: Any, inverse: Any
) -> tuple[Any, ...]:
    count = x.size // x.shape[-1]
    normal = (x - mean) * inverse
    shift, stretch = _channel_mean(upstream), _channel_mean(upstream * normal)
    return (upstream - shift - normal * stretch) * (gain * inverse), stretch * count, shift * count


@kernel(ops.Standardize)
def standardize(op: ops.Standardize, xp: Any, x: Any) -> tuple[Any, Any]:
    x = x - x.mean(axis=op.axes, keepdims=True) if op.centred else x
    inverse = 1 / xp.sqrt((x * x).mean(axis=op.axes, keepdims=True) + op.epsilon)
    return x * inverse, inverse


@kernel(ops.StandardizeGradient)
def standardize_gradient(op: ops.StandardizeGradient, xp: Any, upstream: Any, result: Any, inverse: Any) -> Any:
    stretch = (upstream * result).mean(axis=op.axes, keepdims=True)
    upstream = upstream - upstream.mean(axis=op.axes, keepdims=True) if op.centred else upstream
    return (upstream - result * stretch) * inverse


def _is_label(xp: Any, labels: Any, classes: int) -> Any:
    return labels[..., None] == xp.arange(classes, dtype=labels.dtype)


@kernel(ops.SoftmaxLoss)
def softmax_loss(op: ops.SoftmaxLoss, xp: Any, scores: Any, labels: Any) -> tuple[Any, Any]:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    powers = xp.exp(shifted)
    total = powers.sum(axis=-1)
    chosen = xp.where(_is_label(xp, labels, scores.shape[-1]), shifted, 0).sum(axis=-1)
    return xp.log(total) - chosen, powers / total[..., None]


@kernel(ops.SoftmaxLossGradient)
def softmax_loss_gradient(op: ops.SoftmaxLossGradient, xp: Any, probabilities: Any, labels: Any, upstream: Any) -> Any:
    truth = _is_label(xp, labels, probabilities.shape[-1]).astype(probabilities.dtype)
    return (probabilities - truth) * upstream[..., None]


def _uniform(xp: Any, key: Any, stream: str, count: int) -> Any:
    return ((random.bits(xp, key, stream, count) >> 9).astype(np.float64) + 0.5) / 2**23


@kernel(ops.Uniform)
def uniform(op: ops.Uniform, xp: Any, key: Any) -> Any:
    return _uniform(xp, key, op.stream, math.prod(op.shape)).reshape(op.shape)


@kernel(ops.Normal)
def normal(op: ops.Normal, xp: Any, key: Any) -> Any:
    count = math.prod(op.shape)
    chances = _uniform(xp, key, op.stream, 2 * count)
    return (xp.sqrt(-2 * xp.log(chances[:count])) * xp.cos(2 * math.pi * chances[count:])).reshape(op.shape)


@kernel(ops.DropoutMask)
def dropout_mask(op: ops.DropoutMask, xp: Any, key: Any) -> Any:
    kept = random.bits(xp, key, op.stream, math.prod(op.shape)) >= np.uint32(op.threshold)
    return kept.reshape(op.shape).astype(np.float64) / (1 - op.rate)

"""Convolution and pooling, as sums over shifted slices of the padded images."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...graph import Shape, ops
from .arithmetic import rows
from .registry import kernel


def _padded(xp: Any, window: ops.Window, image: Shape, dtype: Any, fill: float = 0) -> tuple[Any, Any]:
    """Allocate padded images. Returns them, and the view of their interior."""
    batch, height, width, channels = image
    (top, left), (bottom, right) = window.before, window.after
    padded = xp.full((batch, top + height + bottom, left + width + right, channels), fill, dtype)
    return padded, padded[:, top : top + height, left : left + width]


def _taps(window: ops.Window, image: Shape, padded: Any) -> Iterator[Any]:
    """Yield, for each tap of the window, the view of the pixels under it at every position."""
    down, across = window.positions(image)
    for row in range(window.size[0]):
        for column in range(window.size[1]):
            shifted = padded[:, row * window.dilation[0] :, column * window.dilation[1] :]
            yield shifted[:, :: window.stride[0], :: window.stride[1]][:, :down, :across]


def _read_taps(xp: Any, window: ops.Window, x: Any, fill: float = 0) -> Iterator[Any]:
    padded, inside = _padded(xp, window, x.shape, x.dtype, fill)
    inside[...] = x
    return _taps(window, x.shape, padded)


def _sum_into_taps(xp: Any, window: ops.Window, image: Shape, dtype: Any, shares: Iterator[Any]) -> Any:
    padded, inside = _padded(xp, window, image, dtype)
    for tap, share in zip(_taps(window, image, padded), shares, strict=True):
        tap += share
    return inside


@kernel(ops.Convolve)
def convolve(op: ops.Convolve, xp: Any, x: Any, filters: Any) -> Any:
    patches = xp.concatenate(list(_read_taps(xp, op.window, x)), axis=3)
    return xp.matmul(rows(patches), rows(filters)).reshape(*patches.shape[:3], -1)


@kernel(ops.ConvolveInputGradient)
def convolve_input_gradient(op: ops.ConvolveInputGradient, xp: Any, upstream: Any, filters: Any) -> Any:
    matrices = filters.reshape(-1, *filters.shape[2:])
    shares = (
        xp.matmul(rows(upstream), matrices[tap].T).reshape(*upstream.shape[:3], -1) for tap in range(len(matrices))
    )
    return _sum_into_taps(xp, op.window, op.shape, upstream.dtype, shares)


@kernel(ops.ConvolveFilterGradient)
def convolve_filter_gradient(op: ops.ConvolveFilterGradient, xp: Any, x: Any, upstream: Any) -> Any:
    matrices = [xp.matmul(rows(tap).T, rows(upstream)) for tap in _read_taps(xp, op.window, x)]
    return xp.concatenate(matrices, axis=0).reshape(*op.window.size, x.shape[3], -1)


@kernel(ops.Patches)
def patches(op: ops.Patches, xp: Any, x: Any) -> Any:
    return xp.concatenate([tap[:, :, :, None] for tap in _read_taps(xp, op.window, x)], axis=3)


@kernel(ops.PatchesGradient)
def patches_gradient(op: ops.PatchesGradient, xp: Any, upstream: Any) -> Any:
    shares = (upstream[:, :, :, place] for place in range(upstream.shape[3]))
    return _sum_into_taps(xp, op.window, op.shape, upstream.dtype, shares)


def _weighted(window: ops.Window, kernels: Any, taps: Iterator[Any]) -> Iterator[Any]:
    """Yield each tap's image times the kernels' weights for that tap."""
    kernels = kernels.reshape(*kernels.shape[:3], -1, math.prod(window.size))
    for place, tap in enumerate(taps):
        yield (tap.reshape(*kernels.shape[:4], -1) * kernels[..., place : place + 1]).reshape(tap.shape)


@kernel(ops.Involve)
def involve(op: ops.Involve, xp: Any, x: Any, kernels: Any) -> Any:
    return sum(_weighted(op.window, kernels, _read_taps(xp, op.window, x)))


@kernel(ops.InvolveInputGradient)
def involve_input_gradient(op: ops.InvolveInputGradient, xp: Any, upstream: Any, kernels: Any) -> Any:
    shares = _weighted(op.window, kernels, iter([upstream] * math.prod(op.window.size)))
    return _sum_into_taps(xp, op.window, op.shape, upstream.dtype, shares)


@kernel(ops.InvolveKernelGradient)
def involve_kernel_gradient(op: ops.InvolveKernelGradient, xp: Any, x: Any, upstream: Any) -> Any:
    grouped = *op.shape[:3], op.shape[3] // math.prod(op.window.size), -1
    sums = [(tap * upstream).reshape(grouped).sum(axis=4, keepdims=True) for tap in _read_taps(xp, op.window, x)]
    return xp.concatenate(sums, axis=4).reshape(op.shape)


@kernel(ops.MaxPool)
def max_pool(op: ops.MaxPool, xp: Any, x: Any) -> tuple[Any, Any]:
    best, *others = _read_taps(xp, op.window, x, -math.inf)
    winners = xp.zeros(best.shape, np.int32)
    for place, tap in enumerate(others, start=1):
        winners = xp.where(tap > best, np.int32(place), winners)
        best = xp.maximum(best, tap)
    return best, winners


@kernel(ops.MaxPoolGradient)
def max_pool_gradient(op: ops.MaxPoolGradient, xp: Any, upstream: Any, winners: Any) -> Any:
    shares = (xp.where(winners == place, upstream, 0) for place in range(math.prod(op.window.size)))
    return _sum_into_taps(xp, op.window, op.shape, upstream.dtype, shares)


@kernel(ops.AveragePool)
def average_pool(op: ops.AveragePool, xp: Any, x: Any) -> Any:
    return sum(_read_taps(xp, op.window, x)) / math.prod(op.window.size)


@kernel(ops.AveragePoolGradient)
def average_pool_gradient(op: ops.AveragePoolGradient, xp: Any, upstream: Any) -> Any:
    count = math.prod(op.window.size)
    return _sum_into_taps(xp, op.window, op.shape, upstream.dtype, iter([upstream / count] * count))


@kernel(ops.Depthwise)
def depthwise(op: ops.Depthwise, xp: Any, x: Any, filters: Any) -> Any:
    return sum(tap * rows(filters)[place] for place, tap in enumerate(_read_taps(xp, op.window, x)))


@kernel(ops.DepthwiseInputGradient)
def depthwise_input_gradient(op: ops.DepthwiseInputGradient, xp: Any, upstream: Any, filters: Any) -> Any:
    shares = (upstream * rows(filters)[place] for place in range(math.prod(op.window.size)))
    return _sum_into_taps(xp, op.window, op.shape, upstream.dtype, shares)


@kernel(ops.DepthwiseFilterGradient)
def depthwise_filter_gradient(op: ops.DepthwiseFilterGradient, xp: Any, x: Any, upstream: Any) -> Any:
    sums = [rows(tap * upstream).sum(axis=0) for tap in _read_taps(xp, op.window, x)]
    return xp.concatenate(sums, axis=0).reshape(*op.window.size, -1)

"""Convolution by im2col and a matrix product, for as many images at a time as the scratch memory holds."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...graph import ops
from ...graph.ops.windows import Sliding
from ..backend import Array
from ..reference.arithmetic import rows
from .context import CudaKernelContext, tuned
from .dense import add_bias
from .sequences import max_over_steps, max_over_steps_gradient
from .windows import fold, max_pool, unfold

_MAX_UNFOLDED = 2**24
"""Numbers."""
_ONE_PIXEL = ops.Window((1, 1))


def _pieces(
    context: CudaKernelContext, window: ops.Window, x: Array, y: Array
) -> Iterator[tuple[Array, Array | None, Array, Array]]:
    """Some images, room for their patches if they need any, those patches as a matrix, and their results as one."""
    if window == _ONE_PIXEL:
        yield x, None, rows(x), rows(y)
        return
    shape = *y.shape[1:3], math.prod(window.size), x.shape[3]
    room = context.scratch(min(len(x), max(1, _MAX_UNFOLDED // math.prod(shape))), *shape)
    for first in range(0, len(x), len(room)):
        images, results = x[first : first + len(room)], rows(y[first : first + len(room)])
        yield images, room[: len(images)], room[: len(images)].reshape(len(results), -1), results


def _unfolded(context: CudaKernelContext, window: ops.Window, x: Array, y: Array) -> Iterator[tuple[Array, Array]]:
    for images, room, patches, results in _pieces(context, window, x, y):
        if room is not None:
            unfold(ops.Patches(window), context, images, room)
        yield patches, results


@tuned(ops.Convolve)
def _convolve(op: ops.Convolve, context: CudaKernelContext, x: Array, filters: Array, out: Array) -> None:
    for patches, results in _unfolded(context, op.window, x, out):
        context.multiply(patches, rows(filters), results)


@tuned(ops.ConvolveFilterGradient)
def _filter_gradient(op: Sliding, context: CudaKernelContext, x: Array, upstream: Array, out: Array) -> None:
    for at, (patches, results) in enumerate(_unfolded(context, op.window, x, upstream)):
        context.multiply(patches.T, results, rows(out), adds=at > 0)


@tuned(ops.ConvolveInputGradient)
def _input_gradient(op: Sliding, context: CudaKernelContext, upstream: Array, filters: Array, out: Array) -> None:
    for images, room, patches, results in _pieces(context, op.window, out, upstream):
        context.multiply(results, rows(filters).T, patches)
        if room is not None:
            fold(ops.PatchesGradient(op.window, shape=images.shape), context, room, images)


@tuned(ops.FusedConvolve)
def _fused(
    op: ops.FusedConvolve, context: CudaKernelContext, x: Array, filters: Array, bias: Array, out: Array
) -> None:
    _convolve(op.product, context, x, filters, out)
    add_bias(context, bias, op.slope, out)


@tuned(ops.PooledConvolve, ops.PeakConvolve)
def _maximum(
    op: ops.PooledConvolve | ops.PeakConvolve, context: CudaKernelContext, x: Array, filters: Array, *others: Array
) -> None:
    """The bias and the ReLU preserve order, so they are applied to the maxima alone."""
    bias, out = others[0], others[-2]
    results = context.scratch(len(x), *op.product.window.positions(x.shape), filters.shape[3])
    _convolve(op.product, context, x, filters, results)
    if isinstance(op, ops.PooledConvolve):
        max_pool(ops.MaxPool(op.pool), context, results, *others[1:])
    else:
        max_over_steps(ops.MaxOverSteps(), context, results[:, 0], *others[1:])
    add_bias(context, bias, op.slope, out)


def _at_peaks(context: CudaKernelContext, window: ops.Window, images: Array, upstream: Array, winners: Array) -> Array:
    shape = len(images), window.positions(images.shape)[1], upstream.shape[1]
    spread = context.scratch(*shape)
    max_over_steps_gradient(ops.MaxOverStepsGradient(shape=spread.shape), context, upstream, winners, spread)
    return spread[:, None]


@tuned(ops.PeakInputGradient)
def _peak_input(
    op: Sliding, context: CudaKernelContext, upstream: Array, winners: Array, filters: Array, out: Array
) -> None:
    _input_gradient(op, context, _at_peaks(context, op.window, out, upstream, winners), filters, out)


@tuned(ops.PeakFilterGradient)
def _peak_filters(
    op: Sliding, context: CudaKernelContext, upstream: Array, winners: Array, x: Array, out: Array
) -> None:
    _filter_gradient(op, context, x, _at_peaks(context, op.window, x, upstream, winners), out)

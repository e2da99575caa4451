"""Convolution through cuDNN. Where that is missing or does not pay, it goes by im2col and a matrix product."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...graph import ops
from ...graph.ops.windows import Sliding
from ..backend import BFLOAT16, Array
from ..reference.arithmetic import rows
from .context import BLOCK, CudaKernelContext, any_bfloat16, tuned
from .cudnn import FILTER_GRADIENT, FORWARD, INPUT_GRADIENT, Direction
from .dense import add_bias
from .sequences import max_over_steps, max_over_steps_gradient
from .windows import fold, max_pool, unfold

_MAX_UNFOLDED = 2**24
"""Numbers."""
_ONE_PIXEL = ops.Window((1, 1))

_TRANSPOSE = """
    __shared__ float tile[32][33];
    const int tiles = (width + 31) / 32, top = blockIdx.x / tiles * 32, left = blockIdx.x % tiles * 32;
    const int own = threadIdx.x % 32;
    for (int line = threadIdx.x / 32; line < 32; line += blockDim.x / 32)
        if (top + line < height && left + own < width) tile[line][own] = x[(top + line) * width + left + own];
    __syncthreads();
    for (int line = threadIdx.x / 32; line < 32; line += blockDim.x / 32)
        if (left + line < width && top + own < height) out[(left + line) * height + top + own] = tile[own][line];
"""


def _transpose(context: CudaKernelContext, matrix: Array, out: Array) -> None:
    """It goes in tiles through shared memory, so that it both reads and writes in order."""
    height, width = matrix.shape
    blocks = math.ceil(height / 32) * math.ceil(width / 32)
    context.launch(blocks, BLOCK, _TRANSPOSE, {"x": matrix, "out": out, "height": height, "width": width})


def _factor_type(*arrays: Array) -> Any:
    return BFLOAT16 if any_bfloat16(*arrays) else np.float32


def _through_cudnn(
    context: CudaKernelContext, direction: Direction, window: ops.Window, images: Array, filters: Array, results: Array
) -> bool:
    """Launch cuDNN's kernels for the array that `direction` computes, and return whether there were any."""
    cudnn = None if window == _ONE_PIXEL else context.cudnn()
    if cudnn is None:
        return False
    dtype, count = _factor_type(images, filters, results), filters.shape[3]
    shapes = images.shape, (count, *filters.shape[:3]), results.shape
    plan = cudnn.plan(direction, window, shapes, dtype, tensor_cores=context.tf32 or dtype == BFLOAT16)
    if plan is None:
        return False

    def operand(array: Array, is_computed: bool) -> Array:
        if is_computed and array.dtype != dtype:
            return context.scratch(*array.shape, dtype=dtype)
        return context.converted(array, dtype)

    x, y = operand(images, direction is INPUT_GRADIENT), operand(results, direction is FORWARD)
    by_output = context.scratch(*shapes[1], dtype=dtype)
    if direction is not FILTER_GRADIENT:
        _transpose(context, rows(filters), by_output)
    # Scratch memory grows by a piece for each larger request, so there are few sizes.
    workspace = context.scratch(2 ** plan.workspace_bytes.bit_length(), dtype=np.uint8)
    context.launches.append(cudnn.launch(plan, (x, by_output, y), workspace))
    if direction is FILTER_GRADIENT:
        _transpose(context, by_output.reshape(count, -1), filters)
    elif direction is FORWARD and y is not results:
        context.copy(y, results)
    elif direction is INPUT_GRADIENT and x is not images:
        context.copy(x, images)
    return True


def _pieces(
    context: CudaKernelContext, window: ops.Window, x: Array, y: Array
) -> Iterator[tuple[Array, Array | None, Array, Array]]:
    """Some images, room for their patches if they need any, those patches as a matrix, and their results as one."""
    if window == _ONE_PIXEL:
        yield x, None, rows(x), rows(y)
        return
    shape = *y.shape[1:3], math.prod(window.size), x.shape[3]
    room = context.scratch(min(len(x), max(1, _MAX_UNFOLDED // math.prod(shape))), *shape, dtype=_factor_type(x, y))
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
    if _through_cudnn(context, FORWARD, op.window, x, filters, out):
        return
    matrix = context.converted(rows(filters), _factor_type(x, filters, out))
    for patches, results in _unfolded(context, op.window, x, out):
        context.multiply(patches, matrix, results)


@tuned(ops.ConvolveFilterGradient)
def _filter_gradient(op: Sliding, context: CudaKernelContext, x: Array, upstream: Array, out: Array) -> None:
    if _through_cudnn(context, FILTER_GRADIENT, op.window, x, out, upstream):
        return
    for at, (patches, results) in enumerate(_unfolded(context, op.window, x, upstream)):
        context.multiply(patches.T, results, rows(out), adds=at > 0)


@tuned(ops.ConvolveInputGradient)
def _input_gradient(op: Sliding, context: CudaKernelContext, upstream: Array, filters: Array, out: Array) -> None:
    if _through_cudnn(context, INPUT_GRADIENT, op.window, out, filters, upstream):
        return
    matrix = context.converted(rows(filters), _factor_type(upstream, filters, out))
    for images, room, patches, results in _pieces(context, op.window, out, upstream):
        context.multiply(results, matrix.T, patches)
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
    results = context.scratch(len(x), *op.product.window.positions(x.shape), filters.shape[3], dtype=out.dtype)
    _convolve(op.product, context, x, filters, results)
    if isinstance(op, ops.PooledConvolve):
        max_pool(ops.MaxPool(op.pool), context, results, *others[1:])
    else:
        max_over_steps(ops.MaxOverSteps(), context, results[:, 0], *others[1:])
    add_bias(context, bias, op.slope, out)


def _at_peaks(context: CudaKernelContext, window: ops.Window, images: Array, upstream: Array, winners: Array) -> Array:
    shape = len(images), window.positions(images.shape)[1], upstream.shape[1]
    spread = context.scratch(*shape, dtype=upstream.dtype)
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

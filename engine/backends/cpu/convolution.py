"""Convolution as matrix products straight from a few padded images, which stay in cache. Tasks split the batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product as pairs
from typing import Any

import numpy as np

from ...graph import ops
from ..backend import Array
from . import winograd
from .codegen import Code, KernelTask, Number, Pointer
from .context import KernelContext, kernel, padded_size, tuned
from .gemm import PANEL_FLOATS, GemmLayout, epilogue, offset_table, panels, product
from .jit import BoundFunction
from .loops import copy
from .padding import PaddedImages
from .pooling import max_pooler
from .reductions import join_totals, task_totals
from .sequences import max_over_steps

_MIN_ROWS = 192
"""Small images go together until they have this many positions."""

Routine = Callable[..., None]


@kernel
def _convolve(
    code: Code,
    task: KernelTask,
    padded: PaddedImages,
    images: Pointer,
    sizes: Sequence[Number],
    parts: Sequence[tuple[Routine, Pointer, Number, Number]],
    out: Pointer,
    panel: Pointer,
    then: Routine | None,
) -> None:
    """Each part is a product routine with its filters, its rows per image, and its number of segments.

    If `then` is given, it consumes each group's results, and `out` is a scratch buffer for each task.
    """
    samples, together, out_size = sizes
    for source, first, count in padded.groups(code, task, images, samples, together):
        target = out + (first if then is None else task.index) * out_size
        for routine, filters, rows, segments in parts:
            routine(source, filters, target, panel + task.index * PANEL_FLOATS, count * rows, segments, 0)
        if then is not None:
            then(target, first, count)


@kernel
def _correlate(
    code: Code,
    task: KernelTask,
    padded: PaddedImages,
    images: Pointer,
    sizes: Sequence[Number],
    routine: Routine,
    upstream: Pointer,
    totals: Pointer,
    panel: Pointer,
) -> None:
    samples, together, upstream_size, rows, lines, stride = sizes
    for source, first, count in padded.groups(code, task, images, samples, together):
        given, total = upstream + first * upstream_size, totals + task.index * stride
        own_panel = panel + task.index * PANEL_FLOATS
        routine(source, given, total, own_panel, rows, count * lines, first - task.bounds(samples)[0])


def _split(context: KernelContext, samples: int, positions: int, filters: Array) -> tuple[int, int]:
    """Return the number of tasks, and of images in a group."""
    tasks = context.tasks(samples * positions * max(filters.size, 256), samples, samples * positions // _MIN_ROWS)
    return tasks, min(-(-_MIN_ROWS // positions), -(-samples // tasks))


def _taps(padded: PaddedImages, ys: Any, xs: Any, channels: int) -> tuple[Array, int]:
    """Return the offset of each contiguous segment of a patch, and their length. Adjacent taps form one segment."""
    joined = len(xs) > 1 and bool((np.diff(xs) == 1).all())
    return offset_table(padded.offsets(ys, xs[:1] if joined else xs, channels)), channels * (len(xs) if joined else 1)


def _grid(counts: ops.Pair, gaps: ops.Pair) -> tuple[Array, Array]:
    return np.arange(counts[0]) * gaps[0], np.arange(counts[1]) * gaps[1]


def _forward(
    context: KernelContext,
    window: ops.Window,
    x: Array,
    filters: Array,
    out: Array | None,
    then: BoundFunction | None = None,
    **more: Any,
) -> None:
    if winograd.is_faster(window, x, filters):
        winograd.convolve(context, window, x, filters, out, then, **more)
        return
    (down, across), (channels, width) = window.positions(x.shape), filters.shape[2:]
    tasks, together = _split(context, len(x), down * across, filters)
    padded = PaddedImages.of(context, x.shape, window.before, window.after, tasks, together)
    taps, length = _taps(padded, *_grid(window.size, window.dilation), channels)
    rows = offset_table(padded.offsets(*_grid((down, across), window.stride), channels, together))
    routine = product(context, GemmLayout(width, length, rows, 1, width, width, segments=taps, **more))
    size = down * across * width if then is None else padded_size(together * down * across * width)
    out = context.scratch(tasks, size) if out is None else out
    parts = [(routine, filters, down * across, len(taps))]
    context.run(_convolve, tasks, padded, x, (len(x), together, size), parts, out, panels(context, tasks), then)


@tuned(ops.Convolve)
def convolve(op: ops.Convolve, context: KernelContext, x: Array, filters: Array, out: Array) -> None:
    _forward(context, op.window, x, filters, out)


@tuned(ops.FusedConvolve)
def fused_convolve(
    op: ops.FusedConvolve, context: KernelContext, x: Array, filters: Array, bias: Array, out: Array
) -> None:
    _forward(context, op.product.window, x, filters, out, **epilogue(bias, op.slope))


@tuned(ops.PooledConvolve)
def pooled_convolve(
    op: ops.PooledConvolve, context: KernelContext, x: Array, filters: Array, bias: Array, out: Array, winners: Array
) -> None:
    shape = len(x), *op.product.window.positions(x.shape), len(bias)
    pool = max_pooler(context, op.pool, shape, out, winners)
    _forward(context, op.product.window, x, filters, None, pool, **epilogue(bias, op.slope))


@tuned(ops.PeakConvolve)
def peak_convolve(
    op: ops.PeakConvolve, context: KernelContext, x: Array, filters: Array, bias: Array, *others: Array
) -> None:
    results = context.scratch(len(x), op.product.window.positions(x.shape)[1], len(bias))
    _forward(context, op.product.window, x, filters, results, **epilogue(bias, op.slope))
    max_over_steps(ops.MaxOverSteps(), context, results, *others)


def _phases(window: ops.Window, axis: int, size: int) -> Iterator[tuple[Array, Array, slice, Array]]:
    """Yield each set of pixels along an axis that the same taps reach.

    Each has those pixels, the output position under each, the taps from last to first, and each tap's distance from
    that position.
    """
    stride, gap = window.stride[axis], window.dilation[axis]
    for first in range(min(stride, size)):
        shifted = first + window.before[axis]
        taps = [tap for tap in reversed(range(window.size[axis])) if (shifted - tap * gap) % stride == 0]
        chosen = slice(0)
        if taps:
            step = taps[1] - taps[0] if len(taps) > 1 else -1
            chosen = slice(taps[0], taps[-1] - 1 if taps[-1] else None, step)
        pixels = np.arange(first, size, stride)
        yield pixels, np.arange(len(pixels)), chosen, (shifted - np.array(taps, int) * gap) // stride


@tuned(ops.ConvolveInputGradient)
def input_gradient(
    op: ops.ConvolveInputGradient, context: KernelContext, upstream: Array, filters: Array, out: Array
) -> None:
    """Convolve `upstream` with the flipped filters, once for each phase of the stride."""
    if winograd.is_faster(op.window, out, filters):
        (top, left), (bottom, right) = op.window.before, op.window.after
        around = replace(op.window, before=(2 - top, 2 - left), after=(2 - bottom, 2 - right))
        turned = context.scratch(3, 3, upstream.shape[3], out.shape[3])
        copy(context, filters.swapaxes(2, 3), turned)
        winograd.convolve(context, around, upstream, turned[::-1, ::-1], out)
        return
    (_, height, width, channels), depth = out.shape, filters.shape[3]
    down, across = (list(_phases(op.window, axis, size)) for axis, size in enumerate((height, width)))
    reached = [
        np.concatenate([[0], *(np.add.outer(under, lags).reshape(-1) for _, under, _, lags in own)])
        for own in (down, across)
    ]
    before = -int(reached[0].min()), -int(reached[1].min())
    after = max(0, int(reached[0].max()) + 1 - upstream.shape[1]), max(0, int(reached[1].max()) + 1 - upstream.shape[2])
    tasks, together = _split(context, len(out), upstream.shape[1] * upstream.shape[2], filters)
    padded, parts = PaddedImages.of(context, upstream.shape, before, after, tasks, together), []
    for (ys, under_y, taps_y, lags_y), (xs, under_x, taps_x, lags_x) in pairs(down, across):
        chosen = filters[taps_y, taps_x].swapaxes(2, 3)
        turned = context.scratch(*chosen.shape)
        copy(context, chosen, turned)
        taps, length = _taps(padded, lags_y + before[0], lags_x + before[1], depth)
        places = np.add.outer(np.arange(together) * height * width, np.add.outer(ys * width, xs)) * channels
        rows = offset_table(padded.offsets(under_y, under_x, depth, together))
        routine = product(context, GemmLayout(channels, length, rows, 1, channels, offset_table(places), segments=taps))
        parts.append((routine, turned, len(ys) * len(xs), len(taps)))
    sizes = len(out), together, height * width * channels
    context.run(_convolve, tasks, padded, upstream, sizes, parts, out, panels(context, tasks), None)


@tuned(ops.ConvolveFilterGradient)
def filter_gradient(
    op: ops.ConvolveFilterGradient, context: KernelContext, x: Array, upstream: Array, out: Array
) -> None:
    """Run one product whose rows are the elements of a patch, and whose depth is the output positions."""
    if winograd.is_faster(op.window, x, out):
        winograd.filter_gradient(context, op.window, x, upstream, out)
        return
    window, (_, down, across, width), channels = op.window, upstream.shape, x.shape[3]
    tasks, together = _split(context, len(x), down * across, out)
    padded = PaddedImages.of(context, x.shape, window.before, window.after, tasks, together)
    totals = task_totals(context, tasks, out)
    rows = offset_table(
        np.add.outer(padded.offsets(*_grid(window.size, window.dilation), channels), np.arange(channels))
    )
    lines = offset_table(padded.offsets(np.arange(down) * window.stride[0], [0], channels, together))
    routine = product(
        context, GemmLayout(width, across, rows, window.stride[1] * channels, width, width, segments=lines)
    )
    sizes = len(x), together, down * across * width, len(rows), down, totals.shape[1]
    context.run(_correlate, tasks, padded, x, sizes, routine, upstream, totals, panels(context, tasks))
    join_totals(context, totals, out)

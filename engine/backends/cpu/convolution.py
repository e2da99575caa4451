"""Convolution as matrix products over tiles of patches that stay in cache. Tasks split the batch."""

from __future__ import annotations

import numpy as np

from ...graph import Shape, ops
from ..backend import Array, Step
from ..reference.arithmetic import rows
from .blas import multiply
from .dense import NO_BIAS
from .jit import Kernel, helper, share
from .pointwise import join_totals
from .site import Site, in_turn, tuned
from .vectors import bias_and_rectify, clear

_TILE_FLOATS = 64_000
_FEWEST_TILE_ROWS = 128
_SHORT_RUN = 16

# Numba would compile the helpers anew for each of Python's own True and False.
_GATHER, _SCATTER = np.bool_(False), np.bool_(True)

Geometry = tuple[int, ...]

Patches = tuple[Array, Shape, Geometry, Array, Array]
"""The images as one row, their shape, the geometry, and each task's tile as a matrix and as one row."""


def geometry(window: ops.Window, image: Shape) -> Geometry:
    """Size, stride, dilation, padding before, and positions, each as (rows, columns)."""
    return (*window.size, *window.stride, *window.dilation, *window.before, *window.positions(image))


@helper
def _move_runs(
    pixels: Array, start: int, hop: int, tile: Array, place: int, depth: int, runs: int, length: int, scatter: np.bool_
) -> None:
    """Move `runs` runs of `length` numbers, which lie `hop` apart in the pixels and `depth` apart in the tile."""
    # The longer loop goes inside. Unsigned indices need no check for wrapping round.
    if length < _SHORT_RUN:
        for index in range(length):
            for run in range(runs):
                source, target = np.uint64(start + run * hop + index), np.uint64(place + run * depth + index)
                if scatter:
                    pixels[source] += tile[target]
                else:
                    tile[target] = pixels[source]
        return
    for run in range(runs):
        source, target = np.uint64(start + run * hop), np.uint64(place + run * depth)
        for offset in range(np.uint64(length)):
            if scatter:
                pixels[source + offset] += tile[target + offset]
            else:
                tile[target + offset] = pixels[source + offset]


@helper
def _move_patches(patches: Patches, task: int, first: int, count: int, scatter: np.bool_) -> None:
    """Gather the patches of `count` lines of output into a task's tile, or add the tile back into the images."""
    pixels, (_, height, width, channels), layout, _, flat_tiles = patches
    tall, wide, stride_y, stride_x, gap_y, gap_x, pad_y, pad_x, down, across = layout
    tile, depth = flat_tiles[task], tall * wide * channels
    for line in range(count):
        sample, out_y = divmod(first + line, down)
        for tap in range(tall * wide):
            y, shift = out_y * stride_y - pad_y + tap // wide * gap_y, tap % wide * gap_x - pad_x
            # Along this line, the tap meets the image from position `begin` up to `end`, and padding elsewhere.
            begin = min(across, max(0, -(shift // stride_x)))
            end = max(begin, min(across, -((shift - width) // stride_x))) if 0 <= y < height else begin
            place = line * across * depth + tap * channels
            start = ((sample * height + y) * width + begin * stride_x + shift) * channels
            _move_runs(
                pixels, start, stride_x * channels, tile, place + begin * depth, depth, end - begin, channels, scatter
            )
            for padded in range(0 if scatter else across - (end - begin)):
                at = place + (padded if padded < begin else padded + end - begin) * depth
                clear(tile[at : at + channels])


@helper
def _lines(patches: Patches, task: int, tasks: int) -> tuple[int, int, int, int]:
    """A task's first and last line of output, the lines in a tile, and the positions in a line."""
    down, across = patches[2][8:10]
    first, last = share(patches[1][0], task, tasks)
    return first * down, last * down, patches[3].shape[1] // across, across


@Kernel
def _forward(task: int, tasks: int, patches: Patches, filters: Array, bias: Array, slope: float, out: Array) -> None:
    begin, end, step, across = _lines(patches, task, tasks)
    for first in range(begin, end, step):
        count = min(step, end - first)
        result = out[first * across : (first + count) * across]
        _move_patches(patches, task, first, count, _GATHER)
        multiply(patches[3][task][: len(result)], False, filters, False, result, 0.0)
        for row in range(len(result) if len(bias) else 0):
            bias_and_rectify(result[row], bias, slope)


@Kernel
def _input_gradient(task: int, tasks: int, patches: Patches, filters: Array, upstream: Array) -> None:
    begin, end, step, across = _lines(patches, task, tasks)
    pixels, samples = patches[0], patches[1][0]
    first_sample, last_sample = share(samples, task, tasks)
    clear(pixels[len(pixels) // samples * first_sample : len(pixels) // samples * last_sample])
    for first in range(begin, end, step):
        count = min(step, end - first)
        part = upstream[first * across : (first + count) * across]
        multiply(part, False, filters, True, patches[3][task][: len(part)], 0.0)
        _move_patches(patches, task, first, count, _SCATTER)


@Kernel
def _filter_gradient(task: int, tasks: int, patches: Patches, upstream: Array, totals: Array) -> None:
    begin, end, step, across = _lines(patches, task, tasks)
    for first in range(begin, end, step):
        count = min(step, end - first)
        part = upstream[first * across : (first + count) * across]
        _move_patches(patches, task, first, count, _GATHER)
        multiply(patches[3][task][: len(part)], True, part, False, totals[task], 0.0 if first == begin else 1.0)


def _prepare(site: Site, window: ops.Window, images: Array, filters: Array) -> tuple[int, Patches, Array]:
    """The task count, the patches, and room for a filter gradient for each task."""
    layout = geometry(window, images.shape)
    (depth, width), (down, across) = rows(filters).shape, layout[8:]
    tasks = site.tasks(len(images) * down * across * filters.size, len(images))
    lines = -(-max(_FEWEST_TILE_ROWS, _TILE_FLOATS // (depth + width)) // across)
    tiles, totals = site.scratch((tasks, min(lines, len(images) * down) * across, depth), (tasks, depth, width))
    return tasks, (images.reshape(-1), images.shape, layout, tiles, tiles.reshape(tasks, -1)), totals


@tuned(ops.FusedConvolve)
def fused_convolve(op: ops.FusedConvolve, site: Site, x: Array, filters: Array, bias: Array, out: Array) -> Step:
    tasks, patches, _ = _prepare(site, op.product.window, x, filters)
    return site.step(_forward, tasks, patches, rows(filters), bias, np.float32(op.slope), rows(out))


@tuned(ops.Convolve)
def convolve(op: ops.Convolve, site: Site, x: Array, filters: Array, out: Array) -> Step:
    return fused_convolve(ops.FusedConvolve(op, 1.0), site, x, filters, NO_BIAS, out)


@tuned(ops.ConvolveInputGradient)
def input_gradient(op: ops.ConvolveInputGradient, site: Site, upstream: Array, filters: Array, out: Array) -> Step:
    tasks, patches, _ = _prepare(site, op.window, out, filters)
    return site.step(_input_gradient, tasks, patches, rows(filters), rows(upstream))


@tuned(ops.ConvolveFilterGradient)
def filter_gradient(op: ops.ConvolveFilterGradient, site: Site, x: Array, upstream: Array, out: Array) -> Step:
    tasks, patches, totals = _prepare(site, op.window, x, out)
    return in_turn(site.step(_filter_gradient, tasks, patches, rows(upstream), totals), join_totals(site, totals, out))

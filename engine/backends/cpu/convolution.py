"""Convolution as matrix products over tiles of patches that stay in cache. Tasks split the batch."""

from __future__ import annotations

import numpy as np

from ...graph import Shape, ops
from ..backend import Array, Step
from ..reference.arithmetic import rows
from .blas import multiply
from .dense import NO_BIAS
from .jit import Kernel, helper, prange, share
from .site import Site, tuned
from .vectors import bias_and_rectify, clear, sum_rows

_TILE_FLOATS = 48_000
_FEWEST_TILE_ROWS = 96

Geometry = tuple[int, ...]


def geometry(window: ops.Window, image: Shape) -> Geometry:
    """Size, stride, dilation, padding before, and positions, each as (rows, columns)."""
    return (*window.size, *window.stride, *window.dilation, *window.before, *window.positions(image))


@helper
def _move_run(pixels: Array, start: int, patches: Array, place: int, length: int, scatter: bool) -> None:
    # Unsigned indices need no check for wrapping round.
    source, target = np.uint64(start), np.uint64(place)
    if scatter:
        for index in range(np.uint64(length)):
            pixels[source + index] += patches[target + index]
    else:
        for index in range(np.uint64(length)):
            patches[target + index] = pixels[source + index]


@helper
def _move_patches(
    pixels: Array, image: Shape, layout: Geometry, first: int, count: int, patches: Array, scatter: bool
) -> None:
    """Gather the patches of `count` output positions into rows, or add such rows back into the images."""
    _, height, width, channels = image
    tall, wide, stride_y, stride_x, gap_y, gap_x, pad_y, pad_x, down, across = layout
    sample, rest = divmod(first, down * across)
    out_y, out_x = divmod(rest, across)
    run, place = wide * channels, 0
    for _ in range(count):
        top, left = out_y * stride_y - pad_y, out_x * stride_x - pad_x
        unbroken = gap_x == 1 and left >= 0 and left + wide <= width
        for row in range(tall):
            y = top + row * gap_y
            line = (sample * height + y) * width
            if unbroken and 0 <= y < height:
                _move_run(pixels, (line + left) * channels, patches, place, run, scatter)
            else:
                for column in range(wide):
                    x, at = left + column * gap_x, place + column * channels
                    if 0 <= y < height and 0 <= x < width:
                        _move_run(pixels, (line + x) * channels, patches, at, channels, scatter)
                    elif not scatter:
                        clear(patches[at : at + channels])
            place += run
        out_x += 1
        if out_x == across:
            out_x, out_y = 0, out_y + 1
            if out_y == down:
                out_y, sample = 0, sample + 1


@helper
def _positions(task: int, tasks: int, image: Shape, layout: Geometry) -> tuple[int, int]:
    first, last = share(image[0], task, tasks)
    return first * layout[8] * layout[9], last * layout[8] * layout[9]


@helper
def _forward_part(
    span: tuple[int, int],
    pixels: Array,
    image: Shape,
    layout: Geometry,
    tile: Array,
    flat_tile: Array,
    filters: Array,
    bias: Array,
    slope: float,
    out: Array,
) -> None:
    for first in range(span[0], span[1], len(tile)):
        count = min(len(tile), span[1] - first)
        _move_patches(pixels, image, layout, first, count, flat_tile, np.bool_(False))
        multiply(tile[:count], False, filters, False, out[first : first + count], 0.0)
        if len(bias):
            for row in range(first, first + count):
                bias_and_rectify(out[row], bias, slope)


@Kernel
def _forward(
    tasks: int,
    pixels: Array,
    image: Shape,
    layout: Geometry,
    tiles: Array,
    flat_tiles: Array,
    filters: Array,
    bias: Array,
    slope: float,
    out: Array,
) -> None:
    for task in prange(tasks):
        span = _positions(task, tasks, image, layout)
        _forward_part(span, pixels, image, layout, tiles[task], flat_tiles[task], filters, bias, slope, out)


@helper
def _input_gradient_part(
    span: tuple[int, int],
    pixels: Array,
    image: Shape,
    layout: Geometry,
    tile: Array,
    flat_tile: Array,
    filters: Array,
    upstream: Array,
) -> None:
    positions, size = layout[8] * layout[9], image[1] * image[2] * image[3]
    clear(pixels[span[0] // positions * size : span[1] // positions * size])
    for first in range(span[0], span[1], len(tile)):
        count = min(len(tile), span[1] - first)
        multiply(upstream[first : first + count], False, filters, True, tile[:count], 0.0)
        _move_patches(pixels, image, layout, first, count, flat_tile, np.bool_(True))


@Kernel
def _input_gradient(
    tasks: int,
    pixels: Array,
    image: Shape,
    layout: Geometry,
    tiles: Array,
    flat_tiles: Array,
    filters: Array,
    upstream: Array,
) -> None:
    for task in prange(tasks):
        span = _positions(task, tasks, image, layout)
        _input_gradient_part(span, pixels, image, layout, tiles[task], flat_tiles[task], filters, upstream)


@helper
def _filter_gradient_part(
    span: tuple[int, int],
    pixels: Array,
    image: Shape,
    layout: Geometry,
    tile: Array,
    flat_tile: Array,
    upstream: Array,
    total: Array,
) -> None:
    for first in range(span[0], span[1], len(tile)):
        count = min(len(tile), span[1] - first)
        _move_patches(pixels, image, layout, first, count, flat_tile, np.bool_(False))
        multiply(
            tile[:count],
            True,
            upstream[first : first + count],
            False,
            total,
            0.0 if first == span[0] else 1.0,
        )


@Kernel
def _filter_gradient(
    tasks: int,
    pixels: Array,
    image: Shape,
    layout: Geometry,
    tiles: Array,
    flat_tiles: Array,
    upstream: Array,
    totals: Array,
    flat_totals: Array,
    out: Array,
) -> None:
    for task in prange(tasks):
        span = _positions(task, tasks, image, layout)
        _filter_gradient_part(span, pixels, image, layout, tiles[task], flat_tiles[task], upstream, totals[task])
    sum_rows(flat_totals, out)


def _prepare(site: Site, window: ops.Window, images: Array, filters: Array) -> tuple[int, tuple[Array, ...], Array]:
    """The task count, the arguments that all three kernels begin with, and a filter gradient for each task."""
    layout = geometry(window, images.shape)
    depth, width = rows(filters).shape
    positions = len(images) * layout[8] * layout[9]
    tasks = site.tasks(positions * filters.size, len(images))
    tile_rows = min(positions, max(_FEWEST_TILE_ROWS, _TILE_FLOATS // (depth + width)))
    tiles, totals = site.scratch((tasks, tile_rows, depth), (tasks, depth, width))
    return tasks, (images.reshape(-1), images.shape, layout, tiles, tiles.reshape(tasks, -1)), totals


@tuned(ops.FusedConvolve)
def fused_convolve(op: ops.FusedConvolve, site: Site, x: Array, filters: Array, bias: Array, out: Array) -> Step:
    tasks, common, _ = _prepare(site, op.product.window, x, filters)
    return site.step(_forward, tasks, *common, rows(filters), bias, np.float32(op.slope), rows(out))


@tuned(ops.Convolve)
def convolve(op: ops.Convolve, site: Site, x: Array, filters: Array, out: Array) -> Step:
    return fused_convolve(ops.FusedConvolve(op, 1.0), site, x, filters, NO_BIAS, out)


@tuned(ops.ConvolveInputGradient)
def input_gradient(op: ops.ConvolveInputGradient, site: Site, upstream: Array, filters: Array, out: Array) -> Step:
    tasks, common, _ = _prepare(site, op.window, out, filters)
    return site.step(_input_gradient, tasks, *common, rows(filters), rows(upstream))


@tuned(ops.ConvolveFilterGradient)
def filter_gradient(op: ops.ConvolveFilterGradient, site: Site, x: Array, upstream: Array, out: Array) -> Step:
    tasks, common, totals = _prepare(site, op.window, x, out)
    return site.step(
        _filter_gradient, tasks, *common, rows(upstream), totals, totals.reshape(tasks, -1), out.reshape(-1)
    )

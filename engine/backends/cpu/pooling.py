"""Max and average pooling. Tasks split the batch, and the inner loops run along the channels."""

from __future__ import annotations

import math

import numpy as np

from ...graph import ops
from ..backend import Array, Step
from .convolution import Geometry, geometry
from .jit import Kernel, helper, share
from .site import ELEMENT, Site, tuned
from .vectors import clear


@helper
def _cover(layout: Geometry, height: int, width: int, cell: int) -> tuple[int, int, int, int, int, int]:
    """For a cell of the pooled image: the window's corner, and the rows and columns of it that are no padding."""
    tall, wide, stride_y, stride_x, _, _, pad_y, pad_x, _, across = layout
    top, left = cell // across * stride_y - pad_y, cell % across * stride_x - pad_x
    return top, left, max(top, 0), min(top + tall, height), max(left, 0), min(left + wide, width)


@Kernel
def _max(task: int, tasks: int, layout: Geometry, images: Array, pooled: Array, winners: Array) -> None:
    for sample in range(*share(len(images), task, tasks)):
        for cell in range(pooled.shape[1]):
            top, left, first_y, last_y, first_x, last_x = _cover(layout, images.shape[1], images.shape[2], cell)
            best, places = pooled[sample, cell], winners[sample, cell]
            for y in range(first_y, last_y):
                for x in range(first_x, last_x):
                    pixel, place = images[sample, y, x], np.int32((y - top) * layout[1] + x - left)
                    is_first = y == first_y and x == first_x
                    for channel in range(len(best)):
                        value, held, held_place = pixel[channel], best[channel], places[channel]
                        wins = is_first | (value > held) | (value != value)
                        best[channel] = value if wins else held
                        places[channel] = place if wins else held_place


@Kernel
def _max_gradient(
    task: int, tasks: int, layout: Geometry, images: Array, pooled: Array, winners: Array, flat: Array
) -> None:
    for sample in range(*share(len(images), task, tasks)):
        clear(flat[sample])
        for cell in range(pooled.shape[1]):
            top, left, first_y, last_y, first_x, last_x = _cover(layout, images.shape[1], images.shape[2], cell)
            upstream, places = pooled[sample, cell], winners[sample, cell]
            for y in range(first_y, last_y):
                for x in range(first_x, last_x):
                    pixel, place = images[sample, y, x], np.int32((y - top) * layout[1] + x - left)
                    for channel in range(len(pixel)):
                        value = upstream[channel]
                        pixel[channel] += value if places[channel] == place else np.float32(0)


@Kernel
def _average(
    task: int, tasks: int, layout: Geometry, images: Array, pooled: Array, backward: bool, flat: Array
) -> None:
    scale = np.float32(1 / (layout[0] * layout[1]))
    for sample in range(*share(len(images), task, tasks)):
        clear(flat[sample])
        for cell in range(pooled.shape[1]):
            _, _, first_y, last_y, first_x, last_x = _cover(layout, images.shape[1], images.shape[2], cell)
            for y in range(first_y, last_y):
                for x in range(first_x, last_x):
                    pixel, mean = images[sample, y, x], pooled[sample, cell]
                    source, target = (mean, pixel) if backward else (pixel, mean)
                    for channel in range(len(target)):
                        target[channel] += source[channel] * scale


def _cells(pooled: Array) -> Array:
    return pooled.reshape(len(pooled), -1, pooled.shape[3])


def _bind(site: Site, kernel: Kernel, window: ops.Window, images: Array, pooled: Array, *more: Array) -> Step | None:
    if window.dilation != (1, 1):
        return None
    tasks = site.tasks(ELEMENT * pooled.size * math.prod(window.size), len(images))
    return site.step(kernel, tasks, geometry(window, images.shape), images, _cells(pooled), *more)


@tuned(ops.MaxPool)
def max_pool(op: ops.MaxPool, site: Site, x: Array, out: Array, winners: Array) -> Step | None:
    return _bind(site, _max, op.window, x, out, _cells(winners))


@tuned(ops.MaxPoolGradient)
def max_pool_gradient(op: ops.MaxPoolGradient, site: Site, upstream: Array, winners: Array, out: Array) -> Step | None:
    return _bind(site, _max_gradient, op.window, out, upstream, _cells(winners), out.reshape(len(out), -1))


@tuned(ops.AveragePool)
def average_pool(op: ops.AveragePool, site: Site, x: Array, out: Array) -> Step | None:
    return _bind(site, _average, op.window, x, out, False, out.reshape(len(out), -1))


@tuned(ops.AveragePoolGradient)
def average_pool_gradient(op: ops.AveragePoolGradient, site: Site, upstream: Array, out: Array) -> Step | None:
    return _bind(site, _average, op.window, out, upstream, True, out.reshape(len(out), -1))

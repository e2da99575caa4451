"""Max and average pooling. Tasks split the batch, and the inner loops run along the channels."""

from __future__ import annotations

import math

import numpy as np

from ...graph import ops
from ..backend import Array, Step
from .convolution import Geometry, geometry
from .jit import Kernel, helper, prange, share
from .site import ELEMENT, Site, tuned
from .vectors import clear

_MAX, _MAX_GRADIENT, _AVERAGE, _AVERAGE_GRADIENT = range(4)
_NO_WINNERS = np.empty((0, 0, 0, 0), np.int32)


@helper
def _compete(pixel: Array, best: Array, winners: Array, place: int) -> None:
    for channel in range(len(best)):
        value, held = pixel[channel], best[channel]
        wins = (value > held) | (value != value)
        best[channel] = value if wins else held
        winners[channel] = place if wins else winners[channel]


@helper
def _reward(pixel: Array, upstream: Array, winners: Array, place: int) -> None:
    for channel in range(len(pixel)):
        pixel[channel] += upstream[channel] if winners[channel] == place else np.float32(0)


@helper
def _add_scaled(source: Array, scale: np.float32, target: Array) -> None:
    for channel in range(len(target)):
        target[channel] += source[channel] * scale


@helper
def _pool_image(job: int, layout: Geometry, sample: int, images: Array, pooled: Array, winners: Array) -> None:
    _, height, width, channels = images.shape
    tall, wide, stride_y, stride_x, gap_y, gap_x, pad_y, pad_x, down, across = layout
    scale = np.float32(1 / (tall * wide))
    if job in (_MAX_GRADIENT, _AVERAGE_GRADIENT):
        for y in range(height):
            for x in range(width):
                clear(images[sample, y, x])
    for out_y in range(down):
        for out_x in range(across):
            cell = pooled[sample, out_y, out_x]
            if job == _MAX:
                for channel in range(channels):
                    cell[channel] = -np.inf
                clear(winners[sample, out_y, out_x])
            elif job == _AVERAGE:
                clear(cell)
            for row in range(tall):
                y = out_y * stride_y - pad_y + row * gap_y
                for column in range(wide):
                    x = out_x * stride_x - pad_x + column * gap_x
                    if not (0 <= y < height and 0 <= x < width):
                        continue
                    pixel, place = images[sample, y, x], np.int32(row * wide + column)
                    if job == _MAX:
                        _compete(pixel, cell, winners[sample, out_y, out_x], place)
                    elif job == _MAX_GRADIENT:
                        _reward(pixel, cell, winners[sample, out_y, out_x], place)
                    elif job == _AVERAGE:
                        _add_scaled(pixel, scale, cell)
                    else:
                        _add_scaled(cell, scale, pixel)


@Kernel
def _pool(tasks: int, job: int, layout: Geometry, images: Array, pooled: Array, winners: Array) -> None:
    for task in prange(tasks):
        first, last = share(len(images), task, tasks)
        for sample in range(first, last):
            _pool_image(job, layout, sample, images, pooled, winners)


def _bind(site: Site, job: int, window: ops.Window, images: Array, pooled: Array, winners: Array = _NO_WINNERS) -> Step:
    tasks = site.tasks(ELEMENT * pooled.size * math.prod(window.size), len(images))
    return site.step(_pool, tasks, job, geometry(window, images.shape), images, pooled, winners)


@tuned(ops.MaxPool)
def max_pool(op: ops.MaxPool, site: Site, x: Array, out: Array, winners: Array) -> Step:
    return _bind(site, _MAX, op.window, x, out, winners)


@tuned(ops.MaxPoolGradient)
def max_pool_gradient(op: ops.MaxPoolGradient, site: Site, upstream: Array, winners: Array, out: Array) -> Step:
    return _bind(site, _MAX_GRADIENT, op.window, out, upstream, winners)


@tuned(ops.AveragePool)
def average_pool(op: ops.AveragePool, site: Site, x: Array, out: Array) -> Step:
    return _bind(site, _AVERAGE, op.window, x, out)


@tuned(ops.AveragePoolGradient)
def average_pool_gradient(op: ops.AveragePoolGradient, site: Site, upstream: Array, out: Array) -> Step:
    return _bind(site, _AVERAGE_GRADIENT, op.window, out, upstream)

"""Resampling images, with no arrays of coordinates in between."""

from __future__ import annotations

import numpy as np

from ...graph import ops
from ..backend import Array, Step
from .jit import Kernel, helper, share
from .site import ELEMENT, Site, tuned


@helper
def _mirrored(place: float, last: int) -> float:
    place = abs(place + last / 2)
    if place > last:
        period = max(2 * last, 1)
        place -= np.floor(place / period) * period
        place = min(place, period - place)
    return place if place < last else float(last)


@Kernel
def _resample(task: int, tasks: int, x: Array, matrices: Array, out: Array) -> None:
    first, last = share(len(x), task, tasks)
    bottom, right = x.shape[1] - 1, x.shape[2] - 1
    for sample in range(first, last):
        image, matrix = x[sample], matrices[sample]
        for row in range(bottom + 1):
            for column in range(right + 1):
                down, across = row - bottom / 2, column - right / 2
                y = _mirrored(matrix[0] * down + matrix[1] * across + matrix[2], bottom)
                z = _mirrored(matrix[3] * down + matrix[4] * across + matrix[5], right)
                top, left = int(y), int(z)
                under, beside = min(top + 1, bottom), min(left + 1, right)
                lower, further = y - top, z - left
                for channel in range(x.shape[3]):
                    above = image[top, left, channel] * (1 - further) + image[top, beside, channel] * further
                    below = image[under, left, channel] * (1 - further) + image[under, beside, channel] * further
                    out[sample, row, column, channel] = above * (1 - lower) + below * lower


@tuned(ops.Resample)
def resample(op: ops.Resample, site: Site, x: Array, matrices: Array, out: Array) -> Step | None:
    if x.dtype.kind == "i":
        return None
    return site.step(_resample, site.tasks(4 * ELEMENT * x.size, len(x)), x, matrices, out)

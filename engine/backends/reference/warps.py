"""Random poses, and images resampled under them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...graph import Shape, ops
from .arithmetic import rows
from .registry import kernel
from .sequences import sum_into_rows


@kernel(ops.Poses)
def poses(op: ops.Poses, xp: Any, chances: Any) -> Any:
    chance = [chances[:, place : place + 1].astype(np.float64) for place in range(7)]
    zoom = op.smallest + (1 - op.smallest) * chance[4]
    angle = (2 * chance[3] - 1) * op.radians
    if op.quarter_turns:
        angle = angle + xp.floor(4 * chance[2]) * (math.pi / 2)
    cosine, sine = xp.cos(angle) * zoom, xp.sin(angle) * zoom
    signs, shifts = [], []
    for axis in (0, 1):
        signs.append(xp.where(chance[axis] < 0.5 * op.flips[axis], -1.0, 1.0))
        room = (1 - zoom) * (op.size[axis] - 1) / 2
        whole = xp.floor(chance[5 + axis] * (2 * op.shift[axis] + 1)) - op.shift[axis]
        shifts.append(whole + room * (2 * chance[5 + axis] - 1))
    parts = [cosine * signs[0], -sine * signs[1], shifts[0], sine * signs[0], cosine * signs[1], shifts[1]]
    return xp.concatenate(parts, axis=1)


def _places(xp: Any, shape: Shape, matrices: Any) -> Iterator[Any]:
    """For each pixel of the result, the row and then the column that it comes from."""
    matrices = matrices.astype(np.float64)[:, :, None, None]
    down, across = (xp.arange(size, dtype=np.float64) - (size - 1) / 2 for size in shape[1:3])
    for axis in (0, 1):
        last = shape[1 + axis] - 1
        place = matrices[:, 3 * axis] * down[:, None] + matrices[:, 3 * axis + 1] * across + matrices[:, 3 * axis + 2]
        period = max(2 * last, 1)
        place = xp.abs(place + last / 2)
        place = place - xp.floor(place / period) * period
        yield xp.minimum(xp.minimum(place, period - place), last)


def _pixel(xp: Any, shape: Shape, row: Any, column: Any) -> Any:
    sample = xp.arange(shape[0], dtype=np.float64)[:, None, None]
    row, column = xp.minimum(row, shape[1] - 1), xp.minimum(column, shape[2] - 1)
    return ((sample * shape[1] + row) * shape[2] + column).astype(np.int64).reshape(-1)


def _corners(xp: Any, shape: Shape, matrices: Any) -> Iterator[tuple[Any, Any]]:
    """The four pixels around each place, with their weights."""
    y, x = _places(xp, shape, matrices)
    top, left = xp.floor(y), xp.floor(x)
    for row, row_share in ((top, 1 - (y - top)), (top + 1, y - top)):
        for column, column_share in ((left, 1 - (x - left)), (left + 1, x - left)):
            yield _pixel(xp, shape, row, column), (row_share * column_share).reshape(-1, 1)


@kernel(ops.Resample)
def resample(op: ops.Resample, xp: Any, x: Any, matrices: Any) -> Any:
    if x.dtype.kind == "i":
        nearest = (xp.floor(place + 0.5) for place in _places(xp, x.shape, matrices))
        return x.reshape(-1).take(_pixel(xp, x.shape, *nearest)).reshape(x.shape)
    mixed: Any = sum(rows(x).take(pixel, axis=0) * share for pixel, share in _corners(xp, x.shape, matrices))
    return mixed.reshape(x.shape)


@kernel(ops.ResampleGradient)
def resample_gradient(op: ops.ResampleGradient, xp: Any, upstream: Any, matrices: Any) -> Any:
    flat = rows(upstream)
    total: Any = sum(
        sum_into_rows(xp, flat * share, pixel, len(flat)) for pixel, share in _corners(xp, op.shape, matrices)
    )
    return total.reshape(op.shape)

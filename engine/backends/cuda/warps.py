"""Random poses, and images resampled under them. Training needs no gradient of these, so that has no kernel here."""

from __future__ import annotations

import math

import numpy as np

from ...graph import ops
from ..backend import Array
from .context import CudaKernelContext, tuned

_POSE = """
    const float* own = chances + 7 * n;
    const float zoom = smallest + (1 - smallest) * own[4];
    const float angle = (2 * own[3] - 1) * radians + (turns ? floorf(4 * own[2]) * 1.57079633f : 0);
    const float cosine = cosf(angle) * zoom, sine = sinf(angle) * zoom;
    const int down = flips0 && own[0] < 0.5f ? -1 : 1, across = flips1 && own[1] < 0.5f ? -1 : 1;
    const int shift = axis ? shift1 : shift0;
    const float room = (1 - zoom) * ((axis ? size1 : size0) - 1) / 2, drawn = own[5 + axis];
    out[3 * i] = (axis ? sine : cosine) * down;
    out[3 * i + 1] = (axis ? cosine : -sine) * across;
    out[3 * i + 2] = floorf(drawn * (2 * shift + 1)) - shift + room * (2 * drawn - 1);
"""

_PLACE = """
    const float* pose = matrices + 6 * n;
    const float down = y - (y_count - 1) * 0.5f, across = x - (x_count - 1) * 0.5f;
    const float py = mirrored(pose[0] * down + pose[1] * across + pose[2], y_count - 1);
    const float px = mirrored(pose[3] * down + pose[4] * across + pose[5], x_count - 1);
    auto pixel = [&](float row, float column) {
        const int top = fminf(floorf(row), y_count - 1), left = fminf(floorf(column), x_count - 1);
        return images + ((n * y_count + (top > 0 ? top : 0)) * x_count + (left > 0 ? left : 0)) * channels;
    };
"""

_NEAREST = "for (int c = 0; c < channels; c++) out[i * channels + c] = pixel(py + 0.5f, px + 0.5f)[c];"

_MIXED = """
    const float y0 = floorf(py), x0 = floorf(px), low = py - y0, right = px - x0;
    for (int c = 0; c < channels; c++)
        out[i * channels + c] = (1 - low) * ((1 - right) * pixel(y0, x0)[c] + right * pixel(y0, x0 + 1)[c])
            + low * ((1 - right) * pixel(y0 + 1, x0)[c] + right * pixel(y0 + 1, x0 + 1)[c]);
"""


@tuned(ops.Poses)
def _poses(op: ops.Poses, context: CudaKernelContext, chances: Array, out: Array) -> None:
    pairs = {f"{name}{axis}": int(getattr(op, name)[axis]) for name in ("flips", "shift", "size") for axis in (0, 1)}
    ranges = {"smallest": float(op.smallest), "radians": float(op.radians), "turns": op.quarter_turns}
    context.each({"n": len(out), "axis": 2}, _POSE, 1, chances=chances, out=out, **pairs, **ranges)


@tuned(ops.Resample)
def _resample(op: ops.Resample, context: CudaKernelContext, x: Array, matrices: Array, out: Array) -> None:
    body = _PLACE + (_NEAREST if x.dtype == np.int32 else _MIXED)
    axes, channels = dict(zip("nyx", x.shape[:3], strict=True)), math.prod(x.shape[3:])
    context.each(axes, body, images=x, matrices=matrices, out=out, channels=channels)

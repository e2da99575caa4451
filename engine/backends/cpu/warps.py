"""Random poses, and resampling images under them with no arrays of coordinates in between."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...graph import ops
from ..backend import Array
from .codegen import DOUBLE, FLOAT, INDEX, Code, KernelTask, Number, Pointer
from .context import ELEMENT, KernelContext, kernel, tuned
from .functions import cos, sin
from .loops import clear, elementwise


def _floor(x: Number) -> Number:
    """Emit the floor of a number that is not negative."""
    return x.to(INDEX).to(x.value.type)


def _pose(place: Number, *given: Number) -> list[Number]:
    chances, (smallest, radians, turns, *by_axis) = given[:7], given[7:]
    zoom = smallest + (1 - smallest) * chances[4]
    angle = (2 * chances[3] - 1) * radians + _floor(4 * chances[2]) * turns
    cosine, sine, signs, shifts = cos(angle) * zoom, sin(angle) * zoom, [], []
    for axis in (0, 1):
        flips, size, most = by_axis[axis::2]
        signs.append((chances[axis] < 0.5 * flips).select(-1.0, 1.0))
        shifts.append(
            _floor(chances[5 + axis] * (2 * most + 1))
            - most
            + (1 - zoom) * (size - 1) / 2 * (2 * chances[5 + axis] - 1)
        )
    return [cosine * signs[0], -sine * signs[1], shifts[0], sine * signs[0], cosine * signs[1], shifts[1]]


@tuned(ops.Poses)
def poses(op: ops.Poses, context: KernelContext, chances: Array, out: Array) -> None:
    settings = op.smallest, op.radians, op.quarter_turns * math.pi / 2, *op.flips, *op.size, *op.shift
    elementwise(context, _pose, list(chances.T), list(out.T), *map(float, settings))


def _mirrored(place: Number, last: Number) -> Number:
    """Reflect a coordinate into the image. Even NaN ends up inside."""
    period, place = (2 * last).maximum(1), abs(place + last / 2)
    place = (place < 1e15).select(place, 0.0)
    place -= _floor(place / period) * period
    return place.minimum(period - place).maximum(0).minimum(last)


@kernel
def _resample(
    code: Code,
    task: KernelTask,
    way: str,
    shape: Sequence[Number],
    images: Pointer,
    matrices: Pointer,
    results: Pointer,
) -> None:
    """`way` is "mix" for bilinear, "nearest", or "back" for the gradient of bilinear."""
    samples, height, width, channels = shape
    lasts = [(side - 1).to(DOUBLE) for side in (height, width)]
    for sample in task.share(samples):
        image = images + sample * height * width * channels
        matrix = [matrices[6 * sample + at].to(DOUBLE) for at in range(6)]
        if way == "back":
            clear(code, image, height * width * channels)
        for row in code.range(height):
            for column in code.range(width):
                down, across = row.to(DOUBLE) - lasts[0] / 2, column.to(DOUBLE) - lasts[1] / 2
                y, x = (
                    _mirrored(matrix[3 * at] * down + matrix[3 * at + 1] * across + matrix[3 * at + 2], lasts[at])
                    for at in (0, 1)
                )
                top, left = ((place + (0.5 if way == "nearest" else 0.0)).to(INDEX) for place in (y, x))
                lower, further = (y - top.to(DOUBLE)).to(FLOAT), (x - left.to(DOUBLE)).to(FLOAT)
                corners = [
                    (image + (line * width + place) * channels, line_share * share)
                    for line, line_share in ((top, 1 - lower), ((top + 1).minimum(height - 1), lower))
                    for place, share in ((left, 1 - further), ((left + 1).minimum(width - 1), further))
                ]
                result = results + ((sample * height + row) * width + column) * channels
                for channel in code.range(channels):
                    if way == "nearest":
                        result[channel] = corners[0][0][channel]
                    elif way == "mix":
                        result[channel] = sum((pixel[channel] * share for pixel, share in corners), code.number(0.0))
                    else:
                        for pixel, share in corners:
                            pixel[channel] += result[channel] * share


@tuned(ops.Resample, ops.ResampleGradient)
def resample(
    op: ops.Resample | ops.ResampleGradient, context: KernelContext, given: Array, matrices: Array, out: Array
) -> None:
    if isinstance(op, ops.ResampleGradient):
        way, images, results = "back", out, given
    else:
        way = "nearest" if given.dtype.kind == "i" else "mix"
        images, results = given, out
    context.run(
        _resample, context.tasks(4 * ELEMENT * out.size, len(out)), way, (*out.shape, 1)[:4], images, matrices, results
    )

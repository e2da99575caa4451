"""Applying an involution's kernels directly, with no unfolded copy of the image. Tasks split the batch."""

from __future__ import annotations

from ...graph import ops
from ..backend import Array, Step
from .convolution import Geometry, geometry
from .jit import Kernel, share
from .site import Site, tuned

_FORWARD, _TO_IMAGE, _TO_KERNELS = range(3)


@Kernel
def _involve(task: int, tasks: int, way: int, layout: Geometry, x: Array, kernels: Array, y: Array) -> None:
    """One of the three arrays is written from the other two. The last axis of `x` and `y` is a group's channels."""
    tall, wide, stride_y, stride_x, gap_y, gap_x, pad_y, pad_x, down, across = layout
    for sample in range(*share(len(x), task, tasks)):
        for position in range(down * across):
            top, left = position // across * stride_y - pad_y, position % across * stride_x - pad_x
            for group in range(x.shape[3]):
                result, weights = y[sample, position, group], kernels[sample, position, group]
                for row in range(tall):
                    if not 0 <= top + row * gap_y < x.shape[1]:
                        continue
                    for column in range(wide):
                        if not 0 <= left + column * gap_x < x.shape[2]:
                            continue
                        pixel, weight = (
                            x[sample, top + row * gap_y, left + column * gap_x, group],
                            weights[row * wide + column],
                        )
                        if way == _FORWARD:
                            for channel in range(len(pixel)):
                                result[channel] += weight * pixel[channel]
                        elif way == _TO_IMAGE:
                            for channel in range(len(pixel)):
                                pixel[channel] += weight * result[channel]
                        else:
                            for channel in range(len(pixel)):
                                weight += pixel[channel] * result[channel]
                            weights[row * wide + column] = weight


def _bind(site: Site, window: ops.Window, way: int, x: Array, kernels: Array, y: Array) -> Step:
    taps = window.size[0] * window.size[1]
    groups, written = kernels.shape[3] // taps, (y, x, kernels)[way]
    views = (
        x.reshape(*x.shape[:3], groups, -1),
        kernels.reshape(len(x), -1, groups, taps),
        y.reshape(len(x), -1, groups, x.shape[3] // groups),
    )
    run = site.step(_involve, site.tasks(4 * y.size * taps, len(x)), way, geometry(window, x.shape), *views)

    def step() -> None:
        written.fill(0)
        run()

    return step


@tuned(ops.Involve)
def involve(op: ops.Involve, site: Site, x: Array, kernels: Array, out: Array) -> Step:
    return _bind(site, op.window, _FORWARD, x, kernels, out)


@tuned(ops.InvolveInputGradient)
def input_gradient(op: ops.InvolveInputGradient, site: Site, upstream: Array, kernels: Array, out: Array) -> Step:
    return _bind(site, op.window, _TO_IMAGE, out, kernels, upstream)


@tuned(ops.InvolveKernelGradient)
def kernel_gradient(op: ops.InvolveKernelGradient, site: Site, x: Array, upstream: Array, out: Array) -> Step:
    return _bind(site, op.window, _TO_KERNELS, x, out, upstream)

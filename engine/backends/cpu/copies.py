"""Rearrangements, each as copies between strided views."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...graph import Op, ops
from ..backend import Array
from ..strides import COPY_OPS, copy_pairs
from .context import KernelContext, tuned
from .loops import add_to, copy, fill


@tuned(ops.Constants)
def constants(op: ops.Constants, context: KernelContext, out: Array) -> None:
    copy(context, np.array(op.values, np.float32), out)


@tuned(*COPY_OPS)
def move(op: Op, context: KernelContext, *arrays: Array) -> None:
    for source, target in copy_pairs(op, *arrays):
        if isinstance(source, float):
            fill(context, target, source)
        else:
            copy(context, source, target)


def _tap_views(window: ops.Window, images: Array, patches: Array) -> Iterator[tuple[Array, Array]]:
    """Yield, for each tap of the window, the pixels under it and their view in the patches."""
    for place, tap in enumerate(np.ndindex(window.size)):
        read, written = [slice(None)], [slice(None)]
        for axis, stride in enumerate(window.stride):
            shift = tap[axis] * window.dilation[axis] - window.before[axis]
            first = max(0, -(shift // stride))
            last = max(first, min(patches.shape[1 + axis], -((shift - images.shape[1 + axis]) // stride)))
            read.append(slice(first * stride + shift, last * stride + shift, stride))
            written.append(slice(first, last))
        yield images[tuple(read)], patches[(*written, place)]


@tuned(ops.Patches)
def patches(op: ops.Patches, context: KernelContext, x: Array, out: Array) -> None:
    fill(context, out)
    for pixels, part in _tap_views(op.window, x, out):
        copy(context, pixels, part)


@tuned(ops.PatchesGradient)
def patches_gradient(op: ops.PatchesGradient, context: KernelContext, upstream: Array, out: Array) -> None:
    fill(context, out)
    for pixels, part in _tap_views(op.window, out, upstream):
        add_to(context, part, pixels)

"""Rearrangements, each as copies between strided views."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from ...graph import ops
from ..backend import Array
from .loops import add_to, copy, fill
from .site import Site, tuned


def _stretch(array: Array, axis: int, start: int, stop: int | None = None) -> Array:
    return array[(slice(None),) * axis + (slice(start, stop),)]


@tuned(ops.Constant)
def constant(op: ops.Constant, site: Site, out: Array) -> None:
    fill(site, out, op.value)


@tuned(ops.Constants)
def constants(op: ops.Constants, site: Site, out: Array) -> None:
    copy(site, np.array(op.values, np.float32), out)


@tuned(ops.Assign)
def assign(op: ops.Assign, site: Site, state: Array, value: Array) -> None:
    copy(site, value, state)


@tuned(ops.Slice)
def slice_(op: ops.Slice, site: Site, x: Array, out: Array) -> None:
    copy(site, _stretch(x, op.axis, op.start, op.stop), out)


@tuned(ops.Permute)
def permute(op: ops.Permute, site: Site, x: Array, out: Array) -> None:
    copy(site, x.transpose(op.order), out)


@tuned(ops.Pad)
def pad(op: ops.Pad, site: Site, x: Array, out: Array) -> None:
    end = op.before + x.shape[op.axis]
    fill(site, _stretch(out, op.axis, 0, op.before), op.value)
    copy(site, x, _stretch(out, op.axis, op.before, end))
    fill(site, _stretch(out, op.axis, end), op.value)


@tuned(ops.Concatenate)
def concatenate(op: ops.Concatenate, site: Site, *arrays: Array) -> None:
    *parts, out = arrays
    for part, end in zip(parts, accumulate(part.shape[op.axis] for part in parts), strict=True):
        copy(site, part, _stretch(out, op.axis, end - part.shape[op.axis], end))


def _meetings(window: ops.Window, images: Array, patches: Array) -> Iterator[tuple[Array, Array]]:
    """For each place in the window, the pixels that it meets and where they go in the patches."""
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
def patches(op: ops.Patches, site: Site, x: Array, out: Array) -> None:
    fill(site, out)
    for pixels, part in _meetings(op.window, x, out):
        copy(site, pixels, part)


@tuned(ops.PatchesGradient)
def patches_gradient(op: ops.PatchesGradient, site: Site, upstream: Array, out: Array) -> None:
    fill(site, out)
    for pixels, part in _meetings(op.window, out, upstream):
        add_to(site, part, pixels)

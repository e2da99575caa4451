"""Convolution as products with unfolded patches, of as many images at a time as their room holds."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...graph import ops
from ...graph.ops.windows import Sliding
from ..backend import Array
from ..reference.arithmetic import rows
from .context import Site, tuned
from .dense import add_bias
from .sequences import max_over_steps, max_over_steps_gradient
from .windows import fold, max_pool, unfold

_MOST_UNFOLDED = 2**24
"""Floats."""


def _pieces(site: Site, window: ops.Window, x: Array, y: Array) -> Iterator[tuple[Array, Array | None, Array, Array]]:
    """Some images, room for their patches if they need any, those patches as a matrix, and their results as one."""
    if window == ops.Window((1, 1)):
        yield x, None, rows(x), rows(y)
        return
    shape = *y.shape[1:3], math.prod(window.size), x.shape[3]
    room = site.scratch(min(len(x), max(1, _MOST_UNFOLDED // math.prod(shape))), *shape)
    for first in range(0, len(x), len(room)):
        images, results = x[first : first + len(room)], rows(y[first : first + len(room)])
        yield images, room[: len(images)], room[: len(images)].reshape(len(results), -1), results


def _unfolded(site: Site, window: ops.Window, x: Array, y: Array) -> Iterator[tuple[Array, Array]]:
    for images, room, patches, results in _pieces(site, window, x, y):
        if room is not None:
            unfold(ops.Patches(window), site, images, room)
        yield patches, results


@tuned(ops.Convolve)
def _convolve(op: ops.Convolve, site: Site, x: Array, filters: Array, out: Array) -> None:
    for patches, results in _unfolded(site, op.window, x, out):
        site.multiply(patches, rows(filters), results)


@tuned(ops.ConvolveFilterGradient)
def _filter_gradient(op: Sliding, site: Site, x: Array, upstream: Array, out: Array) -> None:
    for at, (patches, results) in enumerate(_unfolded(site, op.window, x, upstream)):
        site.multiply(patches.T, results, rows(out), adds=at > 0)


@tuned(ops.ConvolveInputGradient)
def _input_gradient(op: Sliding, site: Site, upstream: Array, filters: Array, out: Array) -> None:
    for images, room, patches, results in _pieces(site, op.window, out, upstream):
        site.multiply(results, rows(filters).T, patches)
        if room is not None:
            fold(ops.PatchesGradient(op.window, shape=images.shape), site, room, images)


@tuned(ops.FusedConvolve)
def _fused(op: ops.FusedConvolve, site: Site, x: Array, filters: Array, bias: Array, out: Array) -> None:
    _convolve(op.product, site, x, filters, out)
    add_bias(site, bias, op.slope, out)


@tuned(ops.PooledConvolve, ops.PeakConvolve)
def _maximum(op: ops.PooledConvolve | ops.PeakConvolve, site: Site, x: Array, filters: Array, *others: Array) -> None:
    results = site.scratch(len(x), *op.product.window.positions(x.shape), filters.shape[3])
    _fused(ops.FusedConvolve(op.product, op.slope), site, x, filters, others[0], results)
    if isinstance(op, ops.PooledConvolve):
        max_pool(ops.MaxPool(op.pool), site, results, *others[1:])
    else:
        max_over_steps(ops.MaxOverSteps(), site, results[:, 0], *others[1:])


def _at_peaks(site: Site, window: ops.Window, images: Array, upstream: Array, winners: Array) -> Array:
    spread = site.scratch(len(images), window.positions(images.shape)[1], upstream.shape[1])
    max_over_steps_gradient(ops.MaxOverStepsGradient(shape=spread.shape), site, upstream, winners, spread)
    return spread[:, None]


@tuned(ops.PeakInputGradient)
def _peak_input(op: Sliding, site: Site, upstream: Array, winners: Array, filters: Array, out: Array) -> None:
    _input_gradient(op, site, _at_peaks(site, op.window, out, upstream, winners), filters, out)


@tuned(ops.PeakFilterGradient)
def _peak_filters(op: Sliding, site: Site, upstream: Array, winners: Array, x: Array, out: Array) -> None:
    _filter_gradient(op, site, x, _at_peaks(site, op.window, x, upstream, winners), out)

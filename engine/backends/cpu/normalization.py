"""Batch normalisation. Each task sums its rows in float64, and the sums are joined in task order."""

from __future__ import annotations

import numpy as np

from ...graph import ops
from ..backend import Array, Step
from ..reference.arithmetic import rows
from .jit import Kernel, helper, prange, share
from .site import ELEMENT, Site, tuned
from .vectors import clear


@helper
def _moments(task: int, tasks: int, u: Array, u_centre: Array, x: Array, x_centre: Array, sums: Array) -> None:
    """For each channel, Σ (u − u_centre) and Σ (u − u_centre)·(x − x_centre)."""
    plain, crossed = sums[task, 0], sums[task, 1]
    clear(plain)
    clear(crossed)
    first, last = share(len(x), task, tasks)
    for row in range(first, last):
        u_row, x_row = u[row], x[row]
        for channel in range(len(x_row)):
            offset = np.float64(u_row[channel] - u_centre[channel])
            plain[channel] += offset
            crossed[channel] += offset * np.float64(x_row[channel] - x_centre[channel])


@helper
def _joined(sums: Array, kind: int, channel: int) -> float:
    total = 0.0
    for task in range(len(sums)):
        total += sums[task, kind, channel]
    return total


@helper
def _combine(task: int, tasks: int, u: Array, x: Array, mean: Array, terms: Array, out: Array) -> None:
    """out = terms[0]·u + terms[1]·(x − mean) + terms[2]"""
    of_u, of_x, shift = terms[0], terms[1], terms[2]
    first, last = share(len(x), task, tasks)
    for row in range(first, last):
        u_row, x_row, out_row = u[row], x[row], out[row]
        for channel in range(len(out_row)):
            centred = x_row[channel] - mean[channel]
            out_row[channel] = of_u[channel] * u_row[channel] + of_x[channel] * centred + shift[channel]


@Kernel
def _forward(
    tasks: int,
    sums: Array,
    terms: Array,
    epsilon: float,
    momentum: float,
    x: Array,
    out: Array,
    gain: Array,
    bias: Array,
    old_mean: Array,
    old_variance: Array,
    mean: Array,
    inverse: Array,
    new_mean: Array,
    new_variance: Array,
) -> None:
    # Measuring from the first row keeps the variance exact when the mean is far from 0.
    for task in prange(tasks):
        _moments(task, tasks, x, x[0], x, x[0], sums)
    count = len(x)
    rate = momentum if count > 1 else 0.0
    for channel in range(len(gain)):
        offset = _joined(sums, 0, channel) / count
        variance = _joined(sums, 1, channel) / count - offset * offset
        mean[channel] = x[0, channel] + offset
        inverse[channel] = 1 / np.sqrt(abs(variance) + epsilon)
        unbiased = variance * count / max(count - 1, 1)
        new_mean[channel] = old_mean[channel] + rate * (mean[channel] - old_mean[channel])
        new_variance[channel] = old_variance[channel] + rate * (unbiased - old_variance[channel])
        terms[0, channel], terms[1, channel], terms[2, channel] = (
            0,
            inverse[channel] * gain[channel],
            bias[channel],
        )
    for task in prange(tasks):
        _combine(task, tasks, x, x, mean, terms, out)


@Kernel
def _backward(
    tasks: int,
    sums: Array,
    terms: Array,
    upstream: Array,
    x: Array,
    out: Array,
    gain: Array,
    mean: Array,
    inverse: Array,
    of_gain: Array,
    of_bias: Array,
) -> None:
    clear(of_bias)
    for task in prange(tasks):
        _moments(task, tasks, upstream, of_bias, x, mean, sums)
    for channel in range(len(gain)):
        of_bias[channel] = _joined(sums, 0, channel)
        of_gain[channel] = _joined(sums, 1, channel) * inverse[channel]
        scale = gain[channel] * inverse[channel]
        terms[0, channel] = scale
        terms[1, channel] = -scale * inverse[channel] * of_gain[channel] / len(x)
        terms[2, channel] = -scale * of_bias[channel] / len(x)
    for task in prange(tasks):
        _combine(task, tasks, upstream, x, mean, terms, out)


def _prepare(site: Site, x: Array) -> tuple[int, Array, Array]:
    count, channels = rows(x).shape
    tasks = site.tasks(ELEMENT * x.size, count)
    # The spare columns keep tasks off each other's cache lines.
    sums, terms = site.scratch((tasks, 2, 2 * (channels + 64)), (3, channels))
    return tasks, sums.view(np.float64), terms


@tuned(ops.BatchNorm)
def batch_norm(op: ops.BatchNorm, site: Site, x: Array, *others: Array) -> Step:
    given, out, found = others[:4], others[4], others[5:]
    rates = float(op.epsilon), float(op.momentum)
    return site.step(_forward, *_prepare(site, x), *rates, rows(x), rows(out), *given, *found)


@tuned(ops.BatchNormGradient)
def batch_norm_gradient(op: ops.BatchNormGradient, site: Site, upstream: Array, x: Array, *others: Array) -> Step:
    given, out, found = others[:3], others[3], others[4:]
    return site.step(_backward, *_prepare(site, x), rows(upstream), rows(x), rows(out), *given, *found)

"""Batch normalisation. Each task sums its rows in float64, and the sums are joined in task order."""

from __future__ import annotations

import numpy as np

from ...graph import ops
from ..backend import Array, Step
from ..reference.arithmetic import rows
from .jit import Kernel, helper, share
from .site import ELEMENT, Site, in_turn, tuned
from .vectors import clear


@Kernel
def _moments(task: int, tasks: int, u: Array, u_centre: Array, x: Array, x_centre: Array, sums: Array) -> None:
    """For each channel, Σ (u − u_centre) and Σ (u − u_centre)·(x − x_centre)."""
    plain, crossed = sums[task, 0], sums[task, 1]
    clear(plain)
    clear(crossed)
    for row in range(*share(len(x), task, tasks)):
        u_row, x_row = u[row], x[row]
        for channel in range(len(x_row)):
            offset = np.float64(u_row[channel] - u_centre[channel])
            plain[channel] += offset
            crossed[channel] += offset * np.float64(x_row[channel] - x_centre[channel])


@Kernel
def _combine(task: int, tasks: int, u: Array, x: Array, mean: Array, terms: Array, out: Array) -> None:
    """out = terms[0]·u + terms[1]·(x − mean) + terms[2]"""
    of_u, of_x, shift = terms[0], terms[1], terms[2]
    for row in range(*share(len(x), task, tasks)):
        u_row, x_row, out_row = u[row], x[row], out[row]
        for channel in range(len(out_row)):
            centred = x_row[channel] - mean[channel]
            out_row[channel] = of_u[channel] * u_row[channel] + of_x[channel] * centred + shift[channel]


@helper
def _joined(sums: Array, channel: int) -> tuple[float, float]:
    plain = crossed = 0.0
    for task in range(len(sums)):
        plain += sums[task, 0, channel]
        crossed += sums[task, 1, channel]
    return plain, crossed


@Kernel
def _forward_terms(
    task: int,
    tasks: int,
    sums: Array,
    terms: Array,
    x: Array,
    epsilon: float,
    momentum: float,
    given: Array,
    found: Array,
) -> None:
    gain, bias, old_mean, old_variance = given
    mean, inverse, new_mean, new_variance = found
    count = len(x)
    rate = momentum if count > 1 else 0.0
    for channel in range(len(gain)):
        plain, crossed = _joined(sums, channel)
        variance = abs(crossed / count - (plain / count) ** 2)
        mean[channel] = x[0, channel] + plain / count
        inverse[channel] = 1 / np.sqrt(variance + epsilon)
        unbiased = variance * count / max(count - 1, 1)
        new_mean[channel] = old_mean[channel] + rate * (mean[channel] - old_mean[channel])
        new_variance[channel] = old_variance[channel] + rate * (unbiased - old_variance[channel])
        terms[0, channel], terms[1, channel], terms[2, channel] = 0, inverse[channel] * gain[channel], bias[channel]


@Kernel
def _backward_terms(
    task: int,
    tasks: int,
    sums: Array,
    terms: Array,
    count: int,
    gain: Array,
    inverse: Array,
    of_gain: Array,
    of_bias: Array,
) -> None:
    for channel in range(len(gain)):
        plain, crossed = _joined(sums, channel)
        of_bias[channel], of_gain[channel] = plain, crossed * inverse[channel]
        scale = gain[channel] * inverse[channel]
        terms[0, channel] = scale
        terms[1, channel] = -scale * inverse[channel] * of_gain[channel] / count
        terms[2, channel] = -scale * plain / count


def _prepare(site: Site, x: Array) -> tuple[int, Array, Array]:
    tasks = site.tasks(ELEMENT * x.size, len(x))
    # The spare columns keep tasks off each other's cache lines.
    sums, terms = site.scratch((tasks, 2, 2 * (x.shape[1] + 64)), (3, x.shape[1]))
    return tasks, sums.view(np.float64), terms


@tuned(ops.BatchNorm)
def batch_norm(op: ops.BatchNorm, site: Site, x: Array, *others: Array) -> Step:
    x, given, out, found = rows(x), others[:4], rows(others[4]), others[5:]
    tasks, sums, terms = _prepare(site, x)
    return in_turn(
        # Measuring from the first row keeps the variance exact when the mean is far from 0.
        site.step(_moments, tasks, x, x[0], x, x[0], sums),
        site.step(_forward_terms, 1, sums, terms, x, float(op.epsilon), float(op.momentum), given, found),
        site.step(_combine, tasks, x, x, found[0], terms, out),
    )


@tuned(ops.BatchNormGradient)
def batch_norm_gradient(
    op: ops.BatchNormGradient,
    site: Site,
    upstream: Array,
    x: Array,
    gain: Array,
    mean: Array,
    inverse: Array,
    *results: Array,
) -> Step:
    upstream, x = rows(upstream), rows(x)
    tasks, sums, terms = _prepare(site, x)
    return in_turn(
        site.step(_moments, tasks, upstream, np.zeros_like(mean), x, mean, sums),
        site.step(_backward_terms, 1, sums, terms, len(x), gain, inverse, *results[1:]),
        site.step(_combine, tasks, upstream, x, mean, terms, rows(results[0])),
    )

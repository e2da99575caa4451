"""Optimiser steps, each one pass over the flat buffers."""

from __future__ import annotations

import numpy as np

from ...graph import ops
from ..backend import Array, Step
from .jit import Kernel, helper, share
from .site import ELEMENT, Site, tuned


@helper
def _flushed(value: np.float32) -> np.float32:
    """The averages of dead units decay towards subnormal numbers, which many processors handle slowly."""
    return np.float32(0) if abs(value) < np.float32(1e-32) else value


@Kernel
def _momentum(task: int, tasks: int, buffers: tuple[Array, ...], rates: Array) -> None:
    first, last = share(len(buffers[0]), task, tasks)
    weights, gradients, velocity = buffers[0][first:last], buffers[1][first:last], buffers[2][first:last]
    rate, momentum, decay = rates[0], rates[1], rates[2]
    for index in range(len(weights)):
        speed = _flushed(momentum * velocity[index] + gradients[index] + decay * weights[index])
        velocity[index] = speed
        weights[index] -= rate * speed


@Kernel
def _adam(task: int, tasks: int, buffers: tuple[Array, ...], rates: Array) -> None:
    first, last = share(len(buffers[0]), task, tasks)
    weights, gradients = buffers[0][first:last], buffers[1][first:last]
    means, squares = buffers[2][first:last], buffers[3][first:last]
    size, mean_rate, square_rate, epsilon, decay, shrink = rates[0], rates[1], rates[2], rates[3], rates[4], rates[5]
    for index in range(len(weights)):
        weight = weights[index]
        gradient = gradients[index] + decay * weight
        mean = _flushed(means[index] + mean_rate * (gradient - means[index]))
        square = _flushed(squares[index] + square_rate * (gradient * gradient - squares[index]))
        means[index], squares[index] = mean, square
        weights[index] = weight - (shrink * weight + size * mean / (np.sqrt(square) + epsilon))


@tuned(ops.MomentumUpdate, ops.AdamUpdate)
def update(op: ops.MomentumUpdate | ops.AdamUpdate, site: Site, weights: Array, *others: Array) -> Step:
    kernel = _adam if isinstance(op, ops.AdamUpdate) else _momentum
    return site.step(kernel, site.tasks(2 * ELEMENT * weights.size, weights.size), (weights, *others[:-1]), others[-1])

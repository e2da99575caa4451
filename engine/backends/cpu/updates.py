"""Optimiser steps, each one pass over the flat buffers."""

from __future__ import annotations

import numpy as np

from ...graph import ops
from ..backend import Array, Step
from .jit import Kernel, helper, prange, share
from .site import ELEMENT, Site, tuned


@helper
def _flushed(value: np.float32) -> np.float32:
    """The averages of dead units decay towards subnormal numbers, which many processors handle slowly."""
    return np.float32(0) if abs(value) < np.float32(1e-32) else value


@helper
def _momentum_part(weights: Array, gradients: Array, velocity: Array, rates: Array) -> None:
    rate, momentum, decay = rates[0], rates[1], rates[2]
    for index in range(len(weights)):
        speed = _flushed(momentum * velocity[index] + gradients[index] + decay * weights[index])
        velocity[index] = speed
        weights[index] -= rate * speed


@Kernel
def _momentum(tasks: int, weights: Array, gradients: Array, velocity: Array, rates: Array) -> None:
    for task in prange(tasks):
        first, last = share(len(weights), task, tasks)
        _momentum_part(weights[first:last], gradients[first:last], velocity[first:last], rates)


@helper
def _adam_part(weights: Array, gradients: Array, means: Array, squares: Array, rates: Array) -> None:
    size, mean_rate, square_rate, epsilon, decay, shrink = (
        rates[0],
        rates[1],
        rates[2],
        rates[3],
        rates[4],
        rates[5],
    )
    for index in range(len(weights)):
        weight = weights[index]
        gradient = gradients[index] + decay * weight
        mean = _flushed(means[index] + mean_rate * (gradient - means[index]))
        square = _flushed(squares[index] + square_rate * (gradient * gradient - squares[index]))
        means[index], squares[index] = mean, square
        weights[index] = weight - (shrink * weight + size * mean / (np.sqrt(square) + epsilon))


@Kernel
def _adam(tasks: int, weights: Array, gradients: Array, means: Array, squares: Array, rates: Array) -> None:
    for task in prange(tasks):
        first, last = share(len(weights), task, tasks)
        _adam_part(weights[first:last], gradients[first:last], means[first:last], squares[first:last], rates)


@tuned(ops.MomentumUpdate, ops.AdamUpdate)
def update(op: ops.MomentumUpdate | ops.AdamUpdate, site: Site, weights: Array, *others: Array) -> Step:
    kernel = _adam if isinstance(op, ops.AdamUpdate) else _momentum
    return site.step(kernel, site.tasks(2 * ELEMENT * weights.size, weights.size), weights, *others)

"""Optimiser steps."""

from __future__ import annotations

from typing import Any

from ...graph import ops
from .registry import kernel


@kernel(ops.MomentumUpdate)
def momentum_update(
    op: ops.MomentumUpdate, xp: Any, weights: Any, gradient: Any, velocity: Any, rates: Any
) -> tuple[()]:
    rate, momentum, decay = (rates[index] for index in range(3))
    velocity *= momentum
    velocity += gradient + decay * weights
    weights -= rate * velocity
    return ()


@kernel(ops.AdamUpdate)
def adam_update(
    op: ops.AdamUpdate, xp: Any, weights: Any, gradient: Any, mean: Any, square: Any, rates: Any
) -> tuple[()]:
    size, mean_rate, square_rate, epsilon, decay, shrink = (rates[index] for index in range(6))
    gradient = gradient + decay * weights
    mean += mean_rate * (gradient - mean)
    square += square_rate * (gradient * gradient - square)
    weights -= shrink * weights + size * mean / (xp.sqrt(square) + epsilon)
    return ()

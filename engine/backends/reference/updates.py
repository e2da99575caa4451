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


@kernel(ops.NesterovUpdate)
def nesterov_update(
    op: ops.NesterovUpdate, xp: Any, weights: Any, gradient: Any, velocity: Any, rates: Any
) -> tuple[()]:
    rate, momentum, decay = (rates[index] for index in range(3))
    gradient = gradient + decay * weights
    velocity *= momentum
    velocity += gradient
    weights -= rate * (gradient + momentum * velocity)
    return ()


@kernel(ops.RootUpdate, ops.AdadeltaUpdate)
def root_update(
    op: ops.RootUpdate | ops.AdadeltaUpdate, xp: Any, weights: Any, gradient: Any, square: Any, *others: Any
) -> tuple[()]:
    rate, kept, added, epsilon, decay = (others[-1][index] for index in range(5))
    gradient = gradient + decay * weights
    square[...] = kept * square + added * gradient * gradient
    if isinstance(op, ops.AdadeltaUpdate):
        step = gradient * xp.sqrt((others[0] + epsilon) / (square + epsilon))
        others[0][...] = kept * others[0] + added * step * step
    else:
        step = gradient / (xp.sqrt(square) + epsilon)
    weights -= rate * step
    return ()


@kernel(ops.LimitNorm)
def limit_norm(op: ops.LimitNorm, xp: Any, weights: Any) -> tuple[()]:
    weights /= xp.maximum(xp.sqrt((weights * weights).reshape(-1, weights.shape[-1]).sum(axis=0)) / op.most, 1)
    return ()

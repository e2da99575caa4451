"""Optimiser steps, each one pass over the flat buffers."""

from __future__ import annotations

from ...graph import Op, ops
from ..backend import Array
from ..reference.arithmetic import rows
from .codegen import Number
from .context import KernelContext, tuned
from .loops import Formula, elementwise
from .reductions import sum_along


def _momentum(place: Number, weight: Number, gradient: Number, velocity: Number, *rates: Number) -> list[Number]:
    rate, momentum, decay = rates
    velocity = momentum * velocity + gradient + decay * weight
    return [weight - rate * velocity, velocity]


def _nesterov(place: Number, weight: Number, gradient: Number, velocity: Number, *rates: Number) -> list[Number]:
    rate, momentum, decay = rates
    gradient += decay * weight
    velocity = momentum * velocity + gradient
    return [weight - rate * (gradient + momentum * velocity), velocity]


def _adam(
    place: Number, weight: Number, gradient: Number, mean: Number, square: Number, *rates: Number
) -> list[Number]:
    size, mean_rate, square_rate, epsilon, decay, shrink = rates
    gradient += decay * weight
    mean += mean_rate * (gradient - mean)
    square += square_rate * (gradient * gradient - square)
    return [weight - (shrink * weight + size * mean / (square.sqrt() + epsilon)), mean, square]


def _root(place: Number, weight: Number, gradient: Number, square: Number, *rates: Number) -> list[Number]:
    rate, kept, added, epsilon, decay = rates
    gradient += decay * weight
    square = kept * square + added * gradient * gradient
    return [weight - rate * gradient / (square.sqrt() + epsilon), square]


def _adadelta(
    place: Number, weight: Number, gradient: Number, square: Number, change: Number, *rates: Number
) -> list[Number]:
    rate, kept, added, epsilon, decay = rates
    gradient += decay * weight
    square = kept * square + added * gradient * gradient
    step = gradient * ((change + epsilon) / (square + epsilon)).sqrt()
    return [weight - rate * step, square, kept * change + added * step * step]


_RULES: dict[type[Op], Formula] = {
    ops.MomentumUpdate: _momentum,
    ops.NesterovUpdate: _nesterov,
    ops.AdamUpdate: _adam,
    ops.RootUpdate: _root,
    ops.AdadeltaUpdate: _adadelta,
}


@tuned(*_RULES)
def update(op: Op, context: KernelContext, weights: Array, gradient: Array, *others: Array) -> None:
    *slots, rates = others
    elementwise(context, _RULES[type(op)], [weights, gradient, *slots, *rates[:, None]], [weights, *slots], cost=4)


def _square(place: Number, x: Number) -> list[Number]:
    return [x * x]


def _limited(place: Number, x: Number, total: Number, most: Number) -> list[Number]:
    return [x / (total.sqrt() / most).maximum(1)]


@tuned(ops.LimitNorm)
def limit_norm(op: ops.LimitNorm, context: KernelContext, weights: Array) -> None:
    matrix = rows(weights)
    squares, totals = context.scratch(*matrix.shape), context.scratch(matrix.shape[1])
    elementwise(context, _square, [matrix], [squares])
    sum_along(context, squares[None], totals)
    elementwise(context, _limited, [matrix, totals], [matrix], float(op.most))

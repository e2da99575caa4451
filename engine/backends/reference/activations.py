"""Activation functions and their derivatives."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np

from ...graph import ops
from .registry import kernel

TAIL_END = 9.0  # Beyond this the normal tail is below 1e-18.


@cache
def tail_polynomial(degree: int) -> list[float]:
    """Return the coefficients, highest first, of Φ(−x)·exp(x²/2) as a polynomial in (x − 3)/(x + 3)."""

    def scaled_tail(points: Any) -> Any:
        return [math.erfc(x / math.sqrt(2)) / 2 * math.exp(x * x / 2) for x in 3 * (1 + points) / (1 - points)]

    fit = np.polynomial.Chebyshev.interpolate(scaled_tail, degree, [-1, (TAIL_END - 3) / (TAIL_END + 3)])
    return [float(coefficient) for coefficient in fit.convert(kind=np.polynomial.Polynomial).coef[::-1]]


def _normal_cdf(xp: Any, x: Any) -> Any:
    """Φ(x). NumPy has no error function, so it is interpolated to the precision of `x`."""
    distance = xp.minimum(xp.abs(x), TAIL_END)
    point = (distance - 3) / (distance + 3)
    total = xp.zeros_like(x)
    for coefficient in tail_polynomial(8 if x.dtype == np.float32 else 18):
        total = total * point + coefficient
    tail = total * xp.exp(x * x * -0.5)
    return xp.where(x > 0, 1 - tail, tail)


def sigmoid(xp: Any, x: Any) -> Any:
    """Return the logistic function of x."""
    return 1 / (1 + xp.exp(-x))


def _softplus(xp: Any, x: Any) -> Any:
    return xp.maximum(x, 0) + xp.log1p(xp.exp(-xp.abs(x)))


@kernel(ops.Rectify)
def rectify(op: ops.Rectify, xp: Any, x: Any) -> Any:
    return xp.maximum(x, 0) if op.slope == 0 else xp.where(x > 0, x, x * op.slope)


@kernel(ops.RectifyGradient)
def rectify_gradient(op: ops.RectifyGradient, xp: Any, upstream: Any, output: Any) -> Any:
    return xp.where(output > 0, upstream, (upstream if op.slope else output) * op.slope)


@kernel(ops.Curve)
def curve(op: ops.Curve, xp: Any, x: Any) -> Any:
    match op.function:
        case "elu":
            return xp.where(x > 0, x, xp.expm1(x))
        case "gelu":
            return x * _normal_cdf(xp, x)
        case "mish":
            return x * xp.tanh(_softplus(xp, x))
        case "sigmoid":
            return sigmoid(xp, x)
        case "silu":
            return x * sigmoid(xp, x)
        case "softplus":
            return _softplus(xp, x)
        case _:
            return getattr(xp, op.function)(x)


@kernel(ops.CurveGradient)
def curve_gradient(op: ops.CurveGradient, xp: Any, upstream: Any, kept: Any) -> Any:
    match op.function:
        case "elu":
            slope = xp.minimum(kept, 0) + 1
        case "gelu":
            slope = _normal_cdf(xp, kept) + kept * xp.exp(kept * kept * -0.5) / math.sqrt(2 * math.pi)
        case "mish":
            gate = xp.tanh(_softplus(xp, kept))
            slope = gate + kept * (1 - gate * gate) * sigmoid(xp, kept)
        case "sigmoid":
            slope = kept * (1 - kept)
        case "silu":
            gate = sigmoid(xp, kept)
            slope = gate * (1 + kept * (1 - gate))
        case "softplus":
            slope = sigmoid(xp, kept)
        case "tanh":
            slope = 1 - kept * kept
        case "abs":
            slope = xp.sign(kept)
        case "cos":
            slope = -xp.sin(kept)
        case "exp":
            slope = kept
        case "log":
            slope = 1 / kept
        case "sign":
            slope = xp.zeros_like(kept)
        case "sin":
            slope = xp.cos(kept)
    return upstream * slope


@kernel(ops.Softmax)
def softmax(op: ops.Softmax, xp: Any, x: Any) -> Any:
    powers = xp.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


@kernel(ops.SoftmaxGradient)
def softmax_gradient(op: ops.SoftmaxGradient, xp: Any, upstream: Any, shares: Any) -> Any:
    return shares * (upstream - (upstream * shares).sum(axis=-1, keepdims=True))

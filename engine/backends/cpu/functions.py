"""Elementary functions on float32 vectors, accurate to about one ULP. All propagate NaN."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..reference.activations import TAIL_END, tail_polynomial
from .codegen import FLOAT, WORD, Number

_ROUNDER = 1.5 * 2**23
"""Adding it leaves no bits for a fraction, and the nearest whole number in the lowest ones."""
_LN2_HIGH = 0.693359375
_PI_HIGH = 3.140625
"""Short enough for their whole multiples to be exact."""


def _polynomial(x: Number, highest_first: Sequence[float]) -> Number:
    total = x * highest_first[0] + highest_first[1]
    for coefficient in highest_first[2:]:
        total = total * x + coefficient
    return total


def _clamped_exp(x: Number) -> Number:
    """Emit exp(x), with x clamped to about ±88."""
    x = x.maximum(-87.0).minimum(88.0)
    shifted = x * (1 / math.log(2)) + _ROUNDER
    power = shifted - _ROUNDER
    rest = x - power * _LN2_HIGH - power * (math.log(2) - _LN2_HIGH)
    series = _polynomial(rest, [1 / math.factorial(order) for order in range(6, -1, -1)])
    return series * ((shifted.bitcast(WORD) + 127) << 23).bitcast(FLOAT)


def exp(x: Number) -> Number:
    """Emit exp(x), which overflows to infinity and underflows to 0."""
    return (x > 88.0).select(math.inf, (x < -87.0).select(0.0, _clamped_exp(x)))


def log(x: Number) -> Number:
    """Emit the natural logarithm."""
    # x = 2^power · rest, with rest from √½ to √2, whose logarithm is 2 artanh((rest − 1) / (rest + 1)).
    biased = (x.bitcast(WORD) + (0x3F800000 - 0x3F3504F3)) >> 23
    rest = (x.bitcast(WORD) - ((biased - 127) << 23)).bitcast(FLOAT)
    ratio = (rest - 1) / (rest + 1)
    found = (biased - 127).to(FLOAT) * math.log(2) + ratio * _polynomial(ratio * ratio, [2 / 9, 2 / 7, 2 / 5, 2 / 3, 2])
    return ((x > 0) & (x < math.inf)).select(found, x.equals(0).select(-math.inf, (x < 0).select(math.nan, x)))


def _wave(x: Number, quarter: bool) -> Number:
    phase = 0.5 if quarter else 0.0
    shifted = x * (1 / math.pi) + phase + _ROUNDER
    turns = shifted - _ROUNDER - phase
    rest = x - turns * _PI_HIGH - turns * (math.pi - _PI_HIGH)
    found = rest * _polynomial(
        rest * rest, [(-1) ** order / math.factorial(2 * order + 1) for order in range(6, -1, -1)]
    )
    return (found.bitcast(WORD) ^ (shifted.bitcast(WORD) << 31)).bitcast(FLOAT)


def sin(x: Number) -> Number:
    """Emit the sine."""
    return _wave(x, False)


def cos(x: Number) -> Number:
    """Emit the cosine."""
    return _wave(x, True)


def sigmoid(x: Number) -> Number:
    """Emit the logistic function."""
    return 1 / (1 + _clamped_exp(-x))


def tanh(x: Number) -> Number:
    """Emit the hyperbolic tangent."""
    near_zero = x * _polynomial(x * x, [-17 / 315, 2 / 15, -1 / 3, 1])
    return (abs(x) < 0.2).select(near_zero, 1 - 2 / (_clamped_exp(x + x) + 1))


def elu(x: Number) -> Number:
    """Emit ELU with an alpha of 1."""
    return (x > 0).select(x, _clamped_exp(x) - 1)


def softplus(x: Number) -> Number:
    """Emit log(1 + exp(x))."""
    small = exp(-abs(x))
    return x.maximum(0) + (small < 1e-3).select(small - 0.5 * small * small, log(1 + small))


def normal_curve(x: Number) -> tuple[Number, Number]:
    """Emit the normal CDF Φ(x), and exp(−x² / 2)."""
    distance, bell = abs(x).minimum(TAIL_END), _clamped_exp(x * x * -0.5)
    tail = _polynomial((distance - 3) / (distance + 3), tail_polynomial(8)) * bell
    return (x > 0).select(1 - tail, tail), bell


def sign(x: Number) -> Number:
    """Emit −1, 0 or 1."""
    return (x > 0).select(1.0, (x < 0).select(-1.0, x))


def power(x: Number, exponent: float) -> Number:
    """Emit x to a constant power. Whole exponents use repeated squaring."""
    if exponent < 0:
        return 1 / power(x, -exponent)
    if exponent == 0:
        return x.equals(x).select(1.0, 1.0)
    if exponent in (0.5, 1):
        return x if exponent == 1 else x.sqrt()
    if exponent % 1:
        return exp(log(x) * exponent)
    half = power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


def rectify(x: Number, slope: Number | float) -> Number:
    """Emit leaky ReLU."""
    return (x > 0).select(x, x * slope)


def rectify_gradient(upstream: Number, output: Number, slope: Number) -> Number:
    """Emit the gradient of leaky ReLU. With a slope of 0, even an infinite gradient is blocked."""
    return (output > 0).select(upstream, slope.equals(0).select(output, upstream) * slope)

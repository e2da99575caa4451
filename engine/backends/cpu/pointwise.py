"""Element-wise ops. A group of them becomes one loop, and its intermediate values stay in registers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph import Op, ops, random
from ..backend import Array
from . import functions as f
from .codegen import Number
from .context import KernelContext, tuned
from .loops import elementwise
from .random import dropout_mask

_CURVES: dict[str, Callable[[Number], Number]] = {
    "gelu": lambda x: x * f.normal_curve(x)[0],
    "mish": lambda x: x * f.tanh(f.softplus(x)),
    "silu": lambda x: x * f.sigmoid(x),
    "abs": abs,
    **{name: getattr(f, name) for name in ("elu", "sigmoid", "softplus", "tanh", "cos", "exp", "log", "sign", "sin")},
}


def _gelu_slope(x: Number) -> Number:
    cdf, bell = f.normal_curve(x)
    return cdf + x * bell * (1 / math.sqrt(2 * math.pi))


def _mish_slope(x: Number) -> Number:
    gate = f.tanh(f.softplus(x))
    return gate + x * (1 - gate * gate) * f.sigmoid(x)


def _silu_slope(x: Number) -> Number:
    gate = f.sigmoid(x)
    return gate * (1 + x * (1 - gate))


_SLOPES: dict[str, Callable[[Number], Number | float]] = {
    "elu": lambda y: y.minimum(0) + 1,
    "gelu": _gelu_slope,
    "mish": _mish_slope,
    "sigmoid": lambda y: y * (1 - y),
    "silu": _silu_slope,
    "softplus": f.sigmoid,
    "tanh": lambda y: 1 - y * y,
    "abs": f.sign,
    "cos": lambda x: -f.sin(x),
    "exp": lambda y: y,
    "log": lambda x: 1 / x,
    "sign": lambda x: 0.0,
    "sin": f.cos,
}

_FORMULAS: dict[str, Callable[..., Number]] = {
    "Add": lambda left, right: left + right,
    "Subtract": lambda left, right: left - right,
    "Multiply": lambda left, right: left * right,
    "Exceeds": lambda left, right: (left > right).select(1.0, 0.0),
    "StopGradient": lambda x: x,
    "Affine": lambda x, scale, shift: x * scale + shift,
    "Clamp": lambda x, low, high: x.maximum(low).minimum(high),
    "Rectify": f.rectify,
    "RectifyGradient": f.rectify_gradient,
    "Curve": lambda x, name: _CURVES[name](x),
    "CurveGradient": lambda upstream, kept, name: upstream * _SLOPES[name](kept),
    "Power": lambda x, exponent: f.power(x, float(exponent)),
    "Repeat": lambda x, scale: x * scale,
}


@dataclass(frozen=True)
class _Wiring:
    """What the code depends on. The ops' numbers are not part of it."""

    steps: tuple[tuple[str, tuple[int, ...]], ...]
    results: tuple[int, ...]
    keys: tuple[int, ...]
    """The inputs that are step keys, and are not read place by place."""


def _settings(op: Op, key: Array) -> tuple[Any, ...]:
    match op:
        case ops.DropoutMask():
            return (key, *random.stream_words(op.stream)), op.threshold, 1 / (1 - op.rate)
        case ops.Power():
            return (str(op.exponent),)
        case ops.Repeat():
            return (op.scale,)
    return tuple(value if isinstance(value, str) else float(value) for value in vars(op).values())


def _formula(place: Number, *given: Any) -> list[Number]:
    *values, wiring, settings = given
    for key in wiring.keys:
        values.insert(key, None)
    for (name, reads), own in zip(wiring.steps, settings, strict=True):
        values.append(
            dropout_mask(place, *own) if name == "DropoutMask" else _FORMULAS[name](*(values[at] for at in reads), *own)
        )
    return [values[at] for at in wiring.results]


@tuned(ops.Pointwise)
def pointwise(op: ops.Pointwise, context: KernelContext, *arrays: Array) -> None:
    inputs: Sequence[Array] = arrays[: -len(op.results)]
    keys = tuple(at for at, array in enumerate(inputs) if array.dtype == np.int32)
    wiring = _Wiring(tuple((type(step).__name__, reads) for step, reads in op.steps), op.results, keys)
    settings = [_settings(step, inputs[reads[0]] if reads[0] in keys else None) for step, reads in op.steps]
    cost = sum(6 if isinstance(step, ops.Curve | ops.DropoutMask) else 1 for step, _ in op.steps)
    floats = [array for array in inputs if array.dtype != np.int32]
    elementwise(context, _formula, floats, arrays[len(inputs) :], wiring, settings, cost=cost)


@tuned(*ops.POINTWISE)
def alone(op: Op, context: KernelContext, *arrays: Array) -> None:
    """Run a single element-wise op as a group of one."""
    count = len(arrays) - 1
    pointwise(ops.Pointwise(((op, tuple(range(count))),), (count,)), context, *arrays)


@tuned(ops.Spread)
def spread(op: ops.Spread, context: KernelContext, x: Array, out: Array) -> None:
    alone(ops.Repeat(op.scale_for(out.shape), shape=out.shape), context, x.reshape(op.kept_shape), out)

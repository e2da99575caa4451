"""Element-wise ops, rearrangements and random numbers. A group of element-wise ops becomes one kernel."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...graph import Op, ops, random
from ..backend import Array
from ..strides import COPY_OPS, copy_pairs
from .context import CudaKernelContext, tuned

_CURVES = {
    "abs": ("fabsf({0})", "sign_of({1})"),
    "cos": ("cosf({0})", "-sinf({1})"),
    "elu": ("{0} > 0 ? {0} : expm1f({0})", "at_most({1}, 0) + 1"),
    "exp": ("expf({0})", "{1}"),
    "gelu": ("{0} * normal_share({0})", "normal_share({1}) + {1} * expf(-0.5f * {1} * {1}) * 0.39894228f"),
    "log": ("logf({0})", "1 / {1}"),
    "mish": ("{0} * tanhf(softplus({0}))", "mish_slope({1})"),
    "sigmoid": ("sigmoid({0})", "{1} * (1 - {1})"),
    "sign": ("sign_of({0})", "0"),
    "silu": ("{0} * sigmoid({0})", "sigmoid({1}) * (1 + {1} * (1 - sigmoid({1})))"),
    "sin": ("sinf({0})", "cosf({1})"),
    "softplus": ("softplus({0})", "sigmoid({1})"),
    "tanh": ("tanhf({0})", "1 - {1} * {1}"),
}
"""Each function, and its slope from what was kept."""

_FORMULAS: dict[type[Op], str] = {
    ops.Add: "{0} + {1}",
    ops.Subtract: "{0} - {1}",
    ops.Multiply: "{0} * {1}",
    ops.Exceeds: "{0} > {1}",
    ops.StopGradient: "{0}",
    ops.Affine: "{0} * {scale} + {shift}",
    ops.Clamp: "at_most(at_least({0}, {low}), {high})",
    ops.Rectify: "rectify({0}, {slope})",
    ops.RectifyGradient: "rectify_gradient({0}, {1}, {slope})",
    ops.Power: "{exponent} == 2 ? {0} * {0} : powf({0}, {exponent})",
    ops.Repeat: "{0} * {scale}",
    ops.DropoutMask: "bits(index, {key}, {first}, {second}) >= {threshold} ? {scale} : 0",
}


def _stream(name: str, key: Array) -> dict[str, Any]:
    first, second = map(np.uint32, random.stream_words(name))
    return {"key": key, "first": first, "second": second}


def _formula(op: Op, key: Array) -> tuple[str, dict[str, Any]]:
    """Return an op's C expression, and the arguments that it names."""
    match op:
        case ops.Curve():
            return _CURVES[op.function][0], {}
        case ops.CurveGradient():
            return f"{{0}} * ({_CURVES[op.function][1]})", {}
        case ops.DropoutMask():
            given = _stream(op.stream, key) | {"threshold": np.uint32(op.threshold), "scale": 1 / (1 - op.rate)}
        case _:
            given = {name: float(value) for name, value in vars(op).items() if name != "shape"}
    return _FORMULAS[type(op)], given


@tuned(ops.Pointwise)
def pointwise(op: ops.Pointwise, context: CudaKernelContext, *arrays: Array) -> None:
    inputs, outputs = arrays[: -len(op.results)], arrays[-len(op.results) :]
    names = [f"v{at}" for at in range(len(inputs))]
    floats = {name: array for name, array in zip(names, inputs, strict=True) if array.dtype != np.int32}
    body, arguments = "", dict[str, Any]()
    for at, (step, reads) in enumerate(op.steps):
        formula, given = _formula(step, inputs[reads[0]] if reads[0] < len(inputs) else None)
        arguments |= {f"{name}{at}": value for name, value in given.items()}
        text = formula.format(*(names[read] for read in reads), **{name: f"{name}{at}" for name in given})
        body += f"const float t{at} = {text};\n"
        names.append(f"t{at}")
    body += "".join(f"out{at} = {names[result]};\n" for at, result in enumerate(op.results))
    context.views(body, floats, {f"out{at}": out for at, out in enumerate(outputs)}, **arguments)


@tuned(*ops.POINTWISE)
def _alone(op: Op, context: CudaKernelContext, *arrays: Array) -> None:
    pointwise(ops.Pointwise(((op, tuple(range(len(arrays) - 1))),), (len(arrays) - 1,)), context, *arrays)


@tuned(ops.Spread)
def _spread(op: ops.Spread, context: CudaKernelContext, x: Array, out: Array) -> None:
    scale = float(op.scale_for(out.shape))
    context.views("out = x * scale;", {"x": x.reshape(op.kept_shape)}, {"out": out}, scale=scale)


@tuned(*COPY_OPS)
def _move(op: Op, context: CudaKernelContext, *arrays: Array) -> None:
    for source, target in copy_pairs(op, *arrays):
        context.copy(source, target)


@tuned(ops.Uniform)
def _uniform(op: ops.Uniform, context: CudaKernelContext, key: Array, out: Array) -> None:
    context.each({"n": out.size}, "out[i] = chance(bits(i, key, first, second));", out=out, **_stream(op.stream, key))


@tuned(ops.Normal)
def _normal(op: ops.Normal, context: CudaKernelContext, key: Array, out: Array) -> None:
    body = """
        float radius = chance(bits(i, key, first, second)), angle = chance(bits(places + i, key, first, second));
        out[i] = sqrtf(-2 * logf(radius)) * cosf(6.2831853f * angle);
    """
    context.each({"n": out.size}, body, out=out, **_stream(op.stream, key))

"""Optimiser steps. Their rates are read from device memory, since a captured step freezes every plain number."""

from __future__ import annotations

from ...graph import Op, ops
from ..backend import Array
from ..reference.arithmetic import rows
from .context import CudaKernelContext, tuned
from .sums import sum_columns

_SQUARE = "out1 = kept * out1 + added * g * g;"

_RULES: dict[type[Op], tuple[str, str]] = {
    ops.MomentumUpdate: ("rate momentum decay", "out1 = momentum * out1 + g; out0 -= rate * out1;"),
    ops.NesterovUpdate: ("rate momentum decay", "out1 = momentum * out1 + g; out0 -= rate * (g + momentum * out1);"),
    ops.AdamUpdate: (
        "size mean_rate square_rate epsilon decay shrink",
        """
        out1 += mean_rate * (g - out1);
        out2 += square_rate * (g * g - out2);
        out0 -= shrink * out0 + size * out1 / (sqrtf(out2) + epsilon);
        """,
    ),
    ops.RootUpdate: ("rate kept added epsilon decay", f"{_SQUARE} out0 -= rate * g / (sqrtf(out1) + epsilon);"),
    ops.AdadeltaUpdate: (
        "rate kept added epsilon decay",
        f"""
        {_SQUARE}
        float change = g * sqrtf((out2 + epsilon) / (out1 + epsilon));
        out2 = kept * out2 + added * change * change;
        out0 -= rate * change;
        """,
    ),
}
"""The names of the rates, and the rule. out0 is a weight, the other outs its optimiser's state, and g its gradient."""


@tuned(*_RULES)
def _update(op: Op, context: CudaKernelContext, weights: Array, gradient: Array, *others: Array) -> None:
    names, rule = _RULES[type(op)]
    rates = ", ".join(f"{name} = rates[{at}]" for at, name in enumerate(names.split()))
    body = f"const float {rates}, g = gradient + decay * out0;\n{rule}"
    outputs = {f"out{at}": array for at, array in enumerate((weights, *others[:-1]))}
    context.views(body, {"gradient": gradient}, outputs, rates=others[-1])


@tuned(ops.LimitNorm)
def _limit_norm(op: ops.LimitNorm, context: CudaKernelContext, weights: Array) -> None:
    excess, finish = context.scratch(weights.shape[-1]), "excess[c] = at_least(sqrtf(sum[0]) / most, 1);"
    shape = 1, *rows(weights).shape
    sum_columns(context, shape, ["x * x"], finish, {"x": weights}, excess=excess, most=float(op.most))
    context.views("weight /= excess;", {"excess": excess}, {"weight": weights})

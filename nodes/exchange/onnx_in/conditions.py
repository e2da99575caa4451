"""Comparisons, logic and choices. On a wire, true is 1 and false is 0."""

from __future__ import annotations

import re

import numpy as np

from .context import FAR, ConverterContext, Operand, converts
from .layout import Tensor
from .pointwise import broadcast, combine, formula, with_constant

_MIRRORED = {"Greater": "Less", "Less": "Greater", "GreaterOrEqual": "LessOrEqual", "LessOrEqual": "GreaterOrEqual"}
_COMPARISONS = {
    "Greater": "x > {0}",
    "Less": "x < {0}",
    "GreaterOrEqual": "1 - (x < {0})",
    "LessOrEqual": "1 - (x > {0})",
    "Equal": "1 - (x > {0}) - (x < {0})",
}
_LINEAR_SOFTPLUS = 15
"""From here on, softplus(x) is x in float32."""


def compare(kind: str, left: Operand, right: Operand) -> Tensor:
    """Convert an ONNX comparison. At least one operand must depend on the data."""
    if not isinstance(left, Tensor):
        return compare(_MIRRORED.get(kind, kind), right, left)
    if isinstance(right, Tensor) or right.size > 1 or right.ndim > left.ndim:
        return formula(combine("Sub", left, right), _COMPARISONS[kind].format(0))
    return with_constant(left, _COMPARISONS[kind], right)


def _as_number(operand: Operand) -> Operand:
    return operand if isinstance(operand, Tensor) else operand.astype(np.float32).clip(-FAR, FAR)


@converts(" ".join(_COMPARISONS))
def _comparison(context: ConverterContext) -> Tensor:
    return compare(context.node.op_type, _as_number(context.operand(0)), _as_number(context.operand(1)))


@converts("Not")
def _not(context: ConverterContext) -> Tensor:
    return formula(context.tensor(), "1 - x")


@converts("And Or")
def _logic(context: ConverterContext) -> Tensor:
    kind = "Mul" if context.node.op_type == "And" else "Max"
    return combine(kind, _as_number(context.operand(0)), _as_number(context.operand(1)), frozen=True)


@converts("IsNaN")
def _is_nan(context: ConverterContext) -> Operand:
    """Attention guards against the NaN of a softmax over −∞ alone, which a finite stand-in for that never gives."""
    x = context.tensor()
    if x.link.part.type != "softmax":
        context.refuse("a test for missing values")
    return np.zeros(x.shape, bool)


def _is_guarded_softplus(condition: Tensor, if_true: Operand, if_false: Operand) -> bool:
    """Whether this is PyTorch's softplus, which gives x itself above a threshold."""
    if not isinstance(if_true, Tensor) or not isinstance(if_false, Tensor) or if_false.link.part.type != "softplus":
        return False
    test = condition.link.part
    threshold = re.fullmatch(r"x > ([\d.]+)", test.settings.get("formula", ""))
    return (
        threshold is not None
        and float(threshold[1]) >= _LINEAR_SOFTPLUS
        and test.inputs == if_false.link.part.inputs == [if_true.link]
        and all(np.array_equal(one.places, if_true.places) for one in (condition, if_false))
    )


def _kept(share: Operand, values: Operand) -> Operand | None:
    """Multiply values by a mask. None stands for zeros."""
    if any(not isinstance(one, Tensor) and not one.any() for one in (share, values)):
        return None
    if not isinstance(share, Tensor):
        if not isinstance(values, Tensor):
            return np.asarray(share * values)
        if share.all():
            return values
    return combine("Mul", share, values, frozen=True)


def choose(condition: Operand, if_true: Operand, if_false: Operand) -> Operand:
    """Convert ONNX's Where, as the sum of both choices with a mask on each."""
    shape = np.broadcast_shapes(condition.shape, if_true.shape, if_false.shape)
    if isinstance(condition, Tensor) and _is_guarded_softplus(condition, if_true, if_false):
        return if_false
    mask = _as_number(condition)
    rest = formula(mask, "1 - x") if isinstance(mask, Tensor) else np.asarray(1 - mask)
    terms = (_kept(mask, _as_number(if_true)), _kept(rest, _as_number(if_false)))
    first, *others = [term for term in terms if term is not None] or [np.zeros((), np.float32)]
    total = combine("Add", first, others[0], frozen=True) if others else first
    return broadcast(total, shape) if isinstance(total, Tensor) else np.broadcast_to(total, shape)


@converts("Where")
def _where(context: ConverterContext) -> Operand:
    return choose(*map(context.operand, range(3)))

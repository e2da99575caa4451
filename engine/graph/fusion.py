"""Patterns of small ops that one fused op can replace."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from . import ops
from .tensors import Call, Op, Value

SoleReader = Callable[[Value], Call | None]
"""The one call that reads a value, or None if anything else needs the value too."""


@dataclass(frozen=True)
class Match:
    """`op` on `inputs` gives what the last of `calls` gives."""

    calls: tuple[Call, ...]
    op: Op
    inputs: tuple[Value, ...]


def product_bias_rectifier(call: Call, sole_reader: SoleReader) -> Match | None:
    product = call.op
    if not isinstance(product, ops.Project | ops.Convolve):
        return None
    add = sole_reader(call.output)
    if add is None or not isinstance(add.op, ops.Add) or add.inputs[1].shape != call.output.shape[-1:]:
        return None
    if add.inputs[0] is not call.output:
        return None
    calls, slope = [call, add], 1.0
    after = sole_reader(add.output)
    if after is not None and isinstance(after.op, ops.Rectify):
        calls, slope = [call, add, after], after.op.slope
    fused = ops.FusedProject(product, slope) if isinstance(product, ops.Project) else ops.FusedConvolve(product, slope)
    return Match(tuple(calls), fused, (*call.inputs, add.inputs[1]))


PATTERNS: tuple[Callable[[Call, SoleReader], Match | None], ...] = (product_bias_rectifier,)

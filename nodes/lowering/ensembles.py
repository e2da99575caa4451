"""The mean of an ensemble's members, which is what a block with several gives at each output."""

from __future__ import annotations

from functools import lru_cache, reduce

from ...engine.errors import GradwireError
from ...engine.graph import TensorGraph, ops
from ..declaration import Signal, WireType
from ..declaration.builder import MEMBER
from .fragments import Fragment, placeholder


def _mean(members: list[Signal]) -> Signal:
    first = members[0]
    if first.value.type.dtype != "float":
        raise GradwireError("An ensemble averages its outputs, so they cannot be labels or tokens. Wire those past it.")
    mean = first.becomes(ops.Affine(1 / len(members))(reduce(ops.Add(), (member.value for member in members))))
    extras = {f"{MEMBER}{number}": member.value for number, member in enumerate(members, start=1)}
    return Signal(mean.value, mean.axes, probabilities=first.probabilities, extras={**mean.extras, **extras})


@lru_cache(maxsize=1024)
def mean_fragment(ports: tuple[str, ...], inputs: tuple[WireType, ...]) -> Fragment:
    """Return the ops that average the members. `inputs` are the first member's outputs, then the second's, and so on.

    Each member's own values travel with the mean, so that a loss can train the members apart.
    """
    if any(wire.shape != inputs[index % len(ports)].shape for index, wire in enumerate(inputs)):
        raise GradwireError("The members give outputs of different shapes, which cannot be averaged. Make them match.")
    graph = TensorGraph()
    given = [placeholder(graph, f"input {index}", wire) for index, wire in enumerate(inputs)]
    leaves = [call.output for call in graph.calls]
    signals = {port: _mean(given[index :: len(ports)]) for index, port in enumerate(ports)}
    calls = graph.calls[len(leaves) :]
    return Fragment(calls, leaves, signals, [], 0, sum(call.op.flops(call) for call in calls))

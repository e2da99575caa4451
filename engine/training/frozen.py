"""Finding the front of a graph that gives the same for a sample at every step."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..compiler import prune
from ..graph import BATCH, Call, TensorGraph, Value, ops

_MIN_FLOPS, _MIN_FLOPS_A_VALUE = 100_000, 16
"""For one sample. Below these, looking a result up saves nothing."""


@dataclass(frozen=True)
class FrozenSplit:
    """A graph in two parts: a front that gives the same for a sample at every step, and the rest."""

    front: TensorGraph
    """Its outputs are all that the rest reads of a sample, under the names of the rest's inputs."""
    rest: TensorGraph


def changing_states(graph: TensorGraph) -> set[str]:
    """Return the names of the states that a step of this graph learns or overwrites."""
    written = {call.inputs[0] for call in graph.calls if call.op.writes_state}
    return {
        call.op.name
        for call in graph.calls
        if isinstance(call.op, ops.State) and (isinstance(call.op, ops.Parameter) or call.output in written)
    }


def _by_sample(value: Value) -> bool:
    return value.shape[:1] == (BATCH,) and BATCH not in value.shape[1:]


def _mixes_samples(call: Call) -> bool:
    if isinstance(call.op, ops.Spread):  # It gives each sample a copy of a free parameter.
        return False
    return isinstance(call.op, ops.BatchNorm) or 0 in getattr(call.op, "axes", ())


def _steady(graph: TensorGraph, changing: Collection[str]) -> tuple[set[Value], set[Value]]:
    """The values that depend on one sample and on fixed weights alone, and those of them that do use weights."""
    fixed, steady, weighted = set[Value](), set[Value](), set[Value]()
    for call in graph.calls:
        if isinstance(call.op, ops.Input):
            # The key of the random draws and an ensemble's row factors are inputs too, but not the data's.
            if call.op.name != ops.ROW_FACTORS:
                steady.update(filter(_by_sample, call.outputs))
        elif isinstance(call.op, ops.State):
            if call.op.name not in changing:
                fixed.add(call.output)
                weighted.add(call.output)
        elif all(value in fixed or value in steady for value in call.inputs):
            if steady.isdisjoint(call.inputs):
                fixed.update(value for value in call.outputs if BATCH not in value.shape)
            if call.outputs and _by_sample(call.output) and not _mixes_samples(call):
                steady.update(filter(_by_sample, call.outputs))
            if not weighted.isdisjoint(call.inputs):
                weighted.update(call.outputs)
    return steady, steady & weighted


def split_frozen(graph: TensorGraph, changing: Collection[str], room: float) -> FrozenSplit | None:
    """Split off the part of a graph that uses none of the `changing` states.

    Returns None unless that front is worth caching, and gives at most `room` values for a sample.
    """
    if room <= 0 or sum(call.op.flops(call) for call in graph.calls) < _MIN_FLOPS:
        return None
    graph = prune(graph)
    steady, kept = _steady(graph, changing)
    if not kept:
        return None
    rest, copies, fed = TensorGraph(), dict[Value, Value](), dict[str, Value]()
    for call in graph.calls:
        rest.copy_call(call, copies)
        for value in (value for value in call.outputs if value in kept):
            name = f"frozen {len(fed)}"
            fed[name] = value
            with rest.at(call.origin):
                copies[value] = rest.leaf(ops.Input(name, value.type))
        if isinstance(call.op, ops.Input) and call.output in steady:
            fed[call.op.name] = call.output
    rest = prune(rest.copy_outputs(graph.outputs, copies))
    read = {call.op.name for call in rest.calls if isinstance(call.op, ops.Input)}
    front = graph.with_outputs({name: value for name, value in fed.items() if name in read})
    front = prune(front.with_calls([call for call in graph.calls if not call.op.writes_state]))
    size = sum(value.type.size() for value in front.outputs.values())
    flops = sum(call.op.flops(call) for call in front.calls)
    return FrozenSplit(front, rest) if size <= room and flops >= max(_MIN_FLOPS, _MIN_FLOPS_A_VALUE * size) else None

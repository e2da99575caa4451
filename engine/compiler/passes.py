"""The passes. Each takes a graph and returns a new one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from ..graph import Call, TensorGraph, Value
from ..graph.fusion import PATTERNS
from .gradients import differentiate

Pass = Callable[[TensorGraph], TensorGraph]


def prune(graph: TensorGraph) -> TensorGraph:
    """Keep only what the outputs and the writes to state need."""
    needed = set(graph.outputs.values())
    kept = []
    for call in reversed(graph.calls):
        if call.op.writes_state or not needed.isdisjoint(call.outputs):
            needed.update(call.inputs)
            kept.append(call)
    return graph.rebuilt(kept[::-1])


def fuse(graph: TensorGraph) -> TensorGraph:
    """Replace each pattern of small ops by its fused op, where nothing else reads the values in between."""
    readers: dict[Value, list[Call | None]] = defaultdict(list)
    for value in graph.outputs.values():
        readers[value].append(None)
    for call in graph.calls:
        for value in call.inputs:
            readers[value].append(call)

    def sole_reader(value: Value) -> Call | None:
        return readers[value][0] if len(readers[value]) == 1 else None

    replaced: dict[Call, Call | None] = {}
    for call in graph.calls:
        for pattern in PATTERNS:
            match = pattern(call, sole_reader)
            if match and replaced.keys().isdisjoint(match.calls):
                replaced.update(dict.fromkeys(match.calls))
                last = match.calls[-1]
                replaced[last] = Call(match.op, match.inputs, last.outputs, call.origin)
    return graph.rebuilt([kept for call in graph.calls if (kept := replaced.get(call, call))])


INFERENCE: tuple[Pass, ...] = (prune, fuse)
TRAINING: tuple[Pass, ...] = (prune, fuse, differentiate, prune)
WATCHING: tuple[Pass, ...] = (prune,)


def run_passes(graph: TensorGraph, passes: Sequence[Pass]) -> TensorGraph:
    for apply in passes:
        graph = apply(graph)
    return graph

"""Running parallel copies of a network, such as an ensemble's members, as batched ops."""

from __future__ import annotations

from collections import defaultdict

from ..graph import Call, TensorGraph, Value, ops

_MIN_BATCHED = 0.8
"""The fraction of a graph's kernels that must have a counterpart. Any other graph keeps its order, which needs less
memory."""


def _has_kernel(call: Call) -> bool:
    return bool(call.inputs) and not isinstance(call.op, ops.Reshape)


def _writes_come_last(graph: TensorGraph) -> bool:
    """Whether nothing reads a state after it was written, so that the writes can wait until the end."""
    written = set[Value]()
    for call in graph.calls:
        if not written.isdisjoint(call.inputs):
            return False
        if call.op.writes_state:
            written.add(call.inputs[0])
    return True


def _counterparts(calls: list[Call]) -> list[list[Call]]:
    """Group calls of one kind and shape that lie equally deep, and so do not depend on each other, by rising depth."""
    depths = dict[Value, int]()
    groups = defaultdict[tuple[int, object], list[Call]](list)
    for call in calls:
        depth = 1 + max((depths[value] for value in call.inputs), default=0)
        depths.update(dict.fromkeys(call.outputs, depth))
        form = type(call.op), tuple(value.type for value in call.inputs), tuple(value.type for value in call.outputs)
        key: tuple[int, object] = depth, form if _has_kernel(call) else call
        groups[key].append(call)
    return [groups[key] for key in sorted(groups, key=lambda key: key[0])]


def _as_one(group: list[Call]) -> Call:
    if len(group) == 1:
        return group[0]
    op = ops.Batched(tuple(call.op for call in group), len(group[0].inputs), tuple(call.origin for call in group))
    inputs = tuple(value for call in group for value in call.inputs)
    return Call(op, inputs, tuple(value for call in group for value in call.outputs), group[0].origin)


def batch_copies(graph: TensorGraph) -> TensorGraph:
    """If a graph consists mostly of parallel copies, take them through each op together."""
    groups = _counterparts([call for call in graph.calls if not call.op.writes_state])
    sizes = [len(group) for group in groups if _has_kernel(group[0])]
    batched = sum(size for size in sizes if size > 1)
    if not batched or batched < _MIN_BATCHED * sum(sizes) or not _writes_come_last(graph):
        return graph
    return graph.with_calls([*map(_as_one, groups), *(call for call in graph.calls if call.op.writes_state)])

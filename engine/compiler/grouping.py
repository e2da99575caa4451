"""Joining ops that work place by place, so that what lies between them is never written to memory."""

from __future__ import annotations

from ..graph import BATCH, Call, TensorGraph, Value, ops
from ..graph.fusion import Uses

_MOST_STEPS, _MOST_INPUTS = 32, 12


def _with_repeats(graph: TensorGraph) -> TensorGraph:
    """A mean over the batch is left as it is, since its divisor is not known yet."""
    result, copies = TensorGraph(), dict[Value, Value]()
    for call in graph.calls:
        if isinstance(op := call.op, ops.Spread) and not (op.mean and BATCH in (op.shape[axis] for axis in op.axes)):
            with result.at(call.origin):
                kept = ops.Reshape(op.kept_shape)(copies[call.inputs[0]])
                copies[call.output] = ops.Repeat(op.scale_for(op.shape), shape=op.shape)(kept)
        else:
            result.copy_call(call, copies)
    result.outputs = {name: copies[value] for name, value in graph.outputs.items()}
    return result


def _inputs(group: list[Call]) -> list[Value]:
    own = {call.output for call in group}
    return list(dict.fromkeys(value for call in group for value in call.inputs if value not in own))


def _as_one(group: list[Call], uses: Uses) -> Call:
    if len(group) == 1:
        return group[0]
    inputs, members = _inputs(group), set(group)
    places = {value: at for at, value in enumerate([*inputs, *(call.output for call in group)])}
    results = tuple(call.output for call in group if not members.issuperset(uses.readers[call.output]))
    steps = tuple((call.op, tuple(map(places.__getitem__, call.inputs))) for call in group)
    return Call(ops.Pointwise(steps, tuple(map(places.__getitem__, results))), tuple(inputs), results, group[-1].origin)


def group_pointwise(graph: TensorGraph) -> TensorGraph:
    """Such ops are held back until something else needs a result. Meanwhile others that share a value join them."""
    graph = _with_repeats(graph)
    uses, done = Uses(graph), list[Call]()
    waiting: list[list[Call]] = []

    def release(groups: list[list[Call]]) -> None:
        for group in groups:
            waiting.remove(group)
            done.append(_as_one(group, uses))

    for call in graph.calls:
        feeding = [group for group in waiting if any(member.output in call.inputs for member in group)]
        if not isinstance(call.op, ops.POINTWISE) or call.output.type.dtype != "float":
            release(list(waiting) if call.op.writes_state else feeding)
            done.append(call)
            continue
        large = {value for value in call.inputs if value.shape == call.output.shape}
        sharing = (group for group in waiting if group in feeding or not large.isdisjoint(_inputs(group)))
        joining = [group for group in sharing if group[0].output.shape == call.output.shape]
        merged = [*(member for group in joining for member in group), call]
        if len(merged) > _MOST_STEPS or len(_inputs(merged)) > _MOST_INPUTS:
            joining, merged = [], [call]
        release([group for group in feeding if group not in joining])
        waiting[:] = [*(group for group in waiting if group not in joining), merged]
    release(list(waiting))
    return graph.rebuilt(done)

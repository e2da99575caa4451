"""Joining ops into groups, so that what they share is read from memory once, and what lies between them never."""

from __future__ import annotations

from ..graph import BATCH, Call, TensorGraph, Value, ops
from ..graph.fusion import Uses

_MAX_STEPS, _MAX_INPUTS = 32, 12

_SMALL_MATRIX = 64 * 64
"""A product with a larger one does enough arithmetic on each row to pay for fetching it."""

_MAX_PASSED = 2
"""How many other ops may go ahead of products that wait for a sibling. Waiting keeps their inputs alive."""


def _with_repeats(graph: TensorGraph) -> TensorGraph:
    """Turn each Spread into a Repeat, which can join a group. A mean over the batch stays: its divisor is not known
    yet.
    """
    result, copies = TensorGraph(), dict[Value, Value]()
    for call in graph.calls:
        op = call.op
        if isinstance(op, ops.Spread) and not (op.mean and BATCH in (op.shape[axis] for axis in op.axes)):
            with result.at(call.origin):
                kept = ops.Reshape(op.kept_shape)(copies[call.inputs[0]])
                copies[call.output] = ops.Repeat(op.scale_for(op.shape), shape=op.shape)(kept)
        else:
            result.copy_call(call, copies)
    return result.copy_outputs(graph.outputs, copies)


def _inputs(group: list[Call]) -> list[Value]:
    own = {call.output for call in group}
    return list(dict.fromkeys(value for call in group for value in call.inputs if value not in own))


def _as_one(kind: type[ops.Group], group: list[Call], uses: Uses) -> Call:
    """Merge calls into one call of a group op."""
    if len(group) == 1:
        return group[0]
    inputs, members = _inputs(group), set(group)
    places = {value: at for at, value in enumerate([*inputs, *(call.output for call in group)])}
    results = tuple(call.output for call in group if not members.issuperset(uses.consumers[call.output]))
    steps = tuple((call.op, tuple(map(places.__getitem__, call.inputs))) for call in group)
    op = kind(steps, tuple(map(places.__getitem__, results)), tuple(call.origin for call in group))
    return Call(op, tuple(inputs), results, group[-1].origin)


def group_pointwise(graph: TensorGraph) -> TensorGraph:
    """Fuse element-wise ops into groups.

    Each such op is deferred until another op needs its result. Meanwhile, others that share a value join it.
    """
    graph = _with_repeats(graph)
    uses, done = Uses(graph), list[Call]()
    waiting: list[list[Call]] = []

    def release(groups: list[list[Call]]) -> None:
        for group in groups:
            waiting.remove(group)
            done.append(_as_one(ops.Pointwise, group, uses))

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
        if len(merged) > _MAX_STEPS or len(_inputs(merged)) > _MAX_INPUTS:
            joining, merged = [], [call]
        release([group for group in feeding if group not in joining])
        waiting[:] = [*(group for group in waiting if group not in joining), merged]
    release(list(waiting))
    return graph.with_calls(done)


def _rows_read(call: Call) -> set[Value]:
    """Return the values whose rows a small product or a bias sum reads. For any other call, there are none."""
    if isinstance(call.op, ops.Project | ops.FusedProject):
        rows, is_small = call.inputs[:1], call.inputs[1].type.size() <= _SMALL_MATRIX
    elif isinstance(call.op, ops.Outer):
        rows, is_small = call.inputs, call.output.type.size() <= _SMALL_MATRIX
    elif isinstance(call.op, ops.Reduce):
        rows, is_small = call.inputs, call.op == ops.Reduce(tuple(range(len(call.inputs[0].shape) - 1)))
    else:
        return set()
    return set(rows) if is_small and all(BATCH in value.shape[:-1] for value in rows) else set()


def _sums_two(call: Call, group: list[Call], uses: Uses) -> bool:
    """Return whether the call adds two products of the group, so that one can accumulate onto the other instead."""
    producers = {uses.producers[value] for value in call.inputs if uses.consumers[value] == [call]}
    return (
        call.op == ops.Add()
        and len(producers) == 2
        and all(
            one in group and isinstance(one.op, ops.Project) and one.output.shape == call.output.shape
            for one in producers
        )
    )


def _sets_of_siblings(waiting: list[Call]) -> list[list[Call]]:
    """Partition calls into sets linked by shared values. A set of sums alone is split up: they have a better kernel."""
    found: list[tuple[set[Value], set[Call]]] = []
    for call in waiting:
        values, members = (_rows_read(call) or set(call.inputs)) | {call.output}, {call}
        for linked in [one for one in found if not values.isdisjoint(one[0])]:
            found.remove(linked)
            values, members = values | linked[0], members | linked[1]
        found.append((values, members))
    groups = [[call for call in waiting if call in members] for _, members in found]
    return [
        part
        for group in groups
        for part in ([[call] for call in group] if all(isinstance(call.op, ops.Reduce) for call in group) else [group])
    ]


def batch_products(graph: TensorGraph) -> TensorGraph:
    """Fuse small products that read the same rows. Each is deferred until another op needs a result."""
    uses = Uses(graph)
    done: list[Call] = []
    waiting: list[Call] = []
    passed = 0

    def release() -> None:
        done.extend(_as_one(ops.Siblings, group, uses) for group in _sets_of_siblings(waiting))
        waiting.clear()

    for call in graph.calls:
        if _sums_two(call, waiting, uses):
            waiting.append(call)
            continue
        if not isinstance(call.op, ops.Leaf | ops.Reshape) and not _rows_read(call):
            passed += 1
        needed = any(member.output in call.inputs for member in waiting)
        if needed or call.op.writes_state or passed > _MAX_PASSED or len(waiting) >= _MAX_STEPS:
            release()
        if _rows_read(call):
            waiting.append(call)
            passed = 0
        else:
            done.append(call)
    release()
    return graph.with_calls(done)

"""The passes. Each takes a graph and returns a new one."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..graph import Call, TensorGraph, Value, ops
from ..graph.fusion import PATTERNS, Uses
from .batching import batch_copies
from .gradients import differentiate
from .grouping import batch_products, group_pointwise

Pass = Callable[[TensorGraph], TensorGraph]


def prune(graph: TensorGraph) -> TensorGraph:
    """Keep only what the outputs and the writes to state need."""
    needed = set(graph.outputs.values())
    kept = []
    for call in reversed(graph.calls):
        if call.op.writes_state or not needed.isdisjoint(call.outputs):
            needed.update(call.inputs)
            kept.append(call)
    return graph.with_calls(kept[::-1])


def fuse(graph: TensorGraph) -> TensorGraph:
    """Replace each pattern of small ops by its fused op, where nothing else reads the values in between."""
    uses, replaced = Uses(graph), dict[Call, Call | None]()
    for call in graph.calls:
        for pattern in PATTERNS:
            match = pattern(call, uses)
            if match and replaced.keys().isdisjoint(match.calls):
                replaced.update(dict.fromkeys(match.calls))
                outputs = tuple(value or Value(call.output.type, graph) for value in match.outputs)
                replaced[match.calls[match.at]] = Call(match.op, match.inputs, outputs, call.origin)
    return graph.with_calls([kept for call in graph.calls if (kept := replaced.get(call, call))])


def fold_scales(graph: TensorGraph) -> TensorGraph:
    """Fold a per-channel scale, such as batch norm's in inference, into the weights of the product before it.

    This is done only where the weights are smaller than the result for a batch of 16.
    """
    uses, result, copies = Uses(graph), TensorGraph(), dict[Value, Value]()
    folded: dict[Call, tuple[Call, Call | None, Call]] = {}
    for call in graph.calls:
        is_product = isinstance(call.op, ops.Convolve) or call.op == ops.Project()
        if is_product and call.inputs[1].type.size() <= 16 * call.output.type.size():
            bias = uses.per_channel_consumer(call, ops.Add)
            if (scale := uses.per_channel_consumer(bias or call, ops.Multiply)) and (
                shift := uses.per_channel_consumer(scale, ops.Add)
            ):
                folded[shift] = call, bias, scale
    gone = {call for calls in folded.values() for call in calls}
    for call in (call for call in graph.calls if call not in gone):
        if call not in folded:
            result.copy_call(call, copies)
            continue
        product, bias, scale = folded[call]
        x, weights = (copies[value] for value in product.inputs)
        factor, offset = copies[scale.inputs[1]], copies[call.inputs[1]]
        with result.at(product.origin):
            offset = ops.Add()(ops.Multiply()(copies[bias.inputs[1]], factor), offset) if bias else offset
            copies[call.output] = ops.Add()(product.op(x, ops.Multiply()(weights, factor)), offset)
    return result.copy_outputs(graph.outputs, copies)


GROUPING: tuple[Pass, ...] = (group_pointwise, batch_products, batch_copies)
"""They come last, since a group has no gradient rule."""
INFERENCE: tuple[Pass, ...] = (prune, fold_scales, fuse, *GROUPING)
TRAINING: tuple[Pass, ...] = (prune, fuse, differentiate, prune, *GROUPING)
INSPECTION: tuple[Pass, ...] = (prune,)


def run_passes(graph: TensorGraph, passes: Sequence[Pass]) -> TensorGraph:
    """Apply the passes in order."""
    for apply in passes:
        graph = apply(graph)
    return graph

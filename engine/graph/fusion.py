"""Patterns of small ops that one fused op can replace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from . import ops
from .tensors import Call, Op, TensorGraph, Value

_HEADS_FIRST = ops.Permute((0, 2, 1, 3))


class Uses:
    """The producer and the consumers of each value of a graph. A consumer of None is a graph output."""

    def __init__(self, graph: TensorGraph) -> None:
        self.producers = {value: call for call in graph.calls for value in call.outputs}
        self.consumers: dict[Value, list[Call | None]] = defaultdict(list)
        for value in graph.outputs.values():
            self.consumers[value].append(None)
        for call in graph.calls:
            for value in call.inputs:
                self.consumers[value].append(call)

    def sole_consumer(self, call: Call, kind: type[Op]) -> Call | None:
        """Return the only consumer of a call's result, if its op is a `kind` and the result is its first input."""
        consumers = self.consumers[call.output]
        reader = consumers[0] if len(consumers) == 1 else None
        return reader if reader and isinstance(reader.op, kind) and reader.inputs[0] is call.output else None

    def per_channel_consumer(self, call: Call, kind: type[Op]) -> Call | None:
        """Like `sole_consumer`, but the consumer's second input must be a vector with one number per channel."""
        found = self.sole_consumer(call, kind)
        shape = call.output.shape
        return found if found and len(shape) > 1 and found.inputs[1].shape == shape[-1:] else None


@dataclass(frozen=True)
class Match:
    """A pattern found in a graph: `op` applied to `inputs` replaces `calls`, at the position of `calls[at]`.

    The first of `outputs` is the result of the last call. None marks an output that the calls did not produce.
    """

    calls: tuple[Call, ...]
    op: Op
    inputs: tuple[Value, ...]
    outputs: tuple[Value | None, ...]
    at: int = -1


def product_bias_rectifier(call: Call, uses: Uses) -> Match | None:
    """Match a product with its bias and optional ReLU, and any max pooling that follows a convolution."""
    product = call.op
    if not isinstance(product, ops.Project | ops.Convolve) or not (add := uses.per_channel_consumer(call, ops.Add)):
        return None
    calls, inputs, slope = [call, add], (*call.inputs, add.inputs[1]), 1.0
    if (after := uses.sole_consumer(add, ops.Rectify)) and isinstance(after.op, ops.Rectify):
        calls, slope = [*calls, after], after.op.slope
    if isinstance(product, ops.Project):
        return Match(tuple(calls), ops.FusedProject(product, slope), inputs, calls[-1].outputs)
    if (pool := uses.sole_consumer(calls[-1], ops.MaxPool)) and isinstance(pool.op, ops.MaxPool):
        return Match((*calls, pool), ops.PooledConvolve(product, slope, pool.op.window), inputs, pool.outputs)
    heights = call.inputs[0].shape[1], call.output.shape[1], product.window.size[0]
    one_row = heights == (1, 1, 1) and not product.window.before[0]
    steps = uses.sole_consumer(calls[-1], ops.Reshape) if one_row else None
    if (
        steps
        and steps.output.shape[1:] == call.output.shape[2:]
        and (peak := uses.sole_consumer(steps, ops.MaxOverSteps))
    ):
        return Match((*calls, steps, peak), ops.PeakConvolve(product, slope), inputs + peak.inputs[1:], peak.outputs)
    return Match(tuple(calls), ops.FusedConvolve(product, slope), inputs, calls[-1].outputs)


def batch_norm_rectifier(call: Call, uses: Uses) -> Match | None:
    """Match batch norm followed by ReLU."""
    after = uses.sole_consumer(call, ops.Rectify) if isinstance(call.op, ops.BatchNorm) else None
    if after and isinstance(call.op, ops.BatchNorm) and isinstance(after.op, ops.Rectify):
        fused = ops.RectifiedBatchNorm(call.op.epsilon, call.op.momentum, after.op.slope)
        return Match((call, after), fused, call.inputs, (after.output, *call.outputs[1:]), at=0)
    return None


def layer_norm(call: Call, uses: Uses) -> Match | None:
    """Match standardisation over the last axis followed by a gain and a bias."""
    norm = call.op
    if not isinstance(norm, ops.Standardize) or not norm.centred or norm.axes != (len(call.output.shape) - 1,):
        return None
    if not (gain := uses.per_channel_consumer(call, ops.Multiply)) or not (
        bias := uses.per_channel_consumer(gain, ops.Add)
    ):
        return None
    inputs = *call.inputs, gain.inputs[1], bias.inputs[1]
    return Match((call, gain, bias), ops.LayerNorm(norm.epsilon), inputs, (bias.output, None, None))


def attention(call: Call, uses: Uses) -> Match | None:
    """Match softmax(Q Kᵀ + biases) V, with the permutations that split and join the heads."""
    if call.op != ops.MatMul(flip_right=True):
        return None
    calls = [call]
    while (
        (add := uses.sole_consumer(calls[-1], ops.Add))
        and add.output.shape == call.output.shape
        and add.inputs[1].shape[-1:] == call.output.shape[-1:]
    ):
        calls.append(add)
    softmax = uses.sole_consumer(calls[-1], ops.Softmax)
    mix = softmax and uses.sole_consumer(softmax, ops.MatMul)
    joined = mix and uses.sole_consumer(mix, ops.Permute)
    if not softmax or not mix or not joined or (mix.op, joined.op) != (ops.MatMul(), _HEADS_FIRST):
        return None
    apart = [uses.producers[value] for value in (*call.inputs, mix.inputs[1])]
    if any(
        one.op != _HEADS_FIRST or len(uses.consumers[one.output]) > 1 or one.output.shape[:2] != call.output.shape[:2]
        for one in apart
    ):
        return None
    inputs = *(one.inputs[0] for one in apart), *(add.inputs[1] for add in calls[1:])
    return Match((*apart, *calls, softmax, mix, joined), ops.Attention(), inputs, (joined.output, softmax.output))


PATTERNS: tuple[Callable[[Call, Uses], Match | None], ...] = (
    product_bias_rectifier,
    batch_norm_rectifier,
    layer_norm,
    attention,
)

"""Choosing which values of a training step are stored in bfloat16.

The rule is much like that of PyTorch's autocast. Products give bfloat16, and other ops keep the type of their inputs,
so a sum with a float32 value is float32. Weights, their gradients, statistics, recurrent states and losses are always
float32.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...graph import BATCH, Call, TensorGraph, Value, ops
from ...graph.fusion import Uses
from ...graph.ops.fused import Fused
from ...graph.ops.windows import Sliding
from .context import MAX_ELEMENTS

_PRODUCTS = (
    ops.Project,
    ops.Outer,
    ops.MatMul,
    ops.Siblings,
    Fused,
    ops.Convolve,
    ops.ConvolveInputGradient,
    ops.ConvolveFilterGradient,
    ops.PeakInputGradient,
    ops.PeakFilterGradient,
    ops.Attention,
    ops.AttentionGradient,
)

_EITHER_TYPE = (
    *_PRODUCTS,
    *ops.POINTWISE,
    ops.Pointwise,
    Sliding,
    ops.RectifyBiasGradient,
    ops.BatchNorm,
    ops.BatchNormGradient,
    ops.RectifiedBatchNorm,
    ops.RectifiedBatchNormGradient,
    ops.LayerNorm,
    ops.LayerNormGradient,
    ops.Standardize,
    ops.StandardizeGradient,
    ops.Softmax,
    ops.SoftmaxGradient,
    ops.Reduce,
    ops.Spread,
    ops.Slice,
    ops.Permute,
    ops.Pad,
    ops.Concatenate,
    ops.Lookup,
    ops.LookupGradient,
    ops.MaxOverSteps,
    ops.MaxOverStepsGradient,
)
"""The ops whose kernels take activations in either type."""

_WIDTH = 8
"""Tensor cores need rows of a multiple of this. It also keeps the few numbers that most networks end in exact."""


def _readers(value: Value, uses: Uses) -> Iterator[Call | None]:
    """Yield the calls that read a value's memory. None stands for an output of the graph."""
    for call in uses.consumers[value]:
        if call and isinstance(call.op, ops.Reshape):
            yield from _readers(call.output, uses)
        else:
            yield call


def _follows_its_inputs(call: Call, result: Value, chosen: set[Value]) -> bool:
    """Return whether an activation that the call reads is in bfloat16, and none of the result's size is in float32."""
    activations = [value for value in call.inputs if BATCH in value.shape and value.type.dtype == "float"]
    wide = [value for value in activations if value not in chosen and value.type.size() >= result.type.size()]
    return not isinstance(call.op, ops.Reduce) and not wide and not chosen.isdisjoint(activations)


def bfloat16_values(graph: TensorGraph, batch: int) -> set[Value]:
    """Return the values to store in bfloat16. There are none if some op is too large for its tuned kernel."""
    if any(value.type.size(batch) > MAX_ELEMENTS // 2 for call in graph.calls for value in call.outputs):
        return set()
    uses, chosen = Uses(graph), set[Value]()
    for call in graph.calls:
        if isinstance(call.op, ops.Reshape) and call.inputs[0] in chosen:
            chosen.add(call.output)
        if not isinstance(call.op, _EITHER_TYPE):
            continue
        has_several = isinstance(call.op, ops.Group | ops.Attention | ops.AttentionGradient)
        for result in call.outputs if has_several else call.outputs[:1]:
            readers = list(_readers(result, uses))
            if BATCH not in result.shape[:-1] or result.type.dtype != "float" or result.shape[-1] % _WIDTH:
                continue
            if not all(reader and isinstance(reader.op, _EITHER_TYPE) for reader in readers):
                continue
            only_multiplied = all(reader and isinstance(reader.op, _PRODUCTS) for reader in readers)
            if isinstance(call.op, _PRODUCTS) or only_multiplied or _follows_its_inputs(call, result, chosen):
                chosen.add(result)
    return chosen

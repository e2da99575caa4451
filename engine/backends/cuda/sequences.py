"""Lookups, masks and pooling over steps."""

from __future__ import annotations

import math

import numpy as np

from ...graph import ops
from ..backend import Array
from .context import CudaKernelContext, lanes_for, tuned

_RUNS_AT_ONCE = 16

_MERGE = """
    const int own = i / run * run, group = i / run / runs * runs * run, key = keys[i];
    int rank = group + i - own;
    for (int start = group; start < places && (start - group) / runs < run; start += run) {
        int low = start, high = start == own ? start : start + run < places ? start + run : places;
        while (low < high) {
            const int middle = (low + high) / 2;
            if (keys[middle] < key || (keys[middle] == key && start < own)) low = middle + 1;
            else high = middle;
        }
        rank += low - start;
    }
    merged_keys[rank] = key, merged_uses[rank] = run == 1 ? i : uses[i];
"""
"""Merges sorted runs, and keeps equal keys in their order. Each key counts those before it by binary search."""

_SUM_PIECES = """
    if (place % piece && keys[place - 1] == keys[place]) return;
    Floats sum = load(upstream + uses[place] * c_count + c);
    for (int at = place + 1; at % piece && at < place_count && keys[at] == keys[place]; at++)
        sum += load(upstream + uses[at] * c_count + c);
    store(sums + i, sum);
"""

_JOIN_PIECES = """
    if (place > 0 && keys[place - 1] == keys[place]) return;
    Floats sum = load(sums + i);
    for (int at = (place / piece + 1) * piece; at < place_count && keys[at] == keys[place]; at += piece)
        sum += load(sums + at * c_count + c);
    store(out + keys[place] * c_count + c, sum);
"""


@tuned(ops.Lookup)
def _lookup(op: ops.Lookup, context: CudaKernelContext, table: Array, indices: Array, out: Array) -> None:
    width = out.size // indices.size
    body, lanes = "store(out + i, load(table + indices[row] * c_count + c));", lanes_for(width, table, out)
    context.each({"row": indices.size, "c": width}, body, lanes, table=table, indices=indices, out=out)


def _sorted(context: CudaKernelContext, indices: Array) -> tuple[Array, Array]:
    """Return the indices in order, and the place that each came from."""
    spare = [
        (context.scratch(indices.size, dtype=np.int32), context.scratch(indices.size, dtype=np.int32)) for _ in range(2)
    ]
    keys, uses, run = indices, indices, 1
    while True:
        merged_keys, merged_uses = spare[0]
        arrays = {"keys": keys, "uses": uses, "merged_keys": merged_keys, "merged_uses": merged_uses}
        context.each({"place": indices.size}, _MERGE, 1, run=run, runs=_RUNS_AT_ONCE, **arrays)
        keys, uses, run = merged_keys, merged_uses, run * _RUNS_AT_ONCE
        spare.reverse()
        if run >= indices.size:
            return keys, uses


@tuned(ops.LookupGradient)
def _lookup_gradient(
    op: ops.LookupGradient, context: CudaKernelContext, upstream: Array, indices: Array, out: Array
) -> None:
    """Sort the uses by row, and sum each row's. Atomics would add in no fixed order.

    The sorted list is summed in pieces first, since padding can be most of a batch.
    """
    keys, uses = _sorted(context, indices)
    sums = context.scratch(indices.size, out.shape[1])
    axes, lanes = {"place": indices.size, "c": out.shape[1]}, lanes_for(out.shape[1], upstream, out)
    shared = {"keys": keys, "sums": sums, "piece": math.isqrt(indices.size)}
    context.copy(0.0, out)
    context.each(axes, _SUM_PIECES, lanes, upstream=upstream, uses=uses, **shared)
    context.each(axes, _JOIN_PIECES, lanes, out=out, **shared)


@tuned(ops.StepMask)
def _step_mask(op: ops.StepMask, context: CudaKernelContext, lengths: Array, out: Array) -> None:
    body = "out[i] = (float)(step < lengths[n]) / (mean ? lengths[n] : 1);"
    context.each({"n": len(out), "step": op.steps}, body, lengths=lengths, out=out, mean=op.mean)


@tuned(ops.WindowCount)
def _window_count(op: ops.WindowCount, context: CudaKernelContext, lengths: Array, out: Array) -> None:
    body = "out = length < needed ? 1 : (length - needed) / stride + 1;"
    context.views(body, {"length": lengths}, {"out": out}, needed=op.needed, stride=op.stride)


@tuned(ops.MaxOverSteps)
def max_over_steps(op: ops.MaxOverSteps, context: CudaKernelContext, x: Array, *others: Array) -> None:
    body = """
        float best = -INFINITE;
        int winner = 0;
        for (int step = 0; step < steps && (!lengths || step < lengths[n]); step++) {
            float value = x[(n * steps + step) * c_count + c];
            if (beats(value, best)) best = value, winner = step;
        }
        out[i] = best, winners[i] = winner;
    """
    lengths, out, winners = (None, *others)[-3:]
    context.each({"n": len(x), "c": x.shape[2]}, body, x=x, steps=x.shape[1], lengths=lengths, out=out, winners=winners)


@tuned(ops.MaxOverStepsGradient)
def max_over_steps_gradient(
    op: ops.MaxOverStepsGradient, context: CudaKernelContext, upstream: Array, winners: Array, out: Array
) -> None:
    body = "out[i] = winners[n * c_count + c] == step ? (float)upstream[n * c_count + c] : 0;"
    context.each(
        dict(zip(("n", "step", "c"), out.shape, strict=True)), body, upstream=upstream, winners=winners, out=out
    )

"""Lookups, masks and pooling over steps."""

from __future__ import annotations

import numpy as np

from ...graph import ops
from ..backend import Array
from .context import CudaKernelContext, tuned


@tuned(ops.Lookup)
def lookup(op: ops.Lookup, context: CudaKernelContext, table: Array, indices: Array, out: Array) -> None:
    axes = {"row": indices.size, "c": out.size // indices.size}
    context.each(axes, "out[i] = table[indices[row] * c_count + c];", table=table, indices=indices, out=out)


@tuned(ops.LookupGradient)
def _lookup_gradient(
    op: ops.LookupGradient, context: CudaKernelContext, upstream: Array, indices: Array, out: Array
) -> None:
    """Each use of a row points to its next, and the first sums them. Atomics would add in no fixed order."""
    following, is_later = context.scratch(2, indices.size, dtype=np.int32)
    chains = {"indices": indices, "following": following, "is_later": is_later}
    context.copy(0.0, out)
    context.copy(0.0, is_later)
    link = """
        int next = i + 1;
        while (next < places && indices[next] != indices[i]) next++;
        following[i] = next;
        if (next < places) is_later[next] = 1;
    """
    context.each({"use": indices.size}, link, **chains)
    add = """
        if (is_later[use]) return;
        float sum = 0;
        for (int at = use; at < use_count; at = following[at]) sum += upstream[at * c_count + c];
        out[indices[use] * c_count + c] = sum;
    """
    context.each({"use": indices.size, "c": out.shape[1]}, add, upstream=upstream, out=out, **chains)


@tuned(ops.StepMask)
def _step_mask(op: ops.StepMask, context: CudaKernelContext, lengths: Array, out: Array) -> None:
    body = "out[i] = (float)(step < lengths[n]) / (mean ? lengths[n] : 1);"
    context.each({"n": len(out), "step": op.steps}, body, lengths=lengths, out=out, mean=op.mean)


@tuned(ops.WindowCount)
def _window_count(op: ops.WindowCount, context: CudaKernelContext, lengths: Array, out: Array) -> None:
    body = "out0 = v0 < needed ? 1 : (v0 - needed) / stride + 1;"
    context.views(body, [lengths], [out], needed=op.needed, stride=op.stride)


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
    body = "out[i] = winners[n * c_count + c] == step ? upstream[n * c_count + c] : 0;"
    context.each(
        dict(zip(("n", "step", "c"), out.shape, strict=True)), body, upstream=upstream, winners=winners, out=out
    )

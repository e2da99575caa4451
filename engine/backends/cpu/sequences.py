"""The sparse parts of text networks: lookups, masks, and the maximum over steps with what lies before it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...graph import ops
from ..backend import Array
from .codegen import FLOAT, INDEX, LINE, WORD, Code, KernelTask, Number, Pointer
from .context import ELEMENT, KernelContext, kernel, tuned
from .loops import clear, copy, elementwise, fill, move


@kernel
def _lookup(
    code: Code,
    task: KernelTask,
    count: Number,
    rows: Number,
    width: Number,
    table: Pointer,
    indices: Pointer,
    out: Pointer,
) -> None:
    for place in task.share(count):
        move(code, table + indices[place].to(INDEX).maximum(0).minimum(rows - 1) * width, out + place * width, width)


@kernel
def _lookup_gradient(
    code: Code,
    task: KernelTask,
    count: Number,
    rows: Number,
    width: Number,
    upstream: Pointer,
    indices: Pointer,
    out: Pointer,
) -> None:
    # Each task owns some rows of the table, so the order of the sums does not depend on the threads.
    first, last = task.bounds(rows)
    clear(code, out + first * width, (last - first) * width)
    for place in code.range(count):
        row = indices[place].to(INDEX)
        with code.when((row >= first) & (row < last)):
            for span in code.spans(width):
                (out + row * width)[span] += (upstream + place * width)[span]


@kernel
def _max_over_steps(
    code: Code,
    task: KernelTask,
    shape: Sequence[Number],
    x: Pointer,
    lengths: Pointer | None,
    out: Pointer,
    winners: Pointer,
) -> None:
    samples, steps, width = shape
    for sample in task.share(samples):
        own, length = x + sample * steps * width, steps if lengths is None else lengths[sample].to(INDEX).minimum(steps)
        for span in code.spans(width):
            best, winner = code.variable(own[span]), code.variable(code.number(0).to(WORD), span.lanes)
            for step in code.range(1, length):
                value = (own + step * width)[span]
                wins = (value > best.now) | value.differs(value)
                best.now, winner.now = wins.select(value, best.now), wins.select(step.to(WORD), winner.now)
            (out + sample * width)[span], (winners + sample * width)[span] = best.now, winner.now


@tuned(ops.Lookup)
def lookup(op: ops.Lookup, context: KernelContext, table: Array, indices: Array, out: Array) -> None:
    context.run(
        _lookup, context.tasks(ELEMENT * out.size, indices.size), indices.size, *table.shape, table, indices, out
    )


@tuned(ops.LookupGradient)
def lookup_gradient(
    op: ops.LookupGradient, context: KernelContext, upstream: Array, indices: Array, out: Array
) -> None:
    context.run(
        _lookup_gradient, context.tasks(ELEMENT * out.size, len(out)), indices.size, *out.shape, upstream, indices, out
    )


@tuned(ops.MaxOverSteps)
def max_over_steps(op: ops.MaxOverSteps, context: KernelContext, x: Array, *others: Array) -> None:
    lengths = others[0] if len(others) > 2 else None
    context.run(_max_over_steps, context.tasks(ELEMENT * x.size, len(x)), x.shape, x, lengths, *others[-2:])


def _steps(count: int) -> Array:
    return np.arange(count, dtype=np.int32)[:, None]


def _to_winner(place: Number, upstream: Number, winner: Number, step: Number) -> list[Number]:
    return [winner.equals(step).select(upstream, 0.0)]


@tuned(ops.MaxOverStepsGradient)
def max_over_steps_gradient(
    op: ops.MaxOverStepsGradient, context: KernelContext, upstream: Array, winners: Array, out: Array
) -> None:
    elementwise(context, _to_winner, [upstream[:, None], winners[:, None], _steps(out.shape[1])], [out])


def _step_mask(place: Number, step: Number, length: Number, mean: bool) -> list[Number]:
    return [(step < length).select(1 / length.to(FLOAT) if mean else 1.0, 0.0)]


@tuned(ops.StepMask)
def step_mask(op: ops.StepMask, context: KernelContext, lengths: Array, out: Array) -> None:
    elementwise(context, _step_mask, [_steps(op.steps), lengths[:, None, None]], [out], bool(op.mean))


def _window_count(place: Number, length: Number, needed: Number, stride: Number) -> list[Number]:
    return [(length - needed.to(WORD)).maximum(0) // stride.to(WORD) + 1]


@tuned(ops.WindowCount)
def window_count(op: ops.WindowCount, context: KernelContext, lengths: Array, out: Array) -> None:
    elementwise(context, _window_count, [lengths], [out], op.needed, op.stride)


@kernel
def _at_peaks(
    code: Code,
    task: KernelTask,
    to_filters: bool,
    sizes: Sequence[Number],
    upstream: Pointer,
    winners: Pointer,
    x: Pointer,
    filters: Pointer,
) -> None:
    """Only the winning position of each sample and filter has a gradient. `filters` has a row for each filter."""
    samples, steps, width, count, taps, stride, gap, before = sizes
    for outer in task.share(count if to_filters else samples):
        for inner in code.range(samples if to_filters else count):
            sample, unit = (inner, outer) if to_filters else (outer, inner)
            gradient = upstream[sample * count + unit]
            start = winners[sample * count + unit].to(INDEX) * stride - before
            for tap in code.range(gradient.differs(0).select(taps, 0)):
                step = start + tap * gap
                with code.when((step >= 0) & (step < steps)):
                    pair = x + (sample * steps + step) * width, filters + (unit * taps + tap) * width
                    source, target = pair if to_filters else pair[::-1]
                    for span in code.spans(width, LINE):
                        target[span] += gradient * source[span]


def _run_at_peaks(
    context: KernelContext,
    window: ops.Window,
    to_filters: bool,
    upstream: Array,
    winners: Array,
    x: Array,
    filters: Array,
) -> None:
    turned = filters[0].transpose(2, 0, 1)
    by_filter = context.scratch(*turned.shape)
    fill(context, by_filter if to_filters else x)
    if not to_filters:
        copy(context, turned, by_filter)
    sizes = len(x), *x.shape[2:], *turned.shape[:2], window.stride[1], window.dilation[1], window.before[1]
    tasks = context.tasks(4 * len(x) * filters.size, min(upstream.shape))
    context.run(_at_peaks, tasks, to_filters, sizes, upstream, winners, x, by_filter)
    if to_filters:
        copy(context, by_filter.transpose(1, 2, 0), filters[0])


@tuned(ops.PeakInputGradient)
def peak_input_gradient(
    op: ops.PeakInputGradient, context: KernelContext, upstream: Array, winners: Array, filters: Array, out: Array
) -> None:
    _run_at_peaks(context, op.window, False, upstream, winners, out, filters)


@tuned(ops.PeakFilterGradient)
def peak_filter_gradient(
    op: ops.PeakFilterGradient, context: KernelContext, upstream: Array, winners: Array, x: Array, out: Array
) -> None:
    _run_at_peaks(context, op.window, True, upstream, winners, x, out)

"""Sums and means. Long ones are summed in blocks, which keeps float32 from losing digits."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from ...graph import ops
from ..backend import Array
from ..reference.arithmetic import rows
from .codegen import DOUBLE, FLOAT, LANES, LINE, Code, KernelTask, Number, Pointer, Span
from .context import ELEMENT, KernelContext, kernel, padded_size, tuned
from .functions import rectify_gradient
from .loops import clear, copy

_BLOCK = 32


def blocks(code: Code, first: Number | int, last: Number, size: int = _BLOCK) -> Iterator[tuple[Number, Number]]:
    """Emit a loop over blocks of at most `size` indices, yielding each block's start and end."""
    for start in code.range(first, last, size):
        yield start, (start + size).minimum(last)


def row_sums(code: Code, count: Number, terms: Callable[[Span], Sequence[Number]], how_many: int = 1) -> list[Number]:
    """Emit `how_many` sums along a row of `count` elements. `terms` gives their terms for a span."""
    totals = [code.variable(0.0, LANES) for _ in range(how_many)]
    for span in code.spans(count):
        for total, term in zip(totals, terms(span), strict=True):
            total.now += span.masked(term)
    return [total.now.reduce_lanes() for total in totals]


def column_sums(
    code: Code,
    first: Number | int,
    last: Number,
    width: Number,
    terms: Callable[[Number, Span], Sequence[Number]],
    totals: Sequence[Pointer],
) -> None:
    """Set `totals` to the sums of what `terms` gives for each row and span of columns."""
    for total in totals:
        clear(code, total, width)
    for start, stop in blocks(code, first, last):
        for span in code.spans(width, LINE):
            parts = [code.variable(0.0, span.lanes) for _ in totals]
            for row in code.range(start, stop):
                for part, term in zip(parts, terms(row, span), strict=True):
                    part.now += term
            for part, total in zip(parts, totals, strict=True):
                total[span] += part.now.to(total.element)


@kernel
def _of_rows(
    code: Code, task: KernelTask, x: Pointer, outer: Number, count: Number, scale: Number, out: Pointer
) -> None:
    for row in task.share(outer):
        total = code.variable(code.number(0.0).to(DOUBLE))
        for start, stop in blocks(code, 0, count, 2048):
            total.now += row_sums(code, stop - start, lambda span: [(x + row * count + start)[span]])[0].to(DOUBLE)
        out[row] = total.now.to(FLOAT) * scale


@kernel
def _of_columns(
    code: Code,
    task: KernelTask,
    x: Pointer,
    shape: tuple[Number, Number, Number],
    stride: Number,
    scale: Number,
    out: Pointer,
) -> None:
    """Sum rows that lie `stride` apart. Tasks split the first axis if it is long enough, and else the columns."""
    outer, count, inner = shape
    by_outer, (first, last), (left, right) = outer >= task.count, task.bounds(outer), task.bounds(inner, 16)
    left, right = by_outer.select(0, left), by_outer.select(inner, right)
    for block in code.range(by_outer.select(first, 0), by_outer.select(last, outer)):
        source, total = x + block * count * stride + left, out + block * inner + left
        column_sums(code, 0, count, right - left, lambda row, span: [(source + row * stride)[span]], [total])
        with code.when(scale.differs(1)):
            for span in code.spans(right - left):
                total[span] *= scale


@kernel
def _by_task(
    code: Code, task: KernelTask, x: Pointer, count: Number, inner: Number, totals: Pointer, stride: Number
) -> None:
    first, last = task.bounds(count)

    def read(row: Number, span: Span) -> list[Number]:
        within = (row - first) % _BLOCK  # The next stretch is fetched in the order in which it lies.
        (x + (row - within + _BLOCK) * inner + span.start * _BLOCK + within * span.lanes).prefetch()
        return [(x + row * inner)[span]]

    column_sums(code, first, last, inner, read, [totals + task.index * stride])


def task_totals(context: KernelContext, tasks: int, out: Array) -> Array:
    """Allocate a row of partial sums for each task, for `join_totals` to add up. A single task sums into `out`."""
    return out.reshape(1, -1) if tasks == 1 else context.scratch(tasks, padded_size(out.size))


def join_totals(context: KernelContext, totals: Array, out: Array, scale: float = 1.0) -> None:
    """Add a job that sums the tasks' partial sums into `out`, times `scale`."""
    if len(totals) > 1 or scale != 1:
        tasks = context.tasks(ELEMENT * totals.size // 2, out.size // 16)
        context.run(_of_columns, tasks, totals, (1, len(totals), out.size), totals.shape[1], scale, out)


def sum_along(context: KernelContext, x: Array, out: Array, scale: float = 1.0) -> None:
    """Add the jobs that sum the middle one of three axes."""
    outer, count, inner = x.shape
    if inner == 1:
        context.run(_of_rows, context.tasks(ELEMENT * x.size // 2, outer), x, outer, count, scale, out)
    elif outer == 1 and (tasks := context.tasks(ELEMENT * x.size // 2, count // _BLOCK)) > 1:
        totals = task_totals(context, tasks, out)
        context.run(_by_task, tasks, x, count, inner, totals, totals.shape[1])
        join_totals(context, totals, out, scale)
    else:
        context.run(
            _of_columns, context.tasks(ELEMENT * x.size // 2, max(outer, inner // 16)), x, x.shape, inner, scale, out
        )


@tuned(ops.Reduce)
def reduce(op: ops.Reduce, context: KernelContext, x: Array, out: Array) -> None:
    runs = [
        (summed, math.prod(x.shape[axis] for axis in axes))
        for summed, axes in groupby(range(x.ndim), op.axes.__contains__)
    ]
    if x.size == out.size:
        copy(context, x.reshape(out.shape), out)
    while x.size > out.size:
        place = max((at for at, (summed, _) in enumerate(runs) if summed), key=lambda at: runs[at][1])
        x = x.reshape(math.prod(size for _, size in runs[:place]), runs.pop(place)[1], -1)
        left = out if x.size == out.size * x.shape[1] else context.scratch(len(x), x.shape[2])
        sum_along(context, x, left, 1 / x.shape[1] if op.mean else 1.0)
        x = left


@kernel
def _gate_and_sum(
    code: Code,
    task: KernelTask,
    upstream: Pointer,
    output: Pointer,
    count: Number,
    width: Number,
    slope: Number,
    out: Pointer,
    totals: Pointer,
    stride: Number,
) -> None:
    def gated(row: Number, span: Span) -> list[Number]:
        (out + row * width)[span] = found = rectify_gradient(
            (upstream + row * width)[span], (output + row * width)[span], slope
        )
        return [found]

    column_sums(code, *task.bounds(count), width, gated, [totals + task.index * stride])


@tuned(ops.RectifyBiasGradient)
def rectify_bias_gradient(
    op: ops.RectifyBiasGradient, context: KernelContext, upstream: Array, output: Array, out: Array, total: Array
) -> None:
    totals = task_totals(context, context.tasks(ELEMENT * out.size, len(rows(out))), total)
    context.run(
        _gate_and_sum, len(totals), upstream, output, *rows(out).shape, float(op.slope), out, totals, totals.shape[1]
    )
    join_totals(context, totals, total)

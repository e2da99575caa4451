"""Small products over the same rows, as one job.

A task takes a block of its rows through all of them while that is in the cache. So the two products of a gate read
their input from memory once, and its seven ops of gradients read three arrays and write one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...graph import Op, ops
from ..backend import Array
from ..binding import group_members
from ..reference.arithmetic import rows
from .codegen import LINE, Code, KernelTask, Number, Pointer
from .context import KernelContext, kernel, tuned
from .dense import GemmCall, run_products, split_range
from .gemm import PACKING_ROWS, PANEL_FLOATS, TILE_ROWS, Prefetch, epilogue, layout_of, panels, product, tile_steps
from .reductions import blocks, join_totals, task_totals

_BLOCK = 16 * TILE_ROWS
_MANY_ROWS = 4 * _BLOCK
"""Fewer are in the cache as it is, and are not worth a sum for each task."""


class _Part(NamedTuple):
    """A product, as the kernel reads it."""

    entry: int
    block: int
    left: int
    right: int
    out: int
    left_stride: int
    right_stride: int
    """Bytes by which a row of the data moves each side."""
    out_stride: int
    """The same, or for a sum over the data's rows, the bytes between the tasks' totals."""
    size: int
    """The height of such a sum, and else 0."""
    depth: int
    adds: int


@kernel
def _all_products(code: Code, task: KernelTask, parts: Pointer, count: Number, height: Number, panel: Pointer) -> None:
    (first, last), fields = task.bounds(height, 2), len(_Part._fields)
    for top, end in blocks(code, first, last, _BLOCK):
        for index in code.range(count):
            entry, block, left, right, out, left_stride, right_stride, out_stride, size, depth, adds = (
                parts[fields * index + at] for at in range(fields)
            )
            sums = size > 0
            code.call(
                entry,
                block,
                left + top * left_stride,
                right + top * right_stride,
                out + sums.select(task.index, top) * out_stride,
                panel + task.index * PANEL_FLOATS,
                sums.select(size, end - top),
                sums.select(end - top, depth),
                sums.select(top - first, adds),
            )


def _as_product(step: Op, inputs: list[Array], out: Array, adds: bool) -> GemmCall:
    x, more = rows(inputs[0]), dict[str, object]()
    if isinstance(step, ops.FusedProject):
        more = epilogue(inputs[2], step.slope)
        step = step.product
    if isinstance(step, ops.Project):
        return x, inputs[1].T if step.transposed else inputs[1], rows(out), more, adds
    if isinstance(step, ops.Outer):
        return x.T, rows(inputs[1]), out, more, adds
    return np.broadcast_to(np.float32(1), (1, len(x))), x, out[None], more, adds


def _prefetch(moving: dict[str, Array], fetched: set[int], steps: int) -> Prefetch | None:
    """Choose what a product prefetches: the next block of one array that no earlier product prefetches."""
    for name, array in moving.items():
        if array.ctypes.data not in fetched:
            fetched.add(array.ctypes.data)
            return Prefetch(name, "out" in moving, array.shape[1], -(-array.size // steps))
    return None


def _by_blocks(context: KernelContext, calls: list[GemmCall], are_sums: list[bool], height: int, tasks: int) -> None:
    parts, joins, fetched = list[_Part](), list[tuple[Array, Array]](), set[int]()
    for (left, right, out, more, adds), is_sum in zip(calls, are_sums, strict=True):
        if is_sum:
            totals = task_totals(context, tasks, out)
            joins.append((totals, out))
            out = totals[0, : out.size].reshape(out.shape)
            strides = left.strides[1], right.strides[0], totals.strides[0], len(left), 0
            moving = {"left": left.T, "right": right} if len(left) > 1 else {}
        else:
            strides, moving = (left.strides[0], 0, out.strides[0], 0, len(right)), {"left": left, "out": out}
        prefetch = _prefetch(moving, fetched, tile_steps(left, right))
        routine = product(context, layout_of(left, right, out, prefetch=prefetch, **more)._replace(length=None))
        addresses = routine.block.ctypes.data, left.ctypes.data, right.ctypes.data, out.ctypes.data
        parts.append(_Part(routine.entry, *addresses, *strides, adds))
        context.kept += [routine, left, right, out]
    context.run(_all_products, tasks, np.array(parts, np.int64), len(parts), height, panels(context, tasks))
    for totals, out in joins:
        join_totals(context, totals, out)


@tuned(ops.Siblings)
def siblings(op: ops.Siblings, context: KernelContext, *arrays: Array) -> None:
    steps = list(group_members(op, arrays))
    calls, height = [_as_product(*step) for step in steps], len(rows(steps[0][1][0]))
    work = sum(left.size * max(right.shape[1], LINE) for left, right, *_ in calls)
    tasks = context.tasks(work, height // TILE_ROWS, height // PACKING_ROWS)
    if height >= _MANY_ROWS:
        _by_blocks(context, calls, [isinstance(step[0], ops.Outer | ops.Reduce) for step in steps], height, tasks)
        return
    probs = (
        [(left[cut], right, out[cut], more, adds) for cut in split_range(len(left), tasks, 2)]
        for left, right, out, more, adds in calls
    )
    run_products(context, list(zip(*probs, strict=True)))

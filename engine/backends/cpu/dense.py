"""Matrix products, with bias and rectifier applied while the result is still in registers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...graph import ops
from ..backend import Array
from ..reference.arithmetic import rows
from .codegen import LINE, Code, KernelTask, Number, Pointer
from .context import KernelContext, kernel, tuned
from .gemm import (
    PACKING_ROWS,
    PANEL_FLOATS,
    TILE_ROWS,
    Tiling,
    epilogue,
    layout_of,
    panel_floats,
    panels,
    prefetch_of,
    product,
)
from .reductions import join_totals, task_totals


@kernel
def _product_list(code: Code, task: KernelTask, parts: Pointer, panel: Pointer, buffer: Number, count: Number) -> None:
    """Each task has `count` rows of `parts`, and each row is a call of a product."""
    for index in code.range(task.index * count, (task.index + 1) * count):
        entry, block, left, right, out, height, adds = (parts[7 * index + at] for at in range(7))
        code.call(entry, block, left, right, out, panel + task.index * buffer, height, 1, adds)


GemmCall = tuple[Array, Array, Array, dict[str, object], bool]
"""Left, right, out, the bias and slope if there are any, and whether it adds."""


def run_products(context: KernelContext, by_task: Sequence[Sequence[GemmCall]]) -> None:
    """Add one job that runs a list of products on each task. All lists have the same length."""
    calls = [call for own in by_task for call in own]
    routines = [product(context, layout_of(*call[:3], prefetch=prefetch_of(*call[:3]), **call[3])) for call in calls]
    parts = [
        (routine.entry, routine.block.ctypes.data, *(view.ctypes.data for view in call[:3]), len(call[2]), call[4])
        for routine, call in zip(routines, calls, strict=True)
    ]
    buffer = max(panel_floats(len(call[1])) for call in calls)
    context.run(
        _product_list,
        len(by_task),
        np.array(parts, np.int64),
        context.scratch(len(by_task), buffer),
        buffer,
        len(by_task[0]),
    )
    context.kept += [routines, calls]


def split_range(count: int, tasks: int, unit: int) -> list[slice]:
    """Split `range(count)` into one slice for each task, each starting at a multiple of `unit`."""
    units = -(-count // unit)
    return [slice(units * task // tasks * unit, units * (task + 1) // tasks * unit) for task in range(tasks)]


def multiply(
    context: KernelContext, left: Array, right: Array, out: Array, bias: Array | None = None, slope: float = 1.0
) -> None:
    """Compute out = leaky_relu(left @ right + bias).

    Tasks split the longest dimension, so that they share the least.
    """

    def more(columns: slice = slice(None)) -> dict[str, object]:
        return epilogue(None if bias is None else bias[columns], slope)

    (height, depth), width = left.shape, out.shape[1]
    work = height * depth * max(width, LINE)
    if bias is None and depth > 4 * max(height, width):
        totals = task_totals(context, context.tasks(work, depth // 64, depth // 256), out)
        parts = (total[: out.size].reshape(out.shape) for total in totals)
        run_products(
            context,
            [[(left[:, cut], right[cut], next(parts), {}, False)] for cut in split_range(depth, len(totals), 1)],
        )
        join_totals(context, totals, out)
    elif height >= width:
        own = split_range(height, context.tasks(work, -(-height // TILE_ROWS), height // PACKING_ROWS), 2)
        run_products(context, [[(left[cut], right, out[cut], more(), False)] for cut in own])
    else:
        across = Tiling.of(-(-width // context.threads)).width
        own = split_range(width, context.tasks(work, -(-width // across)), across)
        run_products(context, [[(left, right[:, cut], out[:, cut], more(cut), False)] for cut in own])


@tuned(ops.Project)
def project(op: ops.Project, context: KernelContext, x: Array, matrix: Array, out: Array) -> None:
    multiply(context, rows(x), matrix.T if op.transposed else matrix, rows(out))


@tuned(ops.FusedProject)
def fused_project(
    op: ops.FusedProject, context: KernelContext, x: Array, matrix: Array, bias: Array, out: Array
) -> None:
    multiply(context, rows(x), matrix.T if op.product.transposed else matrix, rows(out), bias, op.slope)


@tuned(ops.Outer)
def outer(op: ops.Outer, context: KernelContext, left: Array, right: Array, out: Array) -> None:
    multiply(context, rows(left).T, rows(right), out)


def matrix_offsets(view: Array, leading: Sequence[int]) -> Array:
    """Return the offset of each matrix of a stack that is broadcast to the `leading` axes."""
    strides = np.broadcast_to(view, (*leading, *view.shape[-2:])).strides[:-2]
    return np.tensordot(np.array(strides, np.int64) // 4, np.indices(leading), 1).reshape(-1).astype(np.int64)


@kernel
def _stacked(
    code: Code,
    task: KernelTask,
    routine: Callable[..., None],
    arrays: Sequence[Pointer],
    places: Sequence[Pointer],
    count: Number,
    height: Number,
    panel: Pointer,
) -> None:
    for index in task.share(count):
        matrices = [array + own[index] for array, own in zip(arrays, places, strict=True)]
        routine(*matrices, panel + task.index * PANEL_FLOATS, height, 1, 0)


@tuned(ops.MatMul)
def matmul(op: ops.MatMul, context: KernelContext, left: Array, right: Array, out: Array) -> None:
    views = left.swapaxes(-1, -2) if op.flip_left else left, right.swapaxes(-1, -2) if op.flip_right else right, out
    count, places = math.prod(out.shape[:-2]), [matrix_offsets(view, out.shape[:-2] or (1,)) for view in views]
    tasks = context.tasks(out.size * views[0].shape[-1], count)
    routine = product(context, layout_of(*views))
    context.run(_stacked, tasks, routine, views, places, count, out.shape[-2], panels(context, tasks))

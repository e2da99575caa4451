"""Convolution with a filter for each channel alone, directly and with no unfolded copy."""

from __future__ import annotations

from ...graph import ops
from ..backend import Array
from .codegen import LINE, Code, KernelTask, Number, Pointer
from .context import KernelContext, kernel, tuned
from .loops import clear
from .reductions import join_totals, task_totals
from .windows import Geometry


@kernel
def _depthwise(
    code: Code,
    task: KernelTask,
    written: str,
    where: Geometry,
    samples: Number,
    x: Pointer,
    filters: Pointer,
    y: Pointer,
    stride: Number,
) -> None:
    """Compute the array named by `written` from the other two. Each task has its own filters, `stride` apart."""
    filters += task.index * stride
    if written == "filters":
        clear(code, filters, where.size[0] * where.size[1] * where.channels)
    for sample in task.share(samples):
        image = x + sample * where.image_size
        if written == "x":
            clear(code, image, where.image_size)
        for cell, covers in where.each_position(code):
            result = y + sample * where.result_size + cell
            for span in code.spans(where.channels, LINE):
                value = code.variable(0.0 if written == "y" else result[span], span.lanes)
                for tap, place in where.each_tap(code, covers):
                    pixel, weights = image + place, filters + tap * where.channels
                    if written == "y":
                        value.now += pixel[span] * weights[span]
                    elif written == "x":
                        pixel[span] += value.now * weights[span]
                    else:
                        weights[span] += value.now * pixel[span]
                if written == "y":
                    result[span] = value.now


def _run(context: KernelContext, window: ops.Window, written: str, x: Array, filters: Array, y: Array) -> None:
    tasks = context.tasks(4 * y.size * window.size[0] * window.size[1], len(x))
    totals = task_totals(context, tasks if written == "filters" else 1, filters)
    stride = totals.shape[1] if len(totals) > 1 else 0
    context.run(_depthwise, tasks, written, Geometry.of(window, x.shape), len(x), x, totals, y, stride)
    join_totals(context, totals, filters)


@tuned(ops.Depthwise)
def depthwise(op: ops.Depthwise, context: KernelContext, x: Array, filters: Array, out: Array) -> None:
    _run(context, op.window, "y", x, filters, out)


@tuned(ops.DepthwiseInputGradient)
def input_gradient(
    op: ops.DepthwiseInputGradient, context: KernelContext, upstream: Array, filters: Array, out: Array
) -> None:
    _run(context, op.window, "x", out, filters, upstream)


@tuned(ops.DepthwiseFilterGradient)
def filter_gradient(
    op: ops.DepthwiseFilterGradient, context: KernelContext, x: Array, upstream: Array, out: Array
) -> None:
    _run(context, op.window, "filters", x, out, upstream)

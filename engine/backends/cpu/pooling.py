"""Max and average pooling. Tasks split the batch, and vectors run along the channels."""

from __future__ import annotations

import math
from collections.abc import Callable

from ...graph import Shape, ops
from ..backend import Array
from .codegen import FLOAT, LINE, WORD, Code, KernelTask, Number, Pointer
from .context import ELEMENT, KernelContext, kernel, tuned
from .jit import BoundFunction
from .loops import clear
from .windows import Geometry


def _pool_max(
    code: Code, images: Pointer, first: Number, count: Number, where: Geometry, pooled: Pointer, winners: Pointer
) -> None:
    """`images` holds `count` samples, from the batch's `first` on."""
    for sample in code.range(count):
        image, start = images + sample * where.image_size, (first + sample) * where.result_size
        for cell, covers in where.each_position(code):
            for span in code.spans(where.channels, LINE):
                best = code.variable(-math.inf, span.lanes)
                place = code.variable((covers[0][1] * where.size[1] + covers[1][1]).to(WORD), span.lanes)
                for tap, pixel in where.each_tap(code, covers):
                    value = (image + pixel)[span]
                    wins = (value > best.now) | value.differs(value)
                    best.now, place.now = wins.select(value, best.now), wins.select(tap.to(WORD), place.now)
                (pooled + start + cell)[span], (winners + start + cell)[span] = best.now, place.now


def max_pooler(context: KernelContext, window: ops.Window, shape: Shape, out: Array, winners: Array) -> BoundFunction:
    """Compile max pooling as routine(images, first sample, count), for another kernel to call."""
    return context.routine(_pool_max, "pii", Geometry.of(window, shape), out, winners)


@kernel
def _by_samples(
    code: Code, task: KernelTask, routine: Callable[..., None], images: Pointer, samples: Number, size: Number
) -> None:
    first, last = task.bounds(samples)
    routine(images + first * size, first, last - first)


@kernel
def _average(code: Code, task: KernelTask, where: Geometry, samples: Number, images: Pointer, pooled: Pointer) -> None:
    scale = 1 / (where.size[0] * where.size[1]).to(FLOAT)
    for sample in task.share(samples):
        for cell, covers in where.each_position(code):
            for span in code.spans(where.channels, LINE):
                total = code.variable(0.0, span.lanes)
                for _, pixel in where.each_tap(code, covers):
                    total.now += (images + sample * where.image_size + pixel)[span]
                (pooled + sample * where.result_size + cell)[span] = total.now * scale


@kernel
def _pool_backward(
    code: Code,
    task: KernelTask,
    where: Geometry,
    samples: Number,
    images: Pointer,
    pooled: Pointer,
    winners: Pointer | None,
    tiled: bool,
) -> None:
    """Route gradients to the argmax, or to all pixels alike.

    `tiled` windows meet each pixel once, so need no zeroing.
    """
    scale = 1 / (where.size[0] * where.size[1]).to(FLOAT)
    for sample in task.share(samples):
        image, start = images + sample * where.image_size, sample * where.result_size
        if not tiled:
            clear(code, image, where.image_size)
        for cell, covers in where.each_position(code):
            for span in code.spans(where.channels, LINE):
                upstream = (pooled + start + cell)[span]
                place = None if winners is None else (winners + start + cell)[span]
                for tap, pixel in where.each_tap(code, covers):
                    share = upstream * scale if place is None else place.equals(tap.to(WORD)).select(upstream, 0.0)
                    (image + pixel)[span] = share if tiled else (image + pixel)[span] + share


def _tasks(context: KernelContext, images: Array) -> int:
    return context.tasks(ELEMENT * images.size, len(images))


@tuned(ops.MaxPool)
def max_pool(op: ops.MaxPool, context: KernelContext, x: Array, out: Array, winners: Array) -> None:
    context.run(
        _by_samples, _tasks(context, x), max_pooler(context, op.window, x.shape, out, winners), x, len(x), x[0].size
    )


@tuned(ops.AveragePool)
def average_pool(op: ops.AveragePool, context: KernelContext, x: Array, out: Array) -> None:
    context.run(_average, _tasks(context, x), Geometry.of(op.window, x.shape), len(x), x, out)


@tuned(ops.MaxPoolGradient, ops.AveragePoolGradient)
def pool_gradient(
    op: ops.MaxPoolGradient | ops.AveragePoolGradient, context: KernelContext, upstream: Array, *others: Array
) -> None:
    window, out = op.window, others[-1]
    tiled = window == ops.Window(window.size, window.size) and out.size == upstream.size * math.prod(window.size)
    winners = others[0] if len(others) > 1 else None
    geometry = Geometry.of(window, out.shape)
    context.run(_pool_backward, _tasks(context, out), geometry, len(out), out, upstream, winners, tiled)

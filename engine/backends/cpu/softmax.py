"""Softmax and the softmax loss, row by row."""

from __future__ import annotations

import math
from collections.abc import Callable

from ...graph import ops
from ..backend import Array
from ..reference.arithmetic import rows
from .codegen import FLOAT, INDEX, LANES, Code, KernelTask, Number, Pointer, Span
from .context import ELEMENT, KernelContext, kernel, tuned
from .functions import exp, log
from .reductions import row_sums


def write_softmax(code: Code, scores: Callable[[Span], Number], width: Number, out: Pointer) -> tuple[Number, Number]:
    """Emit one row's softmax. Returns the largest score, and the sum of exp(score − largest). `out` may hold the
    scores.
    """
    highest = code.variable(-math.inf, LANES)
    for span in code.spans(width):
        highest.now = highest.now.maximum(span.masked(scores(span), -math.inf))
    top = highest.now.reduce_lanes(Number.maximum)

    def power(span: Span) -> list[Number]:
        out[span] = found = exp(scores(span) - top)
        return [found]

    (total,) = row_sums(code, width, power)
    for span in code.spans(width):
        out[span] *= 1 / total
    return top, total


def write_softmax_gradient(code: Code, upstream: Pointer, probs: Pointer, width: Number, out: Pointer) -> None:
    """Emit the gradient of one row's softmax."""
    (expected,) = row_sums(code, width, lambda span: [upstream[span] * probs[span]])
    for span in code.spans(width):
        out[span] = probs[span] * (upstream[span] - expected)


@kernel
def _softmax(code: Code, task: KernelTask, count: Number, width: Number, x: Pointer, out: Pointer) -> None:
    for row in task.share(count):
        write_softmax(code, (x + row * width).__getitem__, width, out + row * width)


@kernel
def _softmax_gradient(
    code: Code, task: KernelTask, count: Number, width: Number, upstream: Pointer, probs: Pointer, out: Pointer
) -> None:
    for row in task.share(count):
        write_softmax_gradient(code, upstream + row * width, probs + row * width, width, out + row * width)


@kernel
def _loss(
    code: Code,
    task: KernelTask,
    count: Number,
    width: Number,
    scores: Pointer,
    labels: Pointer,
    losses: Pointer,
    probs: Pointer,
) -> None:
    for row in task.share(count):
        own, label = scores + row * width, labels[row].to(INDEX)
        top, total = write_softmax(code, own.__getitem__, width, probs + row * width)
        losses[row] = log(total) - ((label >= 0) & (label < width)).select(
            own[label.maximum(0).minimum(width - 1)] - top, 0.0
        )


@kernel
def _loss_gradient(
    code: Code,
    task: KernelTask,
    count: Number,
    width: Number,
    probs: Pointer,
    labels: Pointer,
    upstream: Pointer,
    out: Pointer,
) -> None:
    for row in task.share(count):
        for span in code.spans(width):
            (out + row * width)[span] = (
                (probs + row * width)[span] - span.indices.equals(labels[row]).to(FLOAT)
            ) * upstream[row]


_KERNELS = {
    ops.Softmax: _softmax,
    ops.SoftmaxGradient: _softmax_gradient,
    ops.SoftmaxLoss: _loss,
    ops.SoftmaxLossGradient: _loss_gradient,
}


@tuned(*_KERNELS)
def by_rows(op: ops.Softmax, context: KernelContext, first: Array, *others: Array) -> None:
    count, width = rows(first).shape
    context.run(
        _KERNELS[type(op)], context.tasks(2 * ELEMENT * count * max(width, 16), count), count, width, first, *others
    )

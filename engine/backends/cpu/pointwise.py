"""Single passes over memory: arithmetic, rectifiers, sums, dropout masks and the softmax loss."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from ...graph import draws, ops
from ..backend import Array, Step
from ..reference.arithmetic import rows
from .jit import Kernel, helper, share
from .site import ELEMENT, Site, in_turn, tuned
from .vectors import accumulate, clear, sum_rows

_UFUNCS = {ops.Add: np.add, ops.Subtract: np.subtract, ops.Multiply: np.multiply}


@tuned(*_UFUNCS)
def binary(op: ops.Add | ops.Subtract | ops.Multiply, site: Site, left: Array, right: Array, out: Array) -> Step:
    return partial(_UFUNCS[type(op)], left, right, out)


@helper
def _gate(values: Array, signs: Array, slope: float, out: Array) -> None:
    for index in range(len(out)):
        value = values[index]
        # What ReLU silences gets no gradient, even if an infinite one arrives.
        out[index] = value if signs[index] > 0 else (value if slope else signs[index]) * slope


@Kernel
def _gate_all(task: int, tasks: int, values: Array, signs: Array, slope: float, out: Array) -> None:
    first, last = share(len(out), task, tasks)
    _gate(values[first:last], signs[first:last], slope, out[first:last])


@tuned(ops.RectifyGradient)
def rectify_gradient(
    op: ops.RectifyGradient | ops.Rectify, site: Site, upstream: Array, output: Array, out: Array
) -> Step:
    flat = upstream.reshape(-1), output.reshape(-1), np.float32(op.slope), out.reshape(-1)
    return site.step(_gate_all, site.tasks(ELEMENT * out.size, out.size), *flat)


@tuned(ops.Rectify)
def rectify(op: ops.Rectify, site: Site, x: Array, out: Array) -> Step:
    return rectify_gradient(op, site, x, x, out)


@Kernel
def _gate_and_sum(
    task: int, tasks: int, upstream: Array, output: Array, slope: float, out: Array, totals: Array
) -> None:
    total = totals[task][: out.shape[1]]
    clear(total)
    for row in range(*share(len(out), task, tasks)):
        _gate(upstream[row], output[row], slope, out[row])
        accumulate(out[row], total)


@tuned(ops.RectifyBiasGradient)
def rectify_bias_gradient(
    op: ops.RectifyBiasGradient, site: Site, upstream: Array, output: Array, out: Array, total: Array
) -> Step:
    tasks = site.tasks(ELEMENT * out.size, len(rows(out)))
    common = rows(upstream), rows(output), np.float32(op.slope), rows(out)
    if tasks == 1:
        return site.step(_gate_and_sum, 1, *common, total[None])
    # The spare columns keep tasks off each other's cache lines.
    (totals,) = site.scratch((tasks, total.size + 128))
    return in_turn(site.step(_gate_and_sum, tasks, *common, totals), join_totals(site, totals, total))


@Kernel
def _sum_middle(task: int, tasks: int, x: Array, scale: float, out: Array) -> None:
    for outer in range(*share(len(out), task, tasks)):
        total = out[outer]
        sum_rows(x[outer], total)
        for inner in range(len(total)):
            total[inner] *= scale


def join_totals(site: Site, totals: Array, out: Array) -> Step:
    """Add up what the tasks have summed, in their order."""
    return site.step(_sum_middle, 1, totals.reshape(1, len(totals), -1), np.float32(1), out.reshape(1, -1))


@tuned(ops.Reduce)
def reduce(op: ops.Reduce, site: Site, x: Array, out: Array) -> Step | None:
    if not op.axes or op.axes != tuple(range(op.axes[0], op.axes[-1] + 1)):
        return None
    outer, count = math.prod(x.shape[: op.axes[0]]), x.size // out.size
    if count > 4096 and out.size == outer:
        return None  # NumPy sums a long contiguous run pairwise, which is faster and more exact.
    blocks, scale = x.reshape(outer, count, -1), np.float32(1 / count if op.mean else 1)
    return site.step(_sum_middle, site.tasks(ELEMENT * x.size, outer), blocks, scale, out.reshape(outer, -1))


@helper
def _scramble(word: np.uint32) -> np.uint32:
    word = np.uint32((word ^ (word >> np.uint32(16))) * np.uint32(draws.FIRST_MULTIPLIER))
    word = np.uint32((word ^ (word >> np.uint32(15))) * np.uint32(draws.SECOND_MULTIPLIER))
    return np.uint32(word ^ (word >> np.uint32(16)))


@Kernel
def _mask(task: int, tasks: int, key: Array, stream: tuple[int, int], threshold: int, scale: float, out: Array) -> None:
    start, twist = np.uint32(key[0] ^ stream[0]), np.uint32(key[1] ^ stream[1])
    for index in range(len(out)):
        word = _scramble(np.uint32(_scramble(np.uint32(start + np.uint32(index))) ^ twist))
        out[index] = scale if word >= threshold else np.float32(0)


@tuned(ops.DropoutMask)
def dropout_mask(op: ops.DropoutMask, site: Site, key: Array, out: Array) -> Step:
    rule = draws.stream_words(op.stream), np.uint32(op.threshold), np.float32(1 / (1 - op.rate))
    return site.step(_mask, 1, key, *rule, out.reshape(-1))


@Kernel
def _softmax_loss(task: int, tasks: int, scores: Array, labels: Array, losses: Array, probabilities: Array) -> None:
    classes = scores.shape[1]
    for row in range(len(scores)):
        top, chosen, total = scores[row, 0], np.float32(0), np.float32(0)
        for column in range(classes):
            top = max(top, scores[row, column])
        for column in range(classes):
            shifted = scores[row, column] - top
            chosen = shifted if column == labels[row] else chosen
            probabilities[row, column] = np.exp(shifted)
            total += probabilities[row, column]
        for column in range(classes):
            probabilities[row, column] /= total
        losses[row] = np.log(total) - chosen


@tuned(ops.SoftmaxLoss)
def softmax_loss(
    op: ops.SoftmaxLoss, site: Site, scores: Array, labels: Array, losses: Array, probabilities: Array
) -> Step:
    return site.step(_softmax_loss, 1, rows(scores), labels.reshape(-1), losses.reshape(-1), rows(probabilities))


@Kernel
def _softmax_loss_gradient(
    task: int, tasks: int, probabilities: Array, labels: Array, upstream: Array, out: Array
) -> None:
    for row in range(len(out)):
        for column in range(out.shape[1]):
            out[row, column] = (probabilities[row, column] - np.float32(column == labels[row])) * upstream[row]


@tuned(ops.SoftmaxLossGradient)
def softmax_loss_gradient(
    op: ops.SoftmaxLossGradient, site: Site, probabilities: Array, labels: Array, upstream: Array, out: Array
) -> Step:
    return site.step(
        _softmax_loss_gradient, 1, rows(probabilities), labels.reshape(-1), upstream.reshape(-1), rows(out)
    )

"""Attention, one head at a time, so that its scores stay in cache. The heads are read in place."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...graph import ops
from ..backend import Array
from .codegen import Code, Number, Pointer, Span, Task
from .context import KernelContext, kernel, tuned
from .dense import matrix_places
from .gemm import PANEL_FLOATS, layout_of, panels, product
from .softmax import write_softmax, write_softmax_gradient

Stack = tuple[Pointer, Pointer]
"""Matrices, and the table of where each head's begins."""
Product = tuple[Callable[..., None], Sequence[Stack], Number]


def _multiply(part: Product, head: Number, panel: Pointer) -> None:
    routine, stacks, height = part
    routine(*(array + places[head] for array, places in stacks), panel, height, 1, 0)


@kernel
def _attend(
    code: Code,
    task: Task,
    sizes: Sequence[Number],
    products: Sequence[Product],
    shares: Pointer,
    biases: Sequence[tuple[Stack, Number]],
    panel: Pointer,
) -> None:
    heads, asked, offered = sizes
    for head in task.share(heads):
        _multiply(products[0], head, panel + task.index * PANEL_FLOATS)
        for query in code.range(asked):
            row = shares + (head * asked + query) * offered
            added = [array + places[head] + query * hop for (array, places), hop in biases]

            def scores(span: Span) -> Number:
                return sum((bias[span] for bias in added), row[span])

            write_softmax(code, scores, offered, row)
        _multiply(products[1], head, panel + task.index * PANEL_FLOATS)


@kernel
def _attend_back(
    code: Code,
    task: Task,
    sizes: Sequence[Number],
    products: Sequence[Product],
    shares: Pointer,
    of_scores: Pointer,
    panel: Pointer,
) -> None:
    heads, asked, offered = sizes
    for head in task.share(heads):
        _multiply(products[0], head, panel + task.index * PANEL_FLOATS)
        for query in code.range(asked):
            start = (head * asked + query) * offered
            write_softmax_gradient(code, of_scores + start, shares + start, offered, of_scores + start)
        for part in products[1:]:
            _multiply(part, head, panel + task.index * PANEL_FLOATS)


def _product(context: KernelContext, *views: Array) -> tuple[object, ...]:
    stacks = [(view, matrix_places(view, view.shape[:2])) for view in views]
    return product(context, layout_of(*views)), stacks, views[2].shape[2]


def _by_head(*arrays: Array) -> list[Array]:
    return [array.swapaxes(1, 2) for array in arrays]


def _split(context: KernelContext, shares: Array, depth: int) -> tuple[int, tuple[int, ...]]:
    heads = shares.shape[0] * shares.shape[1]
    return context.tasks(shares.size * (2 * depth + 24), heads), (heads, *shares.shape[2:])


@tuned(ops.Attention)
def attention(op: ops.Attention, context: KernelContext, *arrays: Array) -> None:
    *given, out, shares = arrays
    queries, keys, values, out = _by_head(*given[:3], out)
    products = _product(context, queries, keys.swapaxes(2, 3), shares), _product(context, shares, values, out)
    spread = [np.broadcast_to(bias, shares.shape) for bias in given[3:]]
    biases = [((bias, matrix_places(bias, shares.shape[:2])), bias.strides[2] // 4) for bias in spread]
    tasks, sizes = _split(context, shares, queries.shape[3])
    context.run(_attend, tasks, sizes, products, shares, biases, panels(context, tasks))


@tuned(ops.AttentionGradient)
def attention_gradient(op: ops.AttentionGradient, context: KernelContext, shares: Array, *arrays: Array) -> None:
    upstream, queries, keys, values, of_queries, of_keys, of_values = _by_head(*arrays[:-1])
    of_scores = arrays[-1]
    products = (
        _product(context, upstream, values.swapaxes(2, 3), of_scores),
        _product(context, of_scores, keys, of_queries),
        _product(context, of_scores.swapaxes(2, 3), queries, of_keys),
        _product(context, shares.swapaxes(2, 3), upstream, of_values),
    )
    tasks, sizes = _split(context, shares, 2 * queries.shape[3])
    context.run(_attend_back, tasks, sizes, products, shares, of_scores, panels(context, tasks))

"""Attention, one head at a time, so that its scores stay in cache. The heads are read in place."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...graph import ops
from ..backend import Array
from .codegen import Code, KernelTask, Number, Pointer, Span
from .context import KernelContext, kernel, tuned
from .dense import matrix_offsets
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
    task: KernelTask,
    sizes: Sequence[Number],
    products: Sequence[Product],
    probs: Pointer,
    biases: Sequence[tuple[Stack, Number]],
    panel: Pointer,
) -> None:
    heads, n_queries, n_keys = sizes
    for head in task.share(heads):
        _multiply(products[0], head, panel + task.index * PANEL_FLOATS)
        for query in code.range(n_queries):
            row = probs + (head * n_queries + query) * n_keys
            added = [array + places[head] + query * stride for (array, places), stride in biases]

            def scores(span: Span) -> Number:
                return sum((bias[span] for bias in added), row[span])

            write_softmax(code, scores, n_keys, row)
        _multiply(products[1], head, panel + task.index * PANEL_FLOATS)


@kernel
def _attend_back(
    code: Code,
    task: KernelTask,
    sizes: Sequence[Number],
    products: Sequence[Product],
    probs: Pointer,
    of_scores: Pointer,
    panel: Pointer,
) -> None:
    heads, n_queries, n_keys = sizes
    for head in task.share(heads):
        _multiply(products[0], head, panel + task.index * PANEL_FLOATS)
        for query in code.range(n_queries):
            start = (head * n_queries + query) * n_keys
            write_softmax_gradient(code, of_scores + start, probs + start, n_keys, of_scores + start)
        for part in products[1:]:
            _multiply(part, head, panel + task.index * PANEL_FLOATS)


def _product(context: KernelContext, *views: Array) -> tuple[object, ...]:
    stacks = [(view, matrix_offsets(view, view.shape[:2])) for view in views]
    return product(context, layout_of(*views)), stacks, views[2].shape[2]


def _by_head(*arrays: Array) -> list[Array]:
    return [array.swapaxes(1, 2) for array in arrays]


def _split(context: KernelContext, probs: Array, depth: int) -> tuple[int, tuple[int, ...]]:
    heads = probs.shape[0] * probs.shape[1]
    return context.tasks(probs.size * (2 * depth + 24), heads), (heads, *probs.shape[2:])


@tuned(ops.Attention)
def attention(op: ops.Attention, context: KernelContext, *arrays: Array) -> None:
    *given, out, probs = arrays
    queries, keys, values, out = _by_head(*given[:3], out)
    products = _product(context, queries, keys.swapaxes(2, 3), probs), _product(context, probs, values, out)
    spread = [np.broadcast_to(bias, probs.shape) for bias in given[3:]]
    biases = [((bias, matrix_offsets(bias, probs.shape[:2])), bias.strides[2] // 4) for bias in spread]
    tasks, sizes = _split(context, probs, queries.shape[3])
    context.run(_attend, tasks, sizes, products, probs, biases, panels(context, tasks))


@tuned(ops.AttentionGradient)
def attention_gradient(op: ops.AttentionGradient, context: KernelContext, probs: Array, *arrays: Array) -> None:
    upstream, queries, keys, values, of_queries, of_keys, of_values = _by_head(*arrays[:-1])
    of_scores = arrays[-1]
    products = (
        _product(context, upstream, values.swapaxes(2, 3), of_scores),
        _product(context, of_scores, keys, of_queries),
        _product(context, of_scores.swapaxes(2, 3), queries, of_keys),
        _product(context, probs.swapaxes(2, 3), upstream, of_values),
    )
    tasks, sizes = _split(context, probs, 2 * queries.shape[3])
    context.run(_attend_back, tasks, sizes, products, probs, of_scores, panels(context, tasks))

"""Element-wise loops over arrays of any strides that broadcast together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..backend import Array
from ..strides import coalesce_axes
from .codegen import WORD, Code, KernelTask, Number, Pointer, Span
from .context import ELEMENT, KernelContext, kernel

Formula = Callable[..., Sequence[Number | float]]
"""`formula(index, *values, *more)` returns a value for each output. `index` is the flat index, as a 32-bit integer."""

_SHORTEST_VECTOR = 4


@kernel
def _loop(
    code: Code,
    task: KernelTask,
    formula: Formula,
    moves: tuple[bool, ...] | None,
    sizes: Sequence[Number],
    steps: Sequence[Sequence[Number]],
    inputs: Sequence[Pointer],
    outputs: Sequence[Pointer],
    more: Sequence[Any],
) -> None:
    """`moves` says whether each input advances along the last axis or is broadcast. With None, the loop is scalar."""

    def apply(arrays: list[Pointer], place: Number, read: list[Span | int], written: Span | int) -> None:
        results = formula(place, *(array[at] for array, at in zip(arrays, read, strict=False)), *more)
        for array, result in zip(arrays[len(inputs) :], results, strict=True):
            array[written] = result

    def descend(axis: int, arrays: list[Pointer], before: Number) -> None:
        def at(index: Number) -> list[Pointer]:
            return [array + index * step for array, step in zip(arrays, steps[axis], strict=True)]

        is_last = axis + 1 == len(sizes)
        first, last = task.bounds(sizes[0], 16 if is_last else 1) if axis == 0 else (code.number(0), sizes[axis])
        if is_last and moves is not None:
            starts, place = at(first), before * sizes[axis] + first
            for span in code.spans(last - first):
                apply(starts, Span(span.start + place, span.lanes).indices, [span if one else 0 for one in moves], span)
            return
        for index in code.range(first, last):
            if is_last:
                apply(at(index), (before * sizes[axis] + index).to(WORD), [0] * len(inputs), 0)
            else:
                descend(axis + 1, at(index), before * sizes[axis] + index)

    descend(0, [*inputs, *outputs], code.number(0))


def elementwise(
    context: KernelContext,
    formula: Formula,
    inputs: Sequence[Array],
    outputs: Sequence[Array],
    *more: Any,
    cost: int = 1,
) -> None:
    """Add a job that applies `formula` element-wise. The outputs have one shape. `cost` is in moves of one number."""
    shape = outputs[0].shape
    if not outputs[0].size:
        return
    arrays = [*inputs, *outputs]
    sizes, steps = coalesce_axes(shape, arrays)
    in_rows = {*steps[-1][: len(inputs)]} <= {0, 1} and {*steps[-1][len(inputs) :]} == {1}
    moves = tuple(map(bool, steps[-1][: len(inputs)])) if in_rows and sizes[-1] >= _SHORTEST_VECTOR else None
    tasks = context.tasks(ELEMENT * outputs[0].size * (len(arrays) + cost) // 3, sizes[0])
    context.run(_loop, tasks, formula, moves, sizes, steps, arrays[: len(inputs)], outputs, more)


def _same(place: Number, x: Number) -> list[Number]:
    return [x]


def _sum(place: Number, left: Number, right: Number) -> list[Number]:
    return [left + right]


def copy(context: KernelContext, source: Array, target: Array) -> None:
    """Add a job that copies `source`, with broadcasting, to `target`."""
    elementwise(context, _same, [source], [target])


def add_to(context: KernelContext, source: Array, target: Array) -> None:
    """Add a job that adds `source` to `target`."""
    elementwise(context, _sum, [source, target], [target])


def fill(context: KernelContext, target: Array, value: float = 0.0) -> None:
    """Add a job that sets `target` to a constant."""
    elementwise(context, _same, [], [target], float(value))


def clear(code: Code, target: Pointer, count: Number) -> None:
    """Emit a loop that zeroes `count` floats."""
    for span in code.spans(count):
        target[span] = 0.0


def move(code: Code, source: Pointer, target: Pointer, count: Number) -> None:
    """Emit a loop that copies `count` floats."""
    for span in code.spans(count):
        target[span] = source[span]


def times(place: Number, left: Number, right: Number) -> list[Number]:
    """Multiply two inputs. This is a Formula for `elementwise`."""
    return [left * right]

"""Recurrent cells. Each task takes its samples through all the steps, so no thread waits for another on the way."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...graph import ops
from ..backend import Array
from ..reference.arithmetic import rows
from .codegen import INDEX, Code, KernelTask, Number, Pointer, Span
from .context import KernelContext, kernel, tuned
from .dense import multiply
from .functions import rectify, sigmoid, tanh
from .gemm import PANEL_FLOATS, TILE_ROWS, layout_of, panels, product, repeated_product
from .loops import copy, elementwise, fill, times
from .reductions import sum_along

Routine = Callable[..., None]


class StridedRows(NamedTuple):
    """An array with a row for each sample, or for each sample and step, and its strides in floats."""

    array: Any
    by_sample: Any
    by_step: Any

    @classmethod
    def of(cls, array: Array) -> StridedRows:
        """Describe an array of two or three axes."""
        return cls(array, array.strides[0] // 4, array.strides[1] // 4 if array.ndim > 2 else 0)

    def at(self, sample: Number, step: Number | int = 0) -> Pointer:
        """Return the address of one row."""
        found: Pointer = self.array + sample * self.by_sample + step * self.by_step
        return found


@dataclass(frozen=True)
class _Gates:
    """A span of each gate, or of h and c, in one row."""

    row: Pointer
    units: Number
    span: Span

    def __getitem__(self, part: int) -> Number:
        return (self.row + part * self.units)[self.span]

    def put(self, *values: Number, first: int = 0) -> None:
        for part, value in enumerate(values, start=first):
            (self.row + part * self.units)[self.span] = value


@dataclass(frozen=True)
class _TimeStep:
    """One task's samples at one step."""

    code: Code
    first: Number
    last: Number
    step: Number
    units: Number
    lengths: Pointer | None

    def spans(self, *arrays: StridedRows) -> Iterator[tuple[Callable[[Number, Number | float], Number], list[_Gates]]]:
        """Emit a loop over samples and units. Each span comes with a function that selects by the sample's length."""
        for sample in self.code.range(self.first, self.last):
            real = None if self.lengths is None else self.step < self.lengths[sample].to(INDEX)
            for span in self.code.spans(self.units):
                yield (
                    (lambda value, _: value) if real is None else real.select,
                    [_Gates(one.at(sample, self.step), self.units, span) for one in arrays],
                )

    def multiply(
        self, routine: Routine, left: Pointer, matrix: Pointer, out: Pointer, panel: Pointer, adds: int = 0
    ) -> None:
        routine(left, matrix, out, panel, self.last - self.first, 1, adds)


def _cell_forward(cell: str, x: _Gates, mixed: _Gates, state: _Gates, bias: _Gates, kept: _Gates) -> list[Number]:
    """Emit one step, and return the next state. `mixed` is the previous state times the matrix."""
    if cell == "lstm":
        in_gate, forget, new, out_gate = ((tanh if part == 2 else sigmoid)(x[part] + mixed[part]) for part in range(4))
        kept.put(in_gate, forget, new, out_gate)
        memory = forget * state[1] + in_gate * new
        return [out_gate * tanh(memory), memory]
    if cell == "gru":
        reset, update, inner = sigmoid(x[0] + mixed[0]), sigmoid(x[1] + mixed[1]), mixed[2] + bias[0]
        new = tanh(x[2] + reset * inner)
        kept.put(reset, update, new, inner)
        return [new + update * (state[0] - new)]
    if cell == "mgu":
        new = tanh(x[1] + mixed[1])
        kept.put(new, first=1)
        return [state[0] + kept[0] * (new - state[0])]
    result = tanh(x[0] + mixed[0]) if cell == "tanh" else rectify(x[0] + mixed[0], 0.0)
    kept.put(result)
    return [result]


@kernel
def _scan(
    code: Code,
    task: KernelTask,
    op: ops.Recur,
    sizes: Sequence[Number],
    arrays: Sequence[StridedRows],
    matrix: Pointer,
    routine: Routine,
    lengths: Pointer | None,
    panel: Pointer,
) -> None:
    samples, steps, units = sizes
    x, state, mixed, gated, bias, states, kept = arrays
    (first, last), panel = task.bounds(samples), panel + task.index * PANEL_FLOATS
    for turn in code.range(steps):
        walk = _TimeStep(code, first, last, steps - 1 - turn if op.backwards else turn, units, lengths)
        walk.multiply(routine, state.at(first), matrix, mixed.at(first), panel)
        if op.cell == "mgu":
            for _, (given, own, before, buffer, keeping) in walk.spans(x, mixed, state, gated, kept):
                gate = sigmoid(given[0] + own[0])
                keeping.put(gate)
                buffer.put(gate * before[0])
            walk.multiply(routine, gated.at(first), matrix + units, mixed.at(first) + units, panel)
        for within, (given, own, before, inner, keeping, after) in walk.spans(x, mixed, state, bias, kept, states):
            following = [
                within(value, before[part])
                for part, value in enumerate(_cell_forward(op.cell, given, own, before, inner, keeping))
            ]
            before.put(*following)
            after.put(*following)


def _cell_backward(
    cell: str, upstream: list[Number], before: _Gates, after: _Gates, kept: _Gates
) -> tuple[list[Number], list[Number], list[Number]]:
    """Emit the gradients of one step's input, of its products with the matrix, and the rest of the previous state's."""
    of_state, none = upstream[0], upstream[0].equals(upstream[0]).select(0.0, 0.0)
    if cell == "lstm":
        (in_gate, forget, new, out_gate), squashed = (kept[part] for part in range(4)), tanh(after[1])
        of_memory = upstream[1] + of_state * out_gate * (1 - squashed * squashed)
        gates = [
            of_memory * new * in_gate * (1 - in_gate),
            of_memory * before[1] * forget * (1 - forget),
            of_memory * in_gate * (1 - new * new),
            of_state * squashed * out_gate * (1 - out_gate),
        ]
        return gates, [], [none, of_memory * forget]
    if cell == "gru":
        reset, update, new, inner = (kept[part] for part in range(4))
        of_fresh = of_state * (1 - update) * (1 - new * new)
        gates = [of_fresh * inner * reset * (1 - reset), of_state * (before[0] - new) * update * (1 - update)]
        return [*gates, of_fresh], [*gates, of_fresh * reset], [of_state * update]
    if cell == "mgu":  # The gate's is finished once the other's has gone through the matrix.
        gates = [of_state * (kept[1] - before[0]), of_state * kept[0] * (1 - kept[1] * kept[1])]
        return gates, [], [of_state * (1 - kept[0])]
    return [of_state * (1 - kept[0] * kept[0]) if cell == "tanh" else (kept[0] > 0).select(of_state, 0.0)], [], [none]


@kernel
def _scan_back(
    code: Code,
    task: KernelTask,
    op: ops.RecurGradient,
    sizes: Sequence[Number],
    arrays: Sequence[StridedRows],
    turned: Pointer,
    routine: Routine,
    lengths: Pointer | None,
    panel: Pointer,
) -> None:
    samples, steps, units = sizes
    upstream, befores, states, kept, carried, of_gated, of_x, of_products = arrays
    (first, last), panel = task.bounds(samples), panel + task.index * PANEL_FLOATS
    for turn in code.range(steps):
        walk = _TimeStep(code, first, last, turn if op.backwards else steps - 1 - turn, units, lengths)
        for within, (given, before, after, keeping, carry, *found) in walk.spans(
            upstream, befores, states, kept, carried, of_x, of_products
        ):
            totals = [carry[part] + given[part] for part in range(2 if op.cell == "lstm" else 1)]
            *gradients, passed = _cell_backward(
                op.cell, [within(total, 0.0) for total in totals], before, after, keeping
            )
            for target, values in zip(found, gradients, strict=True):
                target.put(*values)
            carry.put(*map(within, passed, totals))
        if op.cell == "mgu":
            walk.multiply(routine, of_x.at(first, walk.step) + units, turned + units * units, of_gated.at(first), panel)
            for _, (before, keeping, carry, through, own) in walk.spans(befores, kept, carried, of_gated, of_x):
                own.put((own[0] + through[0] * before[0]) * keeping[0] * (1 - keeping[0]))
                carry.put(carry[0] + through[0] * keeping[0])
        walk.multiply(routine, of_products.at(first, walk.step), turned, carried.at(first), panel, adds=1)


def _split(context: KernelContext, states: Array, matrix: Array) -> tuple[int, tuple[int, ...]]:
    samples, steps = states.shape[:2]
    # A task reads the whole matrix at each step, which pays only for a whole tile of samples.
    tasks = context.tasks(samples * steps * max(matrix.size, 1024), samples, samples // TILE_ROWS)
    return tasks, (samples, steps, len(matrix))


@tuned(ops.Recur)
def recur(
    op: ops.Recur, context: KernelContext, x: Array, matrix: Array, start: Array, bias: Array, *others: Array
) -> None:
    *lengths, states, kept = others
    units, (tasks, sizes) = len(matrix), _split(context, states, matrix)
    state, gated = context.scratch(*start.shape), context.scratch(*start.shape)
    mixed = context.scratch(len(x), matrix.shape[1])
    copy(context, start, state)
    if op.cell == "mgu":  # It multiplies by one half of the matrix at a time.
        routine = product(context, layout_of(state[:, :units], matrix[:, :units], mixed))
    else:
        routine, matrix = repeated_product(context, state[:, :units], matrix, mixed)
    arrays = [
        *map(StridedRows.of, (x, state, mixed, gated)),
        StridedRows(bias, 0, 0),
        StridedRows.of(states),
        StridedRows.of(kept),
    ]
    context.run(
        _scan, tasks, op, sizes, arrays, matrix, routine, lengths[0] if lengths else None, panels(context, tasks)
    )


@tuned(ops.RecurGradient)
def recur_gradient(
    op: ops.RecurGradient,
    context: KernelContext,
    upstream: Array,
    states: Array,
    kept: Array,
    matrix: Array,
    start: Array,
    bias: Array,
    *others: Array,
) -> None:
    *lengths, of_x, of_matrix, of_start, of_bias = others
    units, (tasks, sizes) = len(matrix), _split(context, states, matrix)
    befores, of_gated = context.scratch(*states.shape), context.scratch(*start.shape)
    of_products = context.scratch(*of_x.shape) if op.cell == "gru" else of_x
    way = -1 if op.backwards else 1
    copy(context, start, befores[:, ::way][:, 0])
    copy(context, states[:, ::way][:, :-1], befores[:, ::way][:, 1:])
    fill(context, of_start)
    if op.cell == "mgu":
        turned = context.scratch(*matrix.T.shape)
        copy(context, matrix.T, turned)
        routine = product(context, layout_of(of_x[:, 0], turned[:units], of_start))
    else:
        routine, turned = repeated_product(context, of_x[:, 0], matrix.T, of_start)
    arrays = list(map(StridedRows.of, (upstream, befores, states, kept, of_start, of_gated, of_x, of_products)))
    context.run(
        _scan_back, tasks, op, sizes, arrays, turned, routine, lengths[0] if lengths else None, panels(context, tasks)
    )
    read, gradients = rows(befores)[:, :units], rows(of_products)
    if op.cell == "mgu":
        halves = context.scratch(2, units, units)
        multiply(context, read.T, gradients[:, :units], halves[0])
        elementwise(context, times, [read, rows(kept)[:, :units]], [read])
        multiply(context, read.T, gradients[:, units:], halves[1])
        copy(context, halves.swapaxes(0, 1), of_matrix.reshape(units, 2, units))
    else:
        multiply(context, read.T, gradients, of_matrix)
    if op.cell == "gru":
        totals = context.scratch(3 * units)
        sum_along(context, gradients[None], totals)
        copy(context, totals[2 * units :], of_bias)
    else:
        fill(context, of_bias)

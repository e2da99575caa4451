"""Loops and branches whose course does not depend on the data.

A loop that is a known cell becomes one recurrent node. Any other is unrolled.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count

import numpy as np
import onnx

from . import cells
from .cells import NoCell
from .context import ConverterContext, Operand, Unsupported, attributes_of, converts, parameter
from .draft import DraftPort, add_node
from .layout import Tensor, flat_indices
from .shapes import backwards, concatenated, unreversed
from .structure import leading_to, names_read

_LONGEST_UNROLLED = 256
_MAX_VARIABLES = 8192
"""A cell's input and states together. Its symbols take the square of this."""


def _truth(context: ConverterContext, condition: Operand) -> bool:
    if isinstance(condition, Tensor):
        context.refuse("a condition that depends on the data")
    return bool(condition.item())


@converts("If", "then_branch else_branch")
def _branch(context: ConverterContext) -> list[Operand]:
    branch = context.get("then_branch" if _truth(context, context.operand(0)) else "else_branch")
    return context.subgraph(branch, {}, [value.name for value in branch.output])


class _Loop:
    """A Loop node. Its body takes the step's number, the condition and the carried values, and updates the last two.

    The body's further outputs are *scanned*: the loop stacks their values from all steps.
    """

    def __init__(self, context: ConverterContext) -> None:
        self._context = context
        self.body: onnx.GraphProto = context.get("body")
        self._number, *self.names = (value.name for value in self.body.input)
        outputs = [value.name for value in self.body.output]
        self.ends, self.scanned = outputs[: len(self.names)], outputs[len(self.names) :]
        condition = context.given(1)
        self.starts = [np.array(True) if condition is None else condition]
        self.starts += map(context.operand, range(2, len(context.inputs)))

    def steps(self, places: Sequence[int], wanted: Sequence[str]) -> Iterator[tuple[list[Operand], list[Operand]]]:
        """Run the loop for the carried values at these places alone. Yields all carried values, and the wanted ones."""
        context, values = self._context, list(self.starts)
        limit = context.constant(0, "a number of steps")
        for number in count() if limit is None else range(int(limit.item())):
            if context.given(1) is not None and not _truth(context, values[0]):
                return
            given = {self._number: np.array(number), **dict(zip(self.names, values, strict=True))}
            results = context.subgraph(self.body, given, [*(self.ends[place] for place in places), *wanted])
            for place, result in zip(places, results, strict=False):
                values[place] = result
            yield values, results[len(places) :]

    def first(self, names: Sequence[str]) -> list[Operand]:
        """Compute some of the body's values for the first step."""
        given = {self._number: np.array(0), **dict(zip(self.names, self.starts, strict=True))}
        return self._context.subgraph(self.body, given, names)

    def depending_on(self, names: set[str]) -> set[str]:
        """Return these names, and those of the body's values that depend on them."""
        found = set(names)
        for node in self.body.node:
            if found & names_read(node):
                found.update(node.output)
        return found

    def origin(self, name: str) -> str:
        """Follow a value of the body back through any Identity nodes."""
        for node in reversed(self.body.node):
            if node.op_type == "Identity" and name in node.output:
                name = node.input[0]
        return name

    def changing(self) -> tuple[list[int], list[int]]:
        """Return the places of the counters with the condition, and those of the states. The rest stay the same."""
        counters, states = list[int](), list[int]()
        for place, (name, end, start) in enumerate(zip(self.names, self.ends, self.starts, strict=True)):
            if self.origin(end) != name:
                if isinstance(start, Tensor) or start.dtype.kind == "f":
                    states.append(place)
                else:
                    counters.append(place)
        return counters, states

    def counted(self, counters: Sequence[int]) -> set[str]:
        """Return the names of the body's values that depend on the step's number or on a counter."""
        return self.depending_on({self._number, *(self.names[place] for place in counters)})


def _sequence_read(nodes: Sequence[onnx.NodeProto], counted: set[str]) -> onnx.NodeProto:
    """Find the one node that takes a step out of a sequence."""
    reads = [node for node in nodes if node.op_type == "Gather" and node.input[1] in counted]
    if len(reads) != 1 or attributes_of(reads[0]).get("axis", 0) != 0 or reads[0].input[0] in counted:
        raise NoCell
    return reads[0]


def _cell_of(loop: _Loop, states: Sequence[int], read: onnx.NodeProto, features: int, counted: set[str]) -> cells.Cell:
    widths = [features, *(loop.starts[place].shape[-1] for place in states)]
    if sum(widths) > _MAX_VARIABLES:
        raise NoCell
    step, *carried = cells.variables(widths)
    symbols: dict[str, cells.Value] = {read.output[0]: step}
    symbols |= {loop.names[place]: symbol for place, symbol in zip(states, carried, strict=True)}
    ends, varying = [loop.ends[place] for place in states], loop.depending_on(set(symbols))
    nodes = [node for node in leading_to(loop.body.node, ends)[0] if varying & names_read(node)]
    fixed = sorted({name for node in nodes for name in names_read(node)} - varying)
    if counted.intersection(fixed) or not varying.issuperset(ends):
        raise NoCell
    for name, value in zip(fixed, loop.first(fixed), strict=True):
        if isinstance(value, Tensor):
            raise NoCell
        symbols[name] = value
    for node in nodes:
        symbols.update(zip(node.output, cells.apply(node, [symbols[name] for name in node.input if name]), strict=True))
    return cells.recognize(symbols, step, carried, ends)


def _first_states(starts: Sequence[Operand]) -> list[DraftPort]:
    """Return the wires for a recurrent node's first states, or none if all are zeros."""
    if not any(isinstance(start, Tensor) or start.any() for start in starts):
        return []
    tensors = (start if isinstance(start, Tensor) else parameter(start) for start in starts)
    return [tensor.reshape((tensor.size,)).in_frame((0,)) for tensor in tensors]


def _as_recurrent(context: ConverterContext, loop: _Loop) -> list[Operand]:
    """Convert a loop that reads a sequence from end to end with a known cell. Raises NoCell for any other."""
    counters, states = loop.changing()
    counted, of_states = loop.counted(counters), loop.depending_on({loop.names[place] for place in states})
    read = _sequence_read(leading_to(loop.body.node, [loop.ends[place] for place in states])[0], counted)
    if of_states.intersection([*read.input, *(loop.ends[place] for place in counters)]):
        raise NoCell
    (sequence,) = loop.first([read.input[0]])
    if not isinstance(sequence, Tensor) or sequence.ndim != 3 or sequence.shape[1] != 1:
        raise NoCell
    if any(loop.starts[place].shape[:-1] != (1,) for place in states):
        raise NoCell
    cell = _cell_of(loop, states, read, sequence.shape[2], counted)
    carried = [states[place] for place in cell.carried]
    if any(loop.origin(name) != loop.origin(loop.ends[carried[0]]) for name in loop.scanned):
        raise NoCell
    results, steps, units = list(loop.starts), 0, len(cell.weights["state_weight"])
    for values, (index,) in loop.steps(counters, [read.input[1]]):
        if isinstance(index, Tensor) or index.ndim or index != steps or steps == sequence.shape[0]:
            raise NoCell
        results, steps = values, steps + 1
    if steps < sequence.shape[0]:
        raise NoCell

    link = sequence.in_frame((0, 2))
    forward = unreversed(link)
    firsts = _first_states([loop.starts[place] for place in carried])
    output = add_node(
        cell.type,
        [forward or link, *firsts],
        (steps, units),
        units=units,
        direction="backward" if forward else "forward",
        state_in=bool(firsts),
        state_out=any(context.used[place - 1] for place in carried if place <= len(context.used)),
        **cell.settings,
    ).holding(**{f"{name}_backward" if forward else name: values for name, values in cell.weights.items()})
    for place, port in zip(carried, ("state", "memory"), strict=False):
        results[place] = Tensor(DraftPort(output.part, (units,), port), flat_indices((1, units)))
    every = Tensor(backwards(output) if forward else output, flat_indices((steps, 1, units)))
    return [*results[1:], *[every] * len(loop.scanned)]


def _stacked(parts: Sequence[Operand]) -> Operand:
    if not any(isinstance(part, Tensor) for part in parts):
        return np.stack([np.asarray(part) for part in parts])
    tensors = (part if isinstance(part, Tensor) else parameter(part, frozen=True) for part in parts)
    return concatenated([tensor.reshape((1, *tensor.shape)) for tensor in tensors], 0)


def _unrolled(context: ConverterContext, loop: _Loop) -> list[Operand]:
    results, scanned = loop.starts, list[list[Operand]]()
    for values, step in loop.steps(range(len(loop.starts)), loop.scanned):
        results = values
        scanned.append(step)
        if len(scanned) > _LONGEST_UNROLLED:
            context.refuse(f"over {_LONGEST_UNROLLED} steps of a cell that is not a plain RNN, GRU or LSTM")
    if not scanned:
        context.refuse("no step")
    context.note(
        f"A loop is not a plain RNN, GRU or LSTM, so its {len(scanned)} steps are unrolled. "
        "It predicts as the original does, but in training each step has its own weights."
    )
    return [*results[1:], *map(_stacked, zip(*scanned, strict=True))]


@converts("Loop", "body")
def _loop(context: ConverterContext) -> list[Operand]:
    loop = _Loop(context)
    with suppress(NoCell, Unsupported):  # Unrolling meets whatever is unsupported again, and names it.
        return _as_recurrent(context, loop)
    return _unrolled(context, loop)

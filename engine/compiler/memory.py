"""The memory plan: where each value lives, so that a step allocates nothing."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ..graph import Call, TensorGraph, Value, ops

_ALIGNMENT = 64


@dataclass
class MemoryPlan:
    """Where each value of a graph is stored, and which calls run `once` or at all `steps`."""

    arena_bytes: int = 0
    offsets: dict[Value, int] = field(default_factory=dict)
    """Values in the arena. Those that are never alive together share bytes."""
    aliases: dict[Value, Value] = field(default_factory=dict)
    """Values that use another's memory: reshapes, and results written straight into the state store."""
    constants: list[Value] = field(default_factory=list)
    """Values that are the same at every step. They have their own memory, and are computed once."""
    once: list[Call] = field(default_factory=list)
    steps: list[Call] = field(default_factory=list)

    def owner(self, value: Value) -> Value:
        """Follow aliases to the value that owns the memory."""
        while value in self.aliases:
            value = self.aliases[value]
        return value


def plan_memory(graph: TensorGraph, batch: int, float_bytes: int = 4, *, reuse: bool = True) -> MemoryPlan:
    """Lay out a graph's values. With `reuse` off, every result has bytes of its own."""
    plan = MemoryPlan()
    reads = Counter([*graph.outputs.values(), *(value for call in graph.calls for value in call.inputs)])
    inputs: dict[str, Value] = {}
    born: dict[Value, int] = {}
    constant: set[Value] = set()
    for call in graph.calls:
        if isinstance(call.op, ops.Input):
            if call.op.name in inputs:
                plan.aliases[call.output] = inputs[call.op.name]
            else:
                inputs[call.op.name], born[call.output] = call.output, 0
        elif isinstance(call.op, ops.Reshape):
            plan.aliases[call.output] = call.inputs[0]
        elif isinstance(call.op, ops.State):
            continue
        elif reuse and not call.op.writes_state and all(plan.owner(value) in constant for value in call.inputs):
            constant.update(call.outputs)
            plan.constants += call.outputs
            plan.once.append(call)
        elif reuse and isinstance(call.op, ops.Assign) and _can_write_through(call, plan, reads, born, inputs):
            result = plan.owner(call.inputs[1])
            plan.aliases[result] = call.inputs[0]
            del born[result]
        else:
            born.update(dict.fromkeys(call.outputs, len(plan.steps)))
            plan.steps.append(call)

    end = len(plan.steps)
    dies = dict(born)
    for time, call in enumerate(plan.steps):
        dies.update((plan.owner(value), time) for value in call.inputs)
    dies.update((plan.owner(value), end) for value in graph.outputs.values())
    values = list(born)
    sizes = [value.type.size(batch) * (float_bytes if value.type.dtype == "float" else 4) for value in values]
    lives = [(born[value], dies[value]) if reuse else (0, end) for value in values]
    offsets, plan.arena_bytes = _pack(sizes, lives)
    plan.offsets = dict(zip(values, offsets, strict=True))
    return plan


def _can_write_through(
    assign: Call, plan: MemoryPlan, reads: Counter[Value], born: dict[Value, int], inputs: dict[str, Value]
) -> bool:
    """Return whether a kernel may write its result straight into the state: nothing may read the old contents."""
    result = plan.owner(assign.inputs[1])
    return reads[assign.inputs[0]] == 1 and result in born and result not in inputs.values()


def _pack(sizes: list[int], lives: list[tuple[int, int]]) -> tuple[list[int], int]:
    """Largest first, give each buffer the lowest offset that is free throughout its life."""
    padded = np.array([size + -size % _ALIGNMENT for size in sizes], np.int64)
    starts, ends = np.array(lives, np.int32).reshape(-1, 2).T.copy()
    placed, offsets = np.zeros(len(sizes), bool), np.zeros(len(sizes), np.int64)
    for index in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
        neighbors = np.flatnonzero(placed & (starts <= ends[index]) & (ends >= starts[index]))
        neighbors = neighbors[np.argsort(offsets[neighbors], kind="stable")]
        lows = offsets[neighbors]
        free_from = np.maximum.accumulate(np.concatenate(([0], lows + padded[neighbors])))
        gaps = np.flatnonzero(free_from[:-1] + padded[index] <= lows)
        offsets[index], placed[index] = free_from[gaps[0] if len(gaps) else -1], True
    return offsets.tolist(), int((offsets + padded).max(initial=0))

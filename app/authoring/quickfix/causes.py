"""The node upstream that a shape conflict goes back to."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, takewhile

from ....nodes.declaration import ImageTooSmall, ShapeMismatch, WireType, WrongShape
from ....nodes.document import Graph, Wire
from ....nodes.lowering import Analysis, Problem
from .upstream import Outdated, TraceStep, editable_node_at, inputs_of, trace_upstream


@dataclass(frozen=True)
class Cause:
    """The node that a shape conflict goes back to, and what it does to the shape."""

    step: TraceStep
    action: str
    """What the node does, to follow "which"."""

    @property
    def node(self) -> str:
        """The node's instance path."""
        return self.step.site.path

    @property
    def sentence(self) -> str:
        """The explanation that is shown with the problem."""
        return f"The cause is {self.node}, which {self.action}."


def _described(kind: WireType) -> str:
    is_row = len(kind.shape) == 1 and not kind.classes
    if not is_row:
        return str(kind)
    return f"{kind} features" if kind.shape[0] > 1 else f"{kind} feature"


def _blame(step: TraceStep, outcome: str = "") -> Cause:
    if step.before is None or step.before.shape == step.after.shape:
        return Cause(step, f"gives {_described(step.after)}{outcome}")
    return Cause(step, f"turns {_described(step.before)} into {_described(step.after)}{outcome}")


def _of_rank(steps: Sequence[TraceStep]) -> Cause:
    step = next(step for step in steps if not step.keeps_rank)
    changes_later = step.after.shape != steps[0].after.shape
    return _blame(step, ", and the nodes after it keep those axes" if changes_later else "")


def _sizes(step: TraceStep, axis: int) -> tuple[int, int]:
    assert step.before is not None
    return step.before.shape[axis], step.after.shape[axis]


def _lasting_changes(steps: Sequence[TraceStep], axis: int) -> list[TraceStep]:
    """Return the steps that change an axis and are not undone later, in running order."""
    kept: list[TraceStep] = []
    for step in reversed(list(takewhile(lambda step: step.keeps_rank, steps))):
        kept.append(step)
        starts = [_sizes(earlier, axis)[0] for earlier in kept]
        if (size := step.after.shape[axis]) in starts:
            del kept[starts.index(size) :]
    return kept


def _rounds(step: TraceStep, axis: int) -> bool:
    """Whether no whole factor undoes it, as with 255 pooled to 127."""
    smaller, larger = sorted(_sizes(step, axis))
    return larger % smaller != 0


def _of_side(branches: Sequence[Sequence[TraceStep]], axis: int, sizes: tuple[int, int]) -> Cause | None:
    """Blame a height, a width or a number of steps.

    `sizes` are the first branch's, and the one that it should match.
    """
    changes = [_lasting_changes(steps, axis) for steps in branches]
    while len(changes) == 2 and all(changes) and _sizes(changes[0][0], axis) == _sizes(changes[1][0], axis):
        changes = [steps[1:] for steps in changes]
    suspects = [(step, place) for place, steps in enumerate(changes) for step in reversed(steps)]
    if not suspects:
        return None
    # Sizes that differ by a whole factor lack a pooling or an upsampling. Any others come from rounding or edges.
    odd = max(sizes) % min(sizes) != 0
    step, place = max(suspects, key=lambda suspect: odd and _rounds(suspect[0], axis))
    name = step.after.axes[axis]
    return _blame(step, f", and so leaves the {name} at {sizes[place]} instead of {sizes[1 - place]}")


def _setter(steps: Iterable[TraceStep]) -> TraceStep | None:
    """Return the latest step that sets the size of the last axis."""
    return next(
        (step for step in steps if step.width_setting or not step.keeps_rank or len({*_sizes(step, -1)}) > 1), None
    )


def _of_wrong_shape(steps: list[TraceStep], conflict: WrongShape) -> Cause | None:
    shape, wanted = conflict.given.shape, conflict.wanted
    if len(shape) != len(wanted):
        return _of_rank(steps)
    for axis, (size, wish) in enumerate(zip(shape[:-1], wanted, strict=False)):
        if wish not in (None, size):
            return _of_side([steps], axis, (size, wish or size)) or _of_rank(steps)
    setter = _setter(steps)
    return _blame(setter) if setter else None


def _own_parts(first: list[TraceStep], second: list[TraceStep]) -> list[list[TraceStep]]:
    """Return the parts of two branches since they split."""
    shared = {step.site.path for step in first} & {step.site.path for step in second}
    return [[step for step in steps if step.site.path not in shared] for steps in (first, second)]


def _differing_axis(first: WireType, second: WireType, rule: ShapeMismatch) -> int | None:
    """Return the first axis in which two types conflict, counted from −1 at the end."""
    for axis in range(-min(len(first.shape), len(second.shape)), 0):
        sizes = {first.shape[axis], second.shape[axis]}
        if len(sizes) > 1 and axis != rule.free and not (rule.broadcasts and 1 in sizes):
            return axis
    return None


def _of_mismatch(graph: Graph, analysis: Analysis, wires: Sequence[Wire], rule: ShapeMismatch) -> Cause | None:
    by_type = {kind.shape: (wire, kind) for wire in reversed(wires) if (kind := analysis.type_on(wire))}
    last_first = sorted(by_type.values(), key=lambda one: -wires.index(one[0]))
    for (wire, kind), (other_wire, other) in combinations(last_first, 2):
        other_rank, axis = len(kind.shape) != len(other.shape), _differing_axis(kind, other, rule)
        if axis is None and (rule.broadcasts or not other_rank):
            continue
        whole = [list(trace_upstream(graph, analysis, one)) for one in (wire, other_wire)]
        branches = _own_parts(*whole)
        if axis is None or (other_rank and not rule.broadcasts):
            changed = [step for steps in branches for step in steps if not step.keeps_rank]
            return _blame(changed[0]) if changed else _of_rank(whole[0])
        if axis != -1:
            return _of_side(branches, axis, (kind.shape[axis], other.shape[axis])) or _of_rank(whole[0])
        for steps, rival in ((branches[0], other), (branches[1], kind), (whole[0], other)):
            # A branch that ends as wide as it began is not the one that strayed.
            start = steps[-1].before if steps else None
            if (setter := _setter(steps)) and (start is None or start.shape[-1:] != steps[0].after.shape[-1:]):
                return _blame(setter, f", where the other branch has {rival.shape[-1]} {rival.axes[-1]}")
    return None


def _area(kind: WireType | None) -> int:
    return math.prod(kind.shape[:-1]) if kind else 0


def _of_conflict(graph: Graph, analysis: Analysis, problem: Problem, path: str) -> Cause | None:
    wires = list(problem.wires) if path == problem.node else inputs_of(analysis, path)
    match problem.conflict:
        case WrongShape(given) as conflict:
            # Within a built-in layer the misfit may have been projected already, but still has its axes.
            alike = [wire for wire in wires if (kind := analysis.type_on(wire)) and kind.axes == given.axes]
            wire = max(alike, key=lambda wire: analysis.type_on(wire) == given, default=None)
            if wire and (path == problem.node or len(given.shape) != len(conflict.wanted)):
                return _of_wrong_shape(list(trace_upstream(graph, analysis, wire)), conflict)
        case ShapeMismatch() as rule:
            return _of_mismatch(graph, analysis, wires, rule)
        case ImageTooSmall():
            steps = trace_upstream(graph, analysis, wires[0])
            return _blame(next(step for step in steps if not step.keeps_rank or _area(step.after) < _area(step.before)))
    return None


def cause_of(graph: Graph, analysis: Analysis, problem: Problem) -> Cause | None:
    """Find the node that a problem goes back to. Returns None for a problem that is not about shapes."""
    with suppress(Outdated):
        if problem.node and problem.conflict:
            return _of_conflict(graph, analysis, problem, editable_node_at(graph, analysis, problem.node).path)
    return None

"""Looking at a network's values and gradients through unfused graphs that write no state."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..backends import Backend
from ..compiler import Program, gradients, prune
from ..graph import TensorGraph, Value, ops, random
from .loop import TrainingLoop, TrainingProblem
from .recipe import Recipe
from .store import Snapshot, StateStore


def with_gradients(
    graph: TensorGraph,
    values: Mapping[str, Value],
    of: Value,
    with_respect_to: Mapping[str, Value],
    weighted_by: str = "",
) -> TensorGraph:
    """Build a graph that outputs `values`, and the gradients of the sum of `of`.

    There is a gradient for each value in `with_respect_to` that `of` depends on. With `weighted_by`, each element of
    `of` is first multiplied by the input of that name.
    """
    probe, copies = TensorGraph(), dict[Value, Value]()
    for call in graph.calls:
        if not call.op.writes_state:
            probe.copy_call(call, copies)
    total = ops.Multiply()(copies[of], probe.leaf(ops.Input(weighted_by, of.type))) if weighted_by else copies[of]
    total = ops.Reduce(tuple(range(len(total.shape))))(total) if total.shape else total
    found = gradients(total, [copies[value] for value in with_respect_to.values()])
    probe.copy_outputs(values, copies)
    probe.outputs |= {name: found[copies[value]] for name, value in with_respect_to.items() if copies[value] in found}
    return prune(probe)


@dataclass(frozen=True)
class Fault:
    """The node, step and phase in which a number first stopped being finite."""

    node: str
    step: int
    phase: Literal["output", "gradient", "weights", "validation"]


def _first_infinite(graph: TensorGraph, store: StateStore, feeds: Mapping[str, NDArray[Any]], rows: int) -> str | None:
    program = Program(graph, rows, store.backend, store.arrays)
    for call in graph.calls:
        if isinstance(call.op, ops.Input) and not np.isfinite(feeds[call.op.name]).all():
            return call.origin
    with store.backend.running():
        for call, result in program.stepwise(feeds):
            if result is not None and not np.isfinite(store.backend.download(result)).all():
                return call.origin
    return None


def locate_fault(
    problem: TrainingProblem, recipe: Recipe, backend: Backend, start: Snapshot, step: int
) -> Fault | None:
    """Find where a run that diverged at `step` first went wrong, or return None.

    It repeats the run from the state `start`, the last steps one kernel at a time.
    """
    loop = TrainingLoop(problem, recipe, backend, lambda event: None, start)
    training, store = problem.training, loop.store
    learned = {call.op.name: call.output for call in training.calls if isinstance(call.op, ops.Parameter)}
    forward = with_gradients(training, {"loss": training.outputs["loss"]}, training.outputs["loss"], {})
    backward = with_gradients(training, {}, training.outputs["loss"], learned)
    while loop.step < step - 2 and not loop.finished:
        loop.advance(step - 2 - loop.step)
    with backend.running():
        while loop.step < step and not loop.finished:
            rows = loop.next_rows()
            feeds = problem.train.take(rows) | loop.stepper.key(loop.stage)
            if (node := _first_infinite(forward, store, feeds, len(rows))) is not None:
                return Fault(node, loop.step + 1, "output")
            if (node := _first_infinite(backward, store, feeds, len(rows))) is not None:
                return Fault(node, loop.step + 1, "gradient")
            loop.take_steps(1)
            for name, values in store.snapshot(optimizer=False).weights.items():
                if not np.isfinite(values).all():
                    return Fault(name.rpartition("/")[0], loop.step, "weights")
    scoring = prune(problem.scoring)
    for first in range(0, len(problem.validation), loop.batch):
        rows = np.arange(first, min(first + loop.batch, len(problem.validation)))
        feeds = problem.validation.take(rows) | {ops.STEP_KEY: random.key_for(0, -1 - first)}
        if (node := _first_infinite(scoring, store, feeds, len(rows))) is not None:
            return Fault(node, loop.step, "validation")
    return None

"""Running a case: its values and gradients on any back end, and how far two answers lie apart."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends import Backend
from ..compiler import GROUPING, INFERENCE, Pass, Program, gradients, prune, run_passes
from ..graph import BATCH, TensorGraph, TensorType, Value, ops, random

Arrays = dict[str, NDArray[Any]]

FLOAT32_TOLERANCE = 2e-5


@dataclass(frozen=True)
class Case:
    """A small graph to check.

    `build` makes its inputs from a CaseRun, and returns the value to check, if there is one.
    """

    name: str
    build: Callable[[CaseRun], Value | tuple[()]]
    batch: int = 3


class CaseRun:
    """A case's graph and fixed random inputs.

    The "loss" weighs the "result" by random numbers: the gradient of a plain sum would hide many errors.
    """

    def __init__(self, case: Case) -> None:
        self.batch = case.batch
        self.graph = TensorGraph()
        self.feeds: Arrays = {ops.STEP_KEY: random.key_for(7, 11)}
        self.state: Arrays = {}
        self.sources: list[str] = []
        """The feeds that gradients are taken for."""
        result = case.build(self)
        if isinstance(result, Value):
            weighed = ops.Multiply()(result, self.given(self._draw(result.shape), result.shape))
            self.graph.outputs = {"result": result, "loss": ops.Reduce(tuple(range(len(result.shape))))(weighed)}

    def _draw(self, shape: tuple[int, ...]) -> NDArray[Any]:
        bound = TensorType(shape).bound(self.batch)
        values = random.normal(len(self.feeds) + len(self.state), "trial", math.prod(bound))
        return values.astype(np.float32).astype(np.float64).reshape(bound)

    def given(self, values: Any, shape: tuple[int, ...] | None = None) -> Value:
        """Add an input with these values, whose gradient is not checked."""
        name, array = f"x{len(self.feeds)}", np.asarray(values)
        self.feeds[name] = array
        kind = TensorType(array.shape if shape is None else shape, "int" if array.dtype.kind == "i" else "float")
        return self.graph.leaf(ops.Input(name, kind))

    def floats(self, *shape: int, shape_values: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray) -> Value:
        """Add a random input whose gradient is checked. `shape_values` transforms its standard normal values."""
        self.sources.append(f"x{len(self.feeds)}")
        return self.given(shape_values(self._draw(shape)), shape)

    def fixed(self, *shape: int) -> Value:
        """Add a random input whose gradient is not checked."""
        return self.given(self._draw(shape), shape)

    def labels(self, classes: int, *shape: int) -> Value:
        """Add an input of random class indices. `shape` leaves out the batch."""
        return self.given((np.abs(self._draw((BATCH, *shape))) * 1000).astype(np.int32) % classes, (BATCH, *shape))

    def stored(self, *shape: int, positive: bool = False) -> Value:
        """Add a State with random values."""
        name, values = f"s{len(self.state)}", self._draw(shape)
        self.state[name] = np.abs(values) if positive else values
        return self.graph.leaf(ops.State(name, shape))

    def compiled(self, passes: Sequence[Pass] = INFERENCE) -> TensorGraph:
        """Return the graph after `passes`, with an output `gradient of NAME` for each source."""
        graph = run_passes(self.graph, (prune, *(one for one in passes if one not in GROUPING)))
        if self.sources:
            names = {
                call.output: call.op.name
                for call in graph.calls
                if isinstance(call.op, ops.Input) and call.op.name in self.sources
            }
            found = gradients(graph.outputs["loss"], list(names))
            graph.outputs |= {f"gradient of {names[source]}": gradient for source, gradient in found.items()}
        return run_passes(graph, (prune, *(one for one in passes if one in GROUPING)))

    def run(
        self, backend: Backend, graph: TensorGraph | None = None, *, reuse_memory: bool = True, **feeds: NDArray[Any]
    ) -> Arrays:
        """Run the case, and return its outputs and the state afterwards. `feeds` replace the case's own."""
        state = {name: backend.zeros(values.shape) for name, values in self.state.items()}
        graph = graph or self.compiled()
        program = Program(graph, self.batch, backend, state, reuse_memory=reuse_memory, guarded=False)
        # The second run meets buffers that are not fresh, as every step after the first does.
        for _ in range(2):
            for name, values in self.state.items():
                backend.upload(state[name], values)
            with backend.running():
                program.run(self.feeds | feeds)
        return program.results() | {name: backend.download(array) for name, array in state.items()}


def difference(found: Mapping[str, NDArray[Any]], expected: Mapping[str, NDArray[Any]]) -> float:
    """Return the largest difference in any array but the loss, relative to that array's scale."""
    gaps = [0.0]
    for name in expected.keys() - {"loss"}:
        if found[name].shape != expected[name].shape or not np.isfinite(found[name]).all():
            return math.inf
        gaps.append(float(np.abs(found[name] - expected[name]).max() / max(np.abs(expected[name]).max(), 0.1)))
    return max(gaps)


def gradient_error(trial: CaseRun, probes: int = 24) -> float:
    """Return the error of the float64 gradients against central differences, at up to `probes` elements per source."""
    backend, forward, nudge = Backend("float64"), prune(trial.graph), 1e-6
    results = trial.run(backend)
    found, expected = {}, {}
    for name in trial.sources:
        values = trial.feeds[name]
        chosen = random.permutation(0, name, values.size)[:probes]
        slopes = []
        for index in chosen:
            step = np.zeros(values.shape)
            step.flat[index] = nudge
            moved: list[dict[str, Any]] = [{name: values + step}, {name: values - step}]
            above, below = (trial.run(backend, forward, **feeds)["loss"] for feeds in moved)
            slopes.append((above - below) / (2 * nudge))
        found[name], expected[name] = results[f"gradient of {name}"].reshape(-1)[chosen], np.array(slopes)
    return difference(found, expected)


def compare_backends(trial: CaseRun, backend: Backend) -> float:
    """Return the error of a back end, with fusion and the memory plan, against the plain float64 reference."""
    expected = trial.run(Backend("float64"), trial.compiled(passes=()), reuse_memory=False)
    return difference(trial.run(backend), expected)


def self_test(backend: Backend, cases: Iterable[Case]) -> dict[str, str]:
    """Compare a back end with the reference on each case. Returns a message for each failure, by case name."""
    failures = {}
    for case in cases:
        try:
            gap = compare_backends(CaseRun(case), backend)
        except Exception as error:
            failures[case.name] = f"{type(error).__name__}: {error}"
        else:
            if gap > FLOAT32_TOLERANCE:
                failures[case.name] = f"differs from the reference by {gap:.1e}"
    return failures

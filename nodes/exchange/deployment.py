"""What every export starts from: the unfused ops that predict, with their weights and what their results mean."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from ...engine.compiler import prune
from ...engine.errors import GradwireError
from ...engine.graph import Call, TensorGraph, TensorType, ops
from ..lowering import Analysis, assemble
from ..runtime.schema import Field, Schema
from ..runtime.tasks.task import Task

Arrays = dict[str, NDArray[Any]]


class Unexportable(GradwireError):
    """Raised when a format cannot express some nodes."""


@dataclass(frozen=True)
class Result:
    """One prediction of the model. `name` is an output of the tensor graph, and so are its `scaling`."""

    name: str
    task: Task | None = None
    target: Field | None = None
    scaling: tuple[str, ...] = ()
    """A series' level and spread, which each window brings."""
    classes: tuple[str, ...] = ()
    """What an imported classifier's scores are for."""


@dataclass(frozen=True, eq=False)
class Deployment:
    """A network ready for export: its inference graph before fusion, its weights, and its results."""

    analysis: Analysis
    tensors: TensorGraph
    weights: Mapping[str, NDArray[Any]]
    results: list[Result] = field(default_factory=list)
    schema: Schema | None = None

    @cached_property
    def inputs(self) -> dict[str, TensorType]:
        """The encoded data that it reads, by port."""
        ports = (call.op for call in self.tensors.calls if isinstance(call.op, ops.Input))
        return {port.name: port.type for port in ports if port.name != ops.STEP_KEY}

    @cached_property
    def draws(self) -> dict[str, Call]:
        """The random numbers that it takes even in prediction, by stream. A check feeds both sides the same."""
        return {call.op.stream: call for call in self.tensors.calls if isinstance(call.op, ops.Draw)}

    def title_of(self, result: Result) -> str:
        """Return a result's name for users: its target's, if that is unique, as in the predictions' CSV file."""
        targets = [one.target.column for one in self.results if one.target]
        return result.target.column if result.target and targets.count(result.target.column) == 1 else result.name

    def require(self, can_write: Callable[[Call], bool], format_name: str) -> None:
        """Raise Unexportable, naming every node that has a call which a format cannot write."""
        faulty = dict.fromkeys(
            f"{call.origin} ({type(call.op).__name__})" for call in self.tensors.calls if not can_write(call)
        )
        if faulty:
            raise Unexportable(
                f"{format_name} does not support {', '.join(faulty)}. Bypass or replace them, or choose another format."
            )


def deploy(analysis: Analysis, schema: Schema, weights: Mapping[str, NDArray[Any]]) -> Deployment:
    """Prepare a network for export. The analysis must be in inference mode, and free of errors."""
    network = assemble(analysis)
    results = [
        Result(one.name, network.task(one.loss), one.target, network.scaling(one), one.classes)
        for one in network.predictions
    ]
    return Deployment(analysis, prune(network.predicting_graph()), weights, results, schema)

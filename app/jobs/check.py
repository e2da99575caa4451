"""Problems, shapes and costs of a graph, found without training it."""

from collections.abc import Mapping
from typing import Any, TypedDict

from ...engine.backends import available_memory
from ...nodes.data import describe
from ...nodes.document import Graph
from ...nodes.lowering import Analysis, Cost, Problem, analyze, analyze_fitted
from ..authoring.graphs import set_settings
from ..authoring.memory import memory_bytes, node_memory, too_large
from ..authoring.quickfix.causes import cause_of
from ..authoring.quickfix.search import fixes_of
from ..models.weights.initial import missing_files
from .model import Subject, open_subject
from .runner import job

_MAX_WITH_FIXES = 20
"""Each fix is tried on the whole graph."""


class ProblemSummary(TypedDict):
    """An error or a warning about a graph."""

    node: str | None
    severity: str
    message: str
    cause: str | None
    """The node that causes it, if that is another."""
    fixes: list[str]
    """The labels of the quick fixes that the editor offers."""


class NodeSummary(TypedDict):
    """A node with its costs."""

    id: str
    type: str
    shapes: dict[str, list[int]]
    """The shape of one sample, by output port."""
    parameters: int
    flops: int
    memory_bytes: dict[str, dict[str, int]]
    """For "training" and for "inference", the "lasting" and the "temporary" bytes."""


class CheckResult(TypedDict):
    """What `check` returns."""

    problems: list[ProblemSummary]
    parameters: int
    flops: int
    memory_bytes: int
    """0 if the graph has errors."""
    nodes: list[NodeSummary]


def _problems(graph: Graph, analysis: Analysis) -> list[ProblemSummary]:
    found: list[ProblemSummary] = []
    for place, problem in enumerate(analysis.problems):
        cause = cause_of(graph, analysis, problem)
        fixes = fixes_of(graph, analysis, problem) if place < _MAX_WITH_FIXES else []
        found.append(
            {
                "node": problem.node,
                "severity": problem.severity,
                "message": f"{problem.message} {cause.sentence}" if cause else problem.message,
                "cause": cause.node if cause else None,
                "fixes": [fix.label for fix in fixes],
            }
        )
    return found


@job("Checking")
def check(subject: Subject, *, settings: Mapping[str, Any] | None = None) -> CheckResult:
    """Find the problems, shapes and costs of a network, without training it.

    Args:
        subject: A graph or a model, or the path of one.
        settings: Settings to override for this call, by `ID.SETTING`, such as `{"dense_1.units": 32}`.

    Returns:
        The `problems`, the number of `parameters`, the `flops` of one sample, the `memory_bytes` of a training step,
        and the `nodes` with their shapes and costs. Errors in the network are reported as problems, not raised.

    Example:
        >>> result = api.check("penguins.gradwire")
        >>> result["problems"], result["parameters"]
        ([], 307)
    """
    graph, model, _ = open_subject(subject)
    set_settings(graph, settings or {})
    analysis = model.analyze(graph) if model else analyze(graph, describe)
    if not model:
        analysis.problems += missing_files(analysis)
    memory = 0 if analysis.errors else memory_bytes(analysis)
    if memory > available_memory() and (warning := too_large(analysis, available_memory())):
        analysis.problems.append(Problem(None, "warning", warning))
    scoring = analyze_fitted(graph, model.schema, training=False) if model else analyze(graph, describe, training=False)
    nodes: list[NodeSummary] = []
    held = {"training": node_memory(analysis), "inference": node_memory(scoring, training=False)}
    for name, node in graph.nodes.items():
        lowered = analysis.nodes.get(name)
        nodes.append(
            {
                "id": name,
                "type": node.type,
                "shapes": {port: list(wire.shape) for port, wire in lowered.outputs.items()} if lowered else {},
                "parameters": analysis.costs.get(name, Cost()).parameters,
                "flops": analysis.costs.get(name, Cost()).flops,
                "memory_bytes": {mode: by_node[name] for mode, by_node in held.items()},
            }
        )
    return {
        "problems": _problems(graph, analysis),
        "parameters": analysis.parameters,
        "flops": analysis.flops,
        "memory_bytes": memory,
        "nodes": nodes,
    }

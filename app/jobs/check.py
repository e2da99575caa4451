"""Problems, shapes and costs of a graph, found without training it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...engine.backends import available_memory
from ...nodes.data import describe
from ...nodes.document import Graph
from ...nodes.lowering import Analysis, Cost, Problem, analyze, analyze_fitted
from ..authoring.graphs import PathLike, set_settings
from ..authoring.memory import memory_bytes, node_memory, too_large
from ..authoring.quickfix.causes import cause_of
from ..authoring.quickfix.search import fixes_of
from ..models.model_file import TrainedModel, open_subject
from ..models.weights.initial import missing_files

_MOST_WITH_FIXES = 20
"""Each fix is tried on the whole graph."""


def _problems(graph: Graph, analysis: Analysis) -> list[dict[str, Any]]:
    found = []
    for place, problem in enumerate(analysis.problems):
        cause = cause_of(graph, analysis, problem)
        fixes = fixes_of(graph, analysis, problem) if place < _MOST_WITH_FIXES else []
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


def check(subject: Graph | TrainedModel | PathLike, *, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Check a graph or a model. Its faults are reported as problems, not raised."""
    graph, model, _ = open_subject(subject)
    set_settings(graph, settings or {})
    analysis = model.analyze(graph) if model else analyze(graph, describe)
    analysis.problems += [] if model else missing_files(analysis)
    memory = 0 if analysis.errors else memory_bytes(analysis)
    if memory > available_memory() and (warning := too_large(analysis, available_memory())):
        analysis.problems.append(Problem(None, "warning", warning))
    scoring = analyze_fitted(graph, model.schema, training=False) if model else analyze(graph, describe, training=False)
    nodes, held = [], {"training": node_memory(analysis), "inference": node_memory(scoring, training=False)}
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

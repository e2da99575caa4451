"""Problems, shapes and costs of a graph, found without training it."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...engine.backends import available_memory
from ...engine.graph import ops
from ...engine.training import step_memory
from ...engine.training.recipe import UPDATES
from ...nodes.data import describe
from ...nodes.document import Graph
from ...nodes.lowering import Analysis, Cost, LoweredNode, Problem, analyze, analyze_fitted, assemble
from ..authoring.graphs import PathLike, set_settings
from ..authoring.quickfix.causes import cause_of
from ..authoring.quickfix.search import fixes_of
from ..models.model_file import Model, open_subject
from ..models.weights.initial import missing_files

_MOST_WITH_FIXES = 20
"""Each fix is tried on the whole graph."""


_KERNEL_BYTES = 56_000
"""What tuned kernels hold whatever the graph: their arguments, and the panels and mailboxes of a few threads."""


def memory_bytes(analysis: Analysis, training_rows: int | None = None) -> int:
    """What a training step holds, for a sound analysis in training mode."""
    settings = analysis.training
    if not analysis.losses:  # An imported network has no step to plan yet, and holds just its weights.
        return sum(math.prod(state.shape) for state in analysis.states.values()) * np.dtype(settings.precision).itemsize
    batch = min(settings.batch_size, training_rows or analysis.training_rows or settings.batch_size)
    recipe = replace(settings.recipe(), batch_size=batch)
    return step_memory(assemble(analysis).graph, recipe, np.dtype(settings.precision).itemsize) + _KERNEL_BYTES


def _own_memory(analysis: Analysis, nodes: Iterable[LoweredNode], training: bool) -> Iterator[tuple[str, int, int]]:
    settings = analysis.training
    width = np.dtype(settings.precision).itemsize
    batch = min(settings.batch_size, analysis.training_rows or settings.batch_size)
    for node in nodes:
        kept = 0
        for state in node.owned.values():
            learns = training and isinstance(state, ops.Parameter) and state.rate
            copies = 2 + len(UPDATES[getattr(state, "optimizer", "") or settings.optimizer][1]) if learns else 1
            kept += copies * math.prod(state.shape)
        each, fixed = node.fragment.written
        yield node.path, kept * width, (each * batch + fixed) * (2 if training and node.wires else 1) * width


def node_memory(analysis: Analysis, training: bool = True) -> dict[str, dict[str, int]]:
    """By path, with all that lies within, the bytes that a node keeps and those that it writes for one batch.

    The latter are counted before fusing and before results share memory, so they add up to more than a step holds.
    """
    found = defaultdict[str, dict[str, int]](lambda: {"lasting": 0, "temporary": 0})
    for name, lasting, temporary in _own_memory(analysis, analysis.nodes.values(), training):
        while name:
            found[name]["lasting"] += lasting
            found[name]["temporary"] += temporary
            name = name.rpartition("/")[0]
    return found


def memory_at(analysis: Analysis, paths: Iterable[str] | None) -> tuple[int, int]:
    """The lasting and the temporary bytes in training of some nodes, without a look at the others, or of all."""
    nodes = analysis.nodes.values() if paths is None else (node for path in paths for node in analysis.within(path))
    counts = list(_own_memory(analysis, nodes, True))
    return sum(lasting for _, lasting, _ in counts), sum(temporary for _, _, temporary in counts)


def bytes_text(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def too_large(analysis: Analysis, capacity: float, training_rows: int | None = None) -> str | None:
    """Why a device with that many bytes cannot hold a training step, if it cannot, and what would fit."""
    if (needed := memory_bytes(analysis, training_rows)) <= capacity:
        return None
    said = f"Training needs {bytes_text(needed)} of memory, and the device has {bytes_text(capacity)}."
    room = 0.75 * capacity  # The data and the system need some too.
    if memory_bytes(analysis, 1) > room:
        return f"{said} No batch size is small enough, so use smaller layers."
    sizes = [2**power for power in range(analysis.training.batch_size.bit_length())]
    fitting = sizes[bisect_right(sizes, room, key=lambda size: memory_bytes(analysis, size)) - 1]
    return f"{said} A batch size of {fitting:,} would fit, or use smaller layers."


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


def check(subject: Graph | Model | PathLike, *, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Check a graph or a model. Its faults are reported as problems, not raised."""
    graph, model, _ = open_subject(subject)
    set_settings(graph, settings or {})
    analysis = model._analyze(graph) if model else analyze(graph, describe)
    analysis.problems += [] if model else missing_files(analysis)
    memory = 0 if analysis.errors else memory_bytes(analysis)
    if memory > available_memory() and (warning := too_large(analysis, available_memory())):
        analysis.problems.append(Problem(None, "warning", warning))
    scoring = (
        analyze_fitted(graph, model._schema, training=False) if model else analyze(graph, describe, training=False)
    )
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

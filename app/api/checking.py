"""Problems, shapes and costs of a graph, found without training it."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ...engine.backends import available_memory
from ...engine.graph import ops
from ...engine.training import step_memory
from ...engine.training.recipe import UPDATES
from ...nodes.data import describe
from ...nodes.document import Graph
from ...nodes.lowering import Analysis, Cost, Problem, analyze, analyze_fitted, assemble
from .graphs import PathLike, set_settings
from .models import Model, open_subject


def memory_bytes(analysis: Analysis, training_rows: int | None = None) -> int:
    """What a training step holds, for a sound analysis in training mode."""
    settings = analysis.training
    batch = min(settings.batch_size, training_rows or analysis.training_rows or settings.batch_size)
    recipe = replace(settings.recipe(), batch_size=batch)
    return step_memory(assemble(analysis).graph, recipe, np.dtype(settings.precision).itemsize)


def node_memory(analysis: Analysis, training: bool = True) -> dict[str, dict[str, int]]:
    """By path, with all that lies within, the bytes that a node keeps and those that it writes for one batch.

    The latter are counted before fusing and before results share memory, so they add up to more than a step holds.
    """
    settings, found = analysis.training, defaultdict[str, dict[str, int]](lambda: {"lasting": 0, "temporary": 0})
    width, batch = np.dtype(settings.precision).itemsize, min(settings.batch_size, analysis.training_rows or math.inf)
    counts = []
    for name, state in analysis.states.items():
        learns = training and isinstance(state, ops.Parameter) and state.rate
        copies = 2 + len(UPDATES[getattr(state, "optimizer", "") or settings.optimizer][1]) if learns else 1
        counts.append((name.rpartition("/")[0], "lasting", copies * math.prod(state.shape)))
    for name, node in analysis.nodes.items():
        made = (call for call in node.fragment.calls if not isinstance(call.op, ops.State | ops.Reshape))
        size = sum(value.type.size(int(batch)) for call in made for value in call.outputs)
        counts.append((name, "temporary", size * (2 if training and node.wires else 1)))
    for name, kind, count in counts:
        while name:
            found[name][kind] += count * width
            name = name.rpartition("/")[0]
    return found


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


def check(subject: Graph | Model | PathLike, *, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Check a graph or a model. Its faults are reported as problems, not raised."""
    graph, model, _ = open_subject(subject)
    set_settings(graph, settings or {})
    analysis = model._analyze(graph) if model else analyze(graph, describe)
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
        "problems": [asdict(problem) for problem in analysis.problems],
        "parameters": analysis.parameters,
        "flops": analysis.flops,
        "memory_bytes": memory,
        "nodes": nodes,
    }

"""How much memory a graph needs, in all and node by node."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ...engine.graph import ops
from ...engine.training import step_memory
from ...engine.training.recipe import UPDATES
from ...nodes.lowering import Analysis, LoweredNode, assemble
from ..formatting import bytes_text

_KERNEL_BYTES = 56_000
"""What tuned kernels hold whatever the graph: their arguments, and the panels and mailboxes of a few threads."""


def memory_bytes(analysis: Analysis, training_rows: int | None = None) -> int:
    """Return the bytes that a training step holds. The analysis must be in training mode, and free of errors."""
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
    """Return, by path, the bytes that each node keeps and that it writes for one batch, including nodes within it.

    The latter are counted before fusion and memory reuse, so they add up to more than a step holds.
    """
    found = defaultdict[str, dict[str, int]](lambda: {"lasting": 0, "temporary": 0})
    for name, lasting, temporary in _own_memory(analysis, analysis.nodes.values(), training):
        while name:
            found[name]["lasting"] += lasting
            found[name]["temporary"] += temporary
            name = name.rpartition("/")[0]
    return found


def memory_at(analysis: Analysis, paths: Iterable[str] | None) -> tuple[int, int]:
    """Return the lasting and the temporary bytes of some nodes in training, or with None of all."""
    nodes = analysis.nodes.values() if paths is None else (node for path in paths for node in analysis.within(path))
    counts = list(_own_memory(analysis, nodes, True))
    return sum(lasting for _, lasting, _ in counts), sum(temporary for _, _, temporary in counts)


def too_large(analysis: Analysis, capacity: float, training_rows: int | None = None) -> str | None:
    """Return a message if a training step needs more than `capacity` bytes, with a batch size that would fit."""
    if (needed := memory_bytes(analysis, training_rows)) <= capacity:
        return None
    message = f"Training needs {bytes_text(needed)} of memory, and the device has {bytes_text(capacity)}."
    room = 0.75 * capacity  # The data and the system need some too.
    if memory_bytes(analysis, 1) > room:
        return f"{message} No batch size is small enough, so use smaller layers."
    sizes = [2**power for power in range(analysis.training.batch_size.bit_length())]
    fitting = sizes[bisect_right(sizes, room, key=lambda size: memory_bytes(analysis, size)) - 1]
    return f"{message} A batch size of {fitting:,} would fit, or use smaller layers."

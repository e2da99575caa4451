"""Tracing each place on a wire back to the unit or column that it comes from."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ....nodes.library.tabular import NumberEmbedding, number_steps
from ....nodes.lowering import Analysis
from ....nodes.runtime.image_stack import hash_bytes

UnitLabels = NDArray[np.uint64]
"""For each place on a wire's last axis, a number that stands for the unit or column that it comes from."""


def _numbered(name: str, count: int) -> UnitLabels:
    return np.arange(count, dtype=np.uint64) + np.uint64(hash_bytes(name.encode()))


def _flattened(labels: UnitLabels, shape: Sequence[int]) -> UnitLabels:
    for axis, size in reversed(list(enumerate(shape[:-1]))):
        labels = (np.arange(size, dtype=np.uint64)[:, None] * np.uint64(hash_bytes(bytes([axis]))) + labels).reshape(-1)
    return labels


def input_labels(analysis: Analysis, identity: Callable[[str], str]) -> dict[str, list[UnitLabels]]:
    """Label the units on each node's inputs. A label follows its unit through pooling, flattening, joining and the
    like.

    `identity` gives the name by which a node's own units are told from others'.
    """
    given: dict[tuple[str, str], UnitLabels] = {}
    found = {}
    for name, node in analysis.nodes.items():
        inputs = found[name] = [given[wire.source, wire.source_port] for wire in node.wires]
        if isinstance(node.settings, NumberEmbedding) and not node.settings.bypass:
            # Its weights stand for the numbers alone, and each number's vector follows that number.
            embedded = analysis.type_on(node.wires[0])
            assert embedded is not None
            numbers = inputs[0][list(number_steps(embedded))]
            vectors = numbers[:, None] + _numbered("embedding", node.settings.size)
            found[name], given[name, "output"] = [numbers], np.concatenate([inputs[0], vectors.reshape(-1)])
            continue
        mixes = any(len(state.shape) > 1 for state in node.states)
        for place, (port, signal) in enumerate(node.fragment.signals.items()):
            width = signal.shape[-1] if signal.shape else 1
            names = signal.field.feature_names if signal.field and not inputs else None
            if names is not None and len(names) == width:
                labels = np.array([hash_bytes(feature.encode()) for feature in names], np.uint64)
            elif analysis.passes_on(name):
                labels = inputs[place]
            elif node.settings.name == "flatten" and (wire := analysis.type_on(node.wires[0])):
                labels = _flattened(inputs[0], wire.shape)
            elif node.settings.name == "concatenate" and sum(map(len, inputs)) == width:
                labels = np.concatenate(inputs)
            elif inputs and not mixes and len(inputs[0]) == width:
                labels = inputs[0]
            else:
                labels = _numbered(f"{identity(name)}:{port}", width)
            given[name, port] = labels
    return found

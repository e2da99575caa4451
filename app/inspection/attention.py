"""Attention weights by layer and head."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.graph import Value
from ...nodes.document import Wire
from ...nodes.library.attention import AdditiveAttention, Attend
from .focus import Focus
from .pictures import BRACKETS_NOTE, Picture
from .probe import Lens
from .try_it import Sample

_MOST_STEPS = 256


def attention_layers(lens: Lens) -> list[str]:
    """The paths of the nodes that compute attention, in running order. Each repeat of a block has its own."""
    return [path for path, node in lens.nodes.items() if isinstance(node.settings, Attend | AdditiveAttention)]


def _weights(lens: Lens, path: str, sample: Sample) -> NDArray[Any]:
    """heads×queries×keys"""
    mean = lens.network.values[path]["map"]
    if isinstance(lens.nodes[path].settings, Attend):
        # The node gives only the mean, but what that is taken of is in the unfused graph too.
        (heads,) = next(call.inputs for call in lens.network.graph.calls if mean in call.outputs)
        return np.asarray(lens.value(heads, sample.batch)[0])
    return np.atleast_2d(lens.value(mean, sample.batch)[0])[None]


def _series_steps(lens: Lens, value: Value, count: int) -> tuple[str, ...]:
    """Name the steps of a series from the last known one, t, if the sequence is its past, its future, or both."""
    timeline = lens.rig.data.schema.timeline
    if timeline is None:
        return ()
    past = tuple(f"t−{back}" if back else "t" for back in reversed(range(timeline.past)))
    future = tuple(f"t+{ahead + 1}" for ahead in range(timeline.horizon))
    candidates = (future, past + future, past) if "future" in lens.inputs_of(value) else (past,)
    return next((names for names in candidates if len(names) == count), ())


def _steps(lens: Lens, wire: Wire, padded: int, sample: Sample) -> tuple[int, tuple[str, ...]]:
    """How many steps the sample has on a wire, and their names if those are known."""
    values = lens.network.values[wire.source]
    value, lengths = values[wire.source_port], values.get(f"{wire.source_port}:lengths")
    count = padded if lengths is None else int(lens.value(lengths, sample.batch)[0])
    text = next((field.port for field in lens.rig.data.schema.inputs if field.tokens), None)
    if len(value.shape) == 3 and text in lens.inputs_of(value) and len(sample.words) == count:
        return count, sample.words
    return count, _series_steps(lens, value, count)


def attention_maps(lens: Lens, watched: str | None, focus: Focus, sample: Sample) -> Picture:
    layers = attention_layers(lens)
    layer = focus.attention_layer
    if layer is None or layer >= len(layers):
        layer = next((place for place, path in enumerate(layers) if f"{path}/".startswith(f"{watched}/")), 0)
    node = lens.nodes[layers[layer]]
    weights = _weights(lens, node.path, sample)
    query_wire, key_wire = node.wires[:2] if isinstance(node.settings, Attend) else node.wires[::-1]
    query_count, queries = _steps(lens, query_wire, weights.shape[1], sample)
    key_count, keys = _steps(lens, key_wire, weights.shape[2], sample)
    is_cut = max(query_count, key_count) > _MOST_STEPS
    notes = [f"The first {_MOST_STEPS} steps are shown."] if is_cut else []
    unknown = sample.unknown if sample.words in (keys, queries) else ()
    if unknown:
        notes.append(BRACKETS_NOTE)
    return Picture(
        "attention",
        weights[:, : min(query_count, _MOST_STEPS), : min(key_count, _MOST_STEPS)],
        0,
        keys[:_MOST_STEPS],
        queries[:_MOST_STEPS],
        note=" ".join(notes),
        unknown=unknown,
        layers=tuple(path.removesuffix("/attend") for path in layers),
        layer=layer,
    )

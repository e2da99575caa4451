"""Attention weights by layer and head."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...nodes.document import Wire
from ...nodes.document.graph import is_within
from ...nodes.library.attention import AdditiveAttention, Attend
from .focus import Focus
from .pictures import BRACKETS_NOTE, Picture
from .probe import ActivationProbe
from .try_it import EncodedSample

_MAX_STEPS = 256


def attention_layers(probe: ActivationProbe) -> list[str]:
    """List the paths of the nodes that compute attention, in running order. Each repeat of a block has its own."""
    return [path for path, node in probe.nodes.items() if isinstance(node.settings, Attend | AdditiveAttention)]


def _weights(probe: ActivationProbe, path: str, sample: EncodedSample) -> NDArray[Any]:
    """heads×queries×keys"""
    mean = probe.network.values[path]["map"]
    if isinstance(probe.nodes[path].settings, Attend):
        # The node gives only the mean, but what that is taken of is in the unfused graph too.
        (heads,) = next(call.inputs for call in probe.network.graph.calls if mean in call.outputs)
        return np.asarray(probe.value(heads, sample.batch)[0])
    return np.atleast_2d(probe.value(mean, sample.batch)[0])[None]


def _steps(probe: ActivationProbe, wire: Wire, padded: int, sample: EncodedSample) -> tuple[int, tuple[str, ...]]:
    """How many steps the sample has on a wire, and their names if those are known."""
    values = probe.network.values[wire.source]
    value, lengths = values[wire.source_port], values.get(f"{wire.source_port}:lengths")
    count = padded if lengths is None else int(probe.value(lengths, sample.batch)[0])
    text = probe.schema.text
    if len(value.shape) == 3 and text and text.port in probe.inputs_of(value) and len(sample.words) == count:
        return count, sample.words
    return count, probe.sample_kind.step_names(count, probe.inputs_of(value))


def attention_maps(probe: ActivationProbe, watched: str | None, focus: Focus, sample: EncodedSample) -> Picture:
    """Picture each head's weights in the chosen layer, or else in the first within the `watched` node."""
    layers = attention_layers(probe)
    layer = focus.attention_layer
    if layer is None or layer >= len(layers):
        layer = next((place for place, path in enumerate(layers) if is_within(path, watched or "")), 0)
    node = probe.nodes[layers[layer]]
    weights = _weights(probe, node.path, sample)
    query_wire, key_wire = node.wires[:2] if isinstance(node.settings, Attend) else node.wires[::-1]
    query_count, queries = _steps(probe, query_wire, weights.shape[1], sample)
    key_count, keys = _steps(probe, key_wire, weights.shape[2], sample)
    is_cut = max(query_count, key_count) > _MAX_STEPS
    notes = [f"The first {_MAX_STEPS} steps are shown."] if is_cut else []
    unknown = sample.unknown if sample.words in (keys, queries) else ()
    if unknown:
        notes.append(BRACKETS_NOTE)
    return Picture(
        "attention",
        weights[:, : min(query_count, _MAX_STEPS), : min(key_count, _MAX_STEPS)],
        0,
        keys[:_MAX_STEPS],
        queries[:_MAX_STEPS],
        note=" ".join(notes),
        unknown=unknown,
        layers=tuple(path.removesuffix("/attend") for path in layers),
        layer=layer,
    )

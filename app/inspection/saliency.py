"""What a prediction rests on: Grad-CAM for images, and saliency for words."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.graph import Value
from ...engine.training import with_gradients
from ...nodes.declaration import IMAGE
from ...nodes.runtime.cards import visible_channels
from ...nodes.runtime.schema import Field
from ...nodes.runtime.tasks.task import names_of
from .pictures import Picture
from .probe import ActivationProbe, Arrays
from .try_it import EncodedSample

_MAX_WORDS = 120

GRAD_CAM, SALIENCY = "Grad-CAM", "Word saliency"


def _score_weights(probe: ActivationProbe, loss: str, batch: Arrays) -> tuple[Value, NDArray[Any], str]:
    """The scores, the weights under which their sum stands for what is predicted, and that in words."""
    wire, task = probe.nodes[loss].wires[0], probe.network.task(loss)
    assert task is not None
    scores = probe.network.values[wire.source][wire.source_port]
    return scores, *task.evidence(probe.value(scores, batch), names_of(probe.network.targets[loss]))


def _grad_cam(probe: ActivationProbe, loss: str, path: str, images: Field, sample: EncodedSample) -> Picture:
    batch = sample.batch
    (scores, weights, score_name), maps = _score_weights(probe, loss, batch), probe.output(path)
    build_graph = partial(with_gradients, probe.network.graph, {"maps": maps}, scores, {"slope": maps}, ":weights")
    found = probe.run(("slope", path), build_graph, batch | {":weights": weights})
    heat = np.maximum(found["maps"][0] @ found.get("slope", 0 * found["maps"])[0].mean(axis=(0, 1)), 0)
    image = visible_channels(batch[images.port][0])
    return Picture("heat", heat / (heat.max() or 1), 0, beneath=image, note=f"For {score_name}, at {path}")


def _saliency(probe: ActivationProbe, loss: str, text: Field, sample: EncodedSample) -> Picture:
    """How far the score falls without each word. Gradients say little here: a layer norm cancels a token's own size."""
    batch, words, port, step = sample.batch, sample.words[:_MAX_WORDS], text.port, text.tokens
    assert step is not None
    scores, weights, score_name = _score_weights(probe, loss, batch)
    without = {name: np.repeat(values, len(words), axis=0) for name, values in batch.items()}
    without[port] = step.without_each(sample.words, batch[port][0], len(words))
    without[f"{port}:lengths"] = step.lengths(without[port])
    pull = ((probe.value(scores, batch) - probe.value(scores, without)) * weights).reshape(len(words), -1).sum(axis=1)
    pull[step.marker_places(batch[port][0, : len(words)])] = 0  # The user has not written them.
    note = f"Blue is evidence for {score_name}, and orange is against."
    if any(at < len(words) for at in sample.unknown):
        note += " Grey words are not in the vocabulary."
    return Picture("words", pull / (np.abs(pull).max() or 1), 0, words, note=note, unknown=sample.unknown)


def explanations(probe: ActivationProbe, selected: str | None) -> dict[str, Callable[[EncodedSample], Picture]]:
    """Return the explanations that suit the network, by title.

    Grad-CAM is at the selected node if that gives maps, and else at the last that does.
    """
    found: dict[str, Callable[[EncodedSample], Picture]] = {}
    if not (loss := probe.network.main_head) or not probe.network.task(loss):
        return found
    feeding = probe.upstream(probe.nodes[loss].wires[0].source)
    layers = [name for name in probe.nodes if name in feeding and name != probe.setup.analysis.data_node]
    maps = [name for name in layers if probe.type(name).axes == IMAGE]
    if maps and (images := probe.schema.images):
        # At the scores of a mask there is nothing left to explain.
        hidden = [name for name in maps if name != probe.nodes[loss].wires[0].source]
        last = [name for name in hidden if min(probe.type(name).shape[:2]) > 3] or maps
        found[GRAD_CAM] = partial(_grad_cam, probe, loss, selected if selected in maps else last[-1], images)
    if text := probe.schema.text:
        found[SALIENCY] = partial(_saliency, probe, loss, text)
    return found

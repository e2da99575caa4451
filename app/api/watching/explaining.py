"""What a prediction rests on: Grad-CAM for images, saliency for words, permutation importance for columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.graph import Value, draws
from ....engine.training import with_slopes
from ....nodes.data import Field
from ....nodes.data.steps import PADDING, lengths_of
from ....nodes.declaration import IMAGE
from ..evaluation import names_of
from .lens import Arrays, Lens
from .pictures import Picture

_SHUFFLED_ROWS, _MOST_COLUMNS, _MOST_WORDS = 512, 200, 120
_SHUFFLING_FLOPS = 1e9

COLUMNS = "Column importance"
"""The one explanation that is the same for every sample."""


def _asked(lens: Lens, loss: str, batch: Arrays) -> tuple[Value, NDArray[Any], str]:
    """The scores, the weights under which their sum stands for what is predicted, and that in words."""
    wire, head = lens.nodes[loss].wires[0], lens.network.head(loss)
    given = lens.value(scores := lens.network.values[wire.source][wire.source_port], batch)
    if not head or not head.shares or head.pixels:
        return scores, np.ones_like(given), "a higher prediction"
    chosen = int(given[0].argmax())
    # What raises every class's score alike is no evidence.
    weights = (np.arange(given.shape[1]) == chosen)[None] - (not head.several) / given.shape[1]
    return scores, weights, names_of(lens.network.targets[loss])[chosen]


def _grad_cam(lens: Lens, loss: str, path: str, images: Field, batch: Arrays) -> Picture:
    (scores, weights, said), maps = _asked(lens, loss, batch), lens.output(path)
    probe = partial(with_slopes, lens.network.graph, {"maps": maps}, scores, {"slope": maps}, ":weights")
    found = lens.run(("slope", path), probe, batch | {":weights": weights})
    heat = np.maximum(found["maps"][0] @ found.get("slope", 0 * found["maps"])[0].mean(axis=(0, 1)), 0)
    image = batch[images.port][0][..., : 3 if images.shape[2] >= 3 else 1]
    return Picture("heat", heat / (heat.max() or 1), 0, beneath=image, note=f"for {said}, at {path}")


def _saliency(lens: Lens, loss: str, port: str, batch: Arrays) -> Picture:
    """How far the score falls without each word. Gradients say little here: a layer norm cancels a token's own size."""
    (scores, weights, said), words = _asked(lens, loss, batch), lens.words(batch)[:_MOST_WORDS]
    without = {name: np.repeat(values, len(words), axis=0) for name, values in batch.items()}
    without[port] = np.array([np.append(np.delete(batch[port][0], at), PADDING) for at in range(len(words))], np.int32)
    without[f"{port}:lengths"] = lengths_of(without[port])
    pull = ((lens.value(scores, batch) - lens.value(scores, without)) * weights).reshape(len(words), -1).sum(axis=1)
    return Picture("words", pull / (np.abs(pull).max() or 1), 0, words, note=f"blue for {said}, orange against")


def _importance(lens: Lens, loss: str, batch: Arrays) -> Picture:
    samples, value = lens.rig.data.validation, lens.network.values[loss]["loss"]
    columns = sum(len(field.steps) for field in lens.rig.data.schema.inputs)
    affordable = int(_SHUFFLING_FLOPS / lens.rig.analysis.flops / columns)
    rows = draws.permutation(0, "watching", len(samples))[: min(max(affordable, 32), _SHUFFLED_ROWS)]
    whole, mixed = samples.take(rows), samples.take(np.roll(rows, 1))
    plain, rises = float(lens.value(value, whole)), {}
    for field in lens.rig.data.schema.inputs:
        ends = accumulate(len(step.features) for step in field.steps)
        for step, end in list(zip(field.steps, ends, strict=True))[:_MOST_COLUMNS]:
            if field.tokens or field.pixels:
                changed = {port: values for port, values in mixed.items() if port.partition(":")[0] == field.port}
            else:
                changed, own = {field.port: whole[field.port].copy()}, slice(end - len(step.features), end)
                changed[field.port][..., own] = mixed[field.port][..., own]
            name = f"{step.column} ({field.port})" if field.length else step.column
            rises[name] = float(lens.value(value, whole | changed)) - plain
    order = sorted(rises, key=lambda name: -rises[name])
    note = f"rise in loss if shuffled, on {len(rows)} validation rows"
    return Picture("ranks", np.array([rises[name] for name in order]), 0, tuple(order), note=note)


def explanations(lens: Lens, selected: str | None) -> dict[str, Callable[[Arrays], Picture]]:
    """By title. Grad-CAM is at the selected node if that gives maps, and else at the last that does."""
    found: dict[str, Callable[[Arrays], Picture]] = {}
    if not (loss := lens.network.main_head) or not lens.network.head(loss):
        return found
    inputs, feeding = lens.rig.data.schema.inputs, lens.upstream(lens.nodes[loss].wires[0].source)
    layers = [name for name in lens.nodes if name in feeding and name != lens.rig.analysis.data_node]
    maps = [name for name in layers if lens.type(name).axes == IMAGE]
    if maps and (images := next((field for field in inputs if field.pixels), None)):
        last = [name for name in maps if min(lens.type(name).shape[:2]) > 3] or maps
        found["Grad-CAM"] = partial(_grad_cam, lens, loss, selected if selected in maps else last[-1], images)
    if text := next((field for field in inputs if field.tokens), None):
        found["Word saliency"] = partial(_saliency, lens, loss, text.port)
    if sum(len(field.steps) for field in inputs) > 1:
        found[COLUMNS] = partial(_importance, lens, loss)
    return found

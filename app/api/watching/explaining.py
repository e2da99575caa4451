"""What a prediction rests on: Grad-CAM for images, saliency for words, permutation importance for columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import accumulate

import numpy as np

from ....engine.graph import draws
from ....engine.training import with_slopes
from ....nodes.data import Field
from ....nodes.declaration import IMAGE
from ..evaluation import names_of
from .lens import Arrays, Lens
from .pictures import Picture

_SHUFFLED_ROWS, _MOST_COLUMNS = 512, 200

COLUMNS = "Column importance"
"""The one explanation that is the same for every sample."""


def _slope(lens: Lens, loss: str, path: str, batch: Arrays) -> tuple[Arrays, str]:
    """A node's value, with the gradient there of the predicted class's score or of the predicted number."""
    wire, graph, value = lens.nodes[loss].wires[0], lens.network.graph, lens.output(path)
    scores = lens.network.values[wire.source][wire.source_port]
    given, head, said = lens.value(scores, batch), lens.network.head(loss), "the prediction"
    weights = np.ones_like(given)
    if head and head.shares and not head.pixels:
        chosen = int(given[0].argmax())
        # What raises every score alike is no evidence.
        weights = (np.arange(given.shape[1]) == chosen)[None] - weights / given.shape[1] * (not head.several)
        said = names_of(lens.network.targets[loss])[chosen]
    probe = partial(with_slopes, graph, {"value": value}, scores, {"slope": value}, ":weights")
    found = lens.run(("slope", path), probe, batch | {":weights": weights})
    return {"slope": np.zeros_like(found["value"])} | found, said


def _grad_cam(lens: Lens, loss: str, path: str, images: Field, batch: Arrays) -> Picture:
    found, said = _slope(lens, loss, path, batch)
    heat = np.maximum(found["value"][0] @ found["slope"][0].mean(axis=(0, 1)), 0)
    image = batch[images.port][0][..., : 3 if images.shape[2] >= 3 else 1]
    return Picture("heat", heat / (heat.max() or 1), 0, beneath=image, note=f"for {said}, at {path}")


def _saliency(lens: Lens, loss: str, path: str, batch: Arrays) -> Picture:
    found, said = _slope(lens, loss, path, batch)
    words = lens.words(batch)
    pull = (found["value"][0] * found["slope"][0]).sum(axis=1)[: len(words)]
    return Picture("words", pull / (np.abs(pull).max() or 1), 0, words, note=f"blue speaks for {said}, orange against")


def _importance(lens: Lens, loss: str, batch: Arrays) -> Picture:
    samples, value = lens.rig.data.validation, lens.network.values[loss]["loss"]
    rows = draws.permutation(0, "watching", len(samples))[:_SHUFFLED_ROWS]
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
    note = f"rise in loss when shuffled among {len(rows)} validation rows"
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
    text = next((field for field in inputs if field.tokens), None)
    for name in layers:
        wire = (
            lens.rig.analysis.type_on(lens.nodes[name].wires[0])
            if lens.nodes[name].settings.name == "embedding"
            else None
        )
        if text and wire and wire.field == text and wire.shape == text.shape:
            found.setdefault("Word saliency", partial(_saliency, lens, loss, name))
    if sum(len(field.steps) for field in inputs) > 1:
        found[COLUMNS] = partial(_importance, lens, loss)
    return found

"""What the window shows of a run at one moment."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.graph import draws
from ....engine.training import Head, Outcome, Snapshot, StateStore
from ....engine.training.inference import UNSEEN
from ....nodes.data.unseen import UnseenSamples
from ..evaluation import names_of
from ..steering.rig import Rig
from .explaining import COLUMNS, explanations
from .lens import Arrays, Lens
from .pictures import DETAIL, THUMBNAIL, Picture, picture_of, prediction_of, worded
from .placeholder import is_placeholder
from .trying import Attempt, Encoder, Sample
from .views import image_port, views_of, weights_picture

_SLOW_VIEW_SHARE = 0.05
"""Of the time, for a view that is to be renewed only because the weights have moved."""


@dataclass(frozen=True)
class Watch:
    node: str | None = None
    sample: int = 0
    view: str = ""
    """A title, or by default the node's first."""
    pixel: tuple[float, float] = (0.5, 0.5)
    pages: frozenset[str] = frozenset({"activations"})
    """Those in view, of activations, weights, gradients, try and costs."""
    attempt: Attempt | None = None
    explanation: str = ""
    layer: str | None = None
    """The one to explain at. Unlike `node`, it is set only by the user's choice."""


@dataclass(frozen=True)
class Activations:
    step: int
    sample: int
    truth: str
    """The sample's target, in words."""
    thumbnails: dict[str, Picture]
    node: str | None
    detail: Picture | None
    view: str = ""
    views: tuple[str, ...] = ()
    weights: Picture | None = None
    cells: dict[str, str] = field(default_factory=dict)
    """The validation sample's, for Try it to start from."""
    given: Picture | None = None
    prediction: Picture | None = None
    explained: Picture | None = None
    explanation: str = ""
    explanations: tuple[str, ...] = ()
    attempt: Attempt | None = None
    trouble: str = ""
    """Why the attempt could not be used."""
    remark: str = ""
    """On how the attempt was read."""
    generated: bool = False
    """Whether the prediction is made without the input."""
    best: bool = False
    """Whether the weights are the run's best, in place of its present ones."""
    placeholder: bool = False
    """Whether the training data is away, so that a typical sample is watched in place of a validation sample."""


def _order(count: int) -> NDArray[np.intp]:
    # Files are often sorted by class, and the next sample should be worth a look.
    return draws.permutation(0, "watching", count)


def place_of(row: int, count: int) -> int:
    """The sample number under which one of `count` validation rows is watched."""
    return int(np.argmax(_order(count) == row))


class Watcher:
    def __init__(self, rig: Rig, store: StateStore) -> None:
        self._lens = lens = Lens(rig, store)
        self._order, self._encoder = _order(len(rig.data.validation)), Encoder(rig.data)
        network = rig.network
        self._outputs = {name: value for name, value in network.graph.outputs.items() if ":" in name}
        for name, node in lens.nodes.items():
            self._outputs[name] = lens.output(name)
            if node.fragment.signals[lens.port(name)].lengths:
                self._outputs[f":{name}"] = network.values[name][f"{lens.port(name)}:lengths"]
        # What a loss compares with a target is shown as a prediction: probabilities, or a number in its own unit.
        marks = [(prediction.name, prediction.loss) for prediction in network.predictions if prediction.loss]
        for loss in rig.analysis.losses:
            marks += [(loss, loss), (lens.nodes[loss].wires[0].source, loss)]
        self._heads: dict[str, Head] = {name: head for name, loss in marks if (head := network.head(loss))}
        self._images = {name for name in lens.nodes if image_port(lens, name)}
        self._slow: dict[str, tuple[Hashable, int, float, Picture]] = {}
        self._tried: tuple[object, Sample] | None = None
        self._step = 0
        """That of the weights that are being looked at."""

    def _renewed(self, slot: str, key: Hashable, make: Callable[[], Picture], at_rest: bool) -> Picture:
        step, began = self._step, time.monotonic()
        if (had := self._slow.get(slot)) and had[0] == key and (had[1] == step or (began < had[2] and not at_rest)):
            return had[3]
        picture = make()
        self._slow[slot] = key, step, began + (time.monotonic() - began) / _SLOW_VIEW_SHARE, picture
        return picture

    def _sample(self, watch: Watch, row: int) -> tuple[Sample, str]:
        if not self._tried or self._tried[0] != (watch.attempt, row):
            try:
                self._tried = (watch.attempt, row), self._encoder.sample(row, watch.attempt)
            except GradwireError as error:
                return self._encoder.sample(row), str(error)
        return self._tried[1], ""

    def _pictures(self, sample: Sample, has_truth: bool) -> dict[str, Picture]:
        lens, pictures = self._lens, {}
        results = lens.run("all", partial(lens.network.graph.selecting, self._outputs), sample.batch)
        for name in lens.nodes:
            if head := self._heads.get(name):
                pictures[name] = prediction_of(Outcome.of(head, results), lens.network.targets[head.name], has_truth)
            else:
                (length,) = results.get(f":{name}", [None])
                picture = picture_of(lens.type(name), results[name][0, :length], name in self._images)
                pictures[name] = worded(picture, sample.words, sample.unknown)
        return pictures

    def look(self, watch: Watch, at_rest: bool = True, best: Snapshot | None = None) -> Activations:
        """Unless the run is `at_rest`, a view that is slow to make may be some steps old."""
        self._step = (best or self._lens.store).position.step
        with self._lens.store.holding(best):
            return replace(self._look(watch, at_rest), best=best is not None)

    def _look(self, watch: Watch, at_rest: bool) -> Activations:
        lens, node, place = self._lens, watch.node, watch.sample % len(self._order)
        sample, trouble = self._sample(watch, row := int(self._order[place]))
        batch, own = sample.batch, watch.attempt is not None and not trouble
        placeholder = is_placeholder(lens.rig.data)
        has_truth = not own and not placeholder
        pictures, views = self._pictures(sample, has_truth), views_of(lens, node)
        ways = explanations(lens, watch.layer)
        views |= {title: way for title, way in ways.items() if title != COLUMNS and node in pictures}
        view = watch.view if watch.view in views else next(iter(views), "")
        which = repr((node, place, watch.attempt))
        if "activations" in watch.pages and (make := views.get(view)):
            detail: Picture | None = self._renewed(
                "detail",
                (which, view, watch.pixel, watch.layer),
                partial(make, replace(sample, pixel=watch.pixel)),
                at_rest,
            )
        else:
            detail = pictures[node].within(DETAIL) if node in pictures and not views[view] else None
        more: dict[str, Any] = {}
        if "weights" in watch.pages and node in pictures:
            more["weights"] = weights_picture(lens, node)
        if "try" in watch.pages:
            data = lens.rig.analysis.data_node or ""
            images = [one.port for one in lens.rig.data.schema.inputs if one.pixels and one.shape[2] in (1, 3)]
            more |= {"cells": self._encoder.cells(row), "explanations": tuple(ways)}
            more["prediction"] = pictures[lens.network.predictions[0].name].within(DETAIL)
            more["generated"] = data not in lens.upstream(lens.network.predictions[0].name)
            more["given"] = Picture("image", batch[images[0]], 0) if images else pictures[data].within(DETAIL)
            if way := (watch.explanation if watch.explanation in ways else next(iter(ways), "")):
                key = way, "" if way == COLUMNS else (which, watch.layer)
                more |= {
                    "explanation": way,
                    "explained": self._renewed("why", key, partial(ways[way], sample), at_rest),
                }
        thumbnails = {name: picture.within(THUMBNAIL) for name, picture in pictures.items()}
        return Activations(
            self._step,
            place,
            self._truth(batch, row) if has_truth else "",
            thumbnails,
            node,
            detail,
            view,
            tuple(views),
            attempt=watch.attempt,
            trouble=trouble,
            remark=sample.remark,
            placeholder=placeholder,
            **more,
        )

    def _truth(self, batch: Arrays, row: int) -> str:
        data, words = self._lens.rig.data, []
        for one in data.schema.targets:
            if one.label_shares:
                words += [names_of(one)[place] for place in np.flatnonzero(batch[one.port][0])]
            elif one.length or (one.labels and one.shape):
                words.append(data.validation.card(row).name)
            elif isinstance(data.validation, UnseenSamples) and np.any(batch.get(one.port + UNSEEN, False)):
                words.append(f"{data.validation.label(one, row)} (unseen)")
            elif one.labels:
                words.append(one.labels.names[batch[one.port].item()])
            elif one.number:
                words.append(f"{one.column} {batch[one.port].item() * one.number.scale + one.number.mean:.5g}")
        return ", ".join(words)

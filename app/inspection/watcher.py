"""What the window shows of a run at one moment."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ...engine.errors import GradwireError
from ...engine.training import Snapshot, StateStore
from ...nodes.runtime.tasks.outcome import Outcome
from ..evaluation.forecasts import Forecast
from ..runs.training_setup import TrainingSetup
from .attribution import CONTRIBUTIONS, Contributions, can_attribute, contributions_of
from .examples import truth_text
from .feature_maps import enlarged, with_receptive_field
from .focus import Focus
from .forecast import watched_forecast
from .generative import image_port, on_one_scale
from .pictures import DETAIL, THUMBNAIL, Picture, picture_of, text_thumbnail, with_words
from .probe import ActivationProbe, watching_order
from .saliency import explanations
from .try_it import EncodedSample, SampleEncoder, UserSample
from .views import OVERVIEW, View, overviews, views_of
from .weights import weights_picture


@dataclass(frozen=True)
class Watch:
    """What the window asks to see: a node, a sample and a view."""

    node: str | None = None
    sample: int = 0
    view: str = ""
    """A title or `OVERVIEW`, or by default the node's first."""
    focus: Focus = field(default_factory=Focus)
    pages: frozenset[str] = frozenset({"activations"})
    """Those in view, of activations, weights, gradients, try and costs. "best" asks for an ended run's best weights."""
    attempt: UserSample | None = None
    explanation: str = ""
    layer: str | None = None
    """The one to explain at. Unlike `node`, it is set only by the user's choice."""


@dataclass(frozen=True)
class Activations:
    """The answer to a `Watch`: the pictures of one sample at one step."""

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
    forecast: Forecast | None = None
    """The prediction once more, if it is of a series."""
    explained: Picture | None = None
    contributions: Contributions | None = None
    """In place of `explained`, if the explanation is by column."""
    explanation: str = ""
    explanations: tuple[str, ...] = ()
    attempt: UserSample | None = None
    error: str = ""
    """Why the attempt could not be used."""
    remark: str = ""
    """On how the attempt was read."""
    generated: bool = False
    """Whether the prediction is made without the input."""
    best: bool = False
    """Whether the weights are the run's best, in place of its present ones."""
    is_past_best: bool = False
    """Whether they are the last of a run that has ended, and which keeps earlier ones."""
    sample_count: int = 1
    """How many validation samples there are to choose from."""
    placeholder: bool = False
    """Whether the training data is away, so that a typical sample is watched in place of a validation sample."""


def place_of(row: int, count: int) -> int:
    """Return the sample number under which one of `count` validation rows is watched."""
    return int(np.argmax(watching_order(count) == row))


class Watcher:
    """Answers the window's requests to look inside a run."""

    def __init__(self, setup: TrainingSetup, store: StateStore) -> None:
        self._probe = probe = ActivationProbe(setup, store)
        self._encoder = SampleEncoder(setup.data)
        network = setup.network
        self._outputs = {name: value for name, value in network.graph.outputs.items() if ":" in name}
        for name, node in probe.nodes.items():
            self._outputs[name] = probe.output(name)
            if node.fragment.signals[probe.port(name)].lengths:
                self._outputs[f":{name}"] = network.values[name][f"{probe.port(name)}:lengths"]
        # What a loss compares with a target is shown as a prediction: probabilities, or a number in its own unit.
        marks = [(prediction.name, prediction.loss) for prediction in network.predictions if prediction.loss]
        for loss in setup.analysis.losses:
            compared = probe.nodes[loss].wires[0]
            marks.append((loss, loss))
            if compared.source_port == probe.port(compared.source):  # A block may have an output for each loss.
                marks.append((compared.source, loss))
        self._tasks = {name: task for name, loss in marks if (task := network.task(loss))}
        self._images = {name for name in probe.nodes if image_port(probe, name)}
        self._tried: tuple[object, EncodedSample] | None = None

    def _sample(self, watch: Watch, row: int) -> tuple[EncodedSample, str]:
        if not self._tried or self._tried[0] != (watch.attempt, row):
            try:
                self._tried = (watch.attempt, row), self._encoder.sample(row, watch.attempt)
            except GradwireError as error:
                return self._encoder.sample(row), str(error)
        return self._tried[1], ""

    def _pictures(self, sample: EncodedSample, row: int, has_truth: bool) -> dict[str, Picture]:
        probe, pictures = self._probe, {}
        results = probe.run("all", partial(probe.network.graph.with_outputs, self._outputs), sample.batch)
        for name in probe.nodes:
            if task := self._tasks.get(name):
                outcome, target = Outcome.of(task.name, results), probe.network.targets[task.name]
                pictures[name] = Picture.of(task.plot(outcome, target, has_truth))
                if pictures[name].kind == "lines" and (past := probe.setup.data.validation.card(row).past) is not None:
                    pictures[name] = replace(pictures[name], beneath=past[:, 0])
            else:
                (length,) = results.get(f":{name}", [None])
                wire, values = probe.type(name), results[name][0] if length is None else results[name][0, :length]
                pictures[name] = picture_of(wire, values, probe.sample_kind, name in self._images)
                if wire.shape and (text := probe.schema.text) and text.tokens and text.tokens.keeps_order:
                    pictures[name] = with_words(pictures[name], sample.words, sample.unknown)
        return on_one_scale(probe, pictures, sample)

    def look(self, watch: Watch, at_rest: bool = True, best: Snapshot | None = None) -> Activations:
        """Picture what is watched, on the present weights or on the `best`.

        Unless the run is `at_rest`, a view that is slow to make may be some steps old.
        """
        self._probe.step, self._probe.at_rest = (best or self._probe.store).position.step, at_rest
        with self._probe.store.using_weights(best):
            return replace(self._look(watch), best=best is not None)

    def _detail(self, watch: Watch, make: View | None, output: Picture | None, sample: EncodedSample) -> Picture | None:
        """What the Activations tab draws: a view, or else the node's plain output."""
        probe, focus = self._probe, watch.focus
        picture = make(sample) if make else output
        if picture is None:
            return None
        if focus.channel is not None and picture.kind == "maps" and make:
            return enlarged(picture, focus)
        if focus.channel is not None and picture.kind in ("maps", "image") and not make and watch.node:
            return with_receptive_field(probe, watch.node, enlarged(picture, focus), focus, sample)
        return picture.within(DETAIL) if not make or picture.kind in ("maps", "bars", "steps") else picture

    def _contributions(self, sample: EncodedSample, row: int, attempt: UserSample | None) -> Contributions:
        cells = self._encoder.cells(row) | dict(attempt.cells if attempt else {})
        typical = None if self._probe.has_data else self._encoder.sample(row).batch
        return contributions_of(self._probe, sample.batch, cells, typical)

    def _look(self, watch: Watch) -> Activations:
        probe, node, place = self._probe, watch.node, watch.sample % len(self._probe.order)
        row = int(probe.order[place])
        sample, error = self._sample(watch, row)
        batch, own = sample.batch, watch.attempt is not None and not error
        has_truth = probe.has_data and not own
        pictures, views = self._pictures(sample, row, has_truth), views_of(probe, node, watch.focus)
        explainers = explanations(probe, watch.layer)
        if node in pictures:
            views |= explainers
        wanted = next(iter(overviews(probe, watch.focus)), "") if watch.view == OVERVIEW else watch.view
        view = wanted if wanted in views else next(iter(views), "")
        which = repr((node, place, watch.attempt))
        make_detail = partial(self._detail, watch, views.get(view), pictures.get(node or ""), sample)
        if not views.get(view):
            detail = make_detail()
        elif "activations" in watch.pages:
            detail = probe.cached_for_weights("detail", (which, view, watch.focus, watch.layer), make_detail)
        else:
            detail = None
        more: dict[str, Any] = {}
        if "weights" in watch.pages and node in pictures:
            more["weights"] = weights_picture(probe, node)
        if "try" in watch.pages:
            data = probe.setup.analysis.data_node or ""
            images = [one.port for one in probe.schema.inputs if one.is_picture]
            more |= {"cells": self._encoder.cells(row), "forecast": watched_forecast(probe, row, batch)}
            more["prediction"] = pictures[probe.network.predictions[0].name].within(DETAIL)
            more["generated"] = data not in probe.upstream(probe.network.predictions[0].name)
            more["given"] = pictures[data].within(DETAIL)
            if images:
                more["given"] = Picture("image", batch[images[0]], 0, black_and_white=pictures[data].black_and_white)
            by_column = can_attribute(probe) and not more["generated"]
            titles = (*explainers, CONTRIBUTIONS) if by_column else tuple(explainers)
            explanation = watch.explanation if watch.explanation in titles else next(iter(titles), "")
            more |= {"explanations": titles, "explanation": explanation}
            if explanation == CONTRIBUTIONS:
                make = partial(self._contributions, sample, row, watch.attempt if own else None)
                more["contributions"] = probe.cached_for_weights("columns why", repr((place, watch.attempt)), make)
            elif explanation:
                explain = partial(explainers[explanation], sample)
                more["explained"] = probe.cached_for_weights("why", (explanation, which, watch.layer), explain)
        thumbnails = {name: picture.within(THUMBNAIL) for name, picture in pictures.items()}
        if (text := probe.schema.text) is not None:
            thumbnails |= {name: text_thumbnail(sample.text) for name in pictures if probe.type(name).field == text}
        return Activations(
            probe.step,
            place,
            truth_text(probe, batch, row) if has_truth else "",
            thumbnails,
            node,
            detail,
            view,
            tuple(views),
            attempt=watch.attempt,
            error=error,
            remark=sample.remark,
            sample_count=len(probe.order),
            placeholder=not probe.has_data,
            **more,
        )

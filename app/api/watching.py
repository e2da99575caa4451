"""Looking inside a run: an unfused Program on one validation sample, which writes no training state."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...engine.compiler import WATCHING
from ...engine.graph import draws
from ...engine.training import Head, Inference, Outcome
from ...nodes.data import DataReport, Field
from ...nodes.data.steps import PADDING
from ...nodes.declaration import IMAGE, SEQUENCE, WireType
from .evaluation import names_of
from .run import Run

OF_SEQUENCES = ("text", "lines", "steps")

_DETAIL = {"maps": 128, "bars": 512, "side": 64}
_THUMBNAIL = {"maps": 3, "bars": 32, "side": 32}


@dataclass(frozen=True)
class Picture:
    """What a node gives for one sample."""

    kind: Literal["image", "maps", "bars", "classes", "numbers", "points", "text", "lines", "steps"]
    values: NDArray[Any]
    """Height×width×channels for maps, a stack of such for an image, rows of x, y and class for points,
    steps×features for lines and steps, else a row.
    """
    total: int
    """How many channels or units there are, shown or not."""
    names: tuple[str, ...] = ()

    def within(self, limits: dict[str, int]) -> Picture:
        if self.kind == "classes":
            if len(self.values) <= limits["maps"]:
                return self
            likeliest = np.argsort(-self.values, kind="stable")[: limits["maps"]]
            return replace(self, values=self.values[likeliest], names=tuple(self.names[index] for index in likeliest))
        if self.kind in ("lines", "steps"):
            return replace(
                self, values=self.values[:: math.ceil(len(self.values) / limits["bars"] / 8), : limits["bars"]]
            )
        if self.kind in ("bars", "numbers", "text"):
            return replace(self, values=self.values[: limits["bars"]], names=self.names[: limits["bars"]])
        skip = -(-max(self.values.shape[-3:-1]) // limits["side"])
        return replace(self, values=self.values[..., ::skip, ::skip, : limits["maps"]])


@dataclass(frozen=True)
class Activations:
    step: int
    sample: int
    truth: str
    """The sample's target, in words."""
    thumbnails: dict[str, Picture]
    node: str | None
    detail: Picture | None


def _of_data(field: Field, values: NDArray[Any]) -> Picture | None:
    if field.tokens:
        words = ("", "…", *field.tokens.vocabulary)
        ids = values[values != PADDING]
        return Picture("text", ids, len(ids), tuple(words[index] for index in ids.tolist()))
    if field.pixels and values.shape[2] in (1, 3):
        return Picture("image", values[None], values.shape[2])
    return Picture("lines", values[:, :1], 1, ("true",)) if field.port == "past" else None


def _picture(wire: WireType, values: NDArray[Any]) -> Picture:
    if wire.field and (picture := _of_data(wire.field, values)):
        return picture
    if wire.axes in (IMAGE, SEQUENCE):
        return Picture("maps" if wire.axes == IMAGE else "steps", values, values.shape[-1])
    names = wire.field.feature_names if wire.field else []
    return Picture("bars", values.reshape(-1), values.size, tuple(names))


def _prediction(outcome: Outcome, target: Field) -> Picture:
    head, values = outcome.head, outcome.prediction[0]
    if head.pixels:
        return Picture("maps", values, values.shape[-1])
    if head.shares:
        return Picture("classes", values, len(values), names_of(target))
    bands, truth = outcome.bands[0, ..., 0, :], np.where(outcome.known, outcome.truth, np.nan)[0, ..., 0]
    if not target.length:
        return Picture("numbers", np.nan_to_num([head.point(bands), truth]), 2, ("predicted", "true"))
    curves = np.column_stack([bands[:, 0], bands[:, -1], truth, head.point(bands)])
    return Picture("lines", curves, 4, ("low", "high", "true", "predicted"))


def glimpse(report: DataReport | None) -> Picture | None:
    """What a data node shows of itself without a run: points in the plane, some images, or a sample."""
    if report is None or report.schema is None:
        return None
    inputs, target = report.schema.inputs[0], report.schema.targets[0]
    values = np.nan_to_num(report.glimpse[inputs.port])
    if inputs.shape == (2,) and not inputs.tokens:
        classes = report.glimpse[target.port] if target.labels else np.zeros(len(values))
        return Picture("points", np.column_stack([values, classes]), 2)
    if inputs.pixels and inputs.shape[2] in (1, 3):
        return Picture("image", values[:3], inputs.shape[2]).within(_THUMBNAIL)
    plain = Picture("bars" if len(inputs.shape) == 1 else "maps", values[0], inputs.shape[-1])
    return (_of_data(inputs, values[0]) or plain).within(_THUMBNAIL)


def _order(count: int) -> NDArray[np.intp]:
    # Files are often sorted by class, and the next sample should be worth a look.
    return draws.permutation(0, "watching", count)


def place_of(row: int, count: int) -> int:
    """The sample number under which one of `count` validation rows is watched."""
    return int(np.argmax(_order(count) == row))


class Watcher:
    def __init__(self, run: Run) -> None:
        self._run, self._order = run, _order(len(run.data.validation))
        self._types: dict[str, WireType] = {}
        outputs = {name: value for name, value in run.network.graph.outputs.items() if ":" in name}
        for name, node in run.analysis.nodes.items():
            port = next(iter(node.outputs), "prediction" if "prediction" in node.fragment.signals else "output")
            self._types[name], outputs[name] = node.fragment.signals[port].type, run.network.values[name][port]
            if node.fragment.signals[port].lengths:
                outputs[f":{name}"] = run.network.values[name][f"{port}:lengths"]
        # What a loss compares with a target is shown as a prediction: probabilities, or a number in its own unit.
        marks = [(prediction.name, prediction.loss) for prediction in run.network.predictions if prediction.loss]
        for loss in run.analysis.losses:
            marks += [(loss, loss), (run.analysis.nodes[loss].wires[0].source, loss)]
        self._heads: dict[str, Head] = {name: head for name, loss in marks if (head := run.network.head(loss))}
        self._inference = Inference(run.network.graph.selecting(outputs), run.loop.store, 1, passes=WATCHING)
        self._inference.prepare(1)

    def look(self, node: str | None, sample: int) -> Activations:
        samples = self._run.data.validation
        place = sample % len(samples)
        rows, pictures = self._order[place : place + 1], {}
        results = self._inference.run(samples, rows)
        results = {name: np.nan_to_num(values, nan=0, posinf=0, neginf=0) for name, values in results.items()}
        for name, wire in self._types.items():
            if head := self._heads.get(name):
                pictures[name] = _prediction(Outcome.of(head, results), self._run.network.targets[head.name])
            else:
                (length,) = results.get(f":{name}", [None])
                pictures[name] = _picture(wire, results[name][0, :length])
        thumbnails = {name: picture.within(_THUMBNAIL) for name, picture in pictures.items()}
        detail = pictures[node].within(_DETAIL) if node in pictures else None
        return Activations(self._run.loop.step, place, self._truth(rows), thumbnails, node, detail)

    def _truth(self, rows: NDArray[np.intp]) -> str:
        samples, words = self._run.data.validation, []
        batch = samples.take(rows)
        for field in self._run.data.schema.targets:
            if field.label_shares:
                words += [names_of(field)[place] for place in np.flatnonzero(batch[field.port][0])]
            elif field.length or (field.labels and field.shape):
                words.append(samples.card(int(rows[0])).name)
            elif field.labels:
                words.append(field.labels.names[batch[field.port].item()])
            elif field.number:
                words.append(f"{field.column} {batch[field.port].item() * field.number.scale + field.number.mean:.5g}")
        return ", ".join(words)

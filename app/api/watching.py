"""Looking inside a run: an unfused Program on one validation sample, which writes no training state."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...engine.compiler import WATCHING
from ...engine.graph import draws
from ...engine.training import Inference
from ...nodes.data import DataReport, Field
from ...nodes.declaration import IMAGE, WireType
from .run import Run

_DETAIL = {"maps": 128, "bars": 512, "side": 64}
_THUMBNAIL = {"maps": 3, "bars": 32, "side": 32}


@dataclass(frozen=True)
class Picture:
    """What a node gives for one sample."""

    kind: Literal["image", "maps", "bars", "classes", "numbers", "points"]
    values: NDArray[Any]
    """Height×width×channels for maps, a stack of such for an image, rows of x, y and class for points, else a row."""
    total: int
    """How many channels or units there are, shown or not."""
    names: tuple[str, ...] = ()

    def within(self, limits: dict[str, int]) -> Picture:
        if self.kind == "classes":
            if len(self.values) <= limits["maps"]:
                return self
            likeliest = np.argsort(-self.values, kind="stable")[: limits["maps"]]
            return replace(self, values=self.values[likeliest], names=tuple(self.names[index] for index in likeliest))
        if self.kind in ("bars", "numbers"):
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


def _picture(wire: WireType, values: NDArray[Any]) -> Picture:
    if wire.axes == IMAGE:
        is_photo = wire.field and values.shape[2] in (1, 3)
        return Picture("image", values[None], values.shape[2]) if is_photo else Picture("maps", values, values.shape[2])
    names = wire.field.feature_names if wire.field else []
    return Picture("bars", values.reshape(-1), values.size, tuple(names))


def glimpse(report: DataReport | None) -> Picture | None:
    """What a data node shows of itself without a run: points in the plane, some images, or a row."""
    if report is None or report.schema is None:
        return None
    inputs, target = report.schema.fields[:2]
    values = np.nan_to_num(report.glimpse[inputs.port])
    if inputs.shape == (2,):
        classes = report.glimpse[target.port] if target.labels else np.zeros(len(values))
        return Picture("points", np.column_stack([values, classes]), 2)
    if len(inputs.shape) == 3 and inputs.shape[2] in (1, 3):
        return Picture("image", values, inputs.shape[2]).within(_THUMBNAIL)
    return Picture("bars" if len(inputs.shape) == 1 else "maps", values[0], inputs.shape[-1]).within(_THUMBNAIL)


class Watcher:
    def __init__(self, run: Run) -> None:
        self._run = run
        # Files are often sorted by class, and the next sample should be worth a look.
        self._order = draws.permutation(0, "watching", len(run.data.validation))
        self._types: dict[str, WireType] = {}
        self._targets: dict[str, Field] = {}
        outputs = {}
        for name, node in run.analysis.nodes.items():
            port = next(iter(node.outputs), "prediction")
            self._types[name], outputs[name] = (
                node.fragment.signals[port].type,
                run.network.values[name][port],
            )
        # What a loss compares with a target is shown as a prediction: probabilities, or a number in its own unit.
        marks = [(prediction.name, prediction.loss) for prediction in run.network.predictions if prediction.loss]
        for loss in run.analysis.losses:
            marks += [(loss, loss), (run.analysis.nodes[loss].wires[0].source, loss)]
        for name, loss in marks:
            target = run.analysis.nodes[loss].fragment.signals["target"].field
            if target and target.role == "target":
                self._targets[name], outputs[name] = target, run.network.values[loss]["prediction"]
        self._inference = Inference(run.network.graph.selecting(outputs), run.loop.store, 1, passes=WATCHING)
        self._inference.prepare(1)

    def look(self, node: str | None, sample: int) -> Activations:
        samples = self._run.data.validation
        place = sample % len(samples)
        rows = self._order[place : place + 1]
        given, pictures = samples.take(rows), {}
        for name, batch in self._inference.run(samples, rows).items():
            values, target = np.nan_to_num(batch[0], nan=0, posinf=0, neginf=0), self._targets.get(name)
            if target and target.labels:
                pictures[name] = Picture("classes", values, len(values), target.labels.names)
            elif target and target.number:
                pair = np.array([values.item(), given[target.port].item()]) * target.number.scale + target.number.mean
                pictures[name] = Picture("numbers", pair, 2, ("predicted", "true"))
            else:
                pictures[name] = _picture(self._types[name], values)
        thumbnails = {name: picture.within(_THUMBNAIL) for name, picture in pictures.items()}
        detail = pictures[node].within(_DETAIL) if node in pictures else None
        return Activations(self._run.loop.step, place, self._truth(given), thumbnails, node, detail)

    def _truth(self, batch: dict[str, NDArray[Any]]) -> str:
        words = []
        for field in self._run.data.schema.fields:
            if field.labels:
                words.append(field.labels.names[batch[field.port].item()])
            elif field.number:
                words.append(f"{field.column} {batch[field.port].item() * field.number.scale + field.number.mean:.5g}")
        return ", ".join(words)

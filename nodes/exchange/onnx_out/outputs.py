"""The outputs of an ONNX file, by task. A task without an entry of its own is written as its base class is."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import singledispatch
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.graph import BATCH, Value
from ...runtime.schema import Field
from ...runtime.tasks.categorical import classes_of
from ...runtime.tasks.classes import Classification
from ...runtime.tasks.labels import MultiLabel
from ...runtime.tasks.numbers import Regression
from ...runtime.tasks.task import Task
from ..deployment import Unexportable
from .graph_builder import OnnxGraphBuilder
from .writer import FROM_PLANES, TO_PLANES, OnnxWriter


@dataclass(frozen=True)
class RawOutput:
    """A prediction as the network gives it, before it is decoded."""

    writer: OnnxWriter
    value: Value
    scaling: list[Value]
    """A series' level and spread."""
    target: Field | None
    suffix: str
    """Ends the names of its outputs, if the model has several predictions."""
    is_plain: bool = False
    """Whether the file gives only float32 values, with no decisions, and an image's channels first."""

    def write_values(self, name: str, about: str, facts: dict[str, Any], decoded: str = "") -> Written:
        """Write the output of its `decoded` values or, without those, of the values as they are."""
        writer, graph, shape = self.writer, self.writer.graph, self.value.shape
        is_planar = self.is_plain and len(shape) == 4
        if is_planar:
            x = graph("Transpose", decoded, perm=TO_PLANES) if decoded else writer.planar(self.value)
            shape, facts = tuple(shape[axis] for axis in TO_PLANES), facts | {"layout": "channels_first"}
        else:
            x = decoded or writer.plain(self.value)
        dtype: type = np.float32
        if self.value.type.dtype != "float":
            x, dtype = (graph.cast(x, np.float32), np.float32) if self.is_plain else (x, np.int64)
        return Written(graph.output(f"{name}{self.suffix}", x, dtype, shape, about), facts=facts, is_planar=is_planar)


@dataclass(frozen=True)
class Written:
    """The names of one prediction's outputs, and what the file's metadata says of them."""

    values: str
    decision: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    unsure: str = ""
    """The output that marks the rows with no answer, if the task sets any aside."""
    is_planar: bool = False

    def with_channels_last(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the values that the file gives in the engine's layout."""
        return values.transpose(FROM_PLANES) if self.is_planar else values


@singledispatch
def write_outputs(task: Task | None, raw: RawOutput) -> Written:
    """Write the operators that decode a prediction as its task does, and the outputs that they end in."""
    if task is not None:
        raise Unexportable(f"ONNX does not support predictions of {task.key}. Choose another format.")
    return raw.write_values("prediction", "", {})


def _in_units(task: Regression, raw: RawOutput) -> str:
    graph, shape, bands = raw.writer.graph, raw.value.shape, task.band_count
    x = graph.reshape(raw.writer.plain(raw.value), (*shape[:-1], shape[-1] // bands, bands))
    if bands > 1:  # They must not cross.
        x = graph.multi_output(2, "TopK", x, [bands], largest=0)[0]
    scaling = [graph("Unsqueeze", raw.writer.plain(value), [-1]) for value in raw.scaling]
    level, spread = scaling or (float(task.centre), float(task.scale or 1))
    x = graph("Add", graph("Mul", x, spread), level)
    return graph.reshape(graph("Max", x, np.array(task.floors, float)[:, None]) if task.floors else x, shape)


@write_outputs.register
def _numbers(task: Regression, raw: RawOutput) -> Written:
    about = "In the target's units, with the quantiles of each target side by side."
    facts = {"columns": task.columns, "quantiles": task.quantiles}
    return raw.write_values("prediction", about, facts, _in_units(task, raw))


def _probabilities(task: Classification | MultiLabel, raw: RawOutput) -> Written:
    assert raw.target is not None
    classes = classes_of(raw.target)
    facts: dict[str, Any] = {"labels": classes, "threshold": task.threshold}
    if task.positive_class is not None:
        facts["positive"] = classes[task.positive_class]
    if task.min_confidence:
        facts["min_confidence"] = task.min_confidence
    return raw.write_values("probabilities", "In the order of the labels.", facts)


def _reaches(graph: OnnxGraphBuilder, probabilities: str, threshold: float) -> str:
    return graph("GreaterOrEqual", graph.cast(probabilities, np.float64), graph.constant(threshold, np.float64))


def _with_confidence(written: Written, raw: RawOutput, confidence: str, is_sure: str) -> Written:
    """Add the outputs of a model that has a minimum confidence. They come last, so the others keep their places."""
    graph, about = raw.writer.graph, "The probability of the answer."
    graph.output(f"confidence{raw.suffix}", graph.cast(confidence, np.float32), np.float32, (BATCH,), about)
    about = "Whether the confidence is too low, so that no answer is given."
    unsure = graph.output(f"unsure{raw.suffix}", graph("Not", is_sure), bool, (BATCH,), about)
    return replace(written, unsure=unsure)


@write_outputs.register
def _labels(task: MultiLabel, raw: RawOutput) -> Written:
    probabilities = _probabilities(task, raw)
    if raw.is_plain:
        return probabilities
    graph, x = raw.writer.graph, raw.writer.plain(raw.value)

    def with_labels(chosen: str) -> Written:
        return replace(probabilities, decision=graph.output(f"chosen{raw.suffix}", chosen, bool, raw.value.shape))

    reached = _reaches(graph, x, task.threshold)
    if not task.min_confidence:
        return with_labels(reached)
    precise = graph.cast(x, np.float64)
    of_each = graph("Where", reached, precise, graph("Sub", graph.constant(1, np.float64), precise))
    confidence = graph("ReduceProd", of_each, [-1], keepdims=0)
    is_sure = _reaches(graph, confidence, task.min_confidence)
    written = with_labels(graph("And", reached, graph("Unsqueeze", is_sure, [-1])))
    return _with_confidence(written, raw, confidence, is_sure)


@write_outputs.register
def _classes(task: Classification, raw: RawOutput) -> Written:
    probabilities = _probabilities(task, raw)
    if raw.is_plain:
        return probabilities
    graph, x, shape = raw.writer.graph, raw.writer.plain(raw.value), raw.value.shape
    classes = probabilities.facts["labels"]
    if shape[-1] == 2 and task.threshold != 0.5:
        is_positive = _reaches(graph, graph("Gather", x, task.positive, axis=-1), task.threshold)
        index = graph("Where", is_positive, task.positive, 1 - task.positive)
    else:
        index = graph("ArgMax", x, axis=-1, keepdims=0)
    if shape[:-1] != (BATCH,):
        return replace(probabilities, decision=graph.output(f"chosen{raw.suffix}", index, np.int64, shape[:-1]))

    def with_label(names: list[str], places: str) -> Written:
        label = graph("Gather", graph.constant(names, object), places)
        return replace(probabilities, decision=graph.output(f"label{raw.suffix}", label, object, (BATCH,)))

    if not task.min_confidence:
        return with_label(classes, index)
    confidence = graph("Squeeze", graph("GatherElements", x, graph("Unsqueeze", index, [-1]), axis=-1), [-1])
    is_sure = _reaches(graph, confidence, task.min_confidence)
    written = with_label([*classes, ""], graph("Where", is_sure, index, len(classes)))
    return _with_confidence(written, raw, confidence, is_sure)

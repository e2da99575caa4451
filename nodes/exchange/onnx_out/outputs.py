"""The outputs of an ONNX file, by task. A task without an entry of its own is written as its base class is."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import singledispatch
from typing import Any

import numpy as np

from ....engine.graph import BATCH, Value
from ...runtime.schema import Field
from ...runtime.tasks.categorical import classes_of
from ...runtime.tasks.classes import Classification
from ...runtime.tasks.labels import MultiLabel
from ...runtime.tasks.numbers import Regression
from ...runtime.tasks.task import Task
from ..deployment import Unexportable
from .graph_builder import OnnxGraphBuilder
from .writer import OnnxWriter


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


@dataclass(frozen=True)
class Written:
    """The names of one prediction's outputs, and what the file's metadata says of them."""

    values: str
    decision: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    unsure: str = ""
    """The output that marks the rows with no answer, if the task sets any aside."""


@singledispatch
def write_outputs(task: Task | None, raw: RawOutput) -> Written:
    """Write the operators that decode a prediction as its task does, and the outputs that they end in."""
    if task is not None:
        raise Unexportable(f"ONNX does not support predictions of {task.key}. Choose another format.")
    dtype = np.float32 if raw.value.type.dtype == "float" else np.int64
    return Written(
        raw.writer.graph.output(f"prediction{raw.suffix}", raw.writer.plain(raw.value), dtype, raw.value.shape)
    )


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
    name = raw.writer.graph.output(f"prediction{raw.suffix}", _in_units(task, raw), np.float32, raw.value.shape, about)
    return Written(name, facts={"columns": task.columns, "quantiles": task.quantiles})


def _probabilities(raw: RawOutput, x: str) -> str:
    about = "In the order of the labels."
    return raw.writer.graph.output(f"probabilities{raw.suffix}", x, np.float32, raw.value.shape, about)


def _reaches(graph: OnnxGraphBuilder, probabilities: str, threshold: float) -> str:
    return graph("GreaterOrEqual", graph.cast(probabilities, np.float64), graph.constant(threshold, np.float64))


def _with_confidence(written: Written, raw: RawOutput, confidence: str, is_sure: str, least: float) -> Written:
    """Add the outputs of a model that has a minimum confidence. They come last, so the others keep their places."""
    graph, about = raw.writer.graph, "The probability of the answer."
    graph.output(f"confidence{raw.suffix}", graph.cast(confidence, np.float32), np.float32, (BATCH,), about)
    about = "Whether the confidence is too low, so that no answer is given."
    unsure = graph.output(f"unsure{raw.suffix}", graph("Not", is_sure), bool, (BATCH,), about)
    return replace(written, facts=written.facts | {"min_confidence": least}, unsure=unsure)


@write_outputs.register
def _labels(task: MultiLabel, raw: RawOutput) -> Written:
    assert raw.target is not None
    graph, x = raw.writer.graph, raw.writer.plain(raw.value)
    probabilities = _probabilities(raw, x)
    facts = {"labels": classes_of(raw.target), "threshold": task.threshold}

    def with_labels(chosen: str) -> Written:
        return Written(probabilities, graph.output(f"chosen{raw.suffix}", chosen, bool, raw.value.shape), facts)

    reached = _reaches(graph, x, task.threshold)
    if not task.min_confidence:
        return with_labels(reached)
    precise = graph.cast(x, np.float64)
    of_each = graph("Where", reached, precise, graph("Sub", graph.constant(1, np.float64), precise))
    confidence = graph("ReduceProd", of_each, [-1], keepdims=0)
    is_sure = _reaches(graph, confidence, task.min_confidence)
    written = with_labels(graph("And", reached, graph("Unsqueeze", is_sure, [-1])))
    return _with_confidence(written, raw, confidence, is_sure, task.min_confidence)


@write_outputs.register
def _classes(task: Classification, raw: RawOutput) -> Written:
    assert raw.target is not None
    graph, x, shape = raw.writer.graph, raw.writer.plain(raw.value), raw.value.shape
    probabilities, classes = _probabilities(raw, x), classes_of(raw.target)
    facts: dict[str, Any] = {"labels": classes, "threshold": task.threshold}
    if task.positive_class is not None:
        facts["positive"] = classes[task.positive_class]
    if shape[-1] == 2 and task.threshold != 0.5:
        is_positive = _reaches(graph, graph("Gather", x, task.positive, axis=-1), task.threshold)
        index = graph("Where", is_positive, task.positive, 1 - task.positive)
    else:
        index = graph("ArgMax", x, axis=-1, keepdims=0)
    if shape[:-1] != (BATCH,):
        return Written(probabilities, graph.output(f"chosen{raw.suffix}", index, np.int64, shape[:-1]), facts)

    def with_label(names: list[str], places: str) -> Written:
        label = graph("Gather", graph.constant(names, object), places)
        return Written(probabilities, graph.output(f"label{raw.suffix}", label, object, (BATCH,)), facts)

    if not task.min_confidence:
        return with_label(classes, index)
    confidence = graph("Squeeze", graph("GatherElements", x, graph("Unsqueeze", index, [-1]), axis=-1), [-1])
    is_sure = _reaches(graph, confidence, task.min_confidence)
    written = with_label([*classes, ""], graph("Where", is_sure, index, len(classes)))
    return _with_confidence(written, raw, confidence, is_sure, task.min_confidence)

"""Fitted preprocessing as ONNX operators, from an input for each raw column."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Generic, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from ....engine.graph import BATCH
from ...runtime.sample_kinds.base import SampleKind
from ...runtime.schema import Field
from ...runtime.steps import Step
from ..deployment import Arrays
from .graph_builder import OnnxGraphBuilder
from .input_forms import Facts, joined
from .inputs import FileInputs, RawInput

_Kind = TypeVar("_Kind", bound=SampleKind)


class FileMetadata(TypedDict, total=False):
    """What an ONNX file's metadata says of its inputs and outputs, each by its name."""

    inputs: dict[str, Facts]
    outputs: dict[str, Facts]
    timeline: dict[str, Any]


class Encoder(Generic[_Kind]):
    """Writes the inputs that a network's ports need, and their encoding."""

    def __init__(self, graph: OnnxGraphBuilder, kind: _Kind, inputs: FileInputs) -> None:
        self._graph, self._kind, self._schema = graph, kind, kind.schema
        self._fields = {field.port: field for field in kind.schema.fields}
        self._ports: dict[str, str] = {}
        self.inputs = inputs

    def _group(self, field: Field) -> str:
        return "features"

    def _input_name(self, field: Field, step: Step) -> str:
        return step.column

    def _encode(self, field: Field, step: Step) -> str:
        form = self.inputs.form(step)
        shape = (field.length,) if field.length else step.raw_shape
        raw = RawInput(self._input_name(field, step), field.port, form, (BATCH, *shape), self._group(field))
        self._graph.scope = raw.name
        return form.write(self._graph, self.inputs.add(raw, form.dtype, form.about()))

    def _make(self, field: Field, extra: str) -> str:
        if extra == "lengths":
            return self.inputs.form(field.steps[0]).write_lengths(self._graph, self.port(field.port))
        return joined(self._graph, [self._encode(field, step) for step in field.steps])

    def port(self, name: str) -> str:
        """Return the value that the engine is fed under this name, and write it if it is new."""
        if name not in self._ports:
            self._graph.scope = name
            port, _, extra = name.partition(":")
            self._ports[name] = self._make(self._fields[port], extra)
        return self._ports[name]

    def metadata(self) -> FileMetadata:
        """Return what the file's metadata says of the inputs that have been written."""
        return {"inputs": self.inputs.metadata()}

    def _sample(self, raw: RawInput, shape: tuple[int, ...], random: np.random.Generator) -> NDArray[Any]:
        assert raw.form is not None
        return raw.form.sample(shape, random, may_be_blank=True)

    def samples(self, count: int, seed: int) -> Arrays:
        """Make up `count` samples for the file's inputs, with blanks and unknown categories among them."""
        random = np.random.default_rng([count, seed])
        return {raw.name: self._sample(raw, (count, *raw.shape[1:]), random) for raw in self.inputs.raw}

    def _encoded_parts(self, inputs: list[RawInput], samples: Arrays) -> dict[str, list[Any]]:
        parts = defaultdict(list)
        for raw in inputs:
            if raw.form:
                parts[raw.port].append(raw.form.encoded(samples[raw.name]))
        return parts

    def engine_feeds(self, samples: Arrays) -> Arrays:
        """Encode such samples as the engine takes them, by port."""
        encoded = self._encoded_parts(self.inputs.raw, samples)
        feeds = {port: np.concatenate(parts, axis=-1) for port, parts in encoded.items()}
        for field in self._schema.inputs:
            if field.has_lengths and field.port in feeds:
                feeds[f"{field.port}:lengths"] = field.input_steps[0].lengths(feeds[field.port])
        return feeds

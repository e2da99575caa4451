"""Fitted preprocessing as ONNX operators, from an input for each raw column."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

from ....engine.graph import BATCH, Shape
from ...runtime.schema import Field, Schema
from ...runtime.steps import Step
from .graph_builder import OnnxGraphBuilder
from .input_forms import OnnxForm, form_for, joined


@dataclass(frozen=True)
class RawInput:
    """An input of the file, which feeds the engine's `port`."""

    name: str
    port: str
    form: OnnxForm[Any] | None
    shape: Shape
    role: Literal["column", "filled", "season", "deviation"] = "column"

    def described(self) -> dict[str, Any]:
        """Return what the file's metadata holds on it."""
        return self.form.metadata() if self.form else {}


class Encoder:
    """Writes the inputs that a network's ports need, and their encoding. `raw` lists those written so far."""

    def __init__(self, graph: OnnxGraphBuilder, schema: Schema) -> None:
        self._graph, self._schema = graph, schema
        self._fields = {field.port: field for field in schema.fields}
        self._ports: dict[str, str] = {}
        self.raw: list[RawInput] = []

    def _input(self, raw: RawInput, dtype: type, about: str) -> str:
        name = self._graph.input(raw.name, dtype, raw.shape, about)
        self.raw.append(replace(raw, name=name))
        return name

    def _input_name(self, field: Field, step: Step) -> str:
        return step.column

    def _encode(self, field: Field, step: Step) -> str:
        form = form_for(step, self._schema)
        shape = (field.length,) if field.length else step.port_shape or ()
        raw = RawInput(self._input_name(field, step), field.port, form, (BATCH, *shape))
        self._graph.scope = x = self._input(raw, form.dtype, form.about())
        return form.write(self._graph, x)

    def _make(self, field: Field, extra: str) -> str:
        if extra == "lengths":
            return form_for(field.steps[0], self._schema).write_lengths(self._graph, self.port(field.port))
        return joined(self._graph, [self._encode(field, step) for step in field.steps])

    def port(self, name: str) -> str:
        """Return the value that the engine is fed under this name, and write it if it is new."""
        if name not in self._ports:
            self._graph.scope = name
            port, _, extra = name.partition(":")
            self._ports[name] = self._make(self._fields[port], extra)
        return self._ports[name]

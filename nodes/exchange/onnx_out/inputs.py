"""How raw columns enter an ONNX file: each as an input of its own or, in a plain file, side by side as float32."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ....engine.graph import Shape
from ...runtime.inputs.series import FILLED
from ...runtime.schema import Schema
from ...runtime.steps import Step
from ...runtime.wording import listed
from ..deployment import Arrays
from .graph_builder import OnnxGraphBuilder
from .input_forms import Facts, OnnxForm, form_for
from .plain_forms import PackedColumn, PlainForm, plain_form_for

_MAX_LISTED = 50
_RULES = {
    "number": "A number is as in the table, less its offset.",
    "category": "A category is its index among the categories, or -1 if it is unknown.",
    "days": "A time is whole days since 1970, and then seconds since midnight.",
    "flag": "A flag is 1 where a target's value was filled in, and otherwise 0.",
}


@dataclass(frozen=True)
class RawInput:
    """A column that the file takes, which feeds the engine's `port`."""

    name: str
    port: str
    form: OnnxForm[Any] | None
    shape: Shape
    group: str
    """The input that it shares with other columns in a plain file."""
    role: Literal["column", "filled", "season", "deviation"] = "column"


class FileInputs:
    """Gives each column an input of its own, with the column's type. `raw` lists those that have been added."""

    precision: ClassVar[type] = np.float64
    """The type in which numbers are scaled."""

    def __init__(self, graph: OnnxGraphBuilder, schema: Schema) -> None:
        self._graph, self._schema = graph, schema
        self.raw: list[RawInput] = []

    def form(self, step: Step) -> OnnxForm[Any]:
        """Return the form that a column has in this file."""
        return form_for(step, self._schema)

    def add(self, raw: RawInput, dtype: type, about: str) -> str:
        """Add a column, and return the value that its form encodes."""
        name = self._graph.input(raw.name, dtype, raw.shape, about)
        self.raw.append(replace(raw, name=name))
        return name

    def add_feature(self, raw: RawInput, dtype: type, about: str) -> str:
        """Add a column that needs no encoding, and return its values with a last axis of 1."""
        return self._graph("Unsqueeze", self.add(raw, dtype, about), [-1])

    def finish(self) -> None:
        """Complete the inputs, once all columns have been added."""

    def feeds(self, samples: Arrays) -> Arrays:
        """Turn samples by column into the arrays that the file takes."""
        return samples

    def metadata(self) -> dict[str, Facts]:
        """Return what the file's metadata says of each input."""
        return {raw.name: raw.form.metadata() if raw.form else {} for raw in self.raw}

    def notices(self) -> list[str]:
        """Say what the file's user could not guess."""
        return []


def _places(raw: RawInput) -> list[PackedColumn]:
    return raw.form.packed() if isinstance(raw.form, PlainForm) else [{"column": FILLED, "holds": "flag"}]


def _place_text(place: PackedColumn) -> str:
    if offset := place.get("offset"):
        return f"{place['column']} minus {np.format_float_positional(offset, trim='-')}"
    return place["column"] if place["holds"] == "number" else f"{place['column']} ({place['holds']})"


class PlainInputs(FileInputs):
    """Takes float32 alone. Numbers, times and categories lie side by side on the last axis of their group's input."""

    precision = np.float32

    def __init__(self, graph: OnnxGraphBuilder, schema: Schema) -> None:
        super().__init__(graph, schema)
        self._names: dict[str, str] = {}
        """The name of each group's input."""
        self._columns: dict[str, list[PackedColumn]] = {}
        """By the name of such an input."""
        self._remarks: dict[str, str] = {}

    def form(self, step: Step) -> OnnxForm[Any]:
        return plain_form_for(step, self._schema)

    def add(self, raw: RawInput, dtype: type, about: str) -> str:
        if isinstance(raw.form, PlainForm) and not raw.form.packed():
            name = self._graph.input(raw.name, np.float32, raw.form.input_shape(raw.shape), about)
            self.raw.append(replace(raw, name=name))
            return name
        if raw.group not in self._names:
            self._names[raw.group] = self._graph.input(raw.group, np.float32, (*raw.shape, 1))
            self._columns[self._names[raw.group]] = []
        name, places = self._names[raw.group], _places(raw)
        columns = self._columns[name]
        columns += places
        if raw.role in ("season", "deviation"):
            self._remarks[name] = about
        self.raw.append(replace(raw, name=self._graph.name(f"{name}/{len(columns)}")))
        return self._graph.cut(name, len(raw.shape), len(columns) - len(places), len(columns))

    def add_feature(self, raw: RawInput, dtype: type, about: str) -> str:
        return self.add(raw, dtype, about)

    def finish(self) -> None:
        for name, columns in self._columns.items():
            kinds = {place["holds"] for place in columns}
            about = [
                self._remarks.get(name, ""),
                f"The last axis has the metadata's columns: {listed(map(_place_text, columns), _MAX_LISTED)}.",
                *(rule for kind, rule in _RULES.items() if kind in kinds),
                "NaN means missing.",
            ]
            self._graph.widen(name, len(columns), " ".join(filter(None, about)))

    def feeds(self, samples: Arrays) -> Arrays:
        parts = defaultdict[str, list[NDArray[Any]]](list)
        for raw in self.raw:
            values = samples[raw.name]
            given = raw.form.as_input(values) if isinstance(raw.form, PlainForm) else values[..., None]
            parts[self._names[raw.group] if _places(raw) else raw.name].append(given)
        return {name: np.ascontiguousarray(np.concatenate(own, axis=-1), np.float32) for name, own in parts.items()}

    def metadata(self) -> dict[str, Facts]:
        own = {raw.name: raw.form.metadata() for raw in self.raw if raw.form and not _places(raw)}
        return own | {name: {"columns": columns} for name, columns in self._columns.items()}

    def notices(self) -> list[str]:
        shifted = {_place_text(place): None for own in self._columns.values() for place in own if place.get("offset")}
        if not shifted:
            return []
        return [
            f"Some numbers have more digits than float32, so your program must give {listed(shifted, _MAX_LISTED)}."
        ]

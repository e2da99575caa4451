"""The form of each input kind in a plain ONNX file, which takes and computes nothing but float32."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NotRequired, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...runtime.inputs.categories import OneHot
from ...runtime.inputs.category_index import FIRST_CATEGORY, OTHER, CategoryIndex
from ...runtime.inputs.dates import CYCLES, Date
from ...runtime.inputs.images import Pixels
from ...runtime.inputs.ngrams import NGrams
from ...runtime.inputs.numbers import Scaled, ScaledNumber
from ...runtime.inputs.series import Calendar
from ...runtime.inputs.subwords import Subwords
from ...runtime.inputs.text import TextStep, Tokens
from ...runtime.labels import label_indices
from ...runtime.schema import Schema, steps_of
from ...runtime.steps import Step
from ..deployment import Unexportable
from .graph_builder import OnnxGraphBuilder
from .input_forms import Facts, OnnxForm, form_for, image_text, is_given, joined, without_blanks
from .writer import TO_PLANES, Planar

_Step = TypeVar("_Step", bound=Step)
_Time = TypeVar("_Time", Date, Calendar)
_Categories = TypeVar("_Categories", OneHot, CategoryIndex)

_EXACT_INTEGERS = 2**24
"""Up to here, float32 holds every whole number."""
_MAX_ROUNDING = 1e-3
"""How far float32 may round a column's numbers, in its standard deviations."""
_DAY = CYCLES["day"]


class PackedColumn(TypedDict):
    """What one place on the last axis of an input holds."""

    column: str
    holds: Literal["number", "category", "days", "seconds", "flag"]
    offset: NotRequired[float]
    categories: NotRequired[Sequence[str]]


@dataclass(frozen=True)
class PlainForm(OnnxForm[_Step]):
    """One column of a plain file. By default it has an input of its own, which is like that of its `regular` form."""

    dtype: ClassVar[type] = np.float32

    @cached_property
    def regular(self) -> OnnxForm[_Step]:
        """The column's form in a file that is not plain."""
        return form_for(self.step, self.schema)

    def packed(self) -> list[PackedColumn]:
        """List the places that it takes beside other columns. `write` then gets those, on a last axis."""
        return []

    def input_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return the shape of its own input, given that of a batch of its samples."""
        return shape

    def as_input(self, values: NDArray[Any]) -> NDArray[Any]:
        """Turn made-up samples into what the file takes, as a user's program would."""
        return values

    def about(self) -> str:
        return self.regular.about()

    def metadata(self) -> Facts:
        return self.regular.metadata()

    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        return self.regular.write(graph, x)

    def write_lengths(self, graph: OnnxGraphBuilder, encoded: str) -> str:
        return self.regular.write_lengths(graph, encoded)

    def sample(self, shape: tuple[int, ...], random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
        return self.regular.sample(shape, random, may_be_blank)

    def encoded(self, values: NDArray[Any]) -> NDArray[Any]:
        return self.regular.encoded(values)


def _standardized(graph: OnnxGraphBuilder, step: Scaled, x: str, offset: float) -> str:
    """Standardise values from which `offset` has been taken."""
    if step.fence and step.low is not None and step.high is not None:
        for comparison, limit, end in (("Less", step.fence[0], step.low), ("Greater", step.fence[1], step.high)):
            x = graph("Where", graph(comparison, x, float(limit - offset)), float(end - offset), x)
    mean = float(np.float32(step.mean - offset))
    scaled = graph("Div", graph("Sub", x, mean), float(step.scale))
    rounding = (step.mean - offset - mean) / step.scale
    return graph("Sub", scaled, rounding) if abs(rounding) > 1e-6 else scaled


def _with_blank_flag(graph: OnnxGraphBuilder, step: Scaled, features: str, x: str) -> str:
    """Replace the NaN among the features of the values `x`, and add their flag if the step has one."""
    flags = [graph("Where", is_given(graph, x), 0.0, 1.0)] if step.flags_blanks else []
    return joined(graph, [without_blanks(graph, features), *flags])


class _NumberForm(PlainForm[ScaledNumber]):
    @property
    def offset(self) -> float:
        """A round number near the mean, if float32 would blur the column's values. Otherwise 0."""
        step = self.step
        if abs(step.mean) / _EXACT_INTEGERS <= _MAX_ROUNDING * step.scale or step in steps_of(self.schema.targets):
            return 0.0
        return float(round(step.mean, -2 - math.floor(math.log10(step.scale))))

    def packed(self) -> list[PackedColumn]:
        return [{"column": self.step.column, "holds": "number", "offset": self.offset}]

    def as_input(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.expand_dims(values - self.offset, -1)

    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        return _with_blank_flag(graph, self.step, _standardized(graph, self.step, x, self.offset), x)

    def sample(self, shape: tuple[int, ...], random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
        given = (super().sample(shape, random, may_be_blank) - self.offset).astype(np.float32)
        return np.asarray(given.astype(np.float64) + self.offset)


class _TimeForm(PlainForm[_Time]):
    """A time comes as days and seconds, since float32 would round its seconds since 1970 to minutes."""

    def packed(self) -> list[PackedColumn]:
        return [{"column": self.step.column, "holds": "days"}, {"column": self.step.column, "holds": "seconds"}]

    def as_input(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.stack([np.floor(values / _DAY), values % _DAY], axis=-1)

    def sample(self, shape: tuple[int, ...], random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
        return super().sample(shape, random, may_be_blank).round()


def _waves(graph: OnnxGraphBuilder, days: str, seconds: str, periods: Sequence[float]) -> list[str]:
    """Whole turns go first. Each period is split into eighths of a day, whose multiples are exact, and a rest."""
    lengths = np.array(periods) / _DAY
    eighths = (lengths * 8).round() / 8
    turns = graph("Floor", graph("Div", days, lengths))
    left = graph("Sub", graph("Sub", days, graph("Mul", turns, eighths)), graph("Mul", turns, lengths - eighths))
    angles = graph("Mul", graph("Add", left, graph("Div", seconds, float(_DAY))), 2 * math.pi / lengths)
    return [graph("Sin", angles), graph("Cos", angles)]


class _DateForm(_TimeForm[Date]):
    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        days, seconds, middle = graph.cut(x, -1, 0, 1), graph.cut(x, -1, 1, 2), float(self.step.mean // _DAY)
        time = graph("Add", graph("Mul", graph("Sub", days, middle), float(_DAY)), seconds)
        parts = [
            _standardized(graph, self.step, time, middle * _DAY),
            *_waves(graph, days, seconds, [*CYCLES.values()]),
        ]
        return _with_blank_flag(graph, self.step, joined(graph, parts), time)


class _CalendarForm(_TimeForm[Calendar]):
    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        waves = _waves(graph, graph.cut(x, -1, 0, 1), graph.cut(x, -1, 1, 2), self.step.periods)
        return without_blanks(graph, joined(graph, waves))


class _CategoryForm(PlainForm[_Categories]):
    """A category comes as its index, with −1 for an unknown one and NaN for a blank."""

    def packed(self) -> list[PackedColumn]:
        return [{"column": self.step.column, "holds": "category", "categories": self.step.categories}]

    def as_input(self, values: NDArray[Any]) -> NDArray[Any]:
        places = label_indices(values.reshape(-1).tolist(), self.step.categories).reshape(values.shape)
        return np.where(values == "", np.nan, places)[..., None]


class _OneHotForm(_CategoryForm[OneHot]):
    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        step = self.step
        blank = len(step.categories) if step.flags_blanks else -1
        places = graph("Where", graph("Less", x, float(len(step.categories))), x, -1.0)
        places = graph("Where", is_given(graph, x), places, float(blank))
        return graph.cast(graph("Equal", places, np.arange(len(step.features), dtype=np.float32)), np.float32)


class _CategoryIndexForm(_CategoryForm[CategoryIndex]):
    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        _require_exact_ids(self.step)
        is_known = graph("And", graph("Greater", x, -0.5), graph("Less", x, float(len(self.step.categories))))
        indices = graph("Where", is_known, graph("Add", x, float(FIRST_CATEGORY)), float(OTHER))
        indices = graph("Where", is_given(graph, x), indices, float(self.step.blank_index))
        return graph.cast(graph("Squeeze", indices, [-1]), np.int64)


class _ImageForm(PlainForm[Pixels]):
    """The channels come first, as OpenCV's `blobFromImage` and most other runtimes have them."""

    def input_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(shape[axis] for axis in TO_PLANES)

    def as_input(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.transpose(TO_PLANES)

    def about(self) -> str:
        return image_text(self.step, "first")

    def metadata(self) -> Facts:
        return super().metadata() | {"layout": "channels_first"}

    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        return Planar(super().write(graph, x))


class _TextForm(PlainForm[TextStep]):
    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        _require_exact_ids(self.step)
        return graph.cast(x, np.int64)


def _require_exact_ids(step: TextStep | CategoryIndex) -> None:
    if step.size > _EXACT_INTEGERS:
        raise Unexportable(
            f'"{step.column}" has {step.size:,} ids, and float32 holds no more than {_EXACT_INTEGERS:,} exactly. '
            "Train with fewer, or export ONNX that is not plain."
        )


PLAIN_FORMS: dict[type, type[PlainForm[Any]]] = {
    ScaledNumber: _NumberForm,
    Date: _DateForm,
    OneHot: _OneHotForm,
    CategoryIndex: _CategoryIndexForm,
    NGrams: _TextForm,
    Tokens: _TextForm,
    Subwords: _TextForm,
    Pixels: _ImageForm,
    Calendar: _CalendarForm,
}
"""The plain form of each input kind. One whose regular form takes float32 needs none."""


def plain_form_for(step: Step, schema: Schema) -> PlainForm[Any]:
    """Return a step's plain form. Raises Unexportable if it has none."""
    regular = form_for(step, schema)
    if type(step) not in PLAIN_FORMS and regular.dtype is not np.float32:
        raise Unexportable(
            f'The {step.column_type} "{step.column}" cannot be given as float32, as a plain file needs. '
            "Train without that column, or export ONNX that is not plain."
        )
    return PLAIN_FORMS.get(type(step), PlainForm)(step, schema)

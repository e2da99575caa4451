"""The form of each input kind in an ONNX file: what the file takes, and the operators that encode it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...runtime.columns import Categorical
from ...runtime.encoding import encode
from ...runtime.inputs.categories import OneHot
from ...runtime.inputs.category_index import FIRST_CATEGORY, OTHER, CategoryIndex
from ...runtime.inputs.dates import CYCLES, Date
from ...runtime.inputs.images import Pixels
from ...runtime.inputs.ngrams import NGrams
from ...runtime.inputs.numbers import Scaled, ScaledNumber
from ...runtime.inputs.series import Calendar
from ...runtime.inputs.subwords import Subwords
from ...runtime.inputs.text import TOKEN, Tokens
from ...runtime.labels import label_indices, normalize_label
from ...runtime.parsing.cells import NO_CATEGORY
from ...runtime.schema import Schema
from ...runtime.steps import Step
from ..deployment import Unexportable
from ..ngram_code import NGRAM_CODE
from .graph_builder import OnnxGraphBuilder

Facts = dict[str, Any]
"""What a file's metadata says of one input or output, as JSON. Its keys depend on the kind."""

_Step = TypeVar("_Step", bound=Step)
_Categories = TypeVar("_Categories", OneHot, CategoryIndex)
_SECONDS = "Seconds since 1970, with no time zone. NaN means missing."


@dataclass(frozen=True)
class OnnxForm(Generic[_Step]):
    """One column as an input of the file."""

    dtype: ClassVar[type] = np.float64

    step: _Step
    schema: Schema

    def about(self) -> str:
        """Tell the file's user what to feed."""
        raise NotImplementedError

    def metadata(self) -> Facts:
        """Return what the file's metadata holds on this input."""
        return asdict(self.step)

    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        """Write the operators that encode the input `x`, and return their result."""
        raise NotImplementedError

    def write_lengths(self, graph: OnnxGraphBuilder, encoded: str) -> str:
        """Write the operators that find each sample's length. Only a kind that has lengths is asked."""
        raise NotImplementedError

    def sample(self, shape: tuple[int, ...], random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
        """Make up values for checking the file."""
        raise NotImplementedError

    def encoded(self, values: NDArray[Any]) -> NDArray[Any]:
        """Encode such values as the runtime does, for the engine's side of the check."""
        if self.step.port_shape is not None:
            return self.step.encode(values, np.float64)
        column = Categorical.of(values.flat) if values.dtype == object else values.reshape(-1)
        return encode([self.step], {self.step.column: column}, np.float64).reshape(*values.shape, -1)


def with_double(graph: OnnxGraphBuilder, operator: str, x: str, values: object, **attributes: int) -> str:
    """Write an operator whose second operand is a float64 constant."""
    return graph(operator, x, graph.constant(values, np.float64), **attributes)


def is_given(graph: OnnxGraphBuilder, x: str) -> str:
    """Mark the values that are not NaN. OpenCV 4 has no IsNaN."""
    return graph("Equal", x, x)


def without_blanks(graph: OnnxGraphBuilder, x: str) -> str:
    """Replace NaN by 0."""
    return graph("Where", is_given(graph, x), x, 0.0)


def joined(graph: OnnxGraphBuilder, parts: Sequence[str]) -> str:
    """Put values side by side, on their last axis."""
    return parts[0] if len(parts) == 1 else graph("Concat", *parts, axis=-1)


def _waves(graph: OnnxGraphBuilder, seconds: str, periods: Sequence[float]) -> list[str]:
    """Whole turns go first, while there are digits enough."""
    turns = with_double(graph, "Div", with_double(graph, "Mod", seconds, periods, fmod=1), periods)
    angles = graph("Mul", graph.cast(turns, np.float32), 2 * math.pi)
    return [graph("Sin", angles), graph("Cos", angles)]


class _ScaledForm(OnnxForm[Scaled]):
    def about(self) -> str:
        return _SECONDS if isinstance(self.step, Date) else "Raw numbers, as in the table. NaN means missing."

    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        step = self.step
        limited = x = graph("Unsqueeze", x, [-1])
        if step.fence:
            for comparison, limit, end in (("Less", step.fence[0], step.low), ("Greater", step.fence[1], step.high)):
                is_beyond = with_double(graph, comparison, limited, limit)
                limited = graph("Where", is_beyond, graph.constant(end, np.float64), limited)
        centred = with_double(graph, "Sub", limited, step.mean)
        parts = [graph.cast(with_double(graph, "Div", centred, step.scale), np.float32)]
        if isinstance(step, Date):
            parts += _waves(graph, x, list(CYCLES.values()))
        if step.flags_blanks:
            parts.append(graph.cast(graph("IsNaN", x), np.float32))
        return without_blanks(graph, joined(graph, parts))

    def sample(self, shape: tuple[int, ...], random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
        is_blank = may_be_blank & (random.random(shape) < 0.15)
        return np.where(is_blank, np.nan, random.normal(self.step.mean, self.step.scale, shape))


class _CalendarForm(OnnxForm[Calendar]):
    def about(self) -> str:
        return _SECONDS

    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        return without_blanks(graph, joined(graph, _waves(graph, graph("Unsqueeze", x, [-1]), self.step.periods)))

    def sample(self, shape: tuple[int, ...], random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
        return random.uniform(1e9, 2e9, shape).round()


class _CategoryForm(OnnxForm[_Categories]):
    """The base of the forms that take categories as strings."""

    dtype = object
    unknown_rule: ClassVar[str]

    def about(self) -> str:
        blank = "An empty text" if "NA" in self.step.categories else "An empty text or NA"
        return f"Categories as text. {blank} means missing, and an unknown category {self.unknown_rule}."

    def _blank_markers(self) -> list[str]:
        """List the texts that the table reader takes for a blank category. ONNX compares texts with their case."""
        markers: list[str] = []
        for marker in NO_CATEGORY:
            markers += map("".join, itertools.product(*zip(marker, marker.upper(), strict=True)))
        for marker in self.schema.layout.missing_for(self.step.column) if self.schema.layout else ():
            markers += marker, marker.lower(), marker.upper(), marker.title()
        labels = self.schema.layout.style_of(self.step.column).labels if self.schema.layout else ()
        return [marker for marker in markers if marker not in labels]

    def _write_places(self, graph: OnnxGraphBuilder, x: str, blank: int) -> str:
        """Find each string's place among the categories. A blank gets `blank`, and an unknown one -1."""
        names = self.step.categories
        spellings = [one for name in names for one in (name, normalize_label(name), name.upper(), name.title())]
        known = dict(zip(spellings, label_indices(spellings, names).tolist(), strict=True))
        for place, name in enumerate(names):
            if name.removeprefix("-").isdecimal():  # The table reader takes 3.0 for the category 3.
                known.setdefault(f"{name}.0", place)
        known |= dict.fromkeys(self._blank_markers(), blank)
        keys, values = list(known), list(known.values())
        return graph("LabelEncoder", x, domain="ai.onnx.ml", keys_strings=keys, values_int64s=values)

    def sample(self, shape: tuple[int, ...], random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
        return np.asarray(random.choice(np.array([*self.step.categories, "", "never seen"], object), shape))


class _OneHotForm(_CategoryForm[OneHot]):
    unknown_rule = "is encoded as all zeros"

    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        blank = len(self.step.categories) if self.step.flags_blanks else -1
        places = self._write_places(graph, graph("Unsqueeze", x, [-1]), blank)
        return graph.cast(graph("Equal", places, np.arange(len(self.step.features))), np.float32)


class _CategoryIndexForm(_CategoryForm[CategoryIndex]):
    unknown_rule = "gets the vector of the rare ones"

    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        places = self._write_places(graph, x, len(self.step.categories))
        indices = graph("Where", graph("Less", places, 0), OTHER, graph("Add", places, FIRST_CATEGORY))
        return graph("Where", graph("Equal", indices, self.step.size), self.step.blank_index, indices)

    def sample(self, shape: tuple[int, ...], random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
        unusual = random.choice(np.array(["", "never seen"], object), shape)
        return np.where(random.random(shape) < 0.25, unusual, super().sample(shape, random, may_be_blank))

    def encoded(self, values: NDArray[Any]) -> NDArray[Any]:
        return self.step.encode(values.tolist(), np.int32)


def image_text(step: Pixels, channels_come: Literal["first", "last"]) -> str:
    """Tell a file's user how to make its input from an image."""
    height, width, channels = step.shape
    sizes = f"{channels}×{height}×{width}" if channels_come == "first" else f"{height}×{width}×{channels}"
    how = {"crop": "scale it to cover that and crop the middle", "pad": "scale it to fit and centre it on black"}
    pixels = "the values of the files" if step.has_own_unit else f"pixels from 0 to {step.white:g}"
    bands = " and keep its bands in their order"
    if channels in (1, 3):
        bands = f", put transparent areas on white, and make it {'grey' if channels == 1 else 'RGB'}"
    return (
        f"Images of {sizes}, channels {channels_come}, with {pixels}. "
        f"Turn a file upright by its EXIF tag{bands}. "
        f"For another size, {how.get(step.fit, 'stretch it')}, with Pillow's bilinear filter."
    )


class _ImageForm(OnnxForm[Pixels]):
    dtype = np.float32

    def about(self) -> str:
        return image_text(self.step, "last")

    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        return graph("Div", graph("Sub", x, float(self.step.mean)), float(self.step.scale))

    def sample(self, shape: tuple[int, ...], random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
        return random.normal(self.step.mean, self.step.scale, shape).astype(np.float32)


class _TextForm(OnnxForm[Tokens]):
    """The file takes token ids, since ONNX has no operator for our tokenizer."""

    dtype = np.int64

    def about(self) -> str:
        cut = (
            "The tokens are what the pattern in the metadata finds. "
            "A number that is not listed counts as <N digits>, with N at most 12."
            if self.step.unit == "words"
            else "The tokens are the characters, with white space stripped and each run of it as one space. "
            "A digit that is not listed counts as <1 digits>."
        )
        case = ", case-folded" if self.step.lowercase else ""
        return (
            f"The first {self.step.length} tokens of a text in NFKC form with ’ as '{case}: 2 + the index in the "
            f"metadata's vocabulary, or 1 if unknown, then 0 as padding. {cut}"
        )

    def metadata(self) -> Facts:
        return super().metadata() | ({"pattern": TOKEN.pattern} if self.step.unit == "words" else {})

    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        return x

    def write_lengths(self, graph: OnnxGraphBuilder, encoded: str) -> str:
        is_token = graph("Min", graph.cast(encoded, np.float32), 1.0)
        return graph.cast(graph("Max", graph("ReduceSum", is_token, [1], keepdims=0), 1.0), np.int64)

    def sample(self, shape: tuple[int, ...], random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
        within = np.arange(self.step.length) < random.integers(0, self.step.length + 1, (shape[0], 1))
        return np.asarray(random.integers(1, self.step.size, shape) * within)

    def encoded(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.astype(np.int32)


class _NGramForm(_TextForm):
    """The file takes the ids of n-grams, and holds the code that finds them in its metadata."""

    def about(self) -> str:
        return (
            f"The ids of up to {self.step.length} of a text's n-grams, then 0 as padding. In this input's metadata, "
            "python is the source of a function encode(texts, step) that gives them. Its step is that metadata."
        )

    def metadata(self) -> Facts:
        return super().metadata() | {"python": NGRAM_CODE}


class _SubwordForm(OnnxForm[Subwords]):
    """The file takes the tokenizer's own ids, and holds the tokenizer in its metadata."""

    dtype = np.int64

    def about(self) -> str:
        return (
            f"The ids of a text's first {self.step.length} tokens, then {self.step.padding} as padding. The metadata's "
            "tokenizer gives just these: it is a tokenizer.json for the tokenizers library."
        )

    def metadata(self) -> Facts:
        facts = {name: getattr(self.step, name) for name in ("column", "step", "length", "size", "padding")}
        return facts | {"tokenizer": self.step.standalone_tokenizer()}

    def write(self, graph: OnnxGraphBuilder, x: str) -> str:
        return x

    def write_lengths(self, graph: OnnxGraphBuilder, encoded: str) -> str:
        is_padding = graph("Equal", graph.cast(encoded, np.float32), float(self.step.padding))
        places = graph("Where", is_padding, 1.0, np.arange(self.step.length) + 1.0)
        return graph.cast(graph("ReduceMax", places, [1], keepdims=0), np.int64)

    def sample(self, shape: tuple[int, ...], random: np.random.Generator, may_be_blank: bool) -> NDArray[Any]:
        within = np.arange(self.step.length) < random.integers(0, self.step.length + 1, (shape[0], 1))
        return np.where(within, random.integers(self.step.size, size=shape), self.step.padding)

    def encoded(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.astype(np.int32)


FORMS: dict[type, type[OnnxForm[Any]]] = {
    ScaledNumber: _ScaledForm,
    Date: _ScaledForm,
    OneHot: _OneHotForm,
    CategoryIndex: _CategoryIndexForm,
    NGrams: _NGramForm,
    Tokens: _TextForm,
    Subwords: _SubwordForm,
    Pixels: _ImageForm,
    Calendar: _CalendarForm,
}
"""The form of each input kind. A series has its columns' forms, and that of its calendar."""


def form_for(step: Step, schema: Schema) -> OnnxForm[Any]:
    """Return a step's form. Raises Unexportable for the step of a target."""
    if type(step) not in FORMS:
        raise Unexportable(f'The prediction depends on the target "{step.column}". Connect only inputs to the network.')
    return FORMS[type(step)](step, schema)

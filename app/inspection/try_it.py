"""A sample that the user has typed, drawn or dropped."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...engine.errors import GradwireError
from ...engine.graph import random
from ...nodes.data import PreparedData
from ...nodes.numerals import number_text
from ...nodes.runtime.columns import Columns
from ...nodes.runtime.encoding import encode, encode_field
from ...nodes.runtime.images import decoding
from ...nodes.runtime.inputs.base import InputStep
from ...nodes.runtime.inputs.categories import OneHot
from ...nodes.runtime.inputs.category_index import CategoryIndex
from ...nodes.runtime.inputs.files import FileStep
from ...nodes.runtime.inputs.numbers import Scaled, ScaledNumber
from ...nodes.runtime.new_rows.cell_checks import read_column
from ...nodes.runtime.predictor.memory_rows import InMemoryTable
from ...nodes.runtime.predictor.request import PredictionRequest
from ...nodes.runtime.row_warnings import RowWarning
from ...nodes.runtime.sample_kinds.registry import sample_kind
from ...nodes.runtime.samples import Batch
from ...nodes.runtime.schema import Field, Schema
from ...nodes.runtime.tables.options import ReadOptions
from .placeholder import is_placeholder
from .sketches import ImageStyle, Strokes

_STUDIED_IMAGES, _SKETCH_SIDE = 200, 336
_LONGEST_MENU = 200
_OVERFLOWING_DEVIATIONS = 1e9
"""A typed value that lies further from the mean is refused."""


@dataclass(frozen=True)
class UserSample:
    """What the user has entered in Try it. What it leaves out stays as in the watched sample."""

    cells: Mapping[str, str] = field(default_factory=dict)
    strokes: Strokes | None = None
    file: Path | None = None


@dataclass(frozen=True)
class EncodedSample:
    """One sample, as the network gets it."""

    batch: Batch
    words: tuple[str, ...] = ()
    """The tokens of its first text, as they were written."""
    unknown: tuple[int, ...] = ()
    """The places of those that the vocabulary lacks."""
    remark: str = ""
    """What the user should know about how it was read."""
    text: str = ""
    """Its first text, as it was written."""


def _choices(step: InputStep) -> tuple[str, ...] | None:
    """The categories to choose from. Embedded ones are typed instead, if they are too many for a menu."""
    if isinstance(step, CategoryIndex) and len(step.categories) <= _LONGEST_MENU:
        return tuple(sorted(step.categories))
    return step.categories if isinstance(step, OneHot) else None


@dataclass(frozen=True)
class InputForm:
    """The fields that Try it offers."""

    columns: dict[str, tuple[str, ...] | None]
    """Each with its categories, if it has any."""
    texts: tuple[str, ...]
    takes_image: bool

    @classmethod
    def of(cls, schema: Schema) -> InputForm | None:
        """Build the form for a schema. There is none unless a sample is one row."""
        if not sample_kind(schema).is_one_row:
            return None
        steps = [step for step in schema.input_steps if not isinstance(step, FileStep)]
        return cls(
            {step.column: _choices(step) for step in steps},
            tuple(one.column for one in schema.inputs if one.tokens),
            schema.images is not None,
        )


def _read_cells(cells: Mapping[str, str], typed: Collection[str], schema: Schema) -> tuple[Columns, str]:
    """Read a row as `predict` does, and give its first warning about the cells that were `typed`.

    The other cells are as a card shows them, and so already in the model's units.
    """
    steps = [step for step in schema.input_steps if step.column in cells and not isinstance(step, FileStep)]
    row: dict[str, str | float] = {step.column: cells[step.column] for step in steps}
    for step in steps:
        if isinstance(step, ScaledNumber) and step.column not in typed:
            row[step.column] = float(cells[step.column] or "nan")
    table = InMemoryTable(PredictionRequest(row, schema, schema.inputs, "float64", ReadOptions()))
    columns: Columns = {}
    warnings: list[RowWarning] = []
    for step in steps:
        name = step.column
        if name not in typed:
            columns[name] = table.values(name, step.column_type)
            continue
        if isinstance(step, Scaled):
            value = table.values(name, step.column_type).item()
            if name in table.unreadable:
                raise GradwireError(f'{name} needs {step.example}, not "{cells[name][:30]}". Or leave it blank.')
            if abs(value - step.mean) > _OVERFLOWING_DEVIATIONS * step.scale:
                mean = number_text(step.mean)
                raise GradwireError(f"{cells[name][:30]} is too large for {name}, whose training mean is {mean}.")
        warnings += read_column(table, step, schema, columns, "not predicted")
        warnings += step.check_blanks(table.blanks(name, step.column_type), "") + step.check(columns[name], "")
    return columns, warnings[0].text if warnings else ""


def _sketch(file: Path) -> NDArray[Any]:
    """Grey, whole, and in its own proportions."""
    image = Image.fromarray(decoding.thumbnail(file, _SKETCH_SIDE)).convert("L")
    width, height = (max(1, side * _SKETCH_SIDE // max(image.size)) for side in image.size)
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR), float)


class SampleEncoder:
    """Encodes validation rows with the changes that the user has made to them."""

    def __init__(self, data: PreparedData) -> None:
        self._data = data
        self._images = data.schema.images

    @cached_property
    def _image_style(self) -> ImageStyle:
        assert self._images is not None
        if is_placeholder(self._data) and (step := self._images.pixels):
            return ImageStyle.assumed(step)
        rows = random.permutation(0, "hand", len(self._data.train))[:_STUDIED_IMAGES]
        return ImageStyle.of(self._data.train.take(rows)[self._images.port])

    def _photo(self, file: Path, wanted: Field, dtype: Any) -> tuple[NDArray[Any], str]:
        step = wanted.pixels
        assert step is not None
        pixels, why = decoding.try_decode(file, decoding.form_of(step))
        if why:
            raise GradwireError(f"{file.name} cannot be read as an image for this network: {why}. Choose another file.")
        may_be_drawn = step.shape[2] in (1, 3) and not step.has_own_unit
        if may_be_drawn and (inverted := self._image_style.invert(_sketch(file))) is not None:
            return inverted.astype(dtype)[None], "Inverted to match the data"
        return encode([step], {step.column: pixels[None]}, dtype), ""

    def cells(self, row: int) -> dict[str, str]:
        """Return a validation row's cells as one would type them, without the eighth digit that float32 makes up."""
        cells, layout = dict(self._data.validation.card(row).facts), self._data.schema.layout
        mark = "," if layout and layout.decimal == "comma" else "."
        for step in (step for step in self._data.schema.input_steps if isinstance(step, ScaledNumber)):
            if "." in cells.get(step.column, ""):
                cells[step.column] = f"{float(cells[step.column]):.7g}".replace(".", mark)
        return cells

    def sample(self, row: int, attempt: UserSample | None = None) -> EncodedSample:
        """Encode a validation row with what the attempt changes. Raises GradwireError if that cannot be used."""
        samples, inputs, remark = self._data.validation, self._data.schema.inputs, ""
        batch, text = samples.take(np.array([row])), self._data.schema.text
        only_cells = is_placeholder(self._data)  # A placeholder's cells are not encoded yet.
        if not attempt and not text and not only_cells:
            return EncodedSample(batch)
        attempt = attempt or UserSample()
        cells = samples.card(row).facts | dict(attempt.cells)
        changed = cells if only_cells else attempt.cells
        if attempt.cells and all(one.tokens and not cells[one.column].strip() for one in inputs):
            raise GradwireError("Type some text to see a prediction.")
        edited = [one for one in inputs if not one.files and any(step.column in changed for step in one.steps)]
        columns, warning = _read_cells(cells, attempt.cells, self._data.schema) if edited else ({}, "")
        for one in inputs:
            dtype = batch[one.port].dtype
            if one is self._images and attempt.file:
                batch[one.port], remark = self._photo(attempt.file, one, dtype)
            elif one is self._images and attempt.strokes is not None:
                strokes = [stroke for stroke in attempt.strokes if stroke]
                batch[one.port] = self._image_style.draw(strokes).astype(dtype)[None]
            elif one in edited:
                batch |= encode_field(one, columns, dtype)
                remark = remark or warning
        if not text or not (step := text.tokens):
            return EncodedSample(batch, remark=remark)
        words = step.words(cells[text.column]) or [""]
        unknown = step.unknown_places(words, batch[text.port][0])
        return EncodedSample(batch, tuple(words), tuple(unknown), remark, cells[text.column])

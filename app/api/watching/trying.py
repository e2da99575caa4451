"""A sample that the user has typed, drawn or dropped."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.graph import draws
from ....nodes.data import Field, PreparedData, Schema
from ....nodes.data.batches import Batch
from ....nodes.data.images import decoding
from ....nodes.data.schema import AnyStep, Date, Number, OneHot, Pixels
from ....nodes.data.steps import Coded, encode, lengths_of
from ....nodes.data.tables.dates import parse_dates
from .drawing import Hand, Strokes

_STUDIED_IMAGES = 200


@dataclass(frozen=True)
class Attempt:
    """What it leaves out stays as in the watched sample."""

    cells: Mapping[str, str] = field(default_factory=dict)
    strokes: Strokes | None = None
    file: Path | None = None


@dataclass(frozen=True)
class Form:
    """What there is to fill in."""

    columns: dict[str, tuple[str, ...] | None]
    """Each with its categories, if it has any."""
    texts: tuple[str, ...]
    takes_image: bool

    @classmethod
    def of(cls, schema: Schema) -> Form | None:
        if schema.timeline:
            return None
        steps = [step for one in schema.inputs for step in one.steps if not isinstance(step, Pixels)]
        return cls(
            {step.column: step.categories if isinstance(step, OneHot) else None for step in steps},
            tuple(one.column for one in schema.inputs if one.tokens),
            any(one.pixels for one in schema.inputs),
        )


def _column(step: AnyStep, cell: str) -> Coded | NDArray[Any]:
    if not isinstance(step, Number | Date):
        return Coded.of([cell.strip()])
    if not cell.strip():
        return np.array([np.nan])
    try:
        value = parse_dates([cell.strip()], "day_first")[0] if isinstance(step, Date) else float(cell)
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        wanted = "a date such as 2024-03-25" if isinstance(step, Date) else "a number such as 1234.5"
        raise GradwireError(f'{step.column} needs {wanted}, not "{cell[:30]}". Or leave it blank.')
    return np.array([value])


class Encoder:
    def __init__(self, data: PreparedData) -> None:
        self._data = data
        self._images = next((one for one in data.schema.inputs if one.pixels), None)

    @cached_property
    def _hand(self) -> Hand:
        assert self._images is not None
        rows = draws.permutation(0, "hand", len(self._data.train))[:_STUDIED_IMAGES]
        return Hand.of(self._data.train.take(rows)[self._images.port])

    def _photo(self, file: Path, wanted: Field, dtype: Any) -> NDArray[Any]:
        step = wanted.pixels
        assert step is not None
        try:
            pixels = decoding.decode(
                file, decoding.Form(step.shape, step.fit, "uint16" if step.white == 65535 else "uint8")
            )
        except Exception as error:  # Pillow fails in many ways on a damaged file.
            raise GradwireError(f"{file.name} cannot be read as an image. Choose a PNG or JPEG file.") from error
        return encode([step.model_dump()], {step.column: pixels[None]}, dtype)

    def batch(self, attempt: Attempt, row: int) -> Batch:
        samples = self._data.validation
        batch, cells = samples.take(np.array([row])), samples.card(row).facts | dict(attempt.cells)
        for one in self._data.schema.inputs:
            dtype = batch[one.port].dtype
            if one is self._images and attempt.file:
                batch[one.port] = self._photo(attempt.file, one, dtype)
            elif one is self._images and attempt.strokes is not None:
                batch[one.port] = self._hand.draw([stroke for stroke in attempt.strokes if stroke]).astype(dtype)[None]
            elif not one.pixels and any(step.column in attempt.cells for step in one.steps):
                columns = {step.column: _column(step, cells[step.column]) for step in one.steps}
                batch[one.port] = encode([step.model_dump() for step in one.steps], columns, dtype)
                batch |= {f"{one.port}:lengths": lengths_of(batch[one.port])} if one.tokens else {}
        return batch

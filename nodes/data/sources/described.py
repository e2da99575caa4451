"""Inputs that are described and not read: what an imported network takes, before it has any data."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.inputs.images import Pixels
from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.inputs.tensors import Values
from ...runtime.schema import Field, Schema
from ...runtime.steps import Step
from ...storage.limits import MAX_SAMPLE_VALUES
from ..base_source import Preview, Source, numbered_port

Layout = Literal["channels_last", "channels_first"]
NumberType = Literal["float32", "float16", "float64", "uint8"]
PixelRange = Literal["unit", "signed", "raw"]

NO_DATA = (
    "The Input node describes what the network takes, and has no data to learn from. "
    "Drop a folder of images or a table on the window, or give --data."
)
_MAX_COLUMNS = 4096
_PIXELS: dict[PixelRange, dict[str, Any]] = {
    "unit": {"white": 1.0, "mean": 0.0, "scale": 1.0},
    "signed": {"white": 1.0, "mean": 0.5, "scale": 0.5},
    "raw": {"white": 255.0, "mean": 0.0, "scale": 1.0},
}


@dataclass(frozen=True)
class TensorConvention:
    """How another program names and lays out an input or an output. With no `batch_axis`, it is a single sample."""

    name: str
    sizes: tuple[int, ...]
    """Without the batch."""
    batch_axis: int | None = 0
    layout: Layout = "channels_last"
    dtype: str = "float32"

    @classmethod
    def parse(cls, name: str, shape: str, layout: str, dtype: str) -> TensorConvention:
        """Build a convention from the Input node's settings, with a shape such as N×3×224×224."""
        parts = [part for part in re.split(r"[x×,\s]+", shape) if part and part != "scalar"]
        sizes = [part for part in parts if part != "N"]
        if len(parts) - len(sizes) > 1 or len(parts) > 9 or not all(re.fullmatch(r"[1-9]\d{0,8}", s) for s in sizes):
            raise GradwireError(
                f'"{shape[:40]}" is not a valid shape. Write sizes with N for the batch, as in N×3×224×224.'
            )
        if math.prod(map(int, sizes)) > MAX_SAMPLE_VALUES:
            raise GradwireError(f"A sample of {shape} has over {MAX_SAMPLE_VALUES:,} values. Choose smaller sizes.")
        for value, choices in ((layout, get_args(Layout)), (dtype, get_args(NumberType))):
            if value not in choices:
                raise GradwireError(f'"{value[:40]}" must be one of {", ".join(choices)}.')
        first: Layout = "channels_first" if layout == "channels_first" else "channels_last"
        return cls(name, tuple(map(int, sizes)), parts.index("N") if "N" in parts else None, first, dtype)

    def with_batch(self, batch: Any) -> tuple[Any, ...]:
        """Return the sizes with `batch` in its place."""
        axis = self.batch_axis
        return self.sizes if axis is None else (*self.sizes[:axis], batch, *self.sizes[axis:])

    @property
    def text(self) -> str:
        """The shape as the settings have it."""
        return "×".join(map(str, self.with_batch("N"))) or "scalar"

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a sample on a wire."""
        return ((*self.sizes[1:], *self.sizes[:1]) if self.layout == "channels_first" else self.sizes) or (1,)

    def inward(self, values: NDArray[Any]) -> NDArray[Any]:
        """Convert an array from the other program's form to ours."""
        values = values[None] if self.batch_axis is None else np.moveaxis(values, self.batch_axis, 0)
        if self.layout == "channels_first":
            values = np.moveaxis(values, 1, -1)
        return values.reshape(len(values), *self.shape)

    def outward(self, values: NDArray[Any]) -> NDArray[Any]:
        """Convert an array from our form to the other program's."""
        if self.layout == "channels_first":
            values = np.moveaxis(values, -1, 1)
        values = values.reshape(len(values), *self.sizes)
        return values.reshape(self.sizes) if self.batch_axis is None else np.moveaxis(values, 0, self.batch_axis)


@dataclass(frozen=True, kw_only=True)
class DescribedSource(Source):
    """The source of an Input node, which has a schema and no rows."""

    validation: float = 0.0
    names: tuple[str, ...]
    shapes: tuple[str, ...]
    layouts: tuple[str, ...]
    types: tuple[str, ...]
    pixels: PixelRange

    @property
    def roles(self) -> object:
        return self.shapes, self.layouts, self.pixels

    def conventions(self) -> dict[str, TensorConvention]:
        """Parse the convention of each input, by port."""
        lists = self.names, self.shapes, self.layouts, self.types
        if len(set(map(len, lists))) > 1 or not self.names or len(set(self.names)) < len(self.names):
            raise GradwireError(
                "Each input needs a unique name, a shape, a layout and a type. Make the four lists equally long."
            )
        parsed = [TensorConvention.parse(*settings) for settings in zip(*lists, strict=True)]
        return {numbered_port("input", place): convention for place, convention in enumerate(parsed)}

    def _steps(self, one: TensorConvention) -> tuple[Step, ...]:
        if len(one.shape) == 3:
            return (Pixels(column=one.name, shape=(one.shape[0], one.shape[1], one.shape[2]), **_PIXELS[self.pixels]),)
        if len(one.shape) == len(self.names) == 1 and one.shape[0] <= _MAX_COLUMNS:
            return tuple(ScaledNumber(column=f"c{place + 1}", mean=0.0, scale=1.0) for place in range(one.shape[0]))
        return (Values(column=one.name, shape=one.shape),)

    def schema(self) -> Schema:
        """Build the schema that passes the described inputs on."""
        ports = self.conventions().items()
        return Schema(fields=tuple(Field(port=port, role="input", steps=self._steps(one)) for port, one in ports))

    def look(self, preview: Preview) -> None:
        preview.read_as = {one.name: f"{one.text} of {one.dtype}" for one in self.conventions().values()}

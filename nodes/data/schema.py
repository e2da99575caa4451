"""The fitted schema: what a source gives at each port, and the steps that make it from raw columns."""

from __future__ import annotations

from collections import Counter
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt

from .steps import CYCLES

MOST_CATEGORIES = 100


class _Frozen(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    pass


class Number(_Frozen, frozen=True):
    """(value − mean) / scale. A blank becomes the mean."""

    step: Literal["number"] = "number"
    column: str
    mean: float
    scale: PositiveFloat

    @classmethod
    def fit(cls, column: str, values: NDArray[Any]) -> Self:
        known = values[~np.isnan(values)]
        if not known.size or known.min() == known.max():
            return cls(column=column, mean=float(known[0]) if known.size else 0.0, scale=1.0)
        unit = float(np.abs(known).max())  # Squares of very large or small numbers would leave float64's range.
        return cls(column=column, mean=float((known / unit).mean()) * unit, scale=float((known / unit).std()) * unit)


class Date(_Frozen, frozen=True):
    """The standardised time, then sine and cosine of its place in the year, the week and the day. A blank is all 0."""

    step: Literal["date"] = "date"
    column: str
    mean: float
    scale: PositiveFloat

    @classmethod
    def fit(cls, column: str, values: NDArray[Any]) -> Self:
        return cls(**Number.fit(column, values).model_dump(exclude={"step"}))


class OneHot(_Frozen, frozen=True):
    """One feature for each category. A blank or unknown one sets none."""

    step: Literal["one_hot"] = "one_hot"
    column: str
    categories: tuple[str, ...]

    @classmethod
    def fit(cls, column: str, values: NDArray[Any]) -> Self:
        counts = Counter(values)
        commonest = sorted(counts.keys() - {""}, key=lambda name: (-counts[name], name))[:MOST_CATEGORIES]
        return cls(column=column, categories=tuple(sorted(commonest)))


class Pixels(_Frozen, frozen=True):
    """(pixel − mean) / scale, for images of one shape."""

    step: Literal["pixels"] = "pixels"
    column: str
    shape: tuple[PositiveInt, PositiveInt, PositiveInt]
    mean: float
    scale: PositiveFloat

    @classmethod
    def fit(cls, column: str, images: NDArray[Any]) -> Self:
        chunks = np.array_split(images.reshape(-1), 1 + images.size // 2**20)
        mean = sum(float(chunk.sum(dtype=np.float64)) for chunk in chunks) / images.size
        variance = sum(float(np.square(chunk - np.float64(mean)).sum()) for chunk in chunks) / images.size
        return cls(column=column, shape=images.shape[1:], mean=mean, scale=variance**0.5 or 1.0)


class ClassIndex(_Frozen, frozen=True):
    """A label's place among `classes`. `names` are for display; `shares` are of the training rows."""

    step: Literal["class_index"] = "class_index"
    column: str
    classes: tuple[str, ...] = pydantic.Field(min_length=2)
    names: tuple[str, ...]
    shares: tuple[float, ...]

    @pydantic.model_validator(mode="after")
    def _same_lengths(self) -> Self:
        if not len(self.classes) == len(self.names) == len(self.shares):
            raise ValueError("classes, names and shares differ in length")
        return self


Step = Annotated[Number | Date | OneHot | Pixels | ClassIndex, pydantic.Field(discriminator="step")]


class Field(_Frozen, frozen=True):
    port: str
    role: Literal["input", "target"]
    steps: tuple[Step, ...] = pydantic.Field(min_length=1)

    @property
    def shape(self) -> tuple[int, ...]:
        first = self.steps[0]
        if isinstance(first, Pixels):
            return first.shape
        if isinstance(first, ClassIndex):
            return ()
        return (len(self.feature_names),)

    @property
    def feature_names(self) -> list[str]:
        names = []
        for step in self.steps:
            if isinstance(step, OneHot):
                names += [f"{step.column} = {name}" for name in step.categories]
            else:
                cycles = [f"{step.column}, {wave} {cycle}" for wave in ("sin", "cos") for cycle in CYCLES]
                names += [step.column, *cycles] if isinstance(step, Date) else [step.column]
        return names

    @property
    def column(self) -> str:
        return self.steps[0].column

    @property
    def labels(self) -> ClassIndex | None:
        return self.steps[0] if isinstance(self.steps[0], ClassIndex) else None

    @property
    def number(self) -> Number | None:
        """The scaling of a numeric target."""
        return self.steps[0] if self.role == "target" and isinstance(self.steps[0], Number) else None


class TableLayout(_Frozen, frozen=True):
    """How the training table was written. It settles what a few new rows cannot show."""

    header: bool
    columns: PositiveInt
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day_first", "month_first"] | None = None
    missing: tuple[str, ...] = ()
    encoding: str = ""
    separator: str = ""


class Schema(_Frozen, frozen=True):
    fields: tuple[Field, ...] = pydantic.Field(min_length=1)
    layout: TableLayout | None = None

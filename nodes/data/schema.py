"""The fitted schema: what a source gives at each port, and the steps that make it from raw columns."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from .steps import CYCLES, FIRST_TOKEN

Fit = Literal["crop", "pad", "stretch"]
TokenUnit = Literal["words", "characters"]
Scaling = Literal["training", "window"]
Role = Literal["input", "target", "weight"]


def _at_least(count: int) -> Any:
    return pydantic.Field(min_length=count)


class _Frozen(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    pass


class _Step(_Frozen, frozen=True):
    column: str

    @property
    def features(self) -> list[str]:
        return [self.column]


class _Input(_Step, frozen=True):
    step: str  # Declared here to keep its place among the keys, on which the fingerprints of stored runs depend.
    flags_blanks: bool = False
    """Whether a last feature is 1 where the cell is blank."""
    had_blanks: bool | None = None
    """Whether a training row was blank here. None if that is not known."""

    @property
    def blank_features(self) -> list[str]:
        return [f"{self.column} is blank"] if self.flags_blanks else []


class Scaled(_Input, frozen=True):
    mean: float
    scale: PositiveFloat
    low: float | None = None
    high: float | None = None
    """The range of the training values, without outliers. None if it is not known."""
    fence: tuple[float, float] | None = None
    """A value outside these limits is an outlier, and counts as `low` or `high`."""

    @pydantic.model_validator(mode="after")
    def _has_range(self) -> Self:
        if self.fence and (self.low is None or self.high is None):
            raise ValueError("a fence needs low and high")
        return self


class Number(Scaled, frozen=True):
    """(value − mean) / scale. A blank becomes the mean."""

    step: Literal["number"] = "number"

    @property
    def features(self) -> list[str]:
        return [self.column, *self.blank_features]


class Weight(_Step, frozen=True):
    """value / mean. A blank becomes 1."""

    step: Literal["weight"] = "weight"
    mean: PositiveFloat


class Date(Scaled, frozen=True):
    """The standardised time, then sine and cosine of its place in the year, the week and the day. A blank is all 0."""

    step: Literal["date"] = "date"

    @property
    def features(self) -> list[str]:
        waves = [f"{self.column}, {wave} {cycle}" for wave in ("sin", "cos") for cycle in CYCLES]
        return [self.column, *waves, *self.blank_features]


class Calendar(_Step, frozen=True):
    """Sine and cosine of a time's place in each cycle, and in each half of it."""

    step: Literal["calendar"] = "calendar"
    cycles: tuple[Literal["year", "week", "day"], ...] = _at_least(1)

    @property
    def features(self) -> list[str]:
        return [f"{wave} {part}{cycle}" for wave in ("sin", "cos") for cycle in self.cycles for part in ("", "half ")]


class OneHot(_Input, frozen=True):
    """One feature for each category. A blank or unknown one sets none."""

    step: Literal["one_hot"] = "one_hot"
    categories: tuple[str, ...]

    @property
    def features(self) -> list[str]:
        return [*(f"{self.column} = {name}" for name in self.categories), *self.blank_features]


class Tokens(_Step, frozen=True):
    """A text's first `length` tokens, as 0 for padding, 1 for an unknown one, and from 2 on the vocabulary."""

    step: Literal["tokens"] = "tokens"
    unit: TokenUnit
    lowercase: bool
    length: PositiveInt
    vocabulary: tuple[str, ...]

    @property
    def size(self) -> int:
        return FIRST_TOKEN + len(self.vocabulary)


class Pixels(_Step, frozen=True):
    """(pixel − mean) / scale, where `white` is the brightest pixel. Files are first brought to the shape."""

    step: Literal["pixels"] = "pixels"
    shape: tuple[PositiveInt, PositiveInt, PositiveInt]
    mean: float
    scale: PositiveFloat
    fit: Fit = "crop"
    white: PositiveFloat = 255


class Values(_Step, frozen=True):
    """Numbers of this shape, as they are."""

    step: Literal["values"] = "values"
    shape: tuple[PositiveInt, ...] = _at_least(1)


class Classes(_Step, frozen=True):
    """`names` are for display; `shares` are of the training rows."""

    classes: tuple[str, ...] = _at_least(1)
    names: tuple[str, ...]
    shares: tuple[float, ...]

    @pydantic.model_validator(mode="after")
    def _same_lengths(self) -> Self:
        if not len(self.classes) == len(self.names) == len(self.shares):
            raise ValueError("classes, names and shares differ in length")
        return self


class ClassIndex(Classes, frozen=True):
    """A label's place among `classes`."""

    step: Literal["class_index"] = "class_index"
    classes: tuple[str, ...] = _at_least(2)


class Mask(Classes, frozen=True):
    """Each pixel's place among `values`. A `soft` mask is grey, and has class 1 from 128 on."""

    step: Literal["mask"] = "mask"
    shape: tuple[PositiveInt, PositiveInt]
    values: tuple[int, ...] = _at_least(2)
    soft: bool = False


class Labels(Classes, frozen=True):
    """For each of `classes`, 1 if the cell names it and else 0."""

    step: Literal["labels"] = "labels"

    @property
    def features(self) -> list[str]:
        return list(self.names)


AnyStep = Number | Weight | Date | Calendar | OneHot | Tokens | Pixels | Values | ClassIndex | Mask | Labels
Step = Annotated[AnyStep, pydantic.Field(discriminator="step")]


class Field(_Frozen, frozen=True):
    port: str
    role: Role
    steps: tuple[Step, ...]
    length: PositiveInt | None = None
    """For a series, the steps of time in a window."""
    derived: tuple[str, ...] = ()
    """Further features, which come from the window and not from a column."""
    never_negative: tuple[str, ...] = ()
    """A series' targets that are never below 0 in training, as counts are. Their forecasts are not either."""

    @pydantic.model_validator(mode="after")
    def _has_features(self) -> Self:
        if not self.steps and not self.derived:
            raise ValueError("a field needs a step")
        return self

    @property
    def first(self) -> AnyStep | None:
        return self.steps[0] if self.steps else None

    @property
    def shape(self) -> tuple[int, ...]:
        first = self.first
        if isinstance(first, Pixels | Mask | Values):
            return first.shape
        if isinstance(first, ClassIndex | Weight):
            return ()
        if isinstance(first, Tokens):
            return (first.length,)
        return (self.length, len(self.feature_names)) if self.length else (len(self.feature_names),)

    @property
    def feature_names(self) -> list[str]:
        return [*(name for step in self.steps for name in step.features), *self.derived]

    @property
    def column(self) -> str:
        return self.steps[0].column

    @property
    def labels(self) -> ClassIndex | Mask | None:
        """The classes, of which each row or pixel has one."""
        return self.first if isinstance(self.first, ClassIndex | Mask) else None

    @property
    def label_shares(self) -> tuple[float, ...]:
        """For a target of which a row may have several labels."""
        return tuple(share for step in self.steps if isinstance(step, Labels) for share in step.shares)

    @property
    def number(self) -> Number | None:
        """The scaling of a numeric target."""
        return self.first if self.role == "target" and isinstance(self.first, Number) else None

    @property
    def tokens(self) -> Tokens | None:
        return self.first if isinstance(self.first, Tokens) else None

    @property
    def pixels(self) -> Pixels | None:
        return self.first if isinstance(self.first, Pixels) else None


class TableLayout(_Frozen, frozen=True):
    """How the training table was written. It settles what a few new rows cannot show."""

    header: bool
    columns: PositiveInt
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day_first", "month_first"] | None = None
    missing: tuple[str, ...] = ()
    encoding: str = ""
    separator: str = ""
    ids: tuple[str, ...] = ()
    """The columns that name the rows."""
    group: str = ""
    """The column whose rows stay on one side of a split."""
    time: tuple[str | tuple[str, ...], Literal["date", "number"]] | None = None
    """The column by which the rows were split in time, or the several that make a date, and its type."""
    percentages: tuple[str, ...] | None = None
    """The columns whose numbers had a percent sign. None if that is not known."""


class Clock(_Frozen, frozen=True):
    """How far apart a series' rows lie. Weekdays pass over weekends; numbers are times that are no dates."""

    unit: Literal["seconds", "weekdays", "months", "numbers"]
    step: PositiveFloat


class Timeline(_Frozen, frozen=True):
    """How a series' rows become windows."""

    time: tuple[str, ...] = _at_least(1)
    series: tuple[str, ...]
    clock: Clock
    past: PositiveInt
    horizon: PositiveInt
    season: PositiveInt
    longest_gap: NonNegativeInt
    scaling: Scaling


class Schema(_Frozen, frozen=True):
    fields: tuple[Field, ...] = _at_least(1)
    layout: TableLayout | None = None
    timeline: Timeline | None = None

    @property
    def inputs(self) -> list[Field]:
        return [field for field in self.fields if field.role == "input"]

    @property
    def targets(self) -> list[Field]:
        return [field for field in self.fields if field.role == "target"]

    def step_for(self, column: str) -> AnyStep | None:
        return next((step for field in self.fields for step in field.steps if step.column == column), None)

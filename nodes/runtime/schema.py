"""The fitted schema: what a source gives at each port, and the steps that make it from raw columns.

These are plain records, which files store as `dataclasses.asdict` gives them. The fingerprints of stored runs depend on
the order of their fields, and on a float field never holding an int.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from .columns import ColumnType

CYCLES = {"year": 365.2425 * 86400, "week": 7 * 86400, "day": 86400}
"""The calendar's cycles, in seconds."""
PADDING, UNKNOWN, FIRST_TOKEN = 0, 1, 2
"""Token ids. Those of the vocabulary start at the last."""

Fit = Literal["crop", "pad", "stretch"]
TokenUnit = Literal["words", "characters"]
Scaling = Literal["training", "window"]
Role = Literal["input", "target", "weight"]


@dataclass(frozen=True, kw_only=True)
class _Step:
    column: str

    @property
    def features(self) -> list[str]:
        return [self.column]


@dataclass(frozen=True, kw_only=True)
class _Input(_Step):
    step: str  # Declared here to keep its place among the keys, on which the fingerprints of stored runs depend.
    flags_blanks: bool = False
    """Whether a last feature is 1 where the cell is blank."""
    had_blanks: bool | None = None
    """Whether a training row was blank here. None if that is not known."""

    @property
    def blank_features(self) -> list[str]:
        return [f"{self.column} is blank"] if self.flags_blanks else []


@dataclass(frozen=True, kw_only=True)
class Scaled(_Input):
    mean: float
    scale: float
    low: float | None = None
    high: float | None = None
    """The range of the training values, without outliers. None if it is not known."""
    fence: tuple[float, float] | None = None
    """A value outside these limits is an outlier, and counts as `low` or `high`."""


@dataclass(frozen=True, kw_only=True)
class Number(Scaled):
    """(value − mean) / scale. A blank becomes the mean."""

    step: Literal["number"] = "number"

    @property
    def features(self) -> list[str]:
        return [self.column, *self.blank_features]


@dataclass(frozen=True, kw_only=True)
class Weight(_Step):
    """value / mean. A blank becomes 1."""

    step: Literal["weight"] = "weight"
    mean: float


@dataclass(frozen=True, kw_only=True)
class Date(Scaled):
    """The standardised time, then sine and cosine of its place in the year, the week and the day. A blank is all 0."""

    step: Literal["date"] = "date"

    @property
    def features(self) -> list[str]:
        waves = [f"{self.column}, {wave} {cycle}" for wave in ("sin", "cos") for cycle in CYCLES]
        return [self.column, *waves, *self.blank_features]


@dataclass(frozen=True, kw_only=True)
class Calendar(_Step):
    """Sine and cosine of a time's place in each cycle, and in each half of it."""

    step: Literal["calendar"] = "calendar"
    cycles: tuple[Literal["year", "week", "day"], ...]

    @property
    def features(self) -> list[str]:
        return [f"{wave} {part}{cycle}" for wave in ("sin", "cos") for cycle in self.cycles for part in ("", "half ")]


@dataclass(frozen=True, kw_only=True)
class OneHot(_Input):
    """One feature for each category. A blank or unknown one sets none."""

    step: Literal["one_hot"] = "one_hot"
    categories: tuple[str, ...]

    @property
    def features(self) -> list[str]:
        return [*(f"{self.column} = {name}" for name in self.categories), *self.blank_features]


@dataclass(frozen=True, kw_only=True)
class Tokens(_Step):
    """A text's first `length` tokens, as 0 for padding, 1 for an unknown one, and from 2 on the vocabulary."""

    step: Literal["tokens"] = "tokens"
    unit: TokenUnit
    lowercase: bool
    length: int
    vocabulary: tuple[str, ...]

    @property
    def size(self) -> int:
        return FIRST_TOKEN + len(self.vocabulary)


@dataclass(frozen=True, kw_only=True)
class Pixels(_Step):
    """(pixel − mean) / scale, where `white` is the brightest pixel. Files are first brought to the shape."""

    step: Literal["pixels"] = "pixels"
    shape: tuple[int, int, int]
    mean: float
    scale: float
    fit: Fit = "crop"
    white: float = 255.0


@dataclass(frozen=True, kw_only=True)
class Values(_Step):
    """Numbers of this shape, as they are."""

    step: Literal["values"] = "values"
    shape: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Classes(_Step):
    """`names` are for display; `shares` are of the training rows."""

    classes: tuple[str, ...]
    names: tuple[str, ...]
    shares: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class ClassIndex(Classes):
    """A label's place among `classes`."""

    step: Literal["class_index"] = "class_index"


@dataclass(frozen=True, kw_only=True)
class Mask(Classes):
    """Each pixel's place among `values`. A `soft` mask is grey, and has class 1 from 128 on."""

    step: Literal["mask"] = "mask"
    shape: tuple[int, int]
    values: tuple[int, ...]
    soft: bool = False


@dataclass(frozen=True, kw_only=True)
class Labels(Classes):
    """For each of `classes`, 1 if the cell names it and else 0."""

    step: Literal["labels"] = "labels"

    @property
    def features(self) -> list[str]:
        return list(self.names)


AnyStep = Number | Weight | Date | Calendar | OneHot | Tokens | Pixels | Values | ClassIndex | Mask | Labels


@dataclass(frozen=True, kw_only=True)
class Field:
    port: str
    role: Role
    steps: tuple[AnyStep, ...]
    length: int | None = None
    """For a series, the steps of time in a window."""
    derived: tuple[str, ...] = ()
    """Further features, which come from the window and not from a column."""
    never_negative: tuple[str, ...] = ()
    """A series' targets that are never below 0 in training, as counts are. Their forecasts are not either."""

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


@dataclass(frozen=True, kw_only=True)
class TableLayout:
    """How the training table was written. It settles what a few new rows cannot show."""

    header: bool
    columns: int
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


@dataclass(frozen=True, kw_only=True)
class Clock:
    """How far apart a series' rows lie. Weekdays pass over weekends; numbers are times that are no dates."""

    unit: Literal["seconds", "weekdays", "months", "numbers"]
    step: float


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """How a series' rows become windows."""

    time: tuple[str, ...]
    series: tuple[str, ...]
    clock: Clock
    past: int
    horizon: int
    season: int
    longest_gap: int
    scaling: Scaling


@dataclass(frozen=True, kw_only=True)
class Schema:
    fields: tuple[Field, ...]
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


def _as_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_tuples(item) for key, item in value.items()}
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def schema_from_json(data: Mapping[str, Any]) -> Schema:
    """Rebuild a schema from its parsed JSON, which is trusted. One from a user's file must be validated instead."""
    stored = _as_tuples(data)
    step_types = {step_type.step: step_type for step_type in get_args(AnyStep)}
    fields = []
    for field in stored["fields"]:
        steps = tuple(step_types[step["step"]](**step) for step in field["steps"])
        fields.append(Field(**field | {"steps": steps}))
    layout, timeline = stored["layout"], stored["timeline"]
    return Schema(
        fields=tuple(fields),
        layout=TableLayout(**layout) if layout else None,
        timeline=Timeline(**timeline | {"clock": Clock(**timeline["clock"])}) if timeline else None,
    )


_TYPES: dict[str, ColumnType] = {
    **dict.fromkeys(("number", "weight", "values"), "number"),
    **dict.fromkeys(("date", "calendar"), "date"),
    **dict.fromkeys(("pixels", "mask"), "image"),
    "tokens": "text",
}


def type_for(step: AnyStep) -> ColumnType:
    return _TYPES.get(step.step, "category")

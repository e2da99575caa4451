"""The fitted schema: what a source gives at each port, and the steps that make it from raw columns.

These are plain records, which files store as `dataclasses.asdict` gives them. The fingerprints of stored runs depend on
the order of their fields, and on a float field never holding an int.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from .inputs import INPUT_KINDS
from .inputs.base import InputStep
from .inputs.category_index import CategoryIndex
from .inputs.files import FileStep
from .inputs.images import Pixels
from .inputs.numbers import ScaledNumber
from .inputs.series import Clock, Timeline
from .inputs.text import TextStep
from .steps import Step
from .target_steps import ClassIndex, Labels, Mask, Weight

Role = Literal["input", "target", "weight"]

_STEPS: tuple[Any, ...] = (*INPUT_KINDS, Weight, ClassIndex, Mask, Labels)
STEP_TYPES: dict[str, type] = {step_type.step: step_type for step_type in _STEPS}
"""Every type of step, by its name in files."""


@dataclass(frozen=True, kw_only=True)
class Field:
    """What a data node gives at one port, and the steps that make it."""

    port: str
    role: Role
    steps: tuple[Step, ...]
    length: int | None = None
    """For a series, the steps of time in a window."""
    derived: tuple[str, ...] = ()
    """Further features, which come from the window and not from a column."""
    never_negative: tuple[str, ...] = ()
    """A series' targets that are never below 0 in training, as counts are. Their forecasts are not either."""

    @property
    def first(self) -> Step | None:
        """The first step. A series' future may have none."""
        return self.steps[0] if self.steps else None

    @property
    def input_steps(self) -> list[InputStep]:
        """Those of its steps that are of an input kind. Of an input field, that is all."""
        return [step for step in self.steps if isinstance(step, InputStep)]

    @property
    def has_own_port(self) -> bool:
        """Whether it is one column of a kind that has a port to itself, as text and images do."""
        return isinstance(self.first, InputStep) and bool(self.first.port)

    @property
    def has_lengths(self) -> bool:
        """Whether its samples are padded sequences, whose lengths come as `PORT:lengths`."""
        return isinstance(self.first, InputStep) and self.first.has_lengths

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        if self.first and self.first.port_shape is not None:
            return self.first.port_shape
        return (self.length, len(self.feature_names)) if self.length else (len(self.feature_names),)

    @property
    def feature_names(self) -> list[str]:
        """The names of the values on a sample's last axis."""
        return [*(name for step in self.steps for name in step.features), *self.derived]

    @property
    def column(self) -> str:
        """The name of its first column."""
        return self.steps[0].column

    @property
    def labels(self) -> ClassIndex | Mask | None:
        """The classes, of which each row or pixel has one."""
        return self.first if isinstance(self.first, ClassIndex | Mask) else None

    @property
    def row_labels(self) -> ClassIndex | None:
        """The classes, if each row has one."""
        return self.first if isinstance(self.first, ClassIndex) else None

    @property
    def is_mask(self) -> bool:
        """Whether it has a class for each pixel."""
        return isinstance(self.first, Mask)

    @property
    def label_shares(self) -> tuple[float, ...]:
        """For a target of which a row may have several labels."""
        return tuple(share for step in self.steps if isinstance(step, Labels) for share in step.shares)

    @property
    def number(self) -> ScaledNumber | None:
        """The scaling of a numeric target."""
        return self.first if self.role == "target" and isinstance(self.first, ScaledNumber) else None

    @property
    def tokens(self) -> TextStep | None:
        """The step of a text, if this is one."""
        return self.first if isinstance(self.first, TextStep) else None

    @property
    def category_index(self) -> CategoryIndex | None:
        """The step of a category that comes as an index, if this is one."""
        return self.first if isinstance(self.first, CategoryIndex) else None

    @property
    def ids(self) -> TextStep | CategoryIndex | None:
        """The step, if it gives ids for an Embedding to look up."""
        return self.tokens or self.category_index

    @property
    def files(self) -> FileStep | None:
        """The step of a kind whose samples are files, if this is one."""
        return self.first if isinstance(self.first, FileStep) else None

    @property
    def pixels(self) -> Pixels | None:
        """The step of an image, if this is one."""
        return self.first if isinstance(self.first, Pixels) else None

    @property
    def is_picture(self) -> bool:
        """Whether its samples are images in grey or in colour, which can be shown as they are."""
        return self.pixels is not None and self.shape[2] in (1, 3)


def steps_of(fields: Iterable[Field]) -> list[Step]:
    """List the steps of some fields, in their order."""
    return [step for field in fields for step in field.steps]


def column_names(fields: Iterable[Field]) -> list[str]:
    """List the columns that some fields read. One that several of them read is listed for each."""
    return [step.column for step in steps_of(fields)]


@dataclass(frozen=True, kw_only=True)
class ColumnStyle:
    """What a column showed as a whole, and a few new rows cannot."""

    column: str
    order: Literal["day_first", "month_first"] | None = None
    year_first: bool = False
    """Whether 24-03-25 is in 2024."""
    date_format: str = ""
    """The format that was guessed, where the cells have the look of another."""
    latest_year: int = 0
    """The latest year that two digits stand for."""
    offset: float | None = None
    """The seconds ahead of UTC of the clock to which times with an offset are converted."""
    time_of_day: float | None = None
    """The one time of day of all such times, which so stand for whole days."""
    keeps_case: bool = False
    labels: tuple[str, ...] = ()
    """The usual marks for a blank that are labels here, such as NA."""
    is_spaced_list: bool = False
    """Whether a cell lists several labels between spaces."""
    unit: str = ""
    """What follows each number, such as kg."""

    @property
    def is_plain(self) -> bool:
        """Whether it says nothing."""
        return self == ColumnStyle(column=self.column)


@dataclass(frozen=True, kw_only=True)
class TableLayout:
    """How the training table was written. It settles what a few new rows cannot show."""

    header: bool
    columns: int
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day_first", "month_first"] | None = None
    missing: tuple[str, ...] = ()
    encoding: str = ""
    """The one that was set, or else the one that was detected if it is not Unicode."""
    separator: str = ""
    ids: tuple[str, ...] = ()
    """The columns that name the rows."""
    group: str = ""
    """The column whose rows stay on one side of a split."""
    time: tuple[str | tuple[str, ...], Literal["date", "number"]] | None = None
    """The column by which the rows were split in time, or the several that make a date, and its type."""
    percentages: tuple[str, ...] | None = None
    """The columns whose numbers had a percent sign. None if that is not known."""
    subheaders: tuple[tuple[int, ...], ...] = ()
    """For each row of the header but the first, the checksums of its cells, by which new tables' are known."""
    rules: int = 1
    """The edition of the rules by which cells became values. A file that names none has the first."""
    missing_in: tuple[tuple[str, tuple[str, ...]], ...] = ()
    date_formats: tuple[tuple[str, str], ...] = ()
    latest_year: int = 0
    filter: tuple[str, ...] = ()
    unpivot: bool = False
    styles: tuple[ColumnStyle, ...] = ()

    def style_of(self, column: str) -> ColumnStyle:
        """Return the style of a column, which is plain unless one is recorded."""
        return next((style for style in self.styles if style.column == column), ColumnStyle(column=column))

    def missing_for(self, column: str) -> tuple[str, ...]:
        """List the values that were declared to stand for a blank in a column."""
        own = (codes for name, codes in self.missing_in if name.casefold() == column.casefold())
        return *self.missing, *next(own, ())

    def limited_to(self, columns: Iterable[str]) -> TableLayout:
        """Return the layout without what it says of other columns than these."""
        wanted = {name.casefold() for name in columns}
        return replace(
            self,
            missing_in=tuple(entry for entry in self.missing_in if entry[0].casefold() in wanted),
            date_formats=tuple(entry for entry in self.date_formats if entry[0].casefold() in wanted),
            styles=tuple(style for style in self.styles if style.column.casefold() in wanted),
        )


@dataclass(frozen=True, kw_only=True)
class Schema:
    """All of a source's fitted preprocessing. A table has a `layout`, and a series a `timeline` too."""

    fields: tuple[Field, ...]
    layout: TableLayout | None = None
    timeline: Timeline | None = None

    @property
    def inputs(self) -> list[Field]:
        """The fields that a network reads."""
        return [field for field in self.fields if field.role == "input"]

    @property
    def targets(self) -> list[Field]:
        """The fields that a network predicts."""
        return [field for field in self.fields if field.role == "target"]

    @property
    def input_steps(self) -> list[InputStep]:
        """The steps of all input fields."""
        return [step for field in self.inputs for step in field.input_steps]

    @property
    def images(self) -> Field | None:
        """The first input that is an image."""
        return next((field for field in self.inputs if field.pixels), None)

    @property
    def text(self) -> Field | None:
        """The first input that is a text."""
        return next((field for field in self.inputs if field.tokens), None)

    @property
    def file_step(self) -> FileStep | None:
        """The step of the only input, if its samples are files. Such a model can do without a table."""
        return self.inputs[0].files if len(self.inputs) == 1 else None

    def had_percent_signs(self, column: str) -> bool | None:
        """Whether a column's numbers had a percent sign in training. None if that is not known."""
        if self.layout is None or self.layout.percentages is None:
            return None
        return column in self.layout.percentages

    def step_for(self, column: str) -> Step | None:
        """Return the first step that reads a column."""
        return next((step for step in steps_of(self.fields) if step.column == column), None)


def _as_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_tuples(item) for key, item in value.items()}
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def schema_from_json(data: Mapping[str, Any]) -> Schema:
    """Rebuild a schema from its parsed JSON, which is trusted. One from a user's file must be validated instead."""
    stored = _as_tuples(data)
    fields = []
    for field in stored["fields"]:
        steps = tuple(STEP_TYPES[step["step"]](**step) for step in field["steps"])
        fields.append(Field(**field | {"steps": steps}))
    layout, timeline = stored["layout"], stored["timeline"]
    if layout:
        layout["styles"] = tuple(ColumnStyle(**style) for style in layout.get("styles", ()))
    return Schema(
        fields=tuple(fields),
        layout=TableLayout(**layout) if layout else None,
        timeline=Timeline(**timeline | {"clock": Clock(**timeline["clock"])}) if timeline else None,
    )

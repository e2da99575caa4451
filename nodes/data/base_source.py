"""What every source of data has. A source is a small description; `load` does the reading."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ..runtime.columns import Columns
from ..runtime.files.stamps import Stamps
from ..runtime.inputs.base import FitOptions, InputStep
from ..runtime.schema import Role, Schema, TableLayout
from ..runtime.steps import Step
from ..runtime.tables.summaries import ColumnInfo
from .labelling.overrides import LabelOverrides

Fitter = Callable[[str, Any], Step]
"""Fits a step to a column, given its name and the values of its training rows."""
FoldRole = Literal["validation", "test"]
Duplicates = Literal["auto", "together", "independent"]


def numbered_port(port: str, index: int) -> str:
    """Name one of several ports of a kind: `text`, `text_2` and so on."""
    return f"{port}_{index + 1}" if index else port


@dataclass
class Preview:
    """What the reader saw. It is filled in as far as reading gets, to be shown beside an error too."""

    rows: int = 0
    columns: list[ColumnInfo] = field(default_factory=list)
    read_as: dict[str, str] = field(default_factory=dict)
    """What was guessed or set, by the name of its setting. `first_line` and `header_rows` are left out if 1."""
    sheets: list[str] = field(default_factory=list)
    """The names of a workbook's sheets."""
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Where, and why."""
    notices: list[str] = field(default_factory=list)
    head: list[list[Any]] = field(default_factory=list)
    """The first rows' values, None where they are missing."""
    head_rows: int = 100
    stamps: Stamps = field(default_factory=dict)


@dataclass(frozen=True)
class InputFitter:
    """The `Fitter` for a column of an input kind."""

    kind: type[InputStep]
    options: FitOptions

    def __call__(self, column: str, values: Any) -> InputStep:
        return self.kind.fit_to(column, values, self.options)


@dataclass(frozen=True)
class FieldPlan:
    """A field before it is fitted."""

    port: str
    role: Role
    fitters: dict[str, Fitter]


@dataclass
class RawRows:
    """Raw columns, and what to make of them."""

    columns: Columns
    plans: list[FieldPlan]
    lines: NDArray[np.intp] | None = None
    layout: TableLayout | None = None
    notices: list[str] = field(default_factory=list)
    ids: Columns = field(default_factory=dict)
    validation: Path | None = None
    """Where the validation rows are, if the data comes with its own."""
    groups: NDArray[Any] | None = None
    """Rows of one group stay on one side of the split."""
    times: NDArray[Any] | None = None
    """The latest rows are the validation rows."""
    test: Path | None = None
    test_is_chosen: bool = False
    """If it was only found beside the training data, test data without a target is not an error."""
    crops_other_files: bool = False
    """Whether the test and validation tables are read as in format 1."""
    overrides: LabelOverrides | None = None
    """The user's labels, for the validation and test parts."""
    suggested: NDArray[np.bool_] | None = None
    """The rows whose labels are accepted suggestions."""
    generated: bool = False
    other_column: Callable[[str, str], Any] = lambda name, kind: None
    """Reads a column that has no role now, by its name and type. It gives None if the data has no such column."""


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """Describes where data is and how to split it. `validation` is the fraction that is held out."""

    unlearned_remedy: ClassVar[str] = (
        "Move the rows that it was not trained on to a separate file, and set data.validation_path to that file."
    )
    """How to validate a model whose training rows cannot be told from the others."""

    validation: float

    @abstractmethod
    def look(self, preview: Preview) -> None:
        """Fill in the preview, with no need of a target."""

    @property
    def roles(self) -> object:
        """The settings that a model's preprocessing cannot follow without further training."""
        return None

    def as_fitted(self, schema: Schema) -> Source:
        """Return the source with the lengths that it leaves open set as they were found for a schema."""
        return self


@dataclass(frozen=True, kw_only=True)
class RowSource(Source):
    """A source whose samples are rows that stand on their own."""

    split_seed: int
    folds: int = 0
    fold: int = 1
    fold_role: FoldRole = "validation"
    duplicates: Duplicates = "auto"

    @abstractmethod
    def load(self, preview: Preview, schema: Schema | None = None) -> RawRows:
        """Read the raw columns. With a schema, images get its shapes."""

"""Where rows come from. A source is a small description; `load` does the reading."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ... import resources
from ...engine.errors import GradwireError
from . import fitting
from .downloads import DOWNLOAD_PREFIX, downloaded
from .schema import AnyStep, Role, Schema, TableLayout
from .stamps import Stamps
from .tables import ColumnInfo, listed
from .toys import Pattern, toy_columns

SAMPLE_PREFIX = "sample:"
HUB_PREFIX = "hub:"
NAMED_PREFIXES = (SAMPLE_PREFIX, DOWNLOAD_PREFIX, HUB_PREFIX)
"""A data path that starts with one of these is a name, and means the same on every machine."""

Columns = dict[str, Any]
"""By name, arrays of floats, Coded strings, or Stacks of images."""
Fitter = Callable[[str, Any], AnyStep]
FoldRole = Literal["validation", "test"]
Duplicates = Literal["auto", "together", "independent"]


def locate(path: str) -> Path:
    """`sample:NAME` is data that ships with Gradwire, and `download:NAME` a set that it has fetched."""
    if "\0" in path:
        raise GradwireError("The data path holds a character that no path may have. Choose the data again.")
    if path.startswith(DOWNLOAD_PREFIX):
        return downloaded(path.removeprefix(DOWNLOAD_PREFIX))
    if not path.startswith(SAMPLE_PREFIX):
        return Path(path)
    samples = {sample.stem: sample for sample in resources.SAMPLES.iterdir() if sample.suffix in ("", ".csv")}
    if (name := path.removeprefix(SAMPLE_PREFIX)) not in samples:
        raise GradwireError(f'There is no sample data "{name}". Choose one of {listed(sorted(samples))}.')
    return samples[name]


def numbered(port: str, index: int) -> str:
    return f"{port}_{index + 1}" if index else port


@dataclass
class Preview:
    """What the reader saw. It is filled in as far as reading gets, to be shown beside an error too."""

    rows: int = 0
    columns: list[ColumnInfo] = field(default_factory=list)
    read_as: dict[str, str] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Where, and why."""
    notices: list[str] = field(default_factory=list)
    head: list[list[Any]] = field(default_factory=list)
    """The first rows' values, None where they are missing."""
    head_rows: int = 100
    stamps: Stamps = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    """A field before it is fitted."""

    port: str
    role: Role
    fitters: dict[str, Fitter]


@dataclass
class Rows:
    """Raw columns, and what to make of them."""

    columns: Columns
    plans: list[Plan]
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
    """If it was only found beside the training data, test data without a target is no fault."""
    crops_other_files: bool = False
    """Whether the test and validation tables are read as in format 1."""
    generated: bool = False
    other_column: Callable[[str, str], Any] = lambda name, kind: None
    """Reads a column that has no role now, by its name and type. It gives None if the data has no such column."""


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    validation: float

    @abstractmethod
    def look(self, preview: Preview) -> None:
        """Fill in the preview, with no need of a target."""

    @property
    def roles(self) -> object:
        """The settings that a model's preprocessing cannot follow without further training."""
        return None


@dataclass(frozen=True, kw_only=True)
class RowSource(Source):
    """Its samples are rows that stand on their own."""

    split_seed: int
    folds: int = 0
    fold: int = 1
    fold_role: FoldRole = "validation"
    duplicates: Duplicates = "auto"

    @abstractmethod
    def load(self, preview: Preview, schema: Schema | None = None) -> Rows:
        """With a schema, images get its shapes."""


@dataclass(frozen=True, kw_only=True)
class ToySource(RowSource):
    pattern: Pattern
    points: int
    noise: float

    def look(self, preview: Preview) -> None:
        preview.rows = self.points

    def load(self, preview: Preview, schema: Schema | None = None) -> Rows:
        plans = [
            Plan("features", "input", {"x": fitting.number, "y": fitting.number}),
            Plan("target", "target", {"class": fitting.class_index}),
        ]
        return Rows(toy_columns(self.pattern, self.points, self.noise, self.split_seed), plans, generated=True)

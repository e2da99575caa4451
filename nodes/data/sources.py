"""Where rows come from. A source is a small description; `load` does the reading."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ... import resources
from ...engine.errors import GradwireError
from .idx import find_images, labels_for, read_images
from .schema import MOST_CATEGORIES, Number, OneHot, Pixels, TableLayout
from .tables import ColumnInfo, ColumnType, HeaderChoice, Table, listed
from .toys import Pattern, toy_columns

SAMPLE_PREFIX = "sample:"
_MOST_NUMBERED_CLASSES = 10
_DATE_OR_MEASURE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T].*)?|[+-]?\d[\d.,]*( \D{1,6}|kg|g|cm|mm|km|m)")


def locate(path: str) -> Path:
    """`sample:NAME` is data that ships with Gradwire."""
    if "\0" in path:
        raise GradwireError("The data path holds a character that no path may have. Choose the data again.")
    if not path.startswith(SAMPLE_PREFIX):
        return Path(path)
    samples = {sample.stem: sample for sample in resources.SAMPLES.iterdir() if sample.suffix in ("", ".csv")}
    if (name := path.removeprefix(SAMPLE_PREFIX)) not in samples:
        raise GradwireError(f'There is no sample data "{name}". Choose one of {listed(sorted(samples))}.')
    return samples[name]


def target_port(index: int) -> str:
    return f"target_{index + 1}" if index else "target"


@dataclass
class Rows:
    """Raw columns, and what to make of them."""

    columns: dict[str, NDArray[Any]]
    input_port: str
    inputs: dict[str, type[Number | OneHot | Pixels]]
    targets: list[str]
    """A target column of strings holds classes."""
    lines: NDArray[np.intp] | None = None
    layout: TableLayout | None = None
    class_names: tuple[str, ...] = ()
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    validation: float
    split_seed: int

    @abstractmethod
    def load(self) -> Rows: ...

    def files(self) -> list[Path]:
        """Every file whose change makes the data another."""
        return []

    def test_file(self) -> Path | None:
        return None

    def columns(self) -> list[ColumnInfo]:
        """The columns that the user may give roles to."""
        return []


@dataclass(frozen=True, kw_only=True)
class ToySource(Source):
    pattern: Pattern
    points: int
    noise: float

    def load(self) -> Rows:
        columns = toy_columns(self.pattern, self.points, self.noise, self.split_seed)
        return Rows(columns, "features", {"x": Number, "y": Number}, ["class"])


@dataclass(frozen=True, kw_only=True)
class ImageSource(Source):
    path: str
    test_path: str
    class_names: tuple[str, ...]

    def _training_file(self) -> Path:
        if not self.path:
            raise GradwireError("No images are chosen. Set the path to a folder of IDX files.")
        training, _ = find_images(locate(self.path))
        if training is None:
            raise GradwireError(f"{self.path} holds test images only. Add the training files.")
        return training

    def test_file(self) -> Path | None:
        if not self.test_path:
            return find_images(locate(self.path))[1]
        training, test = find_images(locate(self.test_path))
        return test or training

    def files(self) -> list[Path]:
        return [
            file
            for images in (self._training_file(), self.test_file())
            if images
            for file in (images, labels_for(images))
        ]

    def load(self) -> Rows:
        return Rows(
            read_images(self._training_file()),
            "images",
            {"image": Pixels},
            ["label"],
            class_names=self.class_names,
        )


@dataclass(frozen=True, kw_only=True)
class TableSource(Source):
    path: str
    test_path: str
    targets: tuple[str, ...]
    ignore: tuple[str, ...]
    types: tuple[tuple[str, ColumnType], ...]
    task: Literal["auto", "classify", "regress"]
    header: HeaderChoice

    def _file(self) -> Path:
        if not self.path:
            raise GradwireError("No table is chosen. Set the path to a CSV file.")
        return locate(self.path)

    def test_file(self) -> Path | None:
        return locate(self.test_path) if self.test_path else None

    def files(self) -> list[Path]:
        return [file for file in (self._file(), self.test_file()) if file]

    def columns(self) -> list[ColumnInfo]:
        return Table(self._file(), self.header).columns(dict(self.types))

    def load(self) -> Rows:
        table = Table(self._file(), self.header)
        columns = {column.name: column for column in table.columns(dict(self.types))}
        if not self.targets:
            raise GradwireError(f"No target is chosen. Set the target to the column to predict: {listed(columns)}.")
        table.require([*self.targets, *dict(self.types), *self.ignore])
        rows = Rows({}, "features", {}, list(self.targets), table.lines, table.layout)
        if self.header == "auto" and not table.layout.header:
            rows.notices.append(
                "The first row has numbers, so it is read as data. "
                "Set header to yes if it names the columns, else to no."
            )
        for name, column in columns.items():
            if name in self.targets:
                rows.columns[name] = self._target(table, column)
            elif name not in self.ignore and column.distinct:
                rows.columns[name] = table.values(name, column.type)
                rows.inputs[name] = Number if column.type == "number" else OneHot
                rows.notices += _doubts(column, rows.columns[name])
            elif name not in self.ignore:
                rows.notices.append(f'The column "{name}" is blank throughout, and is left out.')
        if not rows.inputs:
            raise GradwireError(
                f"{table.path} has no column left to learn from. Besides the target, it needs at least one input."
            )
        return rows

    def _target(self, table: Table, column: ColumnInfo) -> NDArray[Any]:
        if self.task != "auto":
            return table.values(column.name, "category" if self.task == "classify" else "number")
        values = table.values(column.name, column.type)
        if column.type == "number" and column.name not in dict(self.types):
            levels = np.unique(values[~np.isnan(values)])
            if len(levels) <= min(_MOST_NUMBERED_CLASSES, len(values) // 2) and (levels == levels.round()).all():
                return table.values(column.name, "category")
        return values


def _doubts(column: ColumnInfo, values: NDArray[Any]) -> list[str]:
    if column.type == "category" and all(_DATE_OR_MEASURE.fullmatch(value) for value in values[values != ""][:100]):
        return [
            f'The column "{column.name}" is read as categories, not as dates or amounts. Ignore it, or make it numbers.'
        ]
    if len(values) < 20:
        return []
    counts_rows = column.type == "number" and (np.diff(values) == 1).all()
    if counts_rows or (column.type == "category" and column.distinct > len(values) / 2):
        return [f'The column "{column.name}" differs from row to row like an id or free text. Ignore it.']
    if column.type == "category" and column.distinct > MOST_CATEGORIES:
        return [
            f'The column "{column.name}" has {column.distinct:,} categories. The {MOST_CATEGORIES} commonest are used.'
        ]
    return []

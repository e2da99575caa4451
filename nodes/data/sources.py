"""Where rows come from. A source is a small description; `load` does the reading."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ... import resources
from ...engine.errors import GradwireError
from .advice import doubts
from .idx import find_images, labels_for, read_images
from .schema import Date, Number, OneHot, Pixels, TableLayout
from .tables import ColumnInfo, ColumnType, ReadOptions, Skipped, Table, listed
from .toys import Pattern, toy_columns

SAMPLE_PREFIX = "sample:"
_MOST_NUMBERED_CLASSES = 10
_STEPS: dict[str, type[Number | Date | OneHot]] = {"number": Number, "date": Date, "category": OneHot}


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
class Preview:
    """What the reader saw. It is filled in as far as reading gets, to be shown beside an error too."""

    columns: list[ColumnInfo] = field(default_factory=list)
    read_as: dict[str, str] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)


@dataclass
class Rows:
    """Raw columns, and what to make of them."""

    columns: dict[str, NDArray[Any]]
    input_port: str
    inputs: dict[str, type[Number | Date | OneHot | Pixels]]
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
    def load(self, preview: Preview | None = None) -> Rows: ...

    def files(self) -> list[Path]:
        """Every file whose change makes the data another."""
        return []

    def test_file(self) -> Path | None:
        return None


@dataclass(frozen=True, kw_only=True)
class ToySource(Source):
    pattern: Pattern
    points: int
    noise: float

    def load(self, preview: Preview | None = None) -> Rows:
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

    def load(self, preview: Preview | None = None) -> Rows:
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
    reading: ReadOptions

    def _file(self) -> Path:
        if not self.path:
            raise GradwireError("No table is chosen. Set the path to a CSV file or a spreadsheet.")
        return locate(self.path)

    def test_file(self) -> Path | None:
        return locate(self.test_path) if self.test_path else None

    def files(self) -> list[Path]:
        return [file for file in (self._file(), self.test_file()) if file]

    def table(self) -> Table:
        return Table(self._file(), self.reading)

    def load(self, preview: Preview | None = None) -> Rows:
        table, preview = self.table(), preview or Preview()
        # Listed first without reading their values, so that a column at fault can still be given another role.
        preview.columns = [ColumnInfo(name, table.type_of(name, dict(self.types)), 0) for name in table.cells]
        preview.read_as = table.summary()
        preview.columns = table.columns(dict(self.types), self.ignore)
        columns = {column.name: column for column in preview.columns}
        if not self.targets:
            raise GradwireError(f"No target is chosen. Set the target to the column to predict: {listed(columns)}.")
        table.require([*self.targets, *dict(self.types), *self.ignore])
        targets = [table.name_of(name) or name for name in self.targets]
        ignored = {table.name_of(name) for name in self.ignore}
        rows = Rows({}, "features", {}, targets, table.lines)
        for name, column in columns.items():
            if name in targets:
                rows.columns[name] = self._target(table, column)
            elif name in ignored:
                continue
            elif column.missing == len(table.lines):
                rows.notices.append(f'The column "{name}" is blank throughout, and is left out.')
            elif column.type == "text":
                rows.notices.append(f'The column "{name}" is free text, which no layer takes, and is left out.')
            else:
                rows.columns[name], rows.inputs[name] = table.values(name, column.type), _STEPS[column.type]
                rows.notices += doubts(column, rows.columns[name])
        if not rows.inputs:
            raise GradwireError(
                f"{table.path} has no column left to learn from. "
                "Besides the target, it needs numbers, categories or dates."
            )
        rows.layout, preview.read_as, preview.skipped = table.layout, table.summary(), table.skipped
        rows.notices[:0] = table.remarks()
        return rows

    def _target(self, table: Table, column: ColumnInfo) -> NDArray[Any]:
        if self.task != "auto":
            return table.values(column.name, "category" if self.task == "classify" else "number")
        if column.type in ("date", "text"):
            raise GradwireError(
                f'The target "{column.name}" holds {column.type} values. Choose one of numbers or categories.'
            )
        values = table.values(column.name, column.type)
        if column.type == "number" and column.name not in dict(self.types):
            levels = np.unique(values[~np.isnan(values)])
            if len(levels) <= min(_MOST_NUMBERED_CLASSES, len(values) // 2) and (levels == levels.round()).all():
                return table.values(column.name, "category")
        return values

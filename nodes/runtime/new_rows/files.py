"""The interface for reading an input kind whose samples are files, and finding the reader of a kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ..file_samples import FileSamples
from ..image_stack import ImageStack
from ..inputs.files import FileStep
from ..row_warnings import warnings_from
from ..samples import RowSamples
from ..schema import Field, Schema
from ..tables.path_columns import Decoded, read_paths
from ..tables.table import Table
from ..wording import listed
from .rows import NewFiles, NewRows, cells_from_columns
from .screening import NoTarget, check_labels, is_scored, screen_rows


class FileReader:
    """Reads the files of one input kind. A subclass defines `kind` and the five methods that come first."""

    kind: ClassVar[type[FileStep]]

    def holds(self, path: Path) -> bool:
        """Whether a file or a folder is for this reader rather than the table reader."""
        raise NotImplementedError

    def decode(self, files: Sequence[Path], names: list[str], identity: str, fitted: Any) -> Decoded:
        """Read files of one sample each, in the shape of a `fitted` step if there is one. `identity` names the set."""
        raise NotImplementedError

    def read_part(self, path: Path, schema: Schema, scored: bool, part: str) -> FileSamples:
        """Read one part, such as the test part, or all if there are no parts. If `scored`, the labels are read too."""
        raise NotImplementedError

    def read_all(self, path: Path, schema: Schema) -> list[FileSamples]:
        """Read every sample in a file or under a folder, without labels. A file of many makes an item of its own."""
        raise NotImplementedError

    def read_memory(self, data: Any, step: Any) -> FileSamples:
        """Take one sample, or several, that a program hands to an exported predictor."""
        raise NotImplementedError

    def match_training(self, step: Any, values: ImageStack, where: str) -> tuple[ImageStack, list[str]]:
        """Bring new samples to the units of those in training, and say so."""
        return values, []

    def read_column(self, table: Table, column: str, fitted: Any) -> ImageStack:
        """Read the files that a table's column names."""
        return read_paths(table, column, self.kind, partial(self.decode, fitted=fitted))

    def new_rows(self, found: FileSamples, fields: Sequence[Field], precision: str, file: Path) -> NewRows:
        """Check and encode samples that have been read from `file`."""
        columns, scored, where = dict(found.columns), is_scored(fields), found.file or file.name
        if scored and not all(field.column in columns for field in fields):
            raise NoTarget(f"The {self.kind.port} in {file} have no labels. Put them in a folder for each class.")
        rescaled: list[str] = []
        for field in fields:
            if field.files:
                columns[field.column], rescaled = self.match_training(field.files, columns[field.column], where)
            if field.labels:
                columns[field.column] = field.labels.respell(columns[field.column])
        names = np.array(next(iter(found.cells.values())), object)
        warnings = warnings_from(found.faults, "not predicted")
        usable, notices = screen_rows(fields, columns, warnings, None, where, lambda rows: listed(names[rows], 3))
        samples, about_labels = check_labels(RowSamples(fields, columns, precision).only(usable), fields, file.name)
        notices = found.notices + rescaled + notices + about_labels
        cells, labelled = cells_from_columns(found.cells), file if found.has_labels else None
        return NewRows(samples, notices, cells, usable, warnings, file=found.file, labelled=labelled)

    def read_files(self, path: Path, schema: Schema, fields: Sequence[Field], precision: str) -> NewFiles:
        """Read and encode all that is at a path. A network that needs labels gets the test part."""
        found = [self.read_part(path, schema, True, "test")] if is_scored(fields) else self.read_all(path, schema)
        return [self.new_rows(samples, fields, precision, path) for samples in found]


Readers = Callable[[type[FileStep]], FileReader]
"""Gives the reader of a kind."""


def reader_of(kind: type[FileStep]) -> FileReader:
    """Make a kind's reader. Its module is imported only now, since it may need a library that other models lack."""
    reader: FileReader = import_module(f".{kind.__module__.rpartition('.')[2]}", __package__).READER()
    return reader


def reader_for_path(path: Path, schema: Schema, fields: Sequence[Field], readers: Readers) -> FileReader | None:
    """Return the reader with which a model reads a path, or None if it takes that for a table."""
    if schema.file_step is None:
        return None
    reader, knows_no_tables = readers(type(schema.file_step)), schema.layout is None and schema.targets
    return reader if knows_no_tables or (reader.holds(path) and not is_scored(fields)) else None

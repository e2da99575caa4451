"""Raw columns, before they are encoded."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .image_stack import ImageStack

Columns = dict[str, Any]
"""By name, arrays of floats, Categorical strings, or ImageStacks."""
ColumnType = str
"""The type of a table's column, such as "number". Each is the `column_type` of an input kind."""

EMBEDDING: ColumnType = "embedding"
"""The type that a user gives a column of categories for a port of its own. The column is read like any such."""


def read_as(column_type: ColumnType) -> ColumnType:
    """Return the type as which the cells are read of a column that is set to this type."""
    return "category" if column_type == EMBEDDING else column_type


def blank_mask(values: Any) -> NDArray[np.bool_]:
    """Mark the rows of a column that are blank, or whose image cannot be read."""
    if isinstance(values, ImageStack):
        return values.places < 0
    return values.among([""]) if isinstance(values, Categorical) else np.asarray(np.isnan(values))


def row_count(columns: Mapping[str, Any]) -> int:
    """Count the rows of some columns, or of a batch's arrays. There must be at least one of those."""
    return len(next(iter(columns.values())))


@dataclass(frozen=True, eq=False)
class Categorical:
    """A column of strings, as each row's place among the different ones. "" is a blank."""

    codes: NDArray[Any]
    labels: list[str]

    @classmethod
    def of(cls, strings: Iterable[str]) -> Categorical:
        """Build a column from its strings, row by row."""
        places: dict[str, int] = {}
        return cls(np.array([places.setdefault(string, len(places)) for string in strings], np.int32), list(places))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Categorical:
        return Categorical(self.codes[rows], self.labels)

    def renamed(self, labels: Iterable[str]) -> Categorical:
        """Return the column with another string for each of its labels. Those that get the same become one."""
        merged = Categorical.of(labels)
        return Categorical(merged.codes[self.codes], merged.labels)

    def counts(self) -> dict[str, int]:
        """Count the rows of each label that occurs."""
        found = np.bincount(self.codes, minlength=len(self.labels)).tolist()
        return {label: count for label, count in zip(self.labels, found, strict=True) if count}

    def among(self, labels: Iterable[str]) -> NDArray[np.bool_]:
        """Mark the rows that have one of these labels."""
        wanted = set(labels)
        return np.asarray(np.array([label in wanted for label in self.labels], bool)[self.codes])

    def tolist(self) -> list[str]:
        """List each row's string."""
        return [self.labels[code] for code in self.codes.tolist()]

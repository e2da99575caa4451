"""Rows that a program hands over, as a table."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..columns import ColumnType
from ..parsing.cells import Cells, ListCells
from ..parsing.numbers import Mark
from ..schema import column_names
from ..tables.grid import Grid
from ..tables.json_lines import cell_text
from ..tables.new_table import NewTable
from ..tables.parser import TableParser
from ..wording import listed
from .request import PredictionRequest

IN_MEMORY = Path("the input")


def holds_rows(data: Any) -> bool:
    """Whether data is dicts or a data frame, and so rows that name files."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    return isinstance(first, Mapping) or hasattr(first, "columns")


def _is_sequence(value: Any) -> bool:
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return is_collection and getattr(value, "ndim", 1) > 0


def _plain(value: Any) -> Any:
    """Python's own type for one of NumPy's, and None for each way of saying that a value is missing."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    value = value.item() if isinstance(value, np.generic) else value
    is_blank = math.isnan(value) if isinstance(value, float) else type(value).__name__ in ("NAType", "NaTType")
    return None if is_blank else value


def _columns(data: Any, wanted: list[str]) -> dict[str, list[Any]]:
    if hasattr(data, "columns"):  # A data frame.
        data = {name: data[name] for name in data.columns}
    elif hasattr(data, "to_dict") and len(wanted) > 1:  # One of its rows.
        data = data.to_dict()
    if isinstance(data, Mapping) and data and all(map(_is_sequence, data.values())):
        columns = {name: list(values) for name, values in data.items()}
        lengths = {len(values) for values in columns.values()}
        if len(lengths) > 1:
            raise GradwireError(f"The columns have {listed(sorted(lengths))} values. Give each a value for every row.")
        return columns
    rows = list(data) if _is_sequence(data) else [data]
    if len(wanted) == 1 and not any(isinstance(row, Mapping) or _is_sequence(row) for row in rows):
        return {wanted[0]: rows}
    if odd := [type(row).__name__ for row in rows if not isinstance(row, Mapping)]:
        raise GradwireError(f"A row is of the type {odd[0]}. Give each as a dict with the keys {listed(wanted, 30)}.")
    return {name: [row.get(name) for row in rows] for name in {name: None for row in rows for name in row}}


class InMemoryTable(NewTable):
    """A table made of a dict, dicts, a dict of columns, a data frame or the values of a model's one column.

    Strings are read as they would be in the training file. Numbers are what they are.
    """

    def __init__(self, request: PredictionRequest) -> None:
        wanted = list(dict.fromkeys(column_names(request.schema.inputs)))
        columns = _columns(request.data, wanted)
        self._given = {cell_text(name): list(map(_plain, values)) for name, values in columns.items()}
        if not any(self._given.values()):
            raise GradwireError("There are no rows to predict. Give at least one.")
        super().__init__(IN_MEMORY, TableParser(), request.schema, request.options)

    def _load(self) -> None:
        rows = [list(map(cell_text, row)) for row in zip(*self._given.values(), strict=True)]
        guesses = {"separator": self._like.separator if self._like else "comma"}
        grid = Grid.of_rows(rows, range(1, len(rows) + 1), names=list(self._given), guesses=guesses)
        self._adopt(grid, grid.names, self._options)

    @property
    def is_typed(self) -> bool:
        return True

    def require(self, names: Iterable[str]) -> None:
        if absent := [f'"{name}"' for name in names if self.name_of(name) is None]:
            raise GradwireError(
                f"The rows have no column {listed(absent)}. Their columns are: {listed(self.cells, 30)}. "
                "Correct the name, or pass None for a missing value."
            )

    @cached_property
    def _usual_mark(self) -> Mark | None:
        if self._options.decimal != "auto":
            return self._options.decimal
        return self._like.decimal if self._like else None

    def _is_number(self, name: str) -> NDArray[np.bool_]:
        return np.array([isinstance(value, int | float) and math.isfinite(value) for value in self._given[name]])

    def _cells_of(self, name: str, kind: ColumnType) -> Cells:
        if kind != "number" or self.is_unpivoted:
            return self.cells[name]
        # A zero, which reads the same with either decimal mark, keeps each number's place.
        pairs = zip(self._is_number(name).tolist(), self.cells[name].tolist(), strict=True)
        return ListCells(["0" if is_number else text for is_number, text in pairs])

    def _read(self, name: str, kind: ColumnType) -> Any:
        values = super()._read(name, kind)
        if kind == "number" and not self.is_unpivoted:
            values, is_number = np.array(values), self._is_number(name)
            values[is_number] = list(compress(self._given[name], is_number.tolist()))
            return self._codes_for(name).blanked(values)
        return values

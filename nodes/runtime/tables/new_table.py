"""A table for a model that was trained on another. No row is dropped, and no cell can spoil another."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..columns import Categorical, ColumnType
from ..inputs.numbers import ScaledNumber
from ..parsing import dates, numbers
from ..parsing.cells import Cells
from ..schema import Schema, column_names
from .column_reader import Remedies
from .dialects import SEPARATORS
from .every_row import KnownColumns, OddRows, keep_every_row, match_width
from .formats import OnlyText, TableContent, open_content, read_grid
from .options import ReadOptions, Separator
from .parser import TableParser
from .table import Table

_HEADER_BYTES, _HEADER_LINES = 2**20, 60


class NewTable(Table):
    """A table that knows a model's columns, and how the training table wrote its numbers and dates."""

    # No setting applies to such a table, so each remedy is a change to the file.
    _remedies = Remedies(
        read_as_data="If it names the columns, delete it.",
        read_as_names="If it is data, add a row of names above it.",
        absent_name="Correct the name or, if the first row is data, add a row with the columns' names above it.",
        absent_header="Give the table the columns that the training table had, in the same order.",
        unknown_mark="Save the table with commas between the cells, decimal points and no thousands separators.",
        thousands_mark="save the table without thousands separators",
        month_first="write them as YYYY-MM-DD",
    )

    def __init__(
        self,
        path: Path,
        parser: TableParser,
        schema: Schema,
        options: ReadOptions | None = None,
        *,
        content: bytes | None = None,
    ) -> None:
        """With `content`, the table is in memory, and `path` is only what messages call it."""
        self._schema, self._content = schema, content
        if content is not None:
            self._remedies = replace(self._remedies, absent_name="Correct the name, or pass None for a missing value.")
        self._inputs = [step.column for step in schema.input_steps]
        self.odd = OddRows()
        self.unreadable: dict[str, NDArray[np.bool_]] = {}
        """By column, the rows whose cell is not a number or a date as it should be. They count as blank."""
        self.unusable: dict[int, str] = {}
        """By row, why an image that it names cannot be used."""
        targets = column_names(schema.targets)
        options = replace(options or ReadOptions(), wanted=(*self._inputs, *targets), is_for_model=True)
        super().__init__(path, parser, options, schema.layout, optional=targets)

    def _load(self) -> None:
        if self._content is None:
            super()._load()
        else:
            self._take(self._content)

    @cached_property
    def in_filter(self) -> NDArray[np.bool_]:
        """The rows that meet the training table's filter."""
        return self._rows_in_filter()

    def _apply_filter(self) -> None:
        """Keep every row. Those outside the filter are marked where they are used."""

    def _only_text(self) -> OnlyText | None:
        if len(self._inputs) > 1 or not self._schema.inputs[0].tokens:
            return None
        labels = self._schema.targets[0].labels if self._schema.targets else None
        return OnlyText(self._inputs[0], labels.classes if labels else ())

    def _separator_in(self, content: TableContent) -> Separator:
        """The training table's, if it splits a line into the model's columns. A few odd rows can mislead a guess."""
        usual = self._like.separator if self._like else ""
        if self._options.separator != "auto" or usual not in SEPARATORS or content.format != "text":
            return self._options.separator
        start = content.data[:_HEADER_BYTES].decode(errors="ignore")
        wanted = {name.casefold() for name in self._inputs}
        for line in start.split("\n")[:_HEADER_LINES]:
            cells = [cell.strip(' "').casefold() for cell in line.split(SEPARATORS[usual])]
            # The commas in a lone column of numbers may be decimal marks, which the guess knows.
            if wanted <= set(cells) and (len(cells) > 1 or not self._is_number_column(self._inputs[0])):
                return cast("Separator", usual)
        return "auto"

    def _is_number_column(self, name: str) -> bool:
        return isinstance(self._schema.step_for(name), ScaledNumber)

    def _take(self, content: bytes) -> None:
        opened = open_content(self.path, content, self._parser, self._options)
        options = replace(self._options, separator=self._separator_in(opened))
        grid, options = read_grid(
            self.path, opened, self._parser, options, self._like, self._only_text(), every_row=True
        )
        if self._like and options.header == "no":
            match_width(grid, (self._like.columns, self._like.columns - len(self._optional)))
        known = KnownColumns(self._inputs, self._optional, self._like.subheaders if self._like else ())
        names, self.odd = keep_every_row(self.path, grid, options, known)
        self._adopt(grid, names, options)

    def skip(self, row: int, why: str) -> None:
        self.unusable[row] = why

    def _account_for_unreadable(self, name: str, kind: ColumnType, rows: NDArray[np.bool_], written: int) -> None:
        if rows.any():
            self.unreadable[name] = rows

    def percent_signs(self, name: str) -> NDArray[np.bool_]:
        """Mark the rows whose cell in this column has a percent sign."""
        return self.cells[self.name_of(name) or name].matches("%")

    def blanks(self, name: str, kind: ColumnType) -> NDArray[np.bool_]:
        """Mark the rows in which a column is blank, and not merely unreadable."""
        values = self.values(name, kind)
        if isinstance(values, Categorical):
            return values.among([""])
        return np.asarray(np.isnan(values) & ~self.unreadable.get(self.name_of(name) or name, np.False_))

    @property
    def is_typed(self) -> bool:
        """Whether the file holds numbers as numbers, as a spreadsheet does, and not as they are shown."""
        return "decimal" in self.guesses

    @property
    def _is_like_training(self) -> bool:
        """Another separator means another program, which may write numbers and dates in another way."""
        return self._like is not None and self._like.separator == self.guesses.get("separator")

    @cached_property
    def _settled_mark(self) -> numbers.Mark | None:
        """The training table's decimal mark, unless more than one cell speaks against it."""
        if self._like is None or not self._is_like_training or self._options.decimal != "auto":
            return None
        usual = self._like.decimal
        if usual is None and self._like.separator == "comma":
            usual = "point"
        if usual is None:
            return None
        against = 0
        for name in self.cells:
            if self._guesses[name] == "number":
                cells = self._cells_of(name, "number")
                against += int((numbers.is_number(cells) & np.isnan(numbers.parse_numbers(cells, usual))).sum())
        return usual if against <= 1 else None

    def _parse_numbers(self, name: str, written: Cells) -> NDArray[np.float64]:
        ambiguous = numbers.ambiguous(written)
        if ambiguous.any() and self._settled_mark:
            return numbers.parse_numbers(written, self._settled_mark)
        if ambiguous.sum() > max(1, len(written) / 3) or ambiguous.all():
            return super()._parse_numbers(name, written)
        with suppress(GradwireError):
            return super()._parse_numbers(name, written)
        # Nothing tells which mark these few cells have, and the others do not depend on it.
        return np.where(ambiguous, np.nan, numbers.parse_numbers(written, "point"))

    def _order_of(self, name: str, written: dates.WrittenDates) -> dates.Order | None:
        usual = None
        if self._like and self._is_like_training and self._options.dates == "auto":
            usual = self.style_of(name).order or self._like.dates
        if usual and len(written.days) > 1:
            other: dates.Order = "month_first" if usual == "day_first" else "day_first"
            against = np.isnan(written.on_their_clocks(usual)) & ~np.isnan(written.on_their_clocks(other))
            if against.sum() == 1:  # One mistyped date must not swap the day and the month of all the others.
                return usual
        return super()._order_of(name, written)

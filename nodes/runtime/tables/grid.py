"""What every reader gives: cells of trimmed text, and the line that each row came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...storage.limits import MAX_CELLS, MAX_COLUMNS
from ...storage.size_checks import require_memory
from ..parsing.cells import Cells, ListCells

Format = Literal["text", "workbook", "parquet", "json", "arff"]

_CELL_BYTES = 32


def require_width(where: object, columns: int) -> None:
    """Refuse a table with too many columns."""
    if columns > MAX_COLUMNS:
        raise GradwireError(
            f"{where} has over {MAX_COLUMNS:,} columns. Write a row for each sample, and keep images in a .npy file."
        )


def require_size(where: object, rows: int, columns: int) -> None:
    """Refuse a table with too many cells. Its blanks may take no room in its file."""
    require_width(where, columns)
    remedy = "Delete the cells that lie far from the others, or save the table as CSV."
    if rows * columns > MAX_CELLS:
        raise GradwireError(
            f"{where} spans {rows:,} rows and {columns:,} columns, but a table may have at most {MAX_CELLS:,} cells. "
            f"{remedy}"
        )
    require_memory(rows * columns * _CELL_BYTES, f"{where}, with {rows:,} rows and {columns:,} columns,", remedy)


@dataclass(frozen=True, order=True)
class Skipped:
    """A line that was skipped, with the reason."""

    line: int
    why: str


@dataclass(frozen=True)
class MergedCell:
    """A spreadsheet's cell that spans several lines of one column."""

    column: int
    first_line: int
    last_line: int


@dataclass
class FileFacts:
    """What a file says about itself, besides its cells."""

    format: Format = "text"
    sheets: tuple[str, ...] = ()
    """A workbook's sheets, or the places of the tables in a JSON document that has several."""
    categories: tuple[str, ...] = ()
    """The columns that it declares to be categories."""
    targets: tuple[str, ...] = ()
    """The columns that it declares to be the ones to predict."""
    no_inputs: tuple[str, ...] = ()
    """The columns that it declares to be neither inputs nor targets."""
    subheaders: tuple[tuple[int, ...], ...] = ()
    """For each row of the header but the first, the checksums of its cells."""
    uncomputed: dict[int, list[int]] = field(default_factory=dict)
    """By a column's place, the lines on which it has a formula with no stored result."""
    merged: tuple[MergedCell, ...] = ()
    has_stray_quotes: bool = False
    """Whether rows were freed from between two quotation marks."""
    holds_more: bool = False
    """Whether it has contents that are not among its lines, such as an envelope or other files."""


@dataclass
class Grid:
    """A file's cells as text, column by column, and the line of each row."""

    columns: list[Cells]
    lines: NDArray[np.intp]
    names: list[str] | None = None
    """Set by formats that name their columns, and so have no header, title or notes to be found."""
    uneven: dict[int, list[str]] = field(default_factory=dict)
    """By line, the rows that have another number of cells."""
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    guesses: dict[str, str] = field(default_factory=dict)
    """By the name of the setting that overrides each."""
    cell_type: type[Cells] = ListCells
    """What new columns are made as."""
    facts: FileFacts = field(default_factory=FileFacts)

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[str]], lines: Sequence[int], **more: Any) -> Self:
        """Build a grid from rows of equal length. `more` are its other fields."""
        return cls([ListCells.of(column) for column in zip(*rows, strict=True)], np.array(lines, np.intp), **more)

    def copy(self) -> Self:
        """Return a grid with the same cells, of which all else can be changed without changing this one."""
        return replace(
            self,
            columns=list(self.columns),
            lines=self.lines.copy(),
            uneven=dict(self.uneven),
            skipped=list(self.skipped),
            notices=list(self.notices),
            guesses=dict(self.guesses),
            facts=replace(self.facts),
        )

    def convert(self, cell_type: type[Cells]) -> None:
        """Keep the columns as this type of cells from now on."""
        self.cell_type = cell_type
        self.columns = [one if isinstance(one, cell_type) else cell_type.of(one.tolist()) for one in self.columns]

    def rows(self, start: int, stop: int) -> list[tuple[str, ...]]:
        """Return the cells of some consecutive rows, row by row."""
        return list(zip(*(column[start:stop].tolist() for column in self.columns), strict=True))

    def fill_merged(self) -> None:
        """Give a merged cell's value to all its rows. One that begins above the rows is a heading, and is left."""
        sources: dict[int, NDArray[np.intp]] = {}
        for cell in self.facts.merged:
            start, stop = np.searchsorted(self.lines, (cell.first_line, cell.last_line + 1))
            if start < stop and self.lines[start] == cell.first_line and 0 <= cell.column < len(self.columns):
                if cell.column not in sources:
                    sources[cell.column] = np.arange(len(self.lines))
                sources[cell.column][start:stop] = start
        for place, rows in sources.items():
            self.columns[place] = self.columns[place].take(rows)

    def skip(self, rows: NDArray[np.bool_] | slice, why: str) -> None:
        """List some rows as skipped."""
        self.skipped += [Skipped(line, why) for line in self.lines[rows].tolist()]

    def keep(self, rows: NDArray[np.bool_] | slice) -> None:
        """Drop all rows but these."""
        if isinstance(rows, slice):
            if len(self.lines[rows]) < len(self.lines):
                self.columns, self.lines = [column[rows] for column in self.columns], self.lines[rows]
        elif not rows.all():
            self.columns, self.lines = [column.filter(rows) for column in self.columns], self.lines[rows]

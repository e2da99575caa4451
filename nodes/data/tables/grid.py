"""What every reader gives: cells of trimmed text, and the line that each row came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .cells import Cells, cells_of


@dataclass(frozen=True, order=True)
class Skipped:
    line: int
    why: str


@dataclass
class Grid:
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

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[str]], lines: Sequence[int], **more: Any) -> Self:
        return cls([cells_of(column) for column in zip(*rows, strict=True)], np.array(lines, np.intp), **more)

    def rows(self, start: int, stop: int) -> list[tuple[str, ...]]:
        return list(zip(*(column[start:stop].to_pylist() for column in self.columns), strict=True))

    def keep(self, rows: NDArray[np.bool_] | slice) -> None:
        if isinstance(rows, slice):
            self.columns, self.lines = [column[rows] for column in self.columns], self.lines[rows]
        elif not rows.all():
            self.columns, self.lines = [column.filter(rows) for column in self.columns], self.lines[rows]

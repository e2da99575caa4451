"""The rows of a file that a model is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..row_warnings import RowWarning
from ..samples import Samples

CellReader = Callable[[slice], dict[str, list[str]]]
"""By column, the cells of some rows, to write beside their predictions."""


def cells_from_columns(columns: Mapping[str, list[str]]) -> CellReader:
    """Serve the cells of some rows from lists that have them all."""
    return lambda rows: {name: cells[rows] for name, cells in columns.items()}


@dataclass(frozen=True)
class NewRows:
    """A file's rows, and the samples that a model which was fitted on other rows makes of them."""

    samples: Samples
    notices: list[str]
    cells: CellReader
    usable: NDArray[np.bool_]
    """Which rows have a sample."""
    warnings: Sequence[RowWarning] = ()
    horizon: int = 1
    """How many rows each sample has: a forecast has one for each future step."""
    is_forecast: bool = False
    file: str = ""
    """Its name, if it is one of several."""
    labelled: Path | None = None
    """What to read for scores, if the rows come with labels."""

    def given(self, rows: slice | None = None) -> dict[str, list[str]]:
        """Return the cells of these rows, or of all, by column."""
        return self.cells(rows or slice(None))


@dataclass(frozen=True)
class UnusableFile:
    """One of several files, of which no row can be predicted."""

    file: str
    why: str


NewFiles = list[NewRows | UnusableFile]

"""The base of all steps. A step is the fitted preprocessing of one column.

Steps are plain records, which files store as `dataclasses.asdict` gives them. The fingerprints of stored runs depend on
the order of their fields, and on a float field never holding an int.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .cards import SamplePlot
from .columns import Categorical, ColumnType

Encoder = Callable[[Any], NDArray[Any]]
"""Gives a step's result for some rows of a column, chosen by a slice or by their indices."""


@dataclass(frozen=True, kw_only=True)
class Step:
    """Turns one column into the array that a network takes. Each subclass has a field `step`, its name in files."""

    column_type: ClassVar[ColumnType]
    """The type as which a table's column is read for this step."""
    allows_blanks: ClassVar[bool] = True
    """Whether a row with a blank in this column can be used."""
    names_noun: ClassVar[str] = ""
    """What messages call the `known_names`. It is empty for a step that has none."""

    column: str

    @property
    def features(self) -> list[str]:
        """The names of the values that it gives for a row."""
        return [self.column]

    @property
    def port_shape(self) -> tuple[int, ...] | None:
        """The shape of a sample, if this step fills a port alone. None if its features stand beside others'."""
        return None

    @property
    def raw_shape(self) -> tuple[int, ...]:
        """The shape of one row's value before it is encoded. By default encoding keeps the shape."""
        return self.port_shape or ()

    @property
    def known_names(self) -> tuple[str, ...]:
        """The categories, words or classes that it has learned."""
        return ()

    def is_valid(self) -> bool:
        """Whether its values are in range. A file may hold any."""
        return True

    def encode(self, values: Any, dtype: Any) -> NDArray[Any]:
        """Encode an array of numbers or images, or a list of strings. The result has a row for each."""
        raise NotImplementedError

    def encoder(self, values: Any, dtype: Any) -> Encoder:
        """Prepare to encode a column in parts. Each of its different strings is encoded only once."""
        if isinstance(values, Categorical):
            encoded = self.encode(values.labels, dtype)
            return lambda rows: encoded.take(values.codes[rows], axis=0)
        return lambda rows: self.encode(values[rows], dtype)

    def respell(self, values: Any) -> Any:
        """Return a new table's column with its values spelt as in training."""
        return values

    def plot(self, encoded: NDArray[Any]) -> SamplePlot | None:
        """Say how the window draws one encoded sample. With None, it is drawn like any layer's output."""
        return None

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        """Make up a cell for checking an export. A file that the cell names is written into `folder`."""
        raise NotImplementedError

"""The base of the input kinds whose samples are files, which lie in folders or are named by a table's cells."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ..parsing.cells import Cells
from ..row_warnings import RowWarning, warning_on
from .base import MIN_MATCHING_SHARE, InputStep


@dataclass(frozen=True, kw_only=True)
class FileStep(InputStep):
    """An input kind whose samples are files. Its column is an `ImageStack`, which holds arrays of any one shape.

    It must also define `port`, `port_shape`, `suffixes`, `preview` and `write_synthetic`. Its reader is the `READER`
    of the module in `new_rows` that has the name of its own module. If encoding changes a sample's shape, as a
    spectrogram does, it defines `raw_shape` too.
    """

    suffixes: ClassVar[tuple[str, ...]]
    """The endings of the files that hold one sample each, in lower case."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """What its reader needs besides NumPy, for the README of an export."""
    allows_blanks = False

    @classmethod
    def is_file(cls, name: str) -> bool:
        """Whether a file's name ends as those of this kind do."""
        return name.lower().endswith(cls.suffixes)

    @classmethod
    def recognizes(cls, cells: Cells) -> bool:
        names_file = cells.matches(rf"(?i)\.({'|'.join(suffix[1:] for suffix in cls.suffixes)})$")
        return bool(names_file.mean() >= MIN_MATCHING_SHARE and not cells.matches("://").any())

    def check_blanks(self, rows: NDArray[np.bool_], where: str) -> list[RowWarning]:
        return warning_on(rows, f'"{self.column}" names no {self.column_type}', "not predicted")

    @property
    def typical_cell(self) -> None:
        return None

    def write_synthetic(self, stem: Path, number: int, random: np.random.Generator) -> Path:
        """Make up a file for checking an export, and return its path: `stem` with an ending. `number` counts them."""
        raise NotImplementedError

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        return self.write_synthetic(folder / str(random.integers(2**60)), row, random).name

    def synthetic_files(self, count: int, folder: Path, random: np.random.Generator) -> Path:
        """Make up `count` samples in an empty folder, and return what to predict."""
        for number in range(count):
            self.write_synthetic(folder / str(number), number, random)
        return folder

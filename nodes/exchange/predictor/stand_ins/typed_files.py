"""Reading JSON Lines into a grid, and refusing the formats that take other libraries."""

from __future__ import annotations

from pathlib import Path

from .....engine.errors import GradwireError
from ....data.tables.grid import Grid
from ....data.tables.options import ReadOptions


def read_sheet(path: Path, content: bytes, options: ReadOptions) -> Grid:
    raise GradwireError(f"{path} is a spreadsheet or an archive, which NumPy cannot read. Save the table as CSV.")


def read_parquet(path: Path, content: bytes, options: ReadOptions) -> Grid:
    raise GradwireError(f"{path} is a Parquet file, which NumPy cannot read. Save the table as CSV.")

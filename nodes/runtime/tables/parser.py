"""The parts of reading a table that a library can do better, done with the standard library alone."""

from __future__ import annotations

import codecs
import csv
import io
from pathlib import Path
from typing import ClassVar

from ....engine.errors import GradwireError
from ..parsing.cells import Cells, ListCells
from .grid import Grid, require_width
from .options import ReadOptions


class TableParser:
    """Splits delimited text into cells, and refuses spreadsheets and Parquet. The product passes in a subclass."""

    cell_type: ClassVar[type[Cells]] = ListCells

    def encoding_of(self, content: bytes, usual: str) -> str | None:
        """Name the encoding of a file that is not ASCII. `usual` is that of the model's training table.

        An exported predictor has no detector. It takes what is not Unicode to be like the training table, or Western.
        """
        if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            return "utf-32"
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        if content.decode(errors="ignore").encode() == content:
            return "utf-8"
        return usual or "cp1252"

    def parse_delimited(
        self, path: Path, content: bytes, separator: str, quotes: bool, width: int
    ) -> tuple[Grid, bool]:
        """Split UTF-8 text into a grid, and say whether it has uneven rows or cells with line breaks."""
        require_width(path, width)
        reader = csv.reader(
            io.StringIO(content.decode()), delimiter=separator, quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
        )
        even, uneven, line, has_breaks = dict[int, list[str]](), dict[int, list[str]](), 1, False
        usual_limit = csv.field_size_limit(2**31 - 1)
        try:
            for row in reader:
                cells = [cell.strip() for cell in row] or [""] * width
                if len(cells) == width:
                    even[line] = cells
                elif cells != [""]:
                    uneven[line] = cells
                has_breaks |= reader.line_num > line
                line = reader.line_num + 1
        finally:
            csv.field_size_limit(usual_limit)
        return Grid.of_rows(list(even.values()), list(even), uneven=uneven), bool(uneven) or has_breaks

    def read_sheet(self, path: Path, content: bytes, options: ReadOptions) -> Grid:
        """Read a sheet of a spreadsheet into a grid."""
        raise GradwireError(f"{path} is a spreadsheet, which NumPy cannot read. Save the table as CSV.")

    def read_parquet(self, path: Path, content: bytes, options: ReadOptions) -> Grid:
        """Read a Parquet file into a grid."""
        raise GradwireError(f"{path} is a Parquet file, which NumPy cannot read. Save the table as CSV.")

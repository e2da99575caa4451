"""Parsing delimited text and Parquet with Arrow, and spreadsheets with calamine."""

from __future__ import annotations

import csv
import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ....engine.errors import GradwireError
from ...runtime.parsing.cells import Cells
from ...runtime.tables.grid import Grid, require_width
from ...runtime.tables.json_lines import cell_text
from ...runtime.tables.options import ReadOptions
from ...runtime.tables.parser import TableParser
from ...runtime.wording import listed
from ...storage.size_checks import require_memory_for_table
from .arrow_cells import ArrowCells
from .workbooks import require_modest_workbook


def _parse(
    path: Path, content: bytes, separator: str, quotes: bool, width: int, threads: bool = True
) -> tuple[Grid, bool]:
    """The grid, and whether it has uneven rows or cells with line breaks."""
    odd: list[Any] = []

    def pass_over(row: Any) -> str:
        odd.append(row)
        return "skip"

    require_width(path, width)
    names = [str(index) for index in range(width)]
    try:
        # Only a reader without threads knows the number of an uneven row, so at the first one we start again.
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=threads, block_size=2**23),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char='"' if quotes else False,
                newlines_in_values=quotes,
                ignore_empty_lines=False,
                invalid_row_handler=None if threads else pass_over,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        if threads:
            return _parse(path, content, separator, quotes, width, threads=False)
        if quotes:
            return Grid([], np.empty(0, np.intp)), True
        raise GradwireError(f"{path} has a line of several megabytes, and is no table. Choose another file.") from None

    places = [row.number - 1 for row in odd]
    breaks = np.zeros(len(table) + len(odd), np.intp)
    even = np.delete(np.arange(len(breaks)), places)
    if quotes and content.count(b"\n", 0, -1) + 1 > len(breaks):  # The last line may lack its line feed.
        breaks[even] = sum(np.asarray(pc.count_substring(column, "\n")) for column in table.columns)
        breaks[places] = [row.text.count("\n") for row in odd]
    starts = 1 + np.arange(len(breaks)) + np.cumsum(breaks) - breaks
    padded = any(blank in content for blank in (b" ", b"\xa0", b"\t") if blank != separator.encode())
    columns: list[Cells] = [
        ArrowCells(pc.utf8_trim_whitespace(column) if padded else column) for column in table.columns
    ]
    uneven = {
        int(starts[place]): _cells_in(row.text, separator, quotes)
        for place, row in zip(places, odd, strict=True)
        if row.text.strip(" ")
    }
    return Grid(columns, starts[even], uneven=uneven), bool(uneven) or bool(breaks.any())


def _cells_in(row: str, separator: str, quotes: bool) -> list[str]:
    if quotes:
        with suppress(csv.Error):  # A very long cell.
            return [cell.strip() for cell in next(csv.reader([row], delimiter=separator))]
    return [cell.strip() for cell in row.split(separator)]


class ArrowParser(TableParser):
    """Reads every format that the product takes, into Arrow's columns."""

    cell_type = ArrowCells

    def parse_delimited(
        self, path: Path, content: bytes, separator: str, quotes: bool, width: int
    ) -> tuple[Grid, bool]:
        return _parse(path, content, separator, quotes, width)

    def read_sheet(self, path: Path, content: bytes, options: ReadOptions) -> Grid:
        import python_calamine

        if content.startswith(b"PK") and not any(name in content for name in (b"xl/", b"content.xml")):
            raise GradwireError(f"{path} is a zip archive, and no spreadsheet. Unpack it, and choose what it holds.")
        if content.startswith(b"PK"):
            require_modest_workbook(path, content)
        try:
            book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
            if options.sheet and options.sheet not in book.sheet_names:
                raise GradwireError(
                    f'{path} has no sheet "{options.sheet}". Its sheets are: {listed(book.sheet_names)}.'
                )
            for name in [options.sheet] if options.sheet else book.sheet_names:
                sheet = book.get_sheet_by_name(name)
                if rows := sheet.to_python():
                    first = sheet.start[0] + 1 if sheet.start else 1
                    texts = [[cell_text(value) for value in row] for row in rows]
                    guesses = {"sheet": name, "decimal": "point"}
                    return Grid.of_rows(texts, range(first, first + len(rows)), guesses=guesses)
        except python_calamine.CalamineError as error:
            raise GradwireError(
                f"{path} cannot be read as a spreadsheet ({error}). Save it again, with no password."
            ) from None
        raise GradwireError(
            f"{path} has an empty sheet. Choose one with a header and rows: {listed(book.sheet_names)}."
        )

    def read_parquet(self, path: Path, content: bytes) -> Grid:
        from pyarrow import parquet

        try:
            file = parquet.ParquetFile(pa.BufferReader(content))
            require_width(path, file.metadata.num_columns)
            # A run of equal values takes a few bytes in the file, however long it is.
            require_memory_for_table(path, 8 * file.metadata.num_rows * file.metadata.num_columns)
            table = file.read()
        except (pa.ArrowException, OSError):
            raise GradwireError(f"{path} is cut short or damaged. Copy or download it again.") from None
        columns: list[Cells] = []
        for column in table.columns:
            try:
                columns.append(ArrowCells(pc.utf8_trim_whitespace(pc.cast(column, pa.string()).fill_null(""))))
            except pa.ArrowException:
                columns.append(ArrowCells.of(list(map(cell_text, column.to_pylist()))))
        return Grid(columns, np.arange(len(table)) + 1, table.column_names, guesses={"decimal": "point"})

"""The parser that the product hands to the table reader: Arrow for text and Parquet, and chardet for encodings."""

from __future__ import annotations

import csv
import re
import string
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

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
from ...storage.size_checks import require_memory_for_table
from .arrow_cells import ArrowCells
from .sheets import read_sheet

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# With a second encoding of one byte among them, short Western files are misread.
_DETECTED = ("cp1252", "cp932", "gb18030", "cp949")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][^\n\r\t,;]*")
_LETTERS, _LONGEST_WORD = string.ascii_letters.encode(), 20
_UNIT_SIGN = re.compile(rb"^([\xb0\xb5])(?=[A-Za-z])", re.MULTILINE)
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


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
        raise GradwireError(
            f"{path} has a line of several megabytes, so it is not a table. Choose another file."
        ) from None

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
        if row.text.strip() or separator in row.text
    }
    return Grid(columns, starts[even], uneven=uneven), bool(uneven) or bool(breaks.any())


def _cells_in(row: str, separator: str, quotes: bool) -> list[str]:
    if quotes:
        with suppress(csv.Error):  # A very long cell.
            return [cell.strip() for cell in next(csv.reader([row], delimiter=separator))]
    return [cell.strip() for cell in row.split(separator)]


def _letters_before(content: bytes, end: int) -> bytes:
    before = content[max(end - _LONGEST_WORD, 0) : end]
    return before[len(before.rstrip(_LETTERS)) :]


def _text_to_judge(content: bytes) -> bytes:
    """The different cells that are not ASCII. Given a whole table, chardet goes by its numbers and English words."""
    if b"\0" in content:  # UTF-16 and UTF-32 show in their ASCII characters.
        return content
    starts = {found[0]: found.start() for found in _BEYOND_ASCII.finditer(content)}
    # Without the letters before it, the "éa" of Orléans passes for a Japanese character.
    cells = b"".join(_letters_before(content, start) + rest + b"\n" for rest, start in starts.items())
    return _UNIT_SIGN.sub(rb"\1 ", cells)  # Or °C and µm would each pass for a Korean syllable.


def _without_row_numbers(table: Any, options: ReadOptions) -> Any:
    """Leave out the unnamed index that pandas stores, if it only numbers the rows. One of times or names is data."""
    if options.is_first_edition:
        return table
    kept = [
        place
        for place, field in enumerate(table.schema)
        if not (_UNNAMED_INDEX.fullmatch(field.name) and pa.types.is_integer(field.type))
        or field.name in options.wanted
    ]
    return table.select(kept) if kept else table


class ArrowParser(TableParser):
    """Reads every format that the product takes, into Arrow's columns."""

    cell_type: ClassVar[type[Cells]] = ArrowCells

    def encoding_of(self, content: bytes, usual: str) -> str | None:
        import chardet

        # What fits none of the candidates is in the training table's encoding, which chardet need not know.
        text = _text_to_judge(content)
        found = chardet.detect(
            text,
            max_bytes=len(text),
            compat_names=False,
            include_encodings=_UNICODE if usual else _UNICODE + _DETECTED,
            no_match_encoding=None if usual else "cp1252",
        )
        return (found["encoding"] or usual).removesuffix("-sig") or None

    def parse_delimited(
        self, path: Path, content: bytes, separator: str, quotes: bool, width: int
    ) -> tuple[Grid, bool]:
        return _parse(path, content, separator, quotes, width)

    def read_sheet(self, path: Path, content: bytes, options: ReadOptions) -> Grid:
        return read_sheet(path, content, options)

    def read_parquet(self, path: Path, content: bytes, options: ReadOptions) -> Grid:
        from pyarrow import parquet

        try:
            file = parquet.ParquetFile(pa.BufferReader(content))
            require_width(path, file.metadata.num_columns)
            # A run of equal values takes a few bytes in the file, however long it is.
            require_memory_for_table(path, 8 * file.metadata.num_rows * file.metadata.num_columns)
            table = file.read()
        except (pa.ArrowException, OSError):
            raise GradwireError(f"{path} is truncated or damaged. Copy or download it again.") from None
        table = _without_row_numbers(table, options)
        columns: list[Cells] = []
        for column in table.columns:
            try:
                columns.append(ArrowCells(pc.utf8_trim_whitespace(pc.cast(column, pa.string()).fill_null(""))))
            except pa.ArrowException:
                columns.append(ArrowCells.of(list(map(cell_text, column.to_pylist()))))
        return Grid(columns, np.arange(len(table)) + 1, table.column_names, guesses={"decimal": "point"})

"""Reading CSV, TSV and whitespace-separated text into a grid."""

from __future__ import annotations

import csv
import io
from pathlib import Path

from ....data.tables.grid import Grid


def _parse(path: Path, content: bytes, separator: str, quotes: bool, width: int) -> tuple[Grid, bool]:
    """The grid, and whether it has uneven rows or cells with line breaks."""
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

"""Sizing up a workbook. Its reader fills the rectangle round a sheet's cells, and aborts if that finds no memory."""

from __future__ import annotations

import io
import re
import zipfile
from pathlib import Path
from typing import IO

from ....engine.errors import GradwireError
from ...runtime.tables.grid import require_size
from ...storage.files import ZIP_DAMAGE
from ...storage.size_checks import check_unpacked_size, require_memory

_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]*(?<!/)>""")
_PIECE, _OVERLAP = 2**22, 2**10


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    """The last row and column that have a value."""
    rows, columns, text = 0, 0, b""
    while piece := sheet.read(_PIECE):
        text = text[-_OVERLAP:] + piece
        if cells := _FILLED_CELL.findall(text):
            letters, numbers = map(set, zip(*cells, strict=True))
            rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
    return rows, columns


def require_modest_workbook(path: Path, content: bytes) -> None:
    """Refuse a zipped workbook, such as xlsx or ods, that would not fit in memory."""
    remedy = "Save the sheet as CSV."
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(info.file_size for info in archive.infolist())
            check_unpacked_size(path, unpacked, len(content), remedy)
            require_memory(unpacked, f"{path}, unpacked,", remedy)
            for info in archive.infolist():
                if "worksheets/" in info.filename.lower():
                    with archive.open(info) as sheet:
                        require_size(f"A sheet of {path}", *_extent(sheet))
    except ZIP_DAMAGE:
        raise GradwireError(
            f"{path} cannot be read as a spreadsheet, since it is cut short or damaged. Save it again."
        ) from None

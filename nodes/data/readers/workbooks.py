"""What calamine does not tell of a zipped workbook: how large it is, and which of its formulas have no result.

That reader fills the rectangle around a sheet's cells, and aborts if it finds no memory.
"""

from __future__ import annotations

import io
import re
import zipfile
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from ....engine.errors import GradwireError
from ...runtime.tables.grid import require_size
from ...storage.files import ZIP_DAMAGE
from ...storage.size_checks import check_unpacked_size, require_memory

_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]*(?<!/)>""")
_FORMULA_CELL = re.compile(
    rb"""[<:]c\s[^<>]*?\br=["'](?P<column>[A-Za-z]{1,9})(?P<line>\d{1,12})["'](?P<attributes>[^<>]*)>\s*"""
    rb"""<(?:\w+:)?f\b(?:[^<>]*/>|[^<>]*>[^<>]*<[^<>]*>)\s*(?:<(?:\w+:)?v(?:\s[^<>/]*)?>(?P<result>[^<]*))?"""
)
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
            f"{path} cannot be read as a spreadsheet, since it is truncated or damaged. Save it again."
        ) from None


def _sheet_file(archive: zipfile.ZipFile, workbook: bytes, name: str) -> str:
    sheet = next(one for one in ElementTree.fromstring(workbook).iterfind(".//{*}sheet") if one.get("name") == name)
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(relation.attrib["Target"] for relation in relations if relation.get("Id") == key)
    return target.removeprefix("/") if target.startswith("/") else f"xl/{target}"


def formulas_without_result(content: bytes, name: str) -> dict[int, list[int]]:
    """Find the lines, by column number, of the formulas in an xlsx sheet that no spreadsheet program has computed.

    Libraries store no result for them. XlsxWriter stores 0 for each, and asks for them to be computed on opening.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            workbook = archive.read("xl/workbook.xml")
            sheet = archive.read(_sheet_file(archive, workbook, name))
    except (KeyError, StopIteration, ElementTree.ParseError, *ZIP_DAMAGE):  # Such as ods, which has other parts.
        return {}
    if not re.search(rb"[<:]f[\s>]", sheet):
        return {}
    formulas = list(_FORMULA_CELL.finditer(sheet))
    are_placeholders = b"fullCalcOnLoad" in workbook and all(cell["result"] == b"0" for cell in formulas)
    found: dict[int, list[int]] = {}
    for cell in formulas:
        is_empty_text = re.search(rb"""\bt=["']str""", cell["attributes"]) is not None
        if are_placeholders or not (cell["result"] or is_empty_text):
            found.setdefault(_column_number(cell["column"]), []).append(int(cell["line"]))
    return found

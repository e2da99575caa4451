"""What calamine does not tell of an ods sheet: its merged cells, and its formulas that have no result."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree

from ...runtime.tables.grid import FileFacts, MergedCell
from ...storage.files import ZIP_DAMAGE

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _cells(document: bytes, sheet: str) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """Yield a sheet's cells, each after its line from 1 and its column from 0. A run of equal cells comes once."""
    is_wanted, line = False, 1
    for event, element in ElementTree.iterparse(io.BytesIO(document), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            is_wanted = element.get(f"{_TABLE}name") == sheet
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            if is_wanted:
                column = 0
                for cell in element:
                    yield line, column, cell
                    column += _count(cell, "columns-repeated")
                line += _count(element, "rows-repeated")
            element.clear()


def _lacks_result(cell: ElementTree.Element) -> bool:
    """A result is an attribute such as `value` or `date-value`, or a paragraph, which may be empty."""
    has_value = any(attribute.endswith("value") for attribute in cell.attrib)
    return f"{_TABLE}formula" in cell.attrib and not has_value and cell.find("{*}p") is None


def note_cells(content: bytes, sheet: str, left: int, facts: FileFacts) -> None:
    """Add them to `facts`, with columns counted from `left`. A workbook of another format adds nothing."""
    with suppress(KeyError, ValueError, ElementTree.ParseError, *ZIP_DAMAGE):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            document = archive.read("content.xml")
        if b"formula=" not in document and b"rows-spanned=" not in document:
            return
        merged = []
        for line, column, cell in _cells(document, sheet):
            if (span := _count(cell, "rows-spanned")) > 1:
                merged.append(MergedCell(column - left, line, line + span - 1))
            if _lacks_result(cell):
                facts.uncomputed.setdefault(column - left, []).append(line)
        facts.merged = tuple(merged)

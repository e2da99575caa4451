"""Writing some columns of a table to a new file of the same kind. Nothing else of the old file goes along."""

from __future__ import annotations

import gzip
import io
import json
import math
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ....nodes.data.readers.arrow_cells import as_arrow
from ....nodes.runtime.parsing.cells import Cells
from ....nodes.runtime.progress import report_progress
from ....nodes.runtime.tables.dialects import SEPARATORS
from ....nodes.runtime.tables.json_lines import cell_text
from ....nodes.runtime.tables.table import Table
from ....nodes.runtime.tables.zipped import unzipped
from ....nodes.storage.csv_files import csv_text
from ....nodes.storage.files import open_data

Kind = Literal["text", "json", "parquet", "workbook"]

_ROWS_AT_ONCE = 10_000
_OFFICE = "http://schemas.openxmlformats.org"
_SPREADSHEET = f"{_OFFICE}/spreadsheetml/2006/main"
_RELATIONS = f"{_OFFICE}/officeDocument/2006/relationships"
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass(frozen=True)
class Extract:
    """The part of a table that is to be written."""

    table: Table
    columns: Mapping[str, Cells]
    """Each has a cell for every row of the table."""
    kept: NDArray[np.bool_]
    """The rows that are written."""

    def rows(self, *, with_header: bool) -> Iterator[Sequence[str]]:
        """Yield the cells of each row that is kept."""
        if with_header:
            yield list(self.columns)
        count = len(self.table.lines)
        for start in range(0, count, _ROWS_AT_ONCE):
            report_progress(f"Copying {self.table.path.name}", start, count)
            rows = slice(start, start + _ROWS_AT_ONCE)
            pieces = [cells[rows].filter(self.kept[rows]).tolist() for cells in self.columns.values()]
            yield from zip(*pieces, strict=True)


def kind_of(table: Table) -> Kind:
    """Name the kind of file that a table is copied to. JSON Lines stands in for ARFF and for any other JSON."""
    return "json" if table.facts.format == "arff" else table.facts.format


def _content_of(table: Table) -> bytes:
    with open_data(table.path) as file:
        return unzipped(table.path, file.read())


def separator_for(table: Table) -> str:
    """Name the separator of a text table's copy. Tabs stand in for spaces, which cannot mark a blank cell."""
    return table.guesses["separator"] if table.guesses["separator"] in SEPARATORS else "tab"


def _as_number(cell: str) -> float | int | None:
    """Give the number that would be read as exactly this text, if there is one."""
    try:
        number = float(cell)
    except ValueError:
        return None
    if not math.isfinite(number) or cell_text(number) != cell:
        return None
    return int(cell) if cell.lstrip("-").isdecimal() else number


def _text(extract: Extract, encoding: str) -> bytes:
    """Write delimited text in the node's own encoding. It is data to train on, so its cells are not escaped."""
    rows = extract.rows(with_header=extract.table.layout.header)
    return csv_text(rows, SEPARATORS[separator_for(extract.table)]).encode(encoding)


def _json_value(cell: str) -> float | str | None:
    number = _as_number(cell)
    if number is not None:
        return number
    return cell or None


def _json_lines(extract: Extract, encoding: str) -> bytes:
    lines = []
    for row in extract.rows(with_header=False):
        record = dict(zip(extract.columns, map(_json_value, row), strict=True))
        lines.append(json.dumps(record, ensure_ascii=False) + "\n")
    return "".join(lines).encode(encoding, "backslashreplace")


def _parquet(extract: Extract) -> bytes:
    """Columns keep their types. The file's metadata, in which pandas lists every column, stays behind."""
    import pyarrow.parquet

    original = pyarrow.parquet.ParquetFile(pa.BufferReader(_content_of(extract.table))).read()
    original = original.take(extract.table.lines - 1)
    columns = {
        name: original[name]
        if cells is extract.table.cells[name] and name in original.column_names
        else as_arrow(cells)
        for name, cells in extract.columns.items()
    }
    content = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns).filter(extract.kept), content)
    return content.getvalue()


def _column_letters(place: int) -> str:
    higher, letter = divmod(place, 26)
    return (_column_letters(higher - 1) if higher else "") + chr(ord("A") + letter)


def _cell_xml(address: str, cell: str) -> str:
    if _as_number(cell) is not None:
        return f'<c r="{address}"><v>{cell}</v></c>'
    text = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(cell))
    return f'<c r="{address}" t="inlineStr"><is><t>{text}</t></is></c>'


def _sheet_xml(extract: Extract | None) -> str:
    rows = []
    if extract:
        letters = [_column_letters(place) for place in range(len(extract.columns))]
        for number, row in enumerate(extract.rows(with_header=extract.table.layout.header), start=1):
            cells = (_cell_xml(f"{letter}{number}", cell) for letter, cell in zip(letters, row, strict=True) if cell)
            rows.append(f'<row r="{number}">{"".join(cells)}</row>')
    return f'<worksheet xmlns="{_SPREADSHEET}"><sheetData>{"".join(rows)}</sheetData></worksheet>'


def _relations_xml(targets: Sequence[tuple[str, str]]) -> str:
    relations = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets, start=1)
    )
    return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{relations}</Relationships>'


def _sheet_names(table: Table) -> list[str]:
    """The other sheets lose their names with their cells, but keep their places for programs that go by number."""
    import python_calamine

    names = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(_content_of(table))).sheet_names
    own = table.guesses["sheet"]
    stem = "Blank" if own.casefold().startswith("empty") else "Empty"
    return [name if name == own else f"{stem} {number}" for number, name in enumerate(names, start=1)]


def _workbook(extract: Extract) -> bytes:
    names = _sheet_names(extract.table)
    files = [f"worksheets/sheet{number}.xml" for number in range(1, len(names) + 1)]
    sheets = "".join(
        f'<sheet name={quoteattr(name)} sheetId="{number}" r:id="rId{number}"/>'
        for number, name in enumerate(names, start=1)
    )
    types = "".join(f'<Override PartName="/xl/{file}" ContentType="{_CONTENT_TYPE}.worksheet+xml"/>' for file in files)
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_CONTENT_TYPE}.sheet.main+xml"/>{types}</Types>',
        "_rels/.rels": _relations_xml([("officeDocument", "xl/workbook.xml")]),
        "xl/workbook.xml": f'<workbook xmlns="{_SPREADSHEET}" xmlns:r="{_RELATIONS}">'
        f"<sheets>{sheets}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relations_xml([("worksheet", file) for file in files]),
    }
    for name, file in zip(names, files, strict=True):
        parts[f"xl/{file}"] = _sheet_xml(extract if name == extract.table.guesses["sheet"] else None)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, xml in parts.items():
            # With no date, equal tables are equal files.
            archive.writestr(
                zipfile.ZipInfo(name), f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}', zipfile.ZIP_DEFLATED
            )
    return content.getvalue()


def write_extract(extract: Extract, folder: Path, encoding: str) -> Path:
    """Write the copy into a folder under the table's name. Workbooks of every kind become .xlsx."""
    name = re.sub(r"\.zip$", "", extract.table.path.name, flags=re.IGNORECASE)
    match kind_of(extract.table):
        case "text":
            content = _text(extract, encoding)
        case "json":
            content = _json_lines(extract, encoding)
            name = re.sub(r"\.arff(?=(\.gz)?$)", ".jsonl", name, flags=re.IGNORECASE)
        case "parquet":
            content = _parquet(extract)
        case "workbook":
            content = _workbook(extract)
            name = re.sub(r"\.(xls[mb]?|ods)(?=(\.gz)?$)", ".xlsx", name, flags=re.IGNORECASE)
    path = folder / name
    path.write_bytes(gzip.compress(content, mtime=0) if name.lower().endswith(".gz") else content)
    return path

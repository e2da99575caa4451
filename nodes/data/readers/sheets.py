"""Choosing the sheet of a workbook that holds the table, and reading it with calamine."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ....engine.errors import GradwireError
from ...runtime.notices import Notice
from ...runtime.tables.dialects import has_value
from ...runtime.tables.formats import WORKBOOK_SIGNATURES
from ...runtime.tables.grid import FileFacts, Grid, MergedCell
from ...runtime.tables.json_lines import cell_text
from ...runtime.tables.options import ReadOptions
from ...runtime.wording import listed
from ...storage.files import open_data
from ...storage.size_checks import read_table_bytes
from . import open_document
from .workbooks import formulas_without_result, require_modest_workbook

_LOOKED_AT = 100
_FEW_ROWS, _MIN_ROWS = 20, 3
_NAMES_A_COVER = re.compile(
    r"\b(read ?me|notes?|cover|about|contents|info(rmation)?|meta ?data|dictionary|code ?book|legend|instructions|"
    r"descriptions?|definitions|title|summary|overview)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Sheet:
    name: str
    is_visible: bool
    cells: Any
    """The sheet as calamine has it."""
    head: list[list[Any]]

    @cached_property
    def rows(self) -> int:
        """About how many of its rows have several cells."""
        full = sum(sum(cell != "" for cell in row) > 1 for row in self.head)
        return full + (max(int(self.cells.height) - len(self.head), 0) if full > len(self.head) / 2 else 0)

    @property
    def size(self) -> int:
        return int(self.cells.height * self.cells.width)

    @cached_property
    def has_values(self) -> bool:
        """Whether a column is mostly numbers or dates, be they stored as text."""
        columns = zip(*self.head, strict=True)
        return any(sum(has_value([cell_text(cell)]) for cell in column) > len(self.head) / 2 for column in columns)

    def names(self, wanted: set[str]) -> int:
        """How many of the wanted columns its best row names."""
        return max(len(wanted.intersection(cell_text(cell).casefold() for cell in row)) for row in self.head)

    def is_cover_of(self, other: _Sheet) -> bool:
        """Whether it is a title page, notes or a summary, beside a sheet that looks more like the data."""
        if other is self or other.rows < 2 or _NAMES_A_COVER.search(other.name.replace("_", " ")):
            return False
        if _NAMES_A_COVER.search(self.name.replace("_", " ")):
            return other.rows >= _MIN_ROWS or other.rows > self.rows
        if self.rows < _MIN_ROWS:
            return other.rows > self.rows and (self.size < other.size or self.cells.height <= _FEW_ROWS)
        if other.has_values and not self.has_values:
            return other.size > self.size
        return self.rows <= _FEW_ROWS and other.size > 10 * self.size and other.head[0] != self.head[0]


def _choose(sheets: list[_Sheet], options: ReadOptions) -> _Sheet:
    """The first visible sheet that is not a cover, unless another names more of the columns that are wanted."""
    visible = [sheet for sheet in sheets if sheet.is_visible] or sheets
    if options.is_first_edition:
        return sheets[0]
    usual = next((sheet for sheet in visible if not any(map(sheet.is_cover_of, visible))), visible[0])
    wanted = {name.casefold() for name in options.wanted}
    return max([usual, *visible], key=lambda sheet: sheet.names(wanted)) if wanted and len(visible) > 1 else usual


def _read(path: Path, content: bytes, options: ReadOptions) -> tuple[_Sheet, Grid]:
    import python_calamine as calamine

    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    listing = [about for about in book.sheets_metadata if about.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [about.name for about in listing]
    if options.sheet and options.sheet not in names:
        text = f'{path} has no sheet "{options.sheet}". Its sheets are: {listed(names)}.'
        raise GradwireError(Notice(text, settings=["sheet"]))
    sheets = []
    for about in listing:
        if options.sheet in ("", about.name):
            cells = book.get_sheet_by_name(about.name)
            if head := cells.to_python(nrows=_LOOKED_AT):
                sheets.append(_Sheet(about.name, about.visible == calamine.SheetVisibleEnum.Visible, cells, head))
    if not sheets:
        text = f"{path} has an empty sheet. Choose one with a header and rows: {listed(names)}."
        raise GradwireError(Notice(text, settings=["sheet"]))
    sheet = _choose(sheets, options)
    rows = [[cell_text(value) for value in row] for row in sheet.cells.to_python()]
    first = (sheet.cells.start or (0, 0))[0] + 1
    guesses, facts = {"sheet": sheet.name, "decimal": "point"}, FileFacts(sheets=tuple(names))
    grid = Grid.of_rows(rows, range(first, first + len(rows)), guesses=guesses, facts=facts)
    if others := [f'"{other.name}"' for other in sheets if other is not sheet and other.is_visible]:
        remedy = "" if options.is_for_model else " Set sheet to read another."
        text = f'In {path.name}, the sheet "{sheet.name}" is read, not {listed(others, 5)}.{remedy}'
        grid.notices.append(Notice(text, settings=["sheet"]))
    return sheet, grid


def sheet_names(path: Path) -> list[str]:
    """List a workbook's sheets without reading them. Any other file has none."""
    import python_calamine as calamine

    with open_data(path) as file:
        if not file.read(4).startswith(WORKBOOK_SIGNATURES):
            return []
        file.seek(0)
        content = read_table_bytes(path, file)
    if content.startswith(b"PK"):
        require_modest_workbook(path, content)
    try:
        return list(calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)).sheet_names)
    except calamine.CalamineError:
        return []


def read_sheet(path: Path, content: bytes, options: ReadOptions) -> Grid:
    """Read the sheet that the options name, or else the one that holds the table."""
    import python_calamine as calamine

    is_zipped = content.startswith(b"PK")
    if is_zipped:
        require_modest_workbook(path, content)
    try:
        sheet, grid = _read(path, content, options)
    except calamine.CalamineError as error:
        raise GradwireError(
            f"{path} cannot be read as a spreadsheet ({error}). Save it again, with no password."
        ) from None
    left, spans = (sheet.cells.start or (0, 0))[1], sheet.cells.merged_cell_ranges or ()
    grid.facts.merged = tuple(
        MergedCell(column - left, top + 1, bottom + 1) for (top, column), (bottom, _) in spans if top < bottom
    )
    if is_zipped:
        uncomputed = formulas_without_result(content, sheet.name)
        grid.facts.uncomputed = {number - 1 - left: lines for number, lines in uncomputed.items()}
        open_document.note_cells(content, sheet.name, left, grid.facts)
    return grid

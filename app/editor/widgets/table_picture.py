"""A table as a picture, however little of it is scrolled into view."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QFontMetricsF, QPainter
from PySide6.QtWidgets import QTableView

from .picture_export import Paintable
from .text_painting import WRAPPED
from .theme import color, font

_MAX_ROWS, _MAX_COLUMNS, _WIDEST_CELL, _HIGHEST_CELL = 200, 16, 480, 64
_MARGIN, _GAP, _PADDING = 16, 24, 4


@dataclass(frozen=True)
class PrintedColumn:
    """A table's column as texts. Numbers are aligned to the right."""

    title: str
    cells: Sequence[str]
    is_number: bool = False


def columns_of(table: QTableView) -> list[PrintedColumn]:
    """Return a table's texts in its present order, with the columns that a narrow window hides."""
    model, columns = table.model(), []
    for place in range(model.columnCount()):
        title = str(model.headerData(place, Qt.Orientation.Horizontal, Qt.ItemDataRole.DisplayRole) or "")
        cells = [str(model.index(row, place).data() or "") for row in range(model.rowCount())]
        alignment = model.index(0, place).data(Qt.ItemDataRole.TextAlignmentRole) or 0
        is_number = bool(int(alignment) & Qt.AlignmentFlag.AlignRight)
        columns.append(PrintedColumn(title.removesuffix(" ↑").removesuffix(" ↓"), cells, is_number))
    return columns


def _extent(text: str, bold: bool) -> QRectF:
    room = QRectF(0, 0, _WIDEST_CELL, _HIGHEST_CELL)
    return QFontMetricsF(font(12, bold)).boundingRect(room, WRAPPED, text or " ").intersected(room)


def _limits_note(rows: int, columns: int) -> str:
    limits = []
    if rows > _MAX_ROWS:
        limits.append(f"{_MAX_ROWS} of {rows:,} rows")
    if columns > _MAX_COLUMNS:
        limits.append(f"{_MAX_COLUMNS} of {columns:,} columns")
    return f"The first {' and '.join(limits)}" if limits else ""


def table_drawing(title: str, columns: Sequence[PrintedColumn]) -> Paintable:
    """Draw a table with its columns as wide as their texts. A very large one is cut short, and says so."""
    note, columns = _limits_note(len(columns[0].cells), len(columns)), columns[:_MAX_COLUMNS]
    lines = list(zip(*([column.title, *column.cells[:_MAX_ROWS]] for column in columns), strict=True))
    extents = [[_extent(text, bold=row == 0) for text in line] for row, line in enumerate(lines)]
    widths = [math.ceil(max(cell.width() for cell in cells)) + 4 for cells in zip(*extents, strict=True)]
    heights = [math.ceil(max(cell.height() for cell in cells)) + 2 * _PADDING for cells in extents]
    note_size = _extent(note, bold=False).size().toSize() + QSize(4, 2 * _PADDING) if note else QSize(0, 0)
    width = max(sum(widths) + _GAP * (len(widths) - 1), note_size.width())

    def paint(painter: QPainter) -> None:
        painter.setPen(color("text"))
        top = _MARGIN
        for row, (line, height) in enumerate(zip(lines, heights, strict=True)):
            painter.setFont(font(12, row == 0))
            left = _MARGIN
            for text, column, room in zip(line, columns, widths, strict=True):
                side = Qt.AlignmentFlag.AlignRight if column.is_number else Qt.AlignmentFlag.AlignLeft
                painter.drawText(QRectF(left, top + _PADDING, room, height - _PADDING), side | WRAPPED, text)
                left += room + _GAP
            top += height
            painter.fillRect(_MARGIN, top - 1, width, 1, color("line" if row else "muted"))
        painter.setPen(color("muted"))
        painter.drawText(QRectF(_MARGIN, top, width, note_size.height()), Qt.AlignmentFlag.AlignVCenter, note)

    size = QSize(width + 2 * _MARGIN, sum(heights) + note_size.height() + 2 * _MARGIN)
    return Paintable(title, size, paint, sharpness=2)

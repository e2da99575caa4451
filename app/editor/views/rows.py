"""The Rows tab: the data's first rows as they were read, and what was skipped."""

from __future__ import annotations

from typing import Any

from PySide6.QtWidgets import QHeaderView, QPlainTextEdit, QTableView, QWidget

from ....nodes.data import Preview
from ....nodes.numerals import cell_text
from ...formatting import rows_text
from ..state.document import Document
from ..widgets.controls import ElidedLabel, hint_label
from ..widgets.layouts import column
from ..widgets.lists import Index, Role, TableModel, set_up_table
from ..widgets.text_painting import RIGHT
from ..widgets.theme import color, font

_MAX_SKIPPED = 2000


def _timed_columns(preview: Preview) -> frozenset[int]:
    """Return the places of the date columns with times of day. The preview writes their midnights as plain dates."""
    dates = (place for place, column in enumerate(preview.columns) if column.type == "date")
    return frozenset(place for place in dates if any("T" in (row[place] or "") for row in preview.head))


class _Model(TableModel[list[Any]]):
    preview = Preview()
    timed_columns: frozenset[int] = frozenset()

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        value = self.rows[index.row()][index.column()]
        if role == Role.DisplayRole and value and index.column() in self.timed_columns:
            return value.replace("T", " ") if "T" in value else f"{value} 00:00:00"
        if role == Role.DisplayRole and value is None:
            return "blank"
        if role == Role.DisplayRole:
            return cell_text(value, 10) if isinstance(value, float) else str(value)[:200]
        if role == Role.TextAlignmentRole and self.preview.columns[index.column()].type == "number":
            return RIGHT
        return color("muted") if role == Role.ForegroundRole and value is None else None


class RowsPage(QWidget):
    """Shows the data node's preview as a table, above a list of the skipped rows."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._model = document, _Model(self)
        self.caption = ElidedLabel()
        self.table = QTableView()
        set_up_table(self.table, "First rows", 22)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectItems)
        self.table.setModel(self._model)
        self.table.setFont(font(12))
        self.table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        header.setResizeContentsPrecision(50)
        header.setMaximumSectionSize(720)
        self.skipped = QPlainTextEdit(readOnly=True)
        self.skipped.setFixedHeight(58)
        self.skipped.setAccessibleName("What was skipped")
        self.hint = hint_label("Drop a table on the window, or give a Table or Series node a file, to see its rows.")
        column(self, self.hint, self.table, self.skipped, spacing=4, margins=(12, 4))
        document.analyzed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        node = self._document.data_node
        report = self._document.report_of(node) if node else None
        preview = report.preview if report else Preview()
        self.hint.setVisible(not preview.head)
        self.table.setVisible(bool(preview.head))
        if preview is self._model.preview:
            return
        self._model.preview, self._model.timed_columns = preview, _timed_columns(preview)
        titles = [f"{column.name[:60]}\n{column.type}" for column in preview.columns]
        self._model.fill(titles if preview.head else (), preview.head)
        if len(preview.columns) <= 200:
            self.table.resizeColumnsToContents()
        lines = (f"Skipped, {where}: {why}" for where, why in preview.skipped[:_MAX_SKIPPED])
        self.skipped.setPlainText("\n".join(lines))
        self.skipped.setVisible(bool(preview.skipped))
        count = rows_text(preview.rows)
        if len(preview.head) < preview.rows:
            count = f"The first {len(preview.head):,} of {count}"
        self.caption.setText(count if preview.head else "")

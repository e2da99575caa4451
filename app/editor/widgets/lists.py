"""Tables of rows: what they share, a simple one for dialogs, and one that stays cheap with thousands of rows."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QTableWidget,
)

from .host_window import focus_canvas
from .shortcuts import ENTER_KEYS
from .text_painting import CENTER, LEFT, RIGHT, WRAPPED, write_text
from .theme import color, font

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

ROOT = QModelIndex()
"""The parent of all rows of a table."""


def set_up_table(table: QTableView, name: str, row_height: int) -> None:
    """Give a table its accessible name, and rows of one line without numbers, which are selected whole.

    The Tab key leaves it.
    """
    table.setAccessibleName(name)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(row_height)


def paint_row(painter: QPainter, option: QStyleOptionViewItem) -> QRectF:
    """Paint a cell's background, turn on antialiasing for what follows, and return its area."""
    area = QRectF(option.rect)
    if option.state & QStyle.StateFlag.State_Selected:
        painter.fillRect(area, color("accent", 50))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    return area


def read_only_table(name: str, headers: Sequence[str]) -> QTableWidget:
    """Return an empty table for a dialog, in which one whole row is selected. `name` is for screen readers."""
    table = QTableWidget(0, len(headers))
    set_up_table(table, name, 26)
    table.setWordWrap(True)
    table.setHorizontalHeaderLabels(headers)
    table.horizontalHeader().setDefaultAlignment(LEFT)
    table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setShowGrid(False)
    return table


_Row = TypeVar("_Row")
_Owner = TypeVar("_Owner", bound=QObject)


class TableModel(QAbstractTableModel, Generic[_Row]):
    """A flat table with a column for each of its `titles`, and a row for each of its `rows`."""

    titles: Sequence[str] = ()
    rows: Sequence[_Row] = ()

    def fill(self, titles: Sequence[str], rows: Sequence[_Row]) -> None:
        """Replace all that it holds."""
        self.beginResetModel()
        self.titles, self.rows = titles, rows
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        return self.heading(section, role) if orientation == Qt.Orientation.Horizontal else None

    def heading(self, column: int, role: int) -> Any:
        """Return what a column's heading has for a role."""
        return self.titles[column] if role == Role.DisplayRole else None


class SortedTableModel(TableModel[_Row]):
    """A table whose headings explain their columns, and show by which one the rows are sorted."""

    tips: Sequence[str]
    number_columns: Collection[int]
    """Those that are flush right."""
    sorted_by: int | None = None
    descending = False

    def heading(self, column: int, role: int) -> Any:
        if role == Role.TextAlignmentRole:
            return RIGHT if column in self.number_columns else LEFT
        if role == Role.DisplayRole and column == self.sorted_by:
            return self.titles[column] + (" ↓" if self.descending else " ↑")
        return self.tips[column] if role == Role.ToolTipRole else super().heading(column, role)


class Delegate(QStyledItemDelegate, Generic[_Owner]):
    """The base of what paints a list's rows from the data that its `owner` holds."""

    def __init__(self, owner: _Owner) -> None:
        super().__init__(owner)
        self.owner = owner


class RowTable(QTableView):
    """A list of rows. It is a table, since Qt's lists and trees query every row, and a table only those in view."""

    chosen = Signal(int)
    """The user has gone to a row, by mouse or key."""
    entered_row = Signal()
    """Return was pressed."""
    hint = ""
    """Shown while there are no rows."""

    def __init__(self, name: str, model: QAbstractTableModel, cells: QAbstractItemDelegate, height: int) -> None:
        super().__init__(showGrid=False)
        self._rows, self._by_user = model, True
        self.setModel(model)
        self.setItemDelegate(cells)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().setMinimumSectionSize(height)
        set_up_table(self, name, height)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.selectionModel().selectionChanged.connect(self._follow_selection)
        self.clicked.connect(self._choose)

    @contextmanager
    def _unannounced(self) -> Iterator[None]:
        before, self._by_user = self._by_user, False
        try:
            yield
        finally:
            self._by_user = before

    @contextmanager
    def refilling(self) -> Iterator[None]:
        """Reset the model around a change of its rows, and keep the scroll position."""
        scrolled = self.verticalScrollBar().value()
        with self._unannounced():
            self._rows.beginResetModel()
            yield
            self._rows.endResetModel()
        self.verticalScrollBar().setValue(scrolled)

    def mark(self, row: int | None, scroll: bool = True) -> None:
        """Select a row, or none, without emitting `chosen`."""
        with self._unannounced():
            self.setAutoScroll(scroll)
            if row is None:
                self.clearSelection()
            else:
                self.setCurrentIndex(self._rows.index(row, 0))
            self.setAutoScroll(True)

    def _follow_selection(self, *_: object) -> None:
        if self._by_user and (ranges := self.selectionModel().selection()).count():
            self.chosen.emit(ranges.first().top())

    def _choose(self, index: Index) -> None:
        if index.isValid():
            self.chosen.emit(index.row())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        ends: dict[int, int] = {Qt.Key.Key_Home: 0, Qt.Key.Key_End: self._rows.rowCount() - 1}
        if event.key() in ENTER_KEYS:
            self._choose(self.currentIndex())
            self.entered_row.emit()
        elif event.key() == Qt.Key.Key_Escape:
            focus_canvas(self)
        elif event.key() in ends:
            self.setCurrentIndex(self._rows.index(ends[event.key()], 0))
        elif not event.text():  # Qt's search by first letter would ask for every row.
            super().keyPressEvent(event)
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._rows.rowCount():
            with QPainter(self.viewport()) as painter:
                write_text(painter, self.viewport().rect(), self.hint, font(13), "muted", CENTER | WRAPPED)

"""Tables of rows: what they share, a simple one for dialogs, and one that stays cheap with thousands of rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractItemDelegate, QHeaderView, QTableView, QTableWidget

from .host_window import focus_canvas
from .shortcuts import ENTER_KEYS
from .text_painting import CENTER, LEFT, WRAPPED, write_text
from .theme import color, font

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

ROOT = QModelIndex()
"""The parent of all rows of a table."""


def set_up_table(table: QTableView, name: str, row_height: int) -> None:
    """Give a table its accessible name, and rows of one line without numbers. The Tab key leaves it."""
    table.setAccessibleName(name)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(row_height)


def paint_row(painter: QPainter, area: QRectF, selected: bool) -> None:
    """Paint a row's background, and turn on antialiasing for what follows."""
    if selected:
        painter.fillRect(area, color("accent", 50))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)


def read_only_table(name: str, headers: Sequence[str]) -> QTableWidget:
    """Return an empty table for a dialog, in which one whole row is selected. `name` is for screen readers."""
    table = QTableWidget(0, len(headers))
    table.setAccessibleName(name)
    table.setHorizontalHeaderLabels(headers)
    table.horizontalHeader().setDefaultAlignment(LEFT)
    table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(26)
    table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
    table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setTabKeyNavigation(False)
    table.setShowGrid(False)
    return table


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
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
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

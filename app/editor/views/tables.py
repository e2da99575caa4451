"""What the tabs' tables and their models share."""

from __future__ import annotations

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QTableView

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

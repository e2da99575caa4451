"""Copying a chart, and saving it to a file that the user chooses, as a picture or as numbers."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from ....nodes.storage.csv_files import csv_text, escape_rows, write_csv
from ..state.document import Document
from ..widgets.dialogs import ask_path
from .export import FORMATS, ChartContent, chart_drawing
from .size_dialog import SizeDialog, last_size
from .table import table_of


def _document_of(widget: QWidget) -> Document:
    """Return the document of the widget's window. A panel may float as a window of its own."""
    owner: QWidget | None = widget
    while owner is not None:
        if document := owner.findChild(Document, options=Qt.FindChildOption.FindDirectChildrenOnly):
            return document
        owner = owner.parentWidget()
    raise LookupError("The chart does not belong to a window with an open graph.")


def ask_and_write(parent: QWidget, caption: str, name: str, suffix: str, write: Callable[[Path], None]) -> None:
    """Ask where to save a picture or a table, have `write` write it there, and tell the user the outcome.

    The suggested file lies beside the graph's, and has the graph's name followed by `name`.
    """
    document = _document_of(parent)
    start = document.folder / f"{document.name} {name}{suffix}"
    pattern = f"{FORMATS.get(suffix, 'Table')} (*{suffix})"
    if path := ask_path(parent, caption, start, pattern, save_as=suffix):
        with document.showing_refusal():
            write(path)
            document.informed.emit(f"Saved {path}.")


class ChartSaver:
    """The commands that copy and save a chart. Their dialogs and messages go to the window of `widget`."""

    def __init__(self, widget: QWidget, chart: ChartContent) -> None:
        self._widget, self._chart = widget, chart

    def add_actions(self, menu: QMenu) -> None:
        """Add an entry for each of the commands to a menu."""
        menu.addAction("Copy picture", self.copy_picture)
        for suffix, title in FORMATS.items():
            menu.addAction(f"Save as {title}…", partial(self.save_picture, suffix))
        menu.addSeparator()
        menu.addAction("Copy numbers", self.copy_numbers)
        menu.addAction("Save numbers as CSV…", self.save_numbers)

    def copy_picture(self) -> None:
        """Put the chart on the clipboard, at the size that was last chosen."""
        chart_drawing(self._chart, last_size()).copy()
        _document_of(self._widget).informed.emit("Copied the chart. Paste it into a slide or a document.")

    def save_picture(self, suffix: str) -> None:
        """Ask for a size and a file, and save the chart in the format of this suffix."""
        dialog = SizeDialog(self._widget, partial(chart_drawing, self._chart), FORMATS[suffix])
        choice, size = dialog.exec(), dialog.chosen_size
        dialog.deleteLater()
        spec = self._chart.spec  # Its run may have been replaced meanwhile.
        if spec and choice == SizeDialog.COPY:
            self.copy_picture()
        elif spec and choice == SizeDialog.SAVE:
            self._save(spec.title, suffix, lambda path: chart_drawing(self._chart, size).save(path))

    def copy_numbers(self) -> None:
        """Put the chart's numbers on the clipboard, with tabs between the cells as spreadsheets paste them."""
        if spec := self._chart.spec:
            rows = escape_rows(table_of(spec, self._chart.layers))
            QApplication.clipboard().setText(csv_text(rows, "\t"))
            _document_of(self._widget).informed.emit("Copied the chart's numbers. Paste them into a spreadsheet.")

    def save_numbers(self) -> None:
        """Ask for a file, and save the chart's numbers as CSV."""
        spec, layers = self._chart.spec, self._chart.layers
        if spec:
            self._save(spec.title, ".csv", lambda path: write_csv(path, table_of(spec, layers)))

    def _save(self, title: str, suffix: str, write: Callable[[Path], None]) -> None:
        name = " ".join(re.findall(r"[\w-]+", title.lower()))[:60]
        ask_and_write(self._widget, "Save the chart", name, suffix, write)

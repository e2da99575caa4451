"""A chart's context menu, and what its entries do."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QApplication, QMenu, QWidget

from ....nodes.storage.csv_files import csv_text, escape_rows, write_csv
from ..state.document import Document
from ..widgets.dialogs import ask_path
from ..widgets.text import menu_text
from .export import FORMATS, copy_picture, save_picture
from .size_dialog import SizeDialog, last_size
from .table import table_of

if TYPE_CHECKING:
    from .chart import Chart


def _document_of(widget: QWidget) -> Document:
    """That of the widget's window. A panel may float as a window of its own."""
    owner: Any = widget
    while not isinstance(getattr(owner, "document", None), Document):
        owner = owner.parentWidget()
    document: Document = owner.document
    return document


def _ask_file(chart: Chart, suffix: str, pattern: str) -> Path | None:
    assert chart.spec is not None
    document = _document_of(chart)
    words = " ".join(re.findall(r"[\w-]+", chart.spec.title.lower()))[:60]
    folder = document.path.parent if document.path else Path.cwd()
    return ask_path(chart, "Save the chart", folder / f"{document.name} {words}{suffix}", pattern, save_as=suffix)


def copy_chart(chart: Chart) -> None:
    copy_picture(chart, last_size())
    _document_of(chart).informed.emit("Copied the chart. Paste it into a slide or a document.")


def ask_and_save_picture(chart: Chart, suffix: str) -> None:
    dialog = SizeDialog(chart, FORMATS[suffix])
    choice, size = dialog.exec(), dialog.chosen_size
    dialog.deleteLater()
    if chart.spec is None:  # Its run may have been replaced meanwhile.
        return
    if choice == SizeDialog.COPY:
        copy_chart(chart)
    elif choice == SizeDialog.SAVE and (path := _ask_file(chart, suffix, f"{FORMATS[suffix]} (*{suffix})")):
        document = _document_of(chart)
        with document.showing_refusal():
            save_picture(chart, size, path)
            document.informed.emit(f"Saved {path}.")


def _copy_numbers(chart: Chart) -> None:
    """With tabs between the cells, as spreadsheets paste them."""
    if chart.spec:
        rows = escape_rows(table_of(chart.spec, chart.layers))
        QApplication.clipboard().setText(csv_text(rows, "\t"))
        _document_of(chart).informed.emit("Copied the chart's numbers. Paste them into a spreadsheet.")


def ask_and_save_numbers(chart: Chart) -> None:
    spec, layers = chart.spec, chart.layers
    if spec and (path := _ask_file(chart, ".csv", "Table (*.csv)")):
        document = _document_of(chart)
        with document.showing_refusal():
            write_csv(path, table_of(spec, layers))
            document.informed.emit(f"Saved {path}.")


def _series_names(chart: Chart) -> list[str]:
    return list(dict.fromkeys(layer.name for layer in chart.spec.layers if layer.name)) if chart.spec else []


def fill_series(menu: QMenu, chart: Chart) -> None:
    """An entry for each series, which switches it off and on."""
    for name in _series_names(chart):
        action = menu.addAction(menu_text(name))
        action.setCheckable(True)
        action.setChecked(name not in chart.hidden_series)
        action.triggered.connect(lambda _, name=name: chart.toggle_series(name))


def fill_saving(menu: QMenu, chart: Chart) -> None:
    menu.addAction("Copy picture", partial(copy_chart, chart))
    for suffix, title in FORMATS.items():
        menu.addAction(f"Save as {title}…", partial(ask_and_save_picture, chart, suffix))
    menu.addSeparator()
    menu.addAction("Copy numbers", partial(_copy_numbers, chart))
    menu.addAction("Save numbers as CSV…", partial(ask_and_save_numbers, chart))


def fill_menu(menu: QMenu, chart: Chart) -> None:
    if not menu.isEmpty():
        menu.addSeparator()
    menu.addAction("Zoom into a box", partial(chart.box_button.setChecked, True))
    menu.addAction("Reset zoom", chart.reset_zoom).setEnabled(any(chart.zoom))
    if _series_names(chart):
        fill_series(menu.addMenu("Series"), chart)
    menu.addSeparator()
    fill_saving(menu, chart)

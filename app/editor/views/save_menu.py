"""The Save menu above a view: its charts one by one or, if it has none, its table or list."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu, QTableView

from ..charts import Chart
from ..charts.export import FORMATS
from ..charts.menu import ask_and_save_numbers, ask_and_save_picture, copy_chart, fill_saving
from ..state.document import Document
from ..widgets.dialogs import ask_path
from ..widgets.picture_export import Drawing
from ..widgets.table_picture import columns_of, table_drawing
from ..widgets.text import menu_text

if TYPE_CHECKING:
    from .pane import Pane


class SaveMenu(QMenu):
    """A page may have a method `save_table` and, if it has no chart, a method `drawing` that gives its picture."""

    def __init__(self, pane: Pane, document: Document) -> None:
        super().__init__(pane)
        self._pane, self._document = pane, document
        self.addAction("Copy picture", self._copy_picture)
        self.forms = {suffix: self.addAction(f"Save as {title}…") for suffix, title in FORMATS.items()}
        self.forms[".csv"] = self.addAction("Save numbers as CSV…")
        for suffix, action in self.forms.items():
            action.triggered.connect(partial(self.save, suffix))
        self.addSeparator()
        self._others: list[QMenu] = []
        self.aboutToShow.connect(self._fit_to_page)

    def _charts(self) -> list[Chart]:
        """Those in view. The one that has the focus comes first, and then the largest."""
        page = self._pane.page
        shown = [chart for chart in page.findChildren(Chart) if chart.isVisible() and chart.spec] if page else []
        return sorted(shown, key=lambda chart: (not chart.hasFocus(), -chart.width() * chart.height()))

    def _drawing(self) -> Drawing | None:
        """Return the picture of a page that has no chart in view."""
        page = self._pane.page
        if page is None:
            return None
        if hasattr(page, "drawing"):
            own: Drawing | None = page.drawing()
            return own
        for table in page.findChildren(QTableView):
            if table.isVisible() and table.model().rowCount():
                return table_drawing(self._pane.title, columns_of(table))
        return None

    def _fit_to_page(self) -> None:
        charts = self._charts()
        self.forms[".csv"].setVisible(hasattr(self._pane.page, "save_table") or bool(charts))
        for menu in self._others:
            self.removeAction(menu.menuAction())
            menu.deleteLater()
        self._others = []
        for chart in charts if len(charts) > 1 else ():
            assert chart.spec is not None
            self._others.append(self.addMenu(menu_text(textwrap.shorten(chart.spec.title, 60, placeholder="…"))))
            fill_saving(self._others[-1], chart)

    def save(self, suffix: str, *_: object) -> None:
        page, charts = self._pane.page, self._charts()
        if suffix == ".csv" and (save_table := getattr(page, "save_table", None)):
            self._ask_and_write(suffix, "Table", save_table)
        elif charts and suffix == ".csv":
            ask_and_save_numbers(charts[0])
        elif charts:
            ask_and_save_picture(charts[0], suffix)
        elif suffix != ".csv" and (drawing := self._drawing()):
            self._ask_and_write(suffix, FORMATS[suffix], drawing.save)
        else:
            self._document.refused.emit(
                f"{self._pane.title} shows nothing to save in that format. Choose another view."
            )

    def _copy_picture(self) -> None:
        if charts := self._charts():
            copy_chart(charts[0])
        elif drawing := self._drawing():
            drawing.copy()
            self._document.informed.emit("Copied the picture. Paste it into a slide or a document.")
        else:
            self._document.refused.emit(f"{self._pane.title} shows nothing to copy. Choose another view.")

    def _ask_and_write(self, suffix: str, kind: str, write: Callable[[Path], None]) -> None:
        document = self._document
        folder = document.path.parent if document.path else Path.cwd()
        start = folder / f"{document.name} {self._pane.title.lower()}{suffix}"
        if path := ask_path(self._pane, "Save the view", start, f"{kind} (*{suffix})", save_as=suffix):
            with document.showing_refusal():
                write(path)
                document.informed.emit(f"Saved {path}.")

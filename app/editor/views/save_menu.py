"""The Save menu above a view: its charts one by one or, if it has none, its table or list."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QStackedWidget, QTableView

from ..charts import Chart
from ..charts.export import FORMATS
from ..charts.saving import ask_and_write
from ..state.document import Document
from ..widgets.picture_export import Paintable
from ..widgets.table_picture import columns_of, table_drawing
from ..widgets.text import menu_text


class SaveMenu(QMenu):
    """Saves or copies the current page of a stack, whose title `title` returns.

    A page may have a method `save_table` and, if it has no chart, a method `drawing` that returns its picture.
    """

    def __init__(self, pages: QStackedWidget, title: Callable[[], str], document: Document) -> None:
        super().__init__(pages)
        self._pages, self._title, self._document = pages, title, document
        self.addAction("Copy picture", self._copy_picture)
        self.format_actions = {suffix: self.addAction(f"Save as {title}…") for suffix, title in FORMATS.items()}
        self.format_actions[".csv"] = self.addAction("Save numbers as CSV…")
        for suffix, action in self.format_actions.items():
            action.triggered.connect(partial(self.save, suffix))
        self.addSeparator()
        self._others: list[QMenu] = []
        self.aboutToShow.connect(self._fit_to_page)

    def _charts(self) -> list[Chart]:
        """Those in view. The one that has the focus comes first, and then the largest."""
        page = self._pages.currentWidget()
        shown = [chart for chart in page.findChildren(Chart) if chart.isVisible() and chart.spec] if page else []
        return sorted(shown, key=lambda chart: (not chart.hasFocus(), -chart.width() * chart.height()))

    def _drawing(self) -> Paintable | None:
        """Return the picture of a page that has no chart in view."""
        page = self._pages.currentWidget()
        if page is None:
            return None
        if hasattr(page, "drawing"):
            own: Paintable | None = page.drawing()
            return own
        for table in page.findChildren(QTableView):
            if table.isVisible() and table.model().rowCount():
                return table_drawing(self._title(), columns_of(table))
        return None

    def _fit_to_page(self) -> None:
        charts = self._charts()
        self.format_actions[".csv"].setVisible(hasattr(self._pages.currentWidget(), "save_table") or bool(charts))
        for menu in self._others:
            self.removeAction(menu.menuAction())
            menu.deleteLater()
        self._others = []
        for chart in charts if len(charts) > 1 else ():
            assert chart.spec is not None
            self._others.append(self.addMenu(menu_text(textwrap.shorten(chart.spec.title, 60, placeholder="…"))))
            chart.saver.add_actions(self._others[-1])

    def save(self, suffix: str, *_: object) -> None:
        """Save the current page in the format of this suffix, or say why that cannot be done."""
        page, charts = self._pages.currentWidget(), self._charts()
        if suffix == ".csv" and (save_table := getattr(page, "save_table", None)):
            self._ask_and_write(suffix, save_table)
        elif charts and suffix == ".csv":
            charts[0].saver.save_numbers()
        elif charts:
            charts[0].saver.save_picture(suffix)
        elif suffix != ".csv" and (drawing := self._drawing()):
            self._ask_and_write(suffix, drawing.save)
        else:
            self._document.refused.emit(f"{self._title()} shows nothing to save in that format. Choose another view.")

    def _copy_picture(self) -> None:
        if charts := self._charts():
            charts[0].saver.copy_picture()
        elif drawing := self._drawing():
            drawing.copy()
            self._document.informed.emit("Copied the picture. Paste it into a slide or a document.")
        else:
            self._document.refused.emit(f"{self._title()} shows nothing to copy. Choose another view.")

    def _ask_and_write(self, suffix: str, write: Callable[[Path], None]) -> None:
        ask_and_write(self._pages, "Save the view", self._title().lower(), suffix, write)

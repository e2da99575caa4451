"""The Save menu above a view: its charts one by one or, if it has none, the view as it stands."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu, QWidget

from ..charts import Chart
from ..charts.export import FORMATS
from ..charts.menu import ask_and_save_numbers, ask_and_save_picture, copy_chart, fill_saving
from ..dialogs import ask_path
from ..document import Document
from ..snapshots import save_view
from ..wording import menu_text

if TYPE_CHECKING:
    from .pane import Pane


class SaveMenu(QMenu):
    """A page may have a method `save_table` and, if it has no chart, a `figure`: the part of it that is saved."""

    def __init__(self, pane: Pane, document: Document) -> None:
        super().__init__(pane)
        self._pane, self._document = pane, document
        self._copy = self.addAction("Copy picture")
        self._copy.triggered.connect(lambda: copy_chart(self._charts()[0]))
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

    def can_save(self, suffix: str) -> bool:
        if suffix == ".csv":
            return hasattr(self._pane.page, "save_table") or bool(self._charts())
        return suffix != ".pdf" or bool(self._charts())

    def _fit_to_page(self) -> None:
        charts = self._charts()
        self._copy.setVisible(bool(charts))
        for suffix, action in self.forms.items():
            action.setVisible(self.can_save(suffix))
        for menu in self._others:
            self.removeAction(menu.menuAction())
            menu.deleteLater()
        self._others = []
        for chart in charts if len(charts) > 1 else ():
            assert chart.spec is not None
            self._others.append(self.addMenu(menu_text(chart.spec.title)[:60]))
            fill_saving(self._others[-1], chart)

    def save(self, suffix: str, *_: object) -> None:
        page, charts = self._pane.page, self._charts()
        if suffix == ".csv" and (save_table := getattr(page, "save_table", None)):
            self._ask_and_write(suffix, "Table", save_table)
        elif charts and suffix == ".csv":
            ask_and_save_numbers(charts[0])
        elif charts:
            ask_and_save_picture(charts[0], suffix)
        elif page and self.can_save(suffix):
            figure: QWidget = getattr(page, "figure", page)
            self._ask_and_write(suffix, FORMATS[suffix], partial(save_view, figure))
        else:
            self._document.refused.emit(f"{self._pane.title} shows no chart to save in that format. Choose another.")

    def _ask_and_write(self, suffix: str, kind: str, write: Callable[[Path], None]) -> None:
        document = self._document
        folder = document.path.parent if document.path else Path.cwd()
        start = folder / f"{document.name} {self._pane.title.lower()}{suffix}"
        if path := ask_path(self._pane, "Save the view", start, f"{kind} (*{suffix})", save_as=suffix):
            with document.showing_refusal():
                write(path)
                document.informed.emit(f"Saved {path}.")

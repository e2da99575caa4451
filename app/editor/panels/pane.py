"""A row of tabs under the canvas, with a button that saves the view."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QMenu, QStackedWidget, QWidget

from ..dialogs import ask_path
from ..document import Document
from ..snapshots import save_view
from .widgets import button, column, row, tab_bar

_FORMS = {".png": "Picture (PNG)", ".svg": "Drawing (SVG)", ".csv": "Table (CSV)"}
_LEAST_GAP, _MOST_GAP = 5, 12
_MOST_CLAIMED = 425
"""Tabs that need more pixels than this, and do not get them, shorten their titles."""


class Pane(QWidget):
    """For saving, a page may have a `figure` (the part that is saved), a `heading` to go above that, a context
    `posed` in which it is painted, and a method `save_table`.
    """

    turning = Signal()
    """Comes before anything else hears of another page."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._gap = document, _MOST_GAP
        self.tabs = tab_bar()
        self.tabs.setProperty("role", "pane")
        self.tabs.setElideMode(Qt.TextElideMode.ElideRight)
        self._set_gap(_MOST_GAP)
        self._stack, self._corners = QStackedWidget(), QStackedWidget()
        self.save, menu = button("Save", None, "plain", "Save this view"), QMenu(self)
        self.forms = {suffix: menu.addAction(f"{title}…") for suffix, title in _FORMS.items()}
        for suffix, action in self.forms.items():
            action.triggered.connect(partial(self._save, suffix))
        self.save.setMenu(menu)
        self.save.setAccessibleName("Save this view")
        header = row(None, self.tabs, 4, self._corners, self.save, 4)
        header.setStretchFactor(self._corners, 1)
        for part in (self.tabs, self.save):
            header.setAlignment(part, Qt.AlignmentFlag.AlignTop)
        self._layout = column(self, header, self._stack)
        self._layout.setStretch(1, 1)
        self.tabs.currentChanged.connect(self._follow_tab)

    @property
    def page(self) -> QWidget | None:
        return self._stack.currentWidget()

    def add_page(self, title: str, page: QWidget, corner: QWidget | None = None) -> None:
        self._stack.addWidget(page)
        self._corners.addWidget(corner or QWidget())
        self.tabs.addTab(title)
        if self.tabs.count() == 1:
            self.tabs.setAccessibleName(f"{title} and other views")

    def show_page(self, page: QWidget) -> None:
        self.tabs.setCurrentIndex(self._stack.indexOf(page))

    def turn_to(self, title: str) -> bool:
        """False if there is no such tab at present."""
        tabs = self.tabs
        found = [at for at in range(tabs.count()) if tabs.isTabVisible(at) and tabs.tabText(at).startswith(title)]
        if found:
            tabs.setCurrentIndex(found[0])
        return bool(found)

    def offer_page(self, page: QWidget, offered: bool, *, turn: bool = True) -> None:
        """Give a page its tab and turn to it, or take the tab away."""
        if not offered and self.page is page:
            self.tabs.setCurrentIndex(0)
        self.tabs.setTabVisible(self._stack.indexOf(page), offered)
        self.space_tabs()
        # A bar that still had its old width would scroll its first tab away.
        self.tabs.updateGeometry()
        self._layout.activate()
        if offered and turn:
            self.show_page(page)

    def _set_gap(self, gap: int) -> None:
        self._gap = gap
        self.tabs.setStyleSheet(f"QTabBar::tab {{ margin-left: {gap}px; }}")

    def space_tabs(self) -> None:
        """They spread over the room that there is, and close up before they would widen a narrow window."""
        tabs = self.tabs
        tabs.ensurePolished()
        if count := sum(map(tabs.isTabVisible, range(tabs.count()))):
            bare = tabs.sizeHint().width() - count * self._gap
            tabs.setMinimumWidth(min(bare + count * _LEAST_GAP, _MOST_CLAIMED))
            room = self.width() - self.save.sizeHint().width() - self._corners.minimumSizeHint().width() - 8
            if (gap := max(_LEAST_GAP, min((room - bare) // count, _MOST_GAP))) != self._gap:
                self._set_gap(gap)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self.space_tabs()
        return super().event(event)

    def _follow_tab(self, index: int) -> None:
        self.turning.emit()
        self._stack.setCurrentIndex(index)
        self._corners.setCurrentIndex(index)
        self.forms[".csv"].setVisible(hasattr(self.page, "save_table"))

    def _save(self, suffix: str, *_: object) -> None:
        document, title = self._document, self.tabs.tabText(self.tabs.currentIndex()).lower()
        start = (document.path.parent if document.path else Path.cwd()) / f"{document.name} {title}{suffix}"
        if path := ask_path(self, "Save the view", start, f"{_FORMS[suffix]} (*{suffix})", save_as=suffix):
            with document.showing_refusal():
                if suffix == ".csv" and (save_table := getattr(self.page, "save_table", None)):
                    save_table(path)
                else:
                    with getattr(self.page, "posed", nullcontext)():
                        save_view(getattr(self.page, "figure", self._stack), path, getattr(self.page, "heading", ""))
                document.informed.emit(f"Saved {path}.")

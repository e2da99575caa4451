"""A row of tabs under the canvas, with a button that saves the view."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, QSize, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from ..state.document import Document
from ..widgets.controls import button, tab_bar
from ..widgets.layouts import column, row
from .save_menu import SaveMenu


class _Pages(QStackedWidget):
    def minimumSizeHint(self) -> QSize:
        """Only the page in view counts, so that a tall one takes no room from the canvas while it is hidden."""
        page = self.currentWidget()
        return page.minimumSizeHint().expandedTo(page.minimumSize()) if page else QSize(0, 0)


class Pane(QWidget):
    """A tab widget whose set of tabs changes with the activity."""

    tab_requested = Signal(str)
    """The title of a page that is to be shown, and is not among those listed."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.pages: dict[str, QWidget] = {}
        self._listed: Sequence[str] = ()
        self._withheld: set[QWidget] = set()
        self.tabs = tab_bar()
        self.tabs.setProperty("role", "pane")
        self._stack, self._corners = _Pages(), QStackedWidget()
        self.save = button("Save", None, "plain", "Save this view")
        self.save_menu = SaveMenu(self._stack, lambda: self.title, document)
        self.save.setMenu(self.save_menu)
        self.save.setAccessibleName("Save this view")
        self.header = row(None, self.tabs, 12, self._corners, self.save, 4, grow=self._corners)
        self._layout = column(self, self.header, self._stack, grow=self._stack)
        self.tabs.currentChanged.connect(self._follow_tab)

    @property
    def page(self) -> QWidget | None:
        """The page in view."""
        return self._stack.currentWidget()

    @property
    def title(self) -> str:
        """The title of the page in view."""
        return list(self.pages)[self._stack.currentIndex()]

    def add_page(self, title: str, page: QWidget, corner: QWidget | None = None) -> None:
        """Add a page. `corner` is shown beside the tabs while that page is in view."""
        self.pages[title] = page
        self._stack.addWidget(page)
        self._corners.addWidget(corner or QWidget())
        self.tabs.addTab(title)

    def set_tabs(self, titles: Sequence[str], preferred: str | None) -> None:
        """Give only these pages tabs. Switch to `preferred` or, if that has no tab, to the first."""
        self._listed = titles
        offered = [title for title in titles if self.pages[title] not in self._withheld]
        with QSignalBlocker(self.tabs):  # Or each page that Qt turns to on the way would be shown.
            for index, title in enumerate(self.pages):
                # A call that changes nothing makes Qt forget that the tabs must be laid out again.
                if self.tabs.isTabVisible(index) != (title in offered):
                    self.tabs.setTabVisible(index, title in offered)
            if offered:
                self.tabs.setCurrentIndex(list(self.pages).index(preferred if preferred in offered else offered[0]))
        self.tabs.setAccessibleName(f"Views: {', '.join(offered)}")
        # Qt does not do this itself for a tab that comes or goes.
        self.tabs.updateGeometry()
        self._layout.activate()
        if offered and self.tabs.currentIndex() != self._stack.currentIndex():
            self.tabs.currentChanged.emit(self.tabs.currentIndex())

    def show_page(self, page: QWidget) -> None:
        """Switch to a page, and to its activity if the present one lacks it."""
        title = list(self.pages)[self._stack.indexOf(page)]
        self._withheld.discard(page)
        if title in self._listed:
            self.set_tabs(self._listed, title)
        else:
            self.tab_requested.emit(title)

    def set_page_available(self, page: QWidget, available: bool, *, switch: bool = True) -> None:
        """Give an optional page its tab and, with `switch`, show it. Or take its tab away."""
        if available:
            self._withheld.discard(page)
        else:
            self._withheld.add(page)
        if available and switch:
            self.show_page(page)
        else:
            self.set_tabs(self._listed, self.title)

    def _follow_tab(self, index: int) -> None:
        self._stack.setCurrentIndex(index)
        self._stack.updateGeometry()
        self._corners.setCurrentIndex(index)

"""A row of tabs under the canvas, with room for a caption or controls beside them."""

from __future__ import annotations

from PySide6.QtWidgets import QStackedWidget, QWidget

from .widgets import column, row, tab_bar


class Pane(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.tabs = tab_bar()
        self._stack, self._corners = QStackedWidget(), QStackedWidget()
        self._pages: list[tuple[QWidget, QWidget]] = []
        header = row(None, self.tabs, 12, self._corners)
        header.setStretchFactor(self._corners, 1)
        column(self, header, self._stack).setStretch(1, 1)
        self.tabs.currentChanged.connect(self._turn_to)

    def add_page(self, title: str, page: QWidget, corner: QWidget | None = None) -> None:
        """Several tabs may share a page."""
        self._pages.append((page, corner or QWidget()))
        for stack, widget in zip((self._stack, self._corners), self._pages[-1], strict=True):
            if stack.indexOf(widget) < 0:
                stack.addWidget(widget)
        self.tabs.addTab(title)

    def show_page(self, page: QWidget) -> None:
        self.tabs.setCurrentIndex([shown for shown, _ in self._pages].index(page))

    def _turn_to(self, index: int) -> None:
        self._stack.setCurrentWidget(self._pages[index][0])
        self._corners.setCurrentWidget(self._pages[index][1])

"""A page that takes the whole window, in place of the graph."""

from __future__ import annotations

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QFrame

from .toast import Toast


class FullPage(QFrame):
    """The base of pages that fill the window. The window shows one when it asks, and Escape leaves it.

    The menus' actions are off meanwhile, except those that work on the welcome page, and saving in the gallery.
    """

    wanted = Signal()
    left = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.toast = Toast(self)

    def open(self) -> None:
        """Have the window show this page."""
        self.wanted.emit()

    def leave(self) -> None:
        """Have the window return to its graph or, if it has none, to the welcome page."""
        self.left.emit()

    def take_focus(self) -> None:
        """Put the focus where work on the page begins."""
        self.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.leave()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.toast.arrange()

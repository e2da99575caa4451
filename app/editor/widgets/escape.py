"""Leaving a panel by keyboard."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from .host_window import focus_canvas


class EscapeFilter(QObject):
    """Makes Escape in a widget call `revert`, which drops what was typed, and return the focus to the canvas."""

    def __init__(self, widget: QWidget, revert: Callable[[], object] = lambda: None) -> None:
        super().__init__(widget)
        self._revert = revert
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape and isinstance(watched, QWidget)):
            return False
        if event.type() == QEvent.Type.KeyPress:
            self._revert()
            focus_canvas(watched)
        event.accept()
        return True

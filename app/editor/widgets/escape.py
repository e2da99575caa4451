"""Leaving a panel by keyboard."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

if TYPE_CHECKING:
    from ..shell.window import Window


def editor_of(widget: QWidget) -> Window | None:
    """Not `widget.window()`, which for a floating dock is the dock."""
    above: QWidget | None = widget
    while above is not None and not (above.isWindow() and hasattr(above, "canvas")):
        above = above.parentWidget()
    return cast("Window | None", above)


def focus_canvas(widget: QWidget) -> None:
    if window := editor_of(widget):
        if widget.window() is not window:
            window.activateWindow()
        window.workbench.reveal_canvas()
        window.canvas.setFocus()


class EscapeFilter(QObject):
    """Makes Escape in a widget give up what was typed, and go back to the canvas."""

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

"""What a widget, however deeply nested, may ask of the main window that holds it."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMainWindow, QWidget


class HostWindow(QMainWindow):
    """The base class of the editor's main window. Widgets know the window only as this."""

    canvas_wanted = Signal()
    """The canvas is to be shown and to get the keyboard focus."""
    command_wanted = Signal(str)
    """The action with this name is to run."""

    def may_write(self, path: Path) -> bool:
        """Return whether an output may be written to this path. If not, the window says why."""
        return True


def host_of(widget: QWidget) -> HostWindow | None:
    """Return the main window of a widget. `widget.window()` will not do, since a floating dock is its own window."""
    above: QWidget | None = widget
    while above is not None and not isinstance(above, HostWindow):
        above = above.parentWidget()
    return above


def focus_canvas(widget: QWidget) -> None:
    """Move the keyboard focus from a widget to the canvas of its window."""
    if host := host_of(widget):
        if widget.window() is not host:
            host.activateWindow()
        host.canvas_wanted.emit()


def run_command(widget: QWidget, name: str) -> None:
    """Run the action with this name in a widget's window."""
    if host := host_of(widget):
        host.command_wanted.emit(name)

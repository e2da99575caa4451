"""Qt's application object, which is how the desktop knows the editor."""

from __future__ import annotations

import ctypes
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QStandardPaths, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from .identity import DESKTOP_ID, NAME, WINDOWS_ID


class Application(QApplication):
    """It gives our windows the menu entry's icon in the taskbar, and hears of the files that macOS wants opened."""

    file_wanted = Signal(Path)

    def __init__(self) -> None:
        super().__init__([NAME])
        if sys.platform == "win32":
            ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID(WINDOWS_ID)
        # Qt warns of an entry that the desktop does not have.
        if QStandardPaths.locate(QStandardPaths.StandardLocation.ApplicationsLocation, f"{DESKTOP_ID}.desktop"):
            self.setDesktopFileName(DESKTOP_ID)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QFileOpenEvent):
            return super().event(event)
        path = Path(event.file())
        # macOS also sends the words of the command line, such as the name of Python's script.
        if event.file() and path.name not in {Path(word).name for word in sys.orig_argv}:
            self.file_wanted.emit(path)
        return True

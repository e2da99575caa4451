"""The list of open windows, with the preferences, the keys and the manual that they share."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from PySide6.QtWidgets import QApplication

from ..actions.catalog import MENUS
from ..panels.help_topics import Topic
from ..state.document import Document
from ..state.preferences import Preferences
from ..widgets.theme import SCHEMES, choose_theme
from .keymap import Keymap

if TYPE_CHECKING:
    from ..manual.window import ManualWindow


class ManagedWindow(Protocol):
    """What the manager needs of a window."""

    document: Document

    def may_close(self) -> bool:
        """Return whether the window may close, asking the user if work would be lost."""

    def close_unasked(self) -> None:
        """Close the window with no questions."""

    def show_error(self, error: str, logged: bool) -> None:
        """Tell the user of an unexpected error."""


WindowT = TypeVar("WindowT", bound=ManagedWindow)


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError, ValueError):
        return one == other or one.samefile(other)
    return False


class WindowManager(Generic[WindowT]):
    """Keeps the open windows of one process. Each adds itself to `windows`, and calls `forget` when it closes."""

    def __init__(self) -> None:
        self.windows: list[WindowT] = []
        self.manual_window: ManualWindow | None = None
        self.preferences = Preferences()
        self.preferences.failed.connect(self._show_failure)
        self.keymap = Keymap(MENUS, self.preferences.get("keys", {}))
        theme = self.preferences.get("theme", "")
        choose_theme(theme if theme in SCHEMES else "system")

    @property
    def front(self) -> WindowT | None:
        """The window that the user is working in or, if none is active, the latest."""
        active = QApplication.activeWindow()
        while active is not None:
            for window in self.windows:
                if window.document.parent() is active:
                    return window
            active = active.parentWidget()
        return self.windows[-1] if self.windows else None

    def showing(self, path: Path) -> WindowT | None:
        """Return the window that has this file open, under any name."""
        return next((one for one in self.windows if one.document.path and _is_same(one.document.path, path)), None)

    def quit(self) -> None:
        """Close all windows. None closes until all may."""
        front = self.front
        if not all(window.may_close() for window in list(self.windows)):
            return
        # The last to close leaves its layout for the next start.
        for window in sorted(self.windows, key=lambda window: window is front):
            window.close_unasked()

    def forget(self, window: WindowT) -> None:
        """Take a closed window off the list. The manual closes with the last one."""
        if window in self.windows:
            self.windows.remove(window)
        if self.manual_window and not self.windows:
            self.manual_window.close()
            self.manual_window.deleteLater()
            self.manual_window = None

    def show_manual(self, topic: Topic | None = None) -> None:
        """Open the manual at a topic, or else at its search."""
        from ..manual.window import ManualWindow

        if self.manual_window is None:
            self.manual_window = ManualWindow()
        self.manual_window.open(topic)

    def store_keys(self) -> None:
        """Store the keymap's changes, and apply them in every window."""
        self.preferences.choose("keys", self.keymap.changes)

    def show_error(self, error: str, logged: bool) -> None:
        """Show an unexpected error in the front window."""
        if self.front:
            self.front.show_error(error, logged)

    def _show_failure(self, text: str) -> None:
        if self.front:
            self.front.document.refused.emit(text)

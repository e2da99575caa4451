"""What the open windows share: the theme, the keys, the recent files, and knowing of one another."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication

from ....engine.errors import GradwireError
from ..actions.catalog import MENUS
from ..state.preferences import Preferences
from ..widgets.theme import SCHEMES, choose_theme
from .keymap import Keymap

if TYPE_CHECKING:
    from .window import Window

_MOST_RECENT = 10


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError, ValueError):
        return one == other or one.samefile(other)
    return False


class WindowManager:
    preferences: Preferences

    def __init__(self) -> None:
        self.windows: list[Window] = []
        self.preferences = Preferences()
        self.keymap = Keymap(MENUS, self.preferences.get("keys", {}))
        theme = self.preferences.get("theme", "")
        choose_theme(theme if theme in SCHEMES else "system")

    @property
    def front(self) -> Window | None:
        """The one that the user is at."""
        active = QApplication.activeWindow()
        while active is not None and active not in self.windows:
            active = active.parentWidget()
        return next((window for window in self.windows if window is active), self.windows[-1] if self.windows else None)

    def showing(self, path: Path) -> Window | None:
        return next((one for one in self.windows if one.document.path and _is_same(one.document.path, path)), None)

    def turn_from(self, window: Window) -> None:
        self.windows[(self.windows.index(window) + 1) % len(self.windows)].come_forward()

    def quit(self) -> None:
        """No window closes until all may."""
        front = self.front
        if not all(window.may_close() for window in list(self.windows)):
            return
        # The last to close leaves its layout for the next start.
        for window in sorted(self.windows, key=lambda window: window is front):
            window.close_unasked()

    def choose_theme(self, theme: str) -> None:
        choose_theme(theme)
        self._remember("theme", theme)

    def keys_changed(self) -> None:
        self._remember("keys", self.keymap.changes)

    @property
    def recent(self) -> list[Path]:
        """The latest first. They are not looked for until one is chosen, since a drive that is away may hang."""
        names = self.preferences.get("recent", [])
        return [Path(name) for name in names if isinstance(name, str) and name and "\0" not in name][:_MOST_RECENT]

    def note_recent(self, path: Path, *, keep: bool = True) -> None:
        """Put it first, or take it off the list."""
        path = path.resolve() if keep else path
        paths = [path] * keep + [other for other in self.recent if other != path]
        self._remember("recent", list(map(str, paths[:_MOST_RECENT])), quietly=True)

    def clear_recent(self) -> None:
        self._remember("recent", [])

    def _remember(self, name: str, value: object, *, quietly: bool = False) -> None:
        try:
            self.preferences.set(name, value)
        except GradwireError as error:
            if not quietly and self.front:
                self.front.document.refused.emit(str(error))
        for window in self.windows:
            window.follow_window_manager()

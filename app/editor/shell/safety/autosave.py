"""Keeping a copy of a window's unsaved graph up to date.

The UI thread takes the graph's data, and another thread writes it, so that a slow disk holds up no edit.
"""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject

from .....engine.errors import GradwireError
from .....nodes.document import graph_to_data
from ...state.document import Document
from ...state.run_session import RunSession
from ...widgets.banners import Banners
from ...widgets.timers import delay_timer, repeating_timer
from .file_watcher import FileWatcher
from .recovery_copies import RecoveryCopy, RecoveryInfo

_DELAY = 1000
"""Milliseconds from an edit to its copy. Later edits do not put it off."""


class _Writer(threading.Thread):
    """It holds nothing of Qt."""

    def __init__(self, copy: RecoveryCopy, info: RecoveryInfo, data: dict[str, Any]) -> None:
        super().__init__(name="autosave", daemon=True)
        self._copy, self._info, self._data = copy, info, data
        self.error = ""

    def run(self) -> None:
        try:
            self._copy.write(self._info, self._data)
        except GradwireError as error:
            self.error = str(error).partition(" Choose")[0]


class Autosave(QObject):
    """Writes a recovery copy shortly after each edit, and deletes it once nothing is unsaved."""

    def __init__(self, document: Document, session: RunSession, original: FileWatcher, banners: Banners) -> None:
        super().__init__(document)
        self._document, self._session, self._original, self._banners = document, session, original, banners
        self.copy: RecoveryCopy | None = None
        self._in_gallery = False
        self._stale = self._closed = False
        self._of_run: object = None
        self._error = ""
        self._writer: _Writer | None = None
        self._due = delay_timer(self, self._begin, _DELAY)
        self._poll = repeating_timer(self, self._finish, 8)
        document.replaced.connect(self._drop)
        for signal in (document.history.indexChanged, document.history.cleanChanged, document.saved):
            signal.connect(self.schedule)
        session.state.changed.connect(self._follow_run)

    @property
    def idle(self) -> bool:
        """Whether the copy is up to date, with no write due or under way."""
        return not self._due.isActive() and not self._poll.isActive()

    @property
    def _wanted(self) -> bool:
        """Whether a copy is needed. An untitled graph that has trained needs one even unedited, for its run."""
        document, session = self._document, self._session
        trains = (
            bool(session.state.run and session.state.active) or session.state.broke_off or session.own_runs.are_unsaved
        )
        return not self._closed and (not document.history.isClean() or (trains and document.path is None))

    def _info(self) -> RecoveryInfo:
        path, runs = self._document.path, self._session.own_runs.unsaved or ()
        return RecoveryInfo.model_construct(
            name=self._document.name,
            path=str(path) if path else None,
            digest=self._original.digest,
            runs=tuple(map(str, runs)),
            in_gallery=self._in_gallery,
        )

    def schedule(self) -> None:
        """Schedule a new copy, since the graph may have changed, or delete the copy if none is needed."""
        if not self._wanted:
            self._drop()
            return
        self._stale = True
        if self.idle:
            self._due.start()

    def set_in_gallery(self, in_gallery: bool) -> None:
        """Note whether the gallery is shown, so that recovery can return to it."""
        if in_gallery != self._in_gallery:
            self._in_gallery = in_gallery
            self.schedule()

    def _follow_run(self) -> None:
        if (state := (self._wanted, len(self._session.own_runs.unsaved or ()))) != self._of_run:
            self._of_run = state
            self.schedule()

    def _begin(self) -> None:
        self._stale = False
        self.copy = self.copy or RecoveryCopy()
        self._writer = _Writer(self.copy, self._info(), graph_to_data(self._document.graph))
        self._writer.start()
        self._poll.start()

    def _finish(self) -> None:
        if self._writer and not self._writer.is_alive():
            self._poll.stop()
            self._show_failure(self._writer.error)
            self._writer = None
            if self._stale:
                self._due.start()

    def _show_failure(self, error: str) -> None:
        """Show why the copy could not be written, once and not again after each edit."""
        if not error:
            self._banners.remove("autosave")
        elif not self._error:
            advice = "Save often, or set GRADWIRE_HOME to a writable folder with free space."
            self._banners.post("autosave", f"A crash would lose your unsaved changes, since {error} {advice}", {})
        self._error = error

    def _stop(self) -> None:
        self._due.stop()
        self._poll.stop()
        if self._writer:
            self._writer.join()
        self._writer, self._stale = None, False

    def _drop(self) -> None:
        self._stop()
        self._banners.remove("autosave")
        if self.copy:
            self.copy.delete()
            self.copy = None

    def adopt(self, copy: RecoveryCopy) -> None:
        """Take over the copy that the graph was just recovered from, so that it is never without one."""
        self._drop()
        self.copy = copy
        self.schedule()

    def leave_copy(self) -> None:
        """Write a last copy and leave it for the next start, since the program is ending without asking the user."""
        self._stop()
        if self._wanted:
            copy, self.copy = self.copy or RecoveryCopy(), None
            with suppress(GradwireError):
                copy.write(self._info(), graph_to_data(self._document.graph))
            copy.release()
        self.close()

    def close(self) -> None:
        """Delete the copy, and write no more."""
        self._closed = True
        self._drop()

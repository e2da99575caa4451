"""A window's graph file on disk: noticing what other programs and other editors do to it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ...state.document import Document
from ...widgets.banners import Banners
from .file_lock import FileLock, digest_of, editors_of


def _changed(path: Path) -> str:
    return f"{path.name} has been changed outside this window since you opened or last saved it."


class FileWatcher:
    """Tells the user when the graph's file is changed, deleted or opened by another program."""

    def __init__(
        self, document: Document, banners: Banners, reload: Callable[[], object], save: Callable[[], object]
    ) -> None:
        self._document, self._banners, self._reload, self._save = document, banners, reload, save
        self.digest = self._reported = ""
        """Of the file as it was when the graph was read from it or written to it, and as the user last heard of it."""
        self._lock: FileLock | None = None
        self._known_editors: set[str] = set()
        """Those in spite of which the user has chosen to save."""
        document.replaced.connect(self._follow_opening)
        document.saved.connect(self._follow)

    def _follow(self) -> None:
        path, before = self._document.path, self._lock
        self.digest = self._reported = digest_of(path) if path else ""
        if not (path and before and before.is_at(path)):
            self.release()
            self._lock = FileLock(path) if path else None
        self._banners.remove("file")

    def _follow_opening(self) -> None:
        self._follow()
        if (path := self._document.path) and self._other_editors(path):
            text = (
                f"{path.name} is also open in another instance of Gradwire. You will be asked before either "
                "overwrites it."
            )
            self._banners.post("editors", text, {})

    def release(self) -> None:
        """Release the lock on the file."""
        self._banners.remove("editors")
        if self._lock:
            self._lock.release()
            self._lock = None

    def _other_editors(self, path: Path) -> set[str]:
        return editors_of(path) - {self._lock.name if self._lock else ""} - self._known_editors

    def check(self, *, again: bool = False) -> None:
        """Check the file, and post a banner if something new has happened to it. With `again`, repeat old news too."""
        document, banners = self._document, self._banners
        if not (path := document.path):
            return
        if not self._other_editors(path):
            banners.remove("editors")
        if (now := digest_of(path)) == self._reported and not again:
            return
        self._reported = now
        if now == self.digest:
            banners.remove("file")
        elif now:
            answers = {"Reload": self._reload, "Keep mine": self._keep}
            banners.post("file", _changed(path), answers, close="Keep mine")
        else:
            document.history.resetClean()  # The graph may now be nowhere else.
            text = f"{path.name} has been moved or deleted, or its drive is disconnected. The graph is still open here."
            banners.post("file", text, {"Save": self._save})

    def _keep(self) -> None:
        self._document.history.resetClean()
        self._banners.remove("file")

    def overwrite_question(self, path: Path) -> str:
        """Return the question to ask before the graph is written to this path, or "" if there is none."""
        if self._lock and self._lock.is_at(path) and digest_of(path) not in (self.digest, ""):
            return f"{_changed(path)} Overwrite those changes?"
        if self._other_editors(path):
            return (
                f"{path.name} is open in another instance of Gradwire, which may have changes of its own. Overwrite it?"
            )
        return ""

    def allow_overwrite(self, path: Path) -> None:
        """Stop asking about the editors that have this file open now, since the user has chosen to overwrite it."""
        self._known_editors |= self._other_editors(path)
        self._banners.remove("editors")

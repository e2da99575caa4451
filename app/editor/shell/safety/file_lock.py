"""Telling whether a graph's file has changed, and whether another editor has it open."""

from __future__ import annotations

import hashlib
import os
import secrets
from contextlib import suppress
from pathlib import Path

import filelock

from .....nodes.storage import paths


def digest_of(path: Path) -> str:
    """Return a file's SHA-256, or "" if it cannot be read."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def _key(path: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(path)))).hexdigest()[:32]


def editors_of(path: Path) -> set[str]:
    """Return the names of the locks that live editors hold on a file. Locks of dead editors are deleted."""
    found = set()
    with suppress(OSError):
        for file in paths.presences().glob(f"{_key(path)}-*"):
            try:
                with filelock.FileLock(file, timeout=0):
                    pass
                file.unlink(missing_ok=True)
            except filelock.Timeout:
                found.add(file.name)
    return found


class FileLock:
    """Marks a file as open in this editor. If the lock cannot be taken, editing still works.

    The lock lies in the user's own folder, so that nothing is left beside the file.
    """

    def __init__(self, path: Path) -> None:
        self.name = f"{_key(path)}-{secrets.token_hex(6)}"
        self._file = paths.presences() / self.name
        self._lock = filelock.FileLock(self._file, thread_local=False)
        with suppress(OSError):
            self._lock.acquire(timeout=0.3)

    def is_at(self, path: Path) -> bool:
        """Return whether this is a lock on the file at this path."""
        return self.name.startswith(_key(path))

    def release(self) -> None:
        """Release the lock, and delete its file."""
        self._lock.release(force=True)
        with suppress(OSError):
            self._file.unlink()

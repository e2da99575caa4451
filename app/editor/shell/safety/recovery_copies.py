"""Copies of unsaved graphs, kept apart from the user's files in case the editor dies.

Each is a folder with an ordinary graph file and a few facts about it. Its window holds a lock, which the system frees
if that process dies. Listing them never reads a graph, so none can keep the editor from starting.
"""

from __future__ import annotations

import json
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import filelock
import pydantic

from .....engine.errors import GradwireError
from .....nodes.storage import paths
from .....nodes.storage.atomic import write_atomically
from .....nodes.storage.files import writing

_LARGEST_INFO = 2**20

_PathText = Annotated[str, pydantic.Field(pattern=r"^[^\x00]{1,4000}$")]


class RecoveryInfo(pydantic.BaseModel, frozen=True):
    """What is stored beside a recovery copy's graph."""

    name: str = "untitled"
    path: _PathText | None = None
    digest: str = ""
    """Of the file at `path`, when the graph was last read from it or written to it."""
    runs: tuple[_PathText, ...] = ()
    """An untitled graph's."""
    in_gallery: bool = False
    """Whether the user was labelling its images."""


class RecoveryCopy:
    """The folder of one recovery copy. Without a `folder`, it is a new one that the first write makes."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or paths.recovery() / secrets.token_hex(8)
        self.graph_file = self.folder / "graph.gradwire"
        self._lock = filelock.FileLock(self.folder / ".lock", thread_local=False)
        self._written: RecoveryInfo | None = None

    def acquire(self, timeout: float = 1) -> bool:
        """Take the lock, waiting up to `timeout` seconds. Return False if a window has it."""
        with suppress(OSError):
            self._lock.acquire(timeout=timeout)
        return self._lock.is_locked

    def release(self) -> None:
        """Release the lock, so that other editors may offer the copy."""
        self._lock.release(force=True)

    def write(self, info: RecoveryInfo, graph_data: dict[str, Any]) -> None:
        """Write the graph's text and its info, taking the lock first. A failure raises GradwireError."""
        with writing(self.folder):
            if not self._lock.is_locked or not self.folder.is_dir():
                self.release()
                self.folder.parent.mkdir(parents=True, exist_ok=True)
                self.folder.mkdir(mode=0o700, exist_ok=True)
                self._lock.acquire(timeout=1)
                self._written = None
        if info != self._written:
            write_atomically(self.folder / "facts.json", json.dumps(dict(info)).encode())
            self._written = info
        text = json.dumps(graph_data, ensure_ascii=False)
        write_atomically(self.graph_file, text.encode(errors="backslashreplace"))

    def info(self) -> RecoveryInfo:
        """Return the stored info, or the defaults if it cannot be read, since the graph is still worth having."""
        with suppress(OSError, ValueError, RecursionError):
            if (file := self.folder / "facts.json").is_file() and file.stat().st_size < _LARGEST_INFO:
                return RecoveryInfo.model_validate(json.loads(file.read_bytes()))
        return RecoveryInfo()

    def delete(self) -> None:
        """Delete the copy. The graph goes while the lock is held, so that nobody is offered it meanwhile."""
        with suppress(OSError):
            self.graph_file.unlink()
        self.release()
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass(frozen=True)
class Orphan:
    """A copy whose editor is gone."""

    folder: Path
    info: RecoveryInfo
    time: datetime

    def claim(self) -> RecoveryCopy:
        """Lock the copy and return it, or raise GradwireError if another window has taken it."""
        if self.folder.is_dir() and (copy := RecoveryCopy(self.folder)).acquire():
            if copy.graph_file.is_file():
                return copy
            copy.delete()
        raise GradwireError(f"{self.info.name[:80]} has been recovered or discarded in another window meanwhile.")


def orphans() -> list[Orphan]:
    """Return the copies that no live editor holds, the latest first."""
    found, folders = [], []
    with suppress(OSError):
        folders = list(paths.recovery().iterdir())
    for copy in map(RecoveryCopy, folders):
        with suppress(OSError, ValueError, OverflowError):
            if copy.graph_file.is_file() and copy.acquire(timeout=0):
                copy.release()
                found.append(Orphan(copy.folder, copy.info(), datetime.fromtimestamp(copy.graph_file.stat().st_mtime)))
    return sorted(found, key=lambda orphan: orphan.time, reverse=True)

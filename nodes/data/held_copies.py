"""Copies of data in memory that no saved graph has taken yet. A graph names one as `memory:NAME`.

Each process keeps its copies in a private folder, where its workers find them, and removes that when it ends. A name is
made from the content, so giving the same data again, in any process, makes the graphs and runs that name it whole.
"""

from __future__ import annotations

import atexit
import hashlib
import os
import re
import secrets
import shutil
import threading
import weakref
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

import filelock

from ...engine.errors import GradwireError
from ..storage import paths
from ..storage.atomic import write_atomically
from ..storage.files import writing

MEMORY_PREFIX = "memory:"
COPY_NAME = re.compile(r"data-[0-9a-f]{16}\.(?:parquet|npz)")

_RECENT = 6
"""So many copies are kept besides those that a graph in memory names. A job may be given three."""


def _remove_abandoned(root: Path) -> None:
    """Remove the folders of processes that were killed. The system has freed their locks."""
    for file in root.glob("*.lock"):
        with suppress(OSError):
            with filelock.FileLock(file, timeout=0):
                shutil.rmtree(file.with_suffix(""), ignore_errors=True)
            file.unlink()


class _Holder:
    """The copies of one process."""

    def __init__(self, root: Path) -> None:
        self.folder, self._process = root / secrets.token_hex(6), os.getpid()
        self._lock = filelock.FileLock(self.folder.with_suffix(".lock"), thread_local=False)
        self._changing = threading.Lock()
        self._names: list[str] = []
        """The latest comes last."""
        self.owners: Counter[str] = Counter()
        with writing(root):
            root.mkdir(0o700, parents=True, exist_ok=True)
            _remove_abandoned(root)
            self._lock.acquire()
        atexit.register(self._close)

    def _close(self) -> None:
        if os.getpid() == self._process:  # A forked child inherits what is to be done at the exit.
            shutil.rmtree(self.folder, ignore_errors=True)
            self._lock.release()
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()

    def add(self, name: str, content: bytes) -> None:
        with self._changing, writing(self.folder):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if not (self.folder / name).is_file():
                write_atomically(self.folder / name, content)
            self._names = [*(other for other in self._names if other != name), name]
            for old in [other for other in self._names if not self.owners[other]][:-_RECENT]:
                self._names.remove(old)
                with suppress(OSError):  # Windows keeps a file that is being read, until the folder goes.
                    (self.folder / old).unlink()


@cache
def _holder(root: Path, process: int) -> _Holder:
    return _Holder(root)


def hold(content: bytes, suffix: str) -> str:
    """Keep the bytes of a file for this process, and return the data path that names them."""
    name = f"data-{hashlib.sha256(content).hexdigest()[:16]}{suffix}"
    _holder(paths.held_data(), os.getpid()).add(name, content)
    return MEMORY_PREFIX + name


def hold_for(owner: object, path: str) -> None:
    """Keep a copy for as long as an object, such as the graph that names it, is alive."""
    owners, name = _holder(paths.held_data(), os.getpid()).owners, path.removeprefix(MEMORY_PREFIX)
    owners[name] += 1
    weakref.finalize(owner, owners.subtract, [name])


def held_file(path: str) -> Path | None:
    """Find the copy that a data path names, with any process. None if there is none."""
    name = path.removeprefix(MEMORY_PREFIX)
    return min(paths.held_data().glob(f"*/{name}"), default=None) if COPY_NAME.fullmatch(name) else None


def require_held(path: str) -> Path:
    """Find the copy that a data path names. Raises GradwireError if it is gone."""
    if (file := held_file(path)) is None:
        raise GradwireError(
            "The data was in the memory of a Python program, and is no longer there. "
            "Pass it again as data, or choose a file. To keep a copy, save the graph while the data is in memory."
        )
    return file

"""What is saved is first a hidden draft beside its place, and takes that place once it is whole and on the disk."""

from __future__ import annotations

import os
import secrets
import shutil
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

DRAFTS = f".gradwire-{'[0-9a-f]' * 12}.part"

_ABANDONED_SECONDS = 3600
"""A draft that has not changed for so long has lost its process."""
_SHARING_VIOLATION, _LOCK_VIOLATION = 32, 33
"""Windows' error numbers."""
_DENIED = 5
"""Windows' error number."""
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6)


def clear_drafts(folder: Path, *, recent_too: bool = False) -> None:
    """Remove what killed processes have left. Only a folder's sole writer may take the `recent_too`."""
    with suppress(OSError):
        for draft in list(folder.glob(DRAFTS)):
            with suppress(OSError):
                if recent_too or draft.lstat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


@lru_cache(256)
def _clear_once(folder: Path, period: float) -> None:
    """Listing a folder at every save would make writing thousands of files into it quadratic."""
    clear_drafts(folder)


def draft_beside(path: Path) -> Path:
    """A free name for a file or a folder. What a kill leaves under it goes at a later save in that folder."""
    _clear_once(path.parent.absolute(), time.time() // _ABANDONED_SECONDS)
    return path.with_name(f".gradwire-{secrets.token_hex(6)}.part")


def _flush_names(folder: Path) -> None:
    """Windows and some network drives cannot."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def flush_written(path: Path) -> None:
    """Have a file, or all that is in a folder, outlast a power cut."""
    if path.is_dir():
        for child in path.iterdir():
            flush_written(child)
        _flush_names(path)
    elif os.access(path, os.W_OK):
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def is_in_use(error: OSError) -> bool:
    return getattr(error, "winerror", None) in (_SHARING_VIOLATION, _LOCK_VIOLATION)


def put_in_place(draft: Path, path: Path) -> None:
    """Rename in one step. Windows refuses while a reader or a virus scanner has either open, which is seldom long."""
    for pause in _PAUSES:
        try:
            draft.replace(path)
            break
        except PermissionError as error:
            # For an open file at `path` it says no more than that access is denied.
            if not is_in_use(error) and getattr(error, "winerror", None) != _DENIED:
                raise
            time.sleep(pause)
    else:
        draft.replace(path)
    _flush_names(path.parent)

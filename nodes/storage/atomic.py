"""Writing files whole or not at all.

What is saved is first a hidden temporary file beside its place, and is renamed once it is whole and on the disk.
"""

from __future__ import annotations

import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from ...engine.errors import GradwireError
from .file_names import real_path
from .files import is_in_use, writing

TEMPORARY_NAMES = f".gradwire-{'[0-9a-f]' * 12}.part"

_ABANDONED_SECONDS = 3600
"""A temporary file that has not changed for so long has lost its process."""
_DENIED = 5
"""Windows' error number."""
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6)


def remove_temporaries(folder: Path, *, recent_too: bool = False) -> None:
    """Remove the temporary files that killed processes have left. Only a folder's sole writer may say `recent_too`."""
    with suppress(OSError):
        for temporary in list(folder.glob(TEMPORARY_NAMES)):
            with suppress(OSError):
                if recent_too or temporary.lstat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    if temporary.is_dir():
                        shutil.rmtree(temporary)
                    else:
                        temporary.unlink()


@lru_cache(256)
def _clear_once(folder: Path, period: float) -> None:
    """Listing a folder at every save would make writing thousands of files into it quadratic."""
    remove_temporaries(folder)


def temporary_beside(path: Path) -> Path:
    """Return a free temporary name beside a path. What a kill leaves under it goes at a later save in that folder."""
    _clear_once(path.parent.absolute(), time.time() // _ABANDONED_SECONDS)
    return path.with_name(f".gradwire-{secrets.token_hex(6)}.part")


def _flush_names(folder: Path) -> None:
    """Flush a folder's entries to the disk, where the system can. Windows and some network drives cannot."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sync_to_disk(path: Path) -> None:
    """Have a file, or all that is in a folder, outlast a power cut."""
    if path.is_dir():
        for child in path.iterdir():
            sync_to_disk(child)
        _flush_names(path)
    elif os.access(path, os.W_OK):
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def _once_free(change: Callable[[], object]) -> None:
    """Windows keeps a file in place while a reader or a virus scanner has it open, which is seldom for long."""
    for pause in _PAUSES:
        try:
            change()
            return
        except PermissionError as error:
            # For an open file that is to be replaced, it says no more than that access is denied.
            if not is_in_use(error) and getattr(error, "winerror", None) != _DENIED:
                raise
            time.sleep(pause)
    change()


def rename_durably(temporary: Path, path: Path) -> None:
    """Rename in one step. On Windows, this waits a while if either is in use."""
    _once_free(lambda: temporary.replace(path))
    _flush_names(path.parent)


def remove_file(path: Path) -> None:
    """Delete a file that others may be reading. On Windows, this waits a while for them."""
    _once_free(path.unlink)


@contextmanager
def _temporary_for(path: Path) -> Iterator[tuple[Path, Path]]:
    """Yield the real file behind `path`, and a temporary name beside it that is gone afterwards."""
    with writing(path):
        real = real_path(path)
        if real.is_dir():
            raise GradwireError(f"{path} is a folder. Give the name of a file.")
        if real.exists() and not (real.is_file() and os.access(real, os.W_OK)):
            raise GradwireError(f"{path} is read-only or not a regular file. Choose another name.")
        temporary = temporary_beside(real)
        try:
            yield real, temporary
        finally:
            with suppress(OSError):
                temporary.unlink()


def check_writable(path: Path) -> None:
    """Fail now if `write_atomically` would fail after long work."""
    with _temporary_for(path) as (_, temporary):
        temporary.touch()


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` if the block ends without an error. Links and permissions are kept."""
    with _temporary_for(path) as (real, temporary):
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if real.exists():
            shutil.copymode(real, temporary)
        rename_durably(temporary, real)


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that either the old content or the new is left, whatever happens."""
    with open_atomically(path) as file:
        file.write(content)


@contextmanager
def unpacking(archive: Path, folder: Path) -> Iterator[Path]:
    """Make a temporary folder beside the one that an archive is to fill, and remove it unless it is renamed."""
    temporary = temporary_beside(folder)
    try:
        temporary.mkdir(parents=True)
        yield temporary
    except OSError as error:
        raise GradwireError(
            f"{archive} cannot be unpacked into {folder.parent} ({error.strerror or error}). "
            "Free some space, or set GRADWIRE_HOME to a folder on another disk."
        ) from None
    finally:
        shutil.rmtree(temporary, ignore_errors=True)

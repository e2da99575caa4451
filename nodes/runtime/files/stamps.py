"""Noticing that data has changed. Readers note each file and folder before they read it."""

from __future__ import annotations

import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

_SAMPLE_BYTES = 4096
_COARSE_NANOSECONDS = 10**7


class Stamp(NamedTuple):
    """What tells one state of a file from another. All is -1 for what is not there."""

    size: int
    modified: int
    """The time that programs can set, and that copying or unpacking often keeps."""
    version: int
    """It differs after any change, also when the size and that time are as before."""


Stamps = dict[Path, Stamp]

_noted: ContextVar[Stamps | None] = ContextVar("noted", default=None)


def _records_changes(status: os.stat_result) -> bool:
    """Whether `st_ctime` is a time of change that only the system sets. It is not on Windows, nor on FAT drives."""
    return os.name != "nt" and status.st_ctime_ns % _COARSE_NANOSECONDS != 0


def _checksum(path: Path, size: int) -> int:
    """Of the start, the middle and the end of a file."""
    checksum = 0
    with suppress(OSError), path.open("rb", buffering=0) as file:
        for start in sorted({0, max(size - _SAMPLE_BYTES, 0) // 2, max(size - _SAMPLE_BYTES, 0)}):
            file.seek(start)
            checksum = zlib.crc32(file.read(_SAMPLE_BYTES), checksum)
    return checksum


def _stamp(path: Path) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116  Quicker, for a folder of many photos.
    except (OSError, ValueError):
        return Stamp(-1, -1, -1)
    if _records_changes(status):
        # Swapping two folders changes no time of the files in them, but puts other inodes at their paths.
        version = status.st_ctime_ns ^ (status.st_ino << 32)
    else:
        version = _checksum(path, status.st_size) if stat.S_ISREG(status.st_mode) else 0
    return Stamp(status.st_size, status.st_mtime_ns, version)


def record_stamp(path: Path) -> Stamp:
    """Return a file's stamp, and add it to the stamps that are being recorded."""
    stamp, noted = _stamp(path), _noted.get()
    if noted is not None:
        noted.setdefault(path.absolute(), stamp)
    return stamp


@contextmanager
def recording_stamps(stamps: Stamps) -> Iterator[None]:
    """Collect in `stamps` those of all files and folders that are read in this context."""
    token = _noted.set(stamps)
    try:
        yield
    finally:
        _noted.reset(token)


def are_unchanged(stamps: Stamps) -> bool:
    """Whether each file still has its stamp."""
    return all(_stamp(path) == stamp for path, stamp in stamps.items())

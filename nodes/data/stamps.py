"""Noticing that data has changed. Readers note each file and folder before they read it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

Stamp = tuple[int, int]
"""Size, and the time of the last change. Both are -1 for what is not there."""
Stamps = dict[Path, Stamp]

_noted: ContextVar[Stamps | None] = ContextVar("noted", default=None)


def _stamp(path: Path) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116  Quicker, for a folder of many photos.
    except (OSError, ValueError):
        return -1, -1
    return status.st_size, status.st_mtime_ns


def note(path: Path) -> Stamp:
    stamp, noted = _stamp(path), _noted.get()
    if noted is not None:
        noted.setdefault(path.absolute(), stamp)
    return stamp


@contextmanager
def noting(stamps: Stamps) -> Iterator[None]:
    token = _noted.set(stamps)
    try:
        yield
    finally:
        _noted.reset(token)


def unchanged(stamps: Stamps) -> bool:
    return all(_stamp(path) == stamp for path, stamp in stamps.items())

"""Reading a .npy file so that its array stays as it was, whatever happens to the file afterwards.

A memory map of the user's own file would follow each change to it, and kill the process if the file became shorter.
"""

from __future__ import annotations

import errno
import hashlib
import math
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.files.stamps import Stamp, record_stamp
from ...runtime.progress import report_progress
from ...storage import paths
from ...storage.atomic import rename_durably, temporary_beside
from ...storage.limits import MAX_SAMPLE_VALUES
from ...storage.size_checks import megabytes, require_memory
from .image_cache import remove_expired

_MAX_IN_MEMORY = 2**27
_PIECE = 2**24


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


def _require_unchanged(path: Path, stamp: Stamp) -> None:
    if record_stamp(path) != stamp:
        raise GradwireError(f"{path} changed while it was being read. Wait until it is written, and try again.")


def _in_memory(path: Path, stamp: Stamp) -> NDArray[Any]:
    with path.open("rb") as file:
        values: NDArray[Any] = np.lib.format.read_array(file)
    _require_unchanged(path, stamp)
    return values


def _write_copy(path: Path, stamp: Stamp, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    versions = copy.parent.glob(f"{copy.name.partition('.')[0]}.*.npy")
    remove_expired(copy.parent, (version for version in versions if version != copy))
    if shutil.disk_usage(copy.parent).free < stamp.size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    draft = temporary_beside(copy)
    try:
        with path.open("rb") as source, draft.open("xb") as sink:
            while sink.write(source.read(_PIECE)):
                report_progress(f"Reading {path.name}", sink.tell(), stamp.size)
            sink.flush()
            os.fsync(sink.fileno())
        _require_unchanged(path, stamp)
        if not _is_whole(copy, stamp):  # Another process may have been faster.
            rename_durably(draft, copy)
    finally:
        draft.unlink(missing_ok=True)


def _is_whole(copy: Path, stamp: Stamp) -> bool:
    return copy.is_file() and copy.stat().st_size == stamp.size


def _from_cache(path: Path, stamp: Stamp) -> NDArray[Any]:
    """Map a copy that is named after the file's stamp, and so never changes. Processes share it."""
    copy = paths.image_cache() / f"{_digest(os.path.realpath(path))}.{_digest(stamp)}.npy"
    if not _is_whole(copy, stamp):
        _write_copy(path, stamp, copy)
    with suppress(OSError):
        os.utime(copy)  # It is in use, and must not expire.
    return np.lib.format.open_memmap(copy, "r")


def read_npy(path: Path) -> NDArray[Any]:
    """Read a small array into memory, and a large one from a copy in the cache."""
    stamp = record_stamp(path)
    mapped: NDArray[Any] = np.lib.format.open_memmap(path, "r")  # It checks the header, and reads nothing else.
    if math.prod(mapped.shape[1:]) > MAX_SAMPLE_VALUES:
        return mapped  # Its shape alone has it refused, so a copy would be wasted.
    del mapped
    if stamp.size <= _MAX_IN_MEMORY:
        return _in_memory(path, stamp)
    try:
        return _from_cache(path, stamp)
    except OSError as error:
        remedy = (
            f"A copy of {megabytes(stamp.size)} in {paths.image_cache()} would solve this, but cannot be written "
            f"({error.strerror}). Free some space, or set GRADWIRE_HOME to a folder on another disk."
        )
    require_memory(stamp.size, str(path), remedy)
    return _in_memory(path, stamp)

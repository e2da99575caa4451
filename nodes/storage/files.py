"""Opening users' files, with errors that are sentences."""

from __future__ import annotations

import gzip
import io
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...engine.errors import GradwireError

_SHARING_VIOLATION, _LOCK_VIOLATION = 32, 33
"""Windows' error numbers."""

ZIP_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError
"""What zipfile raises for a damaged archive. Among the RuntimeErrors are passwords and unknown ways of packing."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn what the system says about reading `path` into a sentence."""
    try:
        if "\0" in str(path):
            raise FileNotFoundError
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise GradwireError(f"{path} is a folder. Choose a file.")
        if not stat.S_ISREG(mode):  # Opening a pipe can wait for ever, and a device may have no end.
            raise GradwireError(f"{path} is a device or a pipe. Save its output to a file, and choose that.")
        yield
    except FileNotFoundError:
        raise GradwireError(f"{path} does not exist. Check the name and the folder.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise GradwireError(f"{path} is truncated or damaged. Copy or download it again.") from None
    except OSError as error:
        raise GradwireError(
            f"{path} cannot be read ({error.strerror or error}). Check the path and its permissions."
        ) from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn what the system says about writing `path` into a sentence."""
    try:
        yield
    except OSError as error:
        remedy = (
            "Close the program that has it open, or choose another name."
            if is_in_use(error)
            else "Choose an existing, writable folder with free space."
        )
        raise GradwireError(f"{path} cannot be written ({error.strerror or error}). {remedy}") from None


@contextmanager
def open_data(path: Path) -> Iterator[io.BufferedIOBase]:
    """Open a file to read its bytes, decompressed if it is gzip."""
    with reading(path), path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file


def is_in_use(error: OSError) -> bool:
    """Return whether Windows has refused because another program has the file open."""
    return getattr(error, "winerror", None) in (_SHARING_VIOLATION, _LOCK_VIOLATION)

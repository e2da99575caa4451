"""Reading and writing users' files: whole or not at all, and with errors that are sentences."""

from __future__ import annotations

import gzip
import io
import json
import math
import os
import shutil
import stat
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from ..engine.errors import GradwireError
from .drafts import draft_beside, is_in_use, put_in_place
from .limits import DEEPEST_JSON, MOST_JSON_VALUES

ZIP_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError
"""What zipfile raises for a damaged archive. Among the RuntimeErrors are passwords and unknown ways of packing."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn what the system says about reading `path` into a sentence."""
    try:
        if "\0" in str(path):
            raise FileNotFoundError
        if stat.S_ISDIR(mode := path.stat().st_mode):
            raise GradwireError(f"{path} is a folder. Choose a file.")
        if not stat.S_ISREG(mode):  # Opening a pipe can wait for ever, and a device may have no end.
            raise GradwireError(f"{path} is a device or a pipe. Save what it gives to a file, and choose that.")
        yield
    except FileNotFoundError:
        raise GradwireError(f"{path} does not exist. Check the name and the folder.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise GradwireError(f"{path} is cut short or damaged. Copy or download it again.") from None
    except OSError as error:
        raise GradwireError(
            f"{path} cannot be read ({error.strerror or error}). Check the path and its permissions."
        ) from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = (
            "Close the program that has it open, or choose another name."
            if is_in_use(error)
            else "Choose an existing folder that has room and that you may write to."
        )
        raise GradwireError(f"{path} cannot be written ({error.strerror or error}). {remedy}") from None


@contextmanager
def open_data(path: Path) -> Iterator[io.BufferedIOBase]:
    """A file's bytes, unpacked if it is gzip."""
    with reading(path), path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file


@contextmanager
def _draft_for(path: Path) -> Iterator[tuple[Path, Path]]:
    """The real file behind `path`, and a name beside it that is gone afterwards."""
    with writing(path):
        real = Path(os.path.realpath(path))
        if real.is_dir():
            raise GradwireError(f"{path} is a folder. Give the name of a file.")
        if real.exists() and not (real.is_file() and os.access(real, os.W_OK)):
            raise GradwireError(f"{path} is read-only or not an ordinary file. Choose another name.")
        draft = draft_beside(real)
        try:
            yield real, draft
        finally:
            with suppress(OSError):
                draft.unlink()


def check_writable(path: Path) -> None:
    """Fail now if `write_atomically` would fail after long work."""
    with _draft_for(path) as (_, draft):
        draft.touch()


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """A file to write to, which replaces `path` if the block ends without an error. Links and permissions are kept."""
    with _draft_for(path) as (real, draft):
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if real.exists():
            shutil.copymode(real, draft)
        put_in_place(draft, real)


def write_atomically(path: Path, content: bytes) -> None:
    """Leave either the old file or the new one, whatever happens."""
    with open_atomically(path) as file:
        file.write(content)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        raise ValueError(f'the key "{Counter(key for key, _ in pairs).most_common(1)[0][0]}" stands twice')
    return result


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number


def _whole(text: str) -> int:
    if not math.isfinite(float(text)):
        raise ValueError(f"a number in it has {len(text):,} digits")
    return int(text)


def parse_json(text: str) -> Any:
    """JSON without Python's leniencies. Raises ValueError with a phrase that says what is wrong."""
    if sum(map(text.count, ",[{")) > MOST_JSON_VALUES:
        raise ValueError(f"it holds over {MOST_JSON_VALUES:,} values")
    try:
        result = json.loads(
            text, parse_int=_whole, object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite
        )
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise ValueError("it ends too early" if text.strip() else "it is empty") from None
        raise ValueError(f"its JSON is broken at line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    level = [result]
    for _ in range(DEEPEST_JSON):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        level = [item for container in containers for item in container]
    if level:
        raise ValueError("it is nested too deeply")
    try:
        json.dumps(result, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ValueError("it holds half of a Unicode character") from None
    return result


def without_nan(value: Any) -> Any:
    """The same data with null for the numbers that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

"""Decoded images on disk. Each file is decoded once, and again only when it has changed.

A set is two files: its pixels in a row, and an index with each image's path, stamp, signature and fault.
"""

from __future__ import annotations

import hashlib
import json
import math
import os
import secrets
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.files.stamps import record_stamp
from ...runtime.image_stack import ImageStack, hash_bytes
from ...runtime.images.decoding import Form, try_decode
from ...runtime.threads import in_threads
from ...storage import paths
from ...storage.atomic import write_atomically

_VERSION = 2
"""Raise it when decoding gives other pixels, or the index changes its form."""
_GROUP = 16
_KEPT_SECONDS = 30 * 86400

Key = tuple[str, int, int, int]
"""A file's path and stamp."""


class Entry(NamedTuple):
    """What the index holds on one image."""

    key: Key
    signature: int
    fault: str
    """Why the file cannot be read."""


def _open(index: Path, form: Form) -> tuple[list[Entry], NDArray[Any]]:
    """What is cached, which is nothing if the files are absent or damaged."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(index.read_text(encoding="utf-8"))
        entries = [
            Entry((str(path), int(size), int(modified), int(version)), int(sign), str(why))
            for (path, size, modified, version), sign, why in stored["files"]
        ]
        file = index.with_name(stored["pixels"])
        pixels = np.memmap(file, form.dtype, "r", shape=(len(entries), *form.shape))
        with suppress(OSError):
            index.touch()
            file.touch()
        return entries, pixels
    return [], np.empty(0)


def _renewed(
    files: Sequence[Path], keys: list[Key], form: Form, old: tuple[list[Entry], NDArray[Any]]
) -> Iterator[tuple[Entry, NDArray[Any]]]:
    # A file that could not be read may have become readable with no change of its own.
    reusable = {entry.key: place for place, entry in enumerate(old[0]) if not entry.fault}

    def one(place: int) -> tuple[Entry, NDArray[Any]]:
        if (before := reusable.get(keys[place])) is not None:
            return old[0][before], old[1][before]
        pixels, why = try_decode(files[place], form)
        return Entry(keys[place], hash_bytes(pixels.tobytes()), why), pixels

    groups = [range(start, min(start + _GROUP, len(files))) for start in range(0, len(files), _GROUP)]
    for group in in_threads("Decoding images", lambda places: list(map(one, places)), groups):
        yield from group


def _store(index: Path, images: Iterator[tuple[Entry, NDArray[Any]]], form: Form) -> tuple[list[Entry], NDArray[Any]]:
    # A new name each time, since another process may be training on the old pixels.
    file, entries = index.with_suffix(f".{secrets.token_hex(6)}.pixels"), []
    earlier = list(index.parent.glob(f"{index.stem}.*.pixels"))
    try:
        with file.open("x+b") as sink:
            for entry, pixels in images:
                entries.append(entry)
                sink.write(pixels.tobytes())
            sink.flush()
            os.fsync(sink.fileno())  # The index must not vouch for pixels that a power cut has taken.
            stored = np.memmap(sink, form.dtype, "r", shape=(len(entries), *form.shape))
        write_atomically(index, json.dumps({"pixels": file.name, "files": entries}).encode())
    except BaseException:
        with suppress(OSError):
            file.unlink()
        raise
    remove_expired(index.parent, earlier)
    return entries, stored


def remove_expired(folder: Path, outdated: Iterable[Path]) -> None:
    """Remove the `outdated` files, and those that have long gone unused. A process that maps one keeps its content."""
    outdated = set(outdated)
    for file in folder.iterdir():
        with suppress(OSError):
            if file in outdated or file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def decode_all(files: Sequence[Path], names: list[str], form: Form, identity: str) -> tuple[ImageStack, dict[int, str]]:
    """Return the images, and why some cannot be read. `identity` is the same for a set when files come and go."""
    keys: list[Key] = [(str(file.absolute()), *record_stamp(file)) for file in files]
    folder = paths.image_cache()
    if len(files) <= 1 or not _writable(folder):
        pairs = list(_renewed(files, keys, form, ([], np.empty(0))))
        entries = [entry for entry, _ in pairs]
        pixels = np.array([image for _, image in pairs], form.dtype).reshape(-1, *form.shape)
    else:
        index = folder / f"{hashlib.sha256(ascii((_VERSION, identity, form)).encode()).hexdigest()[:24]}.json"
        entries, pixels = old = _open(index, form)
        barred = any("may not" in entry.fault for entry in entries)
        if barred or [entry.key for entry in entries] != keys:
            try:
                entries, pixels = _store(index, _renewed(files, keys, form, old), form)
            except OSError as error:
                megabytes = len(files) * math.prod(form.shape) * np.dtype(form.dtype).itemsize / 1e6
                raise GradwireError(
                    f"The decoded images need {megabytes:,.0f} MB in {folder}, and cannot be written "
                    f"({error.strerror}). "
                    "Free some space, choose a smaller image size, or set GRADWIRE_HOME to a folder on another disk."
                ) from None
    faults = {place: entry.fault for place, entry in enumerate(entries) if entry.fault}
    places = np.arange(len(files))
    places[list(faults)] = -1
    signatures = np.array([entry.signature for entry in entries], np.uint64)
    return ImageStack(pixels, places, names, signatures, white=form.white), faults

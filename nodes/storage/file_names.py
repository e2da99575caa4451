"""The suffixes of our files, and converting between text and the names of files on any system."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

PathLike = str | os.PathLike[str]

GRAPH_SUFFIX = ".gradwire"
MODEL_SUFFIX = ".gwmodel"
LABELS_SUFFIX = ".labels.csv"

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]')
_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?= *(\.|$))", re.IGNORECASE)
_NO_LETTER = re.compile(r"[\ud800-\udfff]")


def portable_name(text: str, max_bytes: int = 100) -> str:
    """Make a stem for a file or a folder that Windows allows too, short enough to leave room for the rest of a path."""
    stem = _FORBIDDEN.sub("_", text).encode()[:max_bytes].decode(errors="ignore").rstrip(". ")
    return _DEVICE.sub(r"\1_", stem) or "_"


def escape_undecodable(name: str) -> str:
    """Replace the bytes of a file's name that could not be decoded, as from an old archive, by their codes."""
    return _NO_LETTER.sub(lambda byte: f"\\x{ord(byte[0]) & 255:02x}", name)


def real_path(path: PathLike) -> Path:
    """Follow a path's links. Unlike `Path.resolve`, it raises nothing for links that form a ring."""
    return Path(os.path.realpath(path))


def label_files_among(names: Iterable[str]) -> set[str]:
    """Of the files in one folder, pick those that hold the labels of a graph beside them, and so are not data."""
    ours = [name for name in names if name.endswith((GRAPH_SUFFIX, LABELS_SUFFIX))]
    stems = tuple(f"{name.removesuffix(GRAPH_SUFFIX)}." for name in ours if name.endswith(GRAPH_SUFFIX))
    return {name for name in ours if name.endswith(LABELS_SUFFIX) and name.startswith(stems)}


def folder_number(folder: PathLike) -> str:
    """Return the number that names a run's or a study's folder, without its leading zeros."""
    return Path(folder).name.lstrip("0")

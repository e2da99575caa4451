"""What the menu entry says and runs, on every system."""

from __future__ import annotations

import os
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path

from ...nodes.storage.atomic import write_atomically
from ...nodes.storage.file_names import GRAPH_SUFFIX, MODEL_SUFFIX
from ..models.bundles.archive import BUNDLE_SUFFIX

SUMMARY = "Design and train neural networks"


@dataclass(frozen=True)
class FileType:
    """A kind of file that a double click opens in the editor."""

    noun: str
    suffix: str


FILE_TYPES = (FileType("graph", GRAPH_SUFFIX), FileType("model", MODEL_SUFFIX), FileType("bundle", BUNDLE_SUFFIX))


@dataclass(frozen=True)
class Change:
    """The entry that was added or removed, or None if there was none to remove, and what the user should know."""

    entry: Path | None
    notices: list[str] = field(default_factory=list)


def write_file(path: Path, content: bytes) -> None:
    """Write one of the entry's files, and the folders above it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)


def write_start_script(path: Path) -> None:
    """Write a shell script that opens the editor with this Python, on the files that it is given."""
    command = shlex.join([sys.executable, "-P", "-m", f"{__package__}.start"])
    write_file(path, os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
    path.chmod(0o755)

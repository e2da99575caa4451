"""Listing the files under a folder."""

from __future__ import annotations

import os
from pathlib import Path

from ....engine.errors import GradwireError
from ...storage.file_names import label_files_among
from ..progress import report_progress
from .stamps import record_stamp

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "icon\r", "@eadir", ".gradwire", ".gwmodel", ".gwpack", ".runs")


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower().endswith(_CLUTTER)


def walk(root: Path, depth: int = 100) -> list[str]:
    """List all files under a folder but hidden ones and clutter, ours too, sorted. Links are followed, but no ring."""
    names = []
    pending: list[tuple[str, frozenset[str]]] = [("", frozenset())]
    while pending:
        prefix, above = pending.pop()
        report_progress("Listing files")
        folder = root / prefix
        if (real := os.path.realpath(folder)) in above or len(above) > depth:
            continue
        record_stamp(folder)
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            raise GradwireError(f"{folder} cannot be read ({error.strerror}). Check its permissions.") from None
        ours = label_files_among(entry.name for entry in entries)
        for entry in entries:
            if _is_clutter(entry.name) or entry.name in ours:
                continue
            if entry.is_dir():
                pending.append((f"{prefix}{entry.name}/", above | {real}))
            else:
                names.append(prefix + entry.name)
    return sorted(names)

"""Listing the files under a folder."""

from __future__ import annotations

import os
from pathlib import Path

from ....engine.errors import GradwireError
from ..progress import report_progress
from .stamps import record_stamp

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "icon\r", "@eadir", ".gradwire", ".gwmodel", ".gwpack", ".runs")


def walk(root: Path, depth: int = 100) -> list[str]:
    """All files but hidden ones and clutter, ours too, in a fixed order. Links are followed, but no ring."""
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
            entries = [
                entry
                for entry in os.scandir(folder)
                if entry.name[0] != "." and not entry.name.lower().endswith(_CLUTTER)
            ]
        except OSError as error:
            raise GradwireError(f"{folder} cannot be read ({error.strerror}). Check its permissions.") from None
        for entry in entries:
            if entry.is_dir():
                pending.append((f"{prefix}{entry.name}/", above | {real}))
            else:
                names.append(prefix + entry.name)
    return sorted(names)

"""Keyboard shortcuts as text."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
"""The main one, and that of the number pad."""


def canonical_key(key: object) -> str:
    """Return a key's portable spelling, such as "Ctrl+N", or "" for anything that is not a single key."""
    sequence = QKeySequence(key if isinstance(key, str) else "")
    return sequence.toString() if sequence.count() == 1 and sequence[0].key() != Qt.Key.Key_unknown else ""  # type: ignore[index]


def native_key_text(key: str | QKeySequence) -> str:
    """Return a key as it is written on this system."""
    return QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText)


def with_key(text: str, command: QAction) -> str:
    """Return a hint with a command's key, as in "Search nodes (Tab)". Call it again on the command's `changed`."""
    return f"{text} ({key})" if (key := native_key_text(command.shortcut())) else text

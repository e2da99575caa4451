"""Keyboard shortcuts as text."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence


def canonical_key(key: object) -> str:
    """One spelling for each key. Empty for what is no single key."""
    sequence = QKeySequence(key if isinstance(key, str) else "")
    return sequence.toString() if sequence.count() == 1 and sequence[0].key() != Qt.Key.Key_unknown else ""  # type: ignore[index]


def native_key_text(key: str | QKeySequence) -> str:
    """As this system's keyboard has it."""
    return QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText)


def with_key(text: str, command: QAction) -> str:
    """For hints, such as "Search nodes (Tab)". The command's `changed` signal says when to ask again."""
    return f"{text} ({key})" if (key := native_key_text(command.shortcut())) else text

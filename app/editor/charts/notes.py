"""The note below a chart, which takes as many lines as it needs."""

from __future__ import annotations

from PySide6.QtGui import QTextLayout, QTextOption

from ..widgets.theme import font

NOTE_LINE_HEIGHT = 14


def note_lines(note: str, width: float) -> list[str]:
    """Break a note into lines that fit a width in pixels."""
    if not note:
        return []
    layout, option = QTextLayout(note, font(11)), QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    units, lines = note.encode("utf-16-le"), []  # Qt counts in units of UTF-16.
    layout.beginLayout()
    while (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        start = 2 * line.textStart()
        lines.append(units[start : start + 2 * line.textLength()].decode("utf-16-le").strip())
    layout.endLayout()
    return lines


def note_height(note: str, width: float) -> int:
    """Return the height in pixels of a note that is wrapped to a width."""
    return NOTE_LINE_HEIGHT * len(note_lines(note, width))

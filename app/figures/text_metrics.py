"""Measuring and breaking text with no font at hand, by the widths that Helvetica and Arial share."""

from __future__ import annotations

import unicodedata

FAMILIES = "Helvetica", "Arial", "Liberation Sans", "Nimbus Sans", "DejaVu Sans Condensed"

# In thousandths of the font's size, for regular and for bold letters.
_REGULAR = {
    222: "ijl'",
    278: " !,./:;I[\\]ft|·",
    333: '()-`r{}"',
    389: "*",
    500: "Jcksvxyz^",
    556: "#$0123456789?L_abdeghnopqu–",
    584: "+<=>~×−±",
    611: "FTZ",
    667: "&ABEKPSVXY",
    722: "CDHNRUw",
    778: "GOQ",
    833: "Mm",
    944: "W%",
}
_BOLD = {278: "ijl", 333: "!:;[]ft", 389: "r", 556: "Jcksvxy", 611: "?Lbdghnopqu", 722: "&ABK", 778: "w", 889: "m"}
_WIDTHS = {letter: width for width, letters in _REGULAR.items() for letter in letters}
_BOLD_WIDTHS = _WIDTHS | {letter: width for width, letters in _BOLD.items() for letter in letters}
_SLACK = 1.06
"""For a viewer that has none of the families."""


def single_line(text: str) -> str:
    """Return text on one line, without the characters that XML cannot hold."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def _guess(letter: str, widths: dict[str, int]) -> int:
    if unicodedata.combining(letter):
        return 0
    if unicodedata.category(letter)[0] == "L" and unicodedata.east_asian_width(letter) not in "WF":
        return widths.get(unicodedata.normalize("NFD", letter)[0], 800 if letter.isupper() else 650)
    return 1000


def width_of(text: str, size: float, bold: bool = False) -> float:
    """Estimate the width of a text at this font size."""
    widths = _BOLD_WIDTHS if bold else _WIDTHS
    return sum(widths.get(letter) or _guess(letter, widths) for letter in text) * size * _SLACK / 1000


def _fitting(text: str, size: float, room: float, bold: bool) -> int:
    """How many of the first letters fit."""
    for count, letter in enumerate(text):
        room -= width_of(letter, size, bold)
        if room < -1e-6:
            return count
    return len(text)


def elided(text: str, size: float, room: float, bold: bool = False) -> str:
    """Shorten a text with an ellipsis, if it is wider than `room`."""
    text = single_line(text)
    if _fitting(text, size, room, bold) == len(text):
        return text
    return text[: _fitting(text, size, room - width_of("…", size), bold)].rstrip() + "…"


def wrapped(text: str, size: float, room: float, max_lines: int, bold: bool = False) -> list[str]:
    """Break a text into at most `max_lines` lines of the width `room`. A word that is too long is broken."""
    text, lines = single_line(text), list[str]()
    while len(lines) < max_lines - 1 and (count := _fitting(text, size, room, bold)) < len(text):
        space = text.rfind(" ", 0, count + 1)
        end = space if space > 0 else max(count, 1)
        lines.append(text[:end].removesuffix(" ·"))
        text = text[end:].lstrip().removeprefix("· ")
    return [*lines, elided(text, size, room, bold)] if text else lines

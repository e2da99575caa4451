"""The block of comments at the top of a text table. Its last lines may hold the columns' names."""

from __future__ import annotations

import csv
import re
from contextlib import suppress
from dataclasses import dataclass

from .dialects import SEPARATORS, has_value, split_words

COMMENT = "it is a comment"
AMID_ROWS = r"^#( |\d|$)"
"""How a comment begins that stands between rows. A spreadsheet's #N/A does not."""

_BLOCK = re.compile(rb'(?:(?:[ \t]*"?(?:#|%|//)[^\n]*|[ \t,;]*)\n)*+')
_MARK = re.compile(r"\s*(#+|%+|//) *")
_IS_NAME = re.compile(r'"?([#%]([,;|\t"]| of )|%\w)')
"""A first column may be called "#", "# of rooms" or "%fat"."""
_LONGEST_NAME, _ROWS_LOOKED_AT = 4, 6


def _cells_in(line: str, separator: str) -> list[str]:
    if separator not in SEPARATORS:
        return split_words(line)
    with suppress(csv.Error):  # A very long cell.
        return next(csv.reader([line], delimiter=SEPARATORS[separator]), [])
    return [line]


def _unmarked(line: str) -> str:
    mark = _MARK.match(line)
    return line[mark.end() :] if mark else line


def _is_set_off(line: str) -> bool:
    """Whether a space follows a line's mark, as it does in a comment and not in a name, a colour or a hashtag."""
    return re.match(r'\s*"?(#+|%+|//)( |$)', line) is not None


def _could_name(line: str, separator: str, width: int) -> bool:
    """Whether a comment has a name for each column, and is not a sentence that happens to have as many commas."""
    names = _cells_in(_unmarked(line), separator)
    if width < 2 or len(names) != width or not all(re.search(r"\w", name) for name in names[1:]):
        return False
    if any(re.search(r":( |$)|=", name) for name in names):
        return False
    if separator not in SEPARATORS:
        return not has_value(names) and not any(re.search(r"\.$|,", name) for name in names)
    is_spaced = all(name.startswith(" ") for name in names[1:])
    longest = max(len(name.split()) for name in names)
    return longest <= 2 if is_spaced else longest <= _LONGEST_NAME or width > 3


@dataclass(frozen=True)
class CommentBlock:
    """The lines at the top of a file that begin with #, % or //, and the text after them."""

    lines: list[str]
    rest: bytes

    @classmethod
    def at_start_of(cls, content: bytes) -> CommentBlock:
        """Cut off the block. It is empty if the file has no comment at its top, or nothing else."""
        block = _BLOCK.match(content)
        assert block is not None
        if not re.search(rb"[#%/]", block[0]) or not re.compile(rb'\s*[^\s"#%]|\s*"[^#%]').match(content, block.end()):
            return cls([], content)
        return cls(block[0].decode().split("\n")[:-1], content[block.end() :])

    @property
    def filled(self) -> list[int]:
        """The places of the lines that are not blank."""
        return [place for place, line in enumerate(self.lines) if line.strip(" \t,;")]

    def _first_row(self, separator: str, width: int) -> int:
        """The place from which on the lines are rows or a header, whose first cell merely begins with such a mark."""
        start = len(self.lines)
        for place in reversed(self.filled):
            line = self.lines[place]
            cells = _cells_in(line, separator)
            is_row = not _is_set_off(line) and (has_value(cells) or width == 1 or line.startswith('"'))
            is_whole = len(cells) == width and (width == 1 or any(cells[1:]))
            if separator == "lines" or not (is_whole and (is_row or _IS_NAME.match(line))):
                break
            start = place
        return start

    def _header(self, sample: str, separator: str, width: int) -> int | None:
        """The place of the comment that names the columns, if the table has no header of its own."""
        worded = [place for place in self.filled if re.search(r"\w", self.lines[place])]
        if not worded or separator == "lines" or not _could_name(self.lines[worded[-1]], separator, width):
            return None
        place = worded[-1]
        is_set_off = _is_set_off(self.lines[place])
        if worded[-2:-1] == [place - 1] and _could_name(self.lines[place - 1], separator, width):
            # The last is then a line of units, unless words happen to add up.
            place = place if is_set_off and (separator == "spaces" or width == 2) else place - 1
        rows = [_cells_in(line, separator) for line in sample.strip().split("\n", _ROWS_LOOKED_AT)[:_ROWS_LOOKED_AT]]
        if has_value(rows[0]) or (len(worded) == 1 and not is_set_off):
            return place
        is_all_words = not any(map(has_value, rows)) and separator in SEPARATORS
        is_tight = f"{SEPARATORS.get(separator)} " not in self.lines[place]
        return place if is_all_words and is_tight and (len(worded) == 1 or width > 2 or not is_set_off) else None

    def table_text(self, sample: str, separator: str, width: int, has_header: bool) -> tuple[bytes, int, list[int]]:
        """Return the text from the table's first line on, that line's place, and the places of the comments.

        `sample` is the start of the rest, which has `width` columns.
        """
        start = self._first_row(separator, width)
        kept = self.lines[start:]
        comments = [place for place in self.filled if place < start]
        if not kept and has_header and (header := self._header(sample, separator, width)) is not None:
            comments.remove(header)
            start, kept = header, [_unmarked(self.lines[header]), *[""] * (len(self.lines) - header - 1)]
        return "".join(f"{line}\n" for line in kept).encode() + self.rest, start, comments

"""The CSV file that holds a user's labels: a column `image` with each one's name, and a column `label`."""

from __future__ import annotations

import codecs
import csv
import io
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path

from ....engine.errors import GradwireError
from ...runtime.files.stamps import record_stamp
from ...runtime.tables.decoding import as_utf8
from ...runtime.tables.options import ReadOptions
from ...storage.atomic import write_atomically
from ...storage.csv_files import csv_text, escape_text
from ...storage.file_names import escape_undecodable
from ...storage.files import reading
from ..readers.arrow_parser import ArrowParser

_HEADER = ["image", "label"]
_KEPT = "kept"
"""The column that marks the labels which the user has found right though they look wrong."""
_SUGGESTED = "suggested"
"""The column that marks the labels which are accepted suggestions."""
_YES = "yes"


def image_key(name: str) -> str:
    """Spell an image's name so that it is the same on every system, and can be written as text."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", escape_undecodable(name))
    return name.replace("\\", "/")


def array_key(part: str, place: int) -> str:
    """Name an image that lies in an array, by its place from 0."""
    return str(place) if part == "training" else f"{part}/{place}"


def _looks_escaped(cell: str) -> bool:
    return cell.startswith("'") and escape_text(cell.lstrip("'")).startswith("'")


def _escaped(text: str) -> str:
    """Text that looks escaped already gets one more apostrophe, or it would lose its own when it is read."""
    return escape_text(f"'{text}" if _looks_escaped(text) else text)


def _unescaped(cell: str) -> str:
    return cell[1:] if _looks_escaped(cell) else cell


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _rows_of(path: Path) -> list[list[str]]:
    """The file's rows with its header first. A spreadsheet may have saved it with another separator or encoding."""
    with reading(path):
        content = path.read_bytes()
    text = as_utf8(path, content, ArrowParser(), ReadOptions())[0].decode()
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        try:
            header = next(rows, [])
            if [cell.strip().casefold() for cell in header[:2]] == _HEADER:
                return [_HEADER + header[2:], *(row for row in rows if row and row[0])]
        except csv.Error as error:
            raise GradwireError(f"Line {rows.line_num} of {path} is damaged ({error}). Correct it.") from None
    raise GradwireError(f'{path} is not a labels file. Its first two columns must be headed "image" and "label".')


class LabelFile:
    """The labels by image. A blank label takes away the one that a folder's name gives. Further columns are kept."""

    def __init__(self) -> None:
        self.labels: dict[str, str] = {}
        self.suggested: set[str] = set()
        """The images whose labels are accepted suggestions. Those are a network's answers, so none is scored."""
        self._header = _HEADER
        self._other_cells: dict[str, list[str]] = {}
        self._lines: dict[str, str] | None = None
        """Each row's text once the file has been written, so that saving one label of many is quick."""

    @classmethod
    def read(cls, path: Path) -> LabelFile:
        """Read a file. Of two rows for one image, the later counts."""
        record_stamp(path)
        file = cls()
        file._header, *rows = _rows_of(path)
        for name, *cells in rows:
            key = image_key(_unescaped(name))
            file.labels[key] = _unescaped(cells[0]).strip() if cells else ""
            if cells[1:]:
                file._other_cells[key] = cells[1:]
        file.suggested = {key for key, label in file.labels.items() if label and file._is_marked(key, _SUGGESTED)}
        return file

    def _place_of(self, column: str) -> int | None:
        """The place of a column among the further ones."""
        return next((place for place, name in enumerate(self._header[2:]) if name.strip().casefold() == column), None)

    def _is_marked(self, key: str, column: str) -> bool:
        cells = self._other_cells.get(key)
        if not cells or (place := self._place_of(column)) is None:
            return False
        return place < len(cells) and cells[place].strip().casefold() == _YES

    def is_kept(self, key: str) -> bool:
        """Return whether the user has said that an image's label is right."""
        return self._is_marked(key, _KEPT)

    def _mark(self, key: str, column: str, *, marked: bool) -> None:
        if marked == self._is_marked(key, column):
            return
        if (place := self._place_of(column)) is None:
            place = max(len(self._header) - 2, *map(len, self._other_cells.values()), 0)
            self._header, self._lines = [*_padded(self._header, place + 2), column], None
        cells = self._other_cells[key] = _padded(self._other_cells.get(key, []), len(self._header) - 2)
        cells[place] = _YES if marked else ""

    def update(
        self, changes: Mapping[str, str | None], kept: Collection[str] = (), suggested: Collection[str] = ()
    ) -> None:
        """Set some labels, without saving them. None removes an image's row.

        Of these images, `kept` and `suggested` get those marks, and the others lose them.
        """
        for key, label in changes.items():
            self._mark(key, _KEPT, marked=key in kept)
            self._mark(key, _SUGGESTED, marked=key in suggested)
            if label and key in suggested:
                self.suggested.add(key)
            else:
                self.suggested.discard(key)
            if label is None:
                self.labels.pop(key, None)
                if self._lines is not None:
                    self._lines.pop(key, None)
            else:
                self.labels[key] = label
                if self._lines is not None:
                    self._lines[key] = self._line(key)

    def _line(self, key: str) -> str:
        cells = [_escaped(key), _escaped(self.labels[key]), *map(escape_text, self._other_cells.get(key, ()))]
        return csv_text([_padded(cells, len(self._header))])

    def write(self, path: Path) -> None:
        """Write the file, whole or not at all. It has a byte-order mark if Excel needs one."""
        if self._lines is None:
            self._lines = {key: self._line(key) for key in self.labels}
        text = csv_text([self._header]) + "".join(self._lines.values())
        write_atomically(path, text.encode() if text.isascii() else codecs.BOM_UTF8 + text.encode())

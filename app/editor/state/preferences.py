"""What the editor remembers between starts, in an INI file. Nothing in it may keep the editor from starting."""

from __future__ import annotations

import base64
import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QSettings, Signal

from ....engine.errors import GradwireError
from ....nodes.storage import paths
from ....nodes.storage.strict_json import parse_json

_LARGEST = 2**20
_MAX_RECENT = 10
_FOREIGN = "it is not a preferences file"

Value = TypeVar("Value", str, list[Any], dict[str, Any])


def _check_ini(text: str) -> None:
    # QSettings accepts almost any text in silence, and a damaged serialised value aborts the process.
    if (text and "[General]" not in text) or "@Variant(" in text or "@DateTime(" in text:
        raise ValueError(_FOREIGN)


class Preferences(QObject):
    """The user's choices, kept by `QSettings`. Each value is stored as JSON text, since INI has no types."""

    changed = Signal()
    failed = Signal(str)
    """A choice could not be stored, for this reason."""

    def __init__(self) -> None:
        super().__init__()
        self.error = ""
        """Why the stored preferences could not be read, if that is so."""
        self._path = paths.preferences()
        is_usable = self._read(self._path, _check_ini) or not os.path.lexists(self._path)
        self._settings = QSettings(str(self._path) if is_usable else "", QSettings.Format.IniFormat)
        if not self._settings.allKeys():
            self._read(self._path.with_suffix(".json"), self._take_over)

    def _read(self, path: Path, use: Callable[[str], None]) -> bool:
        """Pass a file's text to `use`, and return whether that went well. A damaged file is set aside."""
        try:
            if path.exists():
                if not path.is_file() or path.stat().st_size > _LARGEST:
                    raise ValueError(_FOREIGN)
                use(path.read_text(encoding="utf-8", errors="replace"))
        except OSError as error:
            cause = error.strerror
        except ValueError as error:
            cause = str(error)
            _set_aside(path)
        else:
            return True
        self.error = (
            f"Your preferences in {path} cannot be read ({cause}), so the defaults are in use. "
            "Choose your theme and keys again."
        )
        return False

    def _take_over(self, text: str) -> None:
        """Copy the values of the JSON file that earlier versions kept."""
        values = parse_json(text)
        if not isinstance(values, dict):
            raise ValueError(_FOREIGN)
        for name, value in values.items():
            self._put(name, value)
        if self._write():
            _set_aside(self._path.with_suffix(".json"))

    def _put(self, name: str, value: object) -> None:
        # To QSettings, "@" begins a serialised value.
        self._settings.setValue(name, json.dumps(value).replace("@", "\\u0040"))

    def _write(self) -> bool:
        """Write the pending changes, and return whether that succeeded."""
        # A QSettings keeps its first error for good, so a new one, which shares the changes, does the writing.
        writer = QSettings(self._settings.fileName(), QSettings.Format.IniFormat)
        writer.sync()
        return writer.status() != QSettings.Status.AccessError

    def get(self, name: str, default: Value) -> Value:
        """Return the stored value if it has the type of `default`, and otherwise `default`."""
        with suppress(ValueError, RecursionError):
            value = json.loads(str(self._settings.value(name)))
            if isinstance(value, type(default)):
                return value
        return default

    def set(self, name: str, value: object) -> None:
        """Store a value. If the file cannot be written, raise GradwireError; the value then holds until the end."""
        self._put(name, value)
        if not self._write():
            raise GradwireError(
                f"This choice lasts only until you quit, because {self._path} cannot be written. Check its folder, or "
                "set GRADWIRE_HOME to a writable one."
            )

    def choose(self, name: str, value: object, *, quietly: bool = False) -> None:
        """Store a value that all windows show, and emit `changed`. A failure is reported unless `quietly` is set."""
        try:
            self.set(name, value)
        except GradwireError as error:
            if not quietly:
                self.failed.emit(str(error))
        self.changed.emit()

    def get_bytes(self, name: str) -> bytes:
        """Return stored bytes, or none if their checksum is wrong, since Qt trusts the layouts that it is given."""
        with suppress(ValueError, zlib.error):
            unpacker = zlib.decompressobj()
            content = unpacker.decompress(base64.b64decode(self.get(name, "")), _LARGEST)
            return content if unpacker.eof else b""
        return b""

    def set_bytes(self, name: str, content: bytes) -> None:
        """Store bytes with a checksum."""
        self.set(name, base64.b64encode(zlib.compress(content)).decode())

    @property
    def recent(self) -> list[Path]:
        """The recent files, latest first. They are not checked to exist, since a drive that is away may hang."""
        names = self.get("recent", [])
        return [Path(name) for name in names if isinstance(name, str) and name and "\0" not in name][:_MAX_RECENT]

    def add_recent(self, path: Path) -> None:
        """Put a file first among the recent ones."""
        latest = dict.fromkeys([path.resolve(), *self.recent])
        self.choose("recent", list(map(str, latest))[:_MAX_RECENT], quietly=True)

    def remove_recent(self, path: Path) -> None:
        """Take a file off the list of recent ones."""
        self.choose("recent", [str(other) for other in self.recent if other != path], quietly=True)


def _set_aside(path: Path) -> None:
    with suppress(OSError):
        path.replace(f"{path}.old")

"""What the editor remembers between starts, in one JSON file. Nothing in it may keep the editor from starting."""

from __future__ import annotations

import base64
import json
import zlib
from contextlib import suppress
from typing import Any, TypeVar

from ....engine.errors import GradwireError
from ....nodes.storage import paths
from ....nodes.storage.atomic import write_atomically
from ....nodes.storage.files import writing
from ....nodes.storage.strict_json import parse_json

_LARGEST = 2**20

Value = TypeVar("Value", str, list[Any], dict[str, Any])


class Preferences:
    def __init__(self) -> None:
        self._path = paths.preferences()
        self._values: dict[str, Any] = {}
        self.trouble = ""
        """Why the file could not be read, if that is so."""
        try:
            self._values = self._read()
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            self.trouble = (
                f"Your preferences in {self._path} cannot be read ({cause}), so the defaults are in use. "
                "Choose your theme and keys again."
            )

    def _read(self) -> dict[str, Any]:
        if not self._path.exists():
            return {}
        if not self._path.is_file() or self._path.stat().st_size > _LARGEST:
            raise ValueError("it is no file of preferences")
        values = parse_json(self._path.read_text(encoding="utf-8", errors="replace"))
        if not isinstance(values, dict):
            raise ValueError("it is no file of preferences")
        return values

    def get(self, name: str, default: Value) -> Value:
        """What is stored, if that is of the default's type."""
        value = self._values.get(name)
        return value if isinstance(value, type(default)) else default

    def set(self, name: str, value: object) -> None:
        """It holds until the program ends, even if GradwireError says that it cannot be written."""
        stored = self._values
        stored[name] = value
        # Another Gradwire may have written other preferences meanwhile.
        with suppress(OSError, ValueError):
            stored = self._read() | {name: value}
        try:
            with writing(self._path):
                self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, json.dumps(stored, indent=1).encode())
        except GradwireError as error:
            raise GradwireError(
                f"This choice holds only until you quit, because {self._path} cannot be written. "
                "Check its folder, or set GRADWIRE_HOME to one that you may write to."
            ) from error

    def get_bytes(self, name: str) -> bytes:
        """Empty if they are damaged, since Qt trusts the layouts that it is given."""
        with suppress(ValueError, zlib.error):
            unpacker = zlib.decompressobj()
            content = unpacker.decompress(base64.b64decode(self.get(name, "")), _LARGEST)
            return content if unpacker.eof else b""
        return b""

    def set_bytes(self, name: str, content: bytes) -> None:
        self.set(name, base64.b64encode(zlib.compress(content)).decode())

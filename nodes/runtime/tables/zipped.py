"""Checking a zip archive of data, and reading the one table that it holds."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO

from ....engine.errors import GradwireError
from ...storage.files import ZIP_DAMAGE
from ...storage.size_checks import check_unpacked_size, require_memory_for_table
from ..wording import listed
from .folders import names_no_data

ZIP_SIGNATURE = b"PK\x03\x04"
UNPACK_IT = "Unpack it, and choose the unpacked file or folder."

_BLOCK_BYTES = 4096
"""What each file and folder takes on a disk, however empty."""


@contextmanager
def open_zip(path: Path, file: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    """Open an archive, and turn what is wrong with it into a sentence."""
    try:
        yield zipfile.ZipFile(file)
    except ZIP_DAMAGE:
        raise GradwireError(f"{path} is truncated or damaged. Copy or download it again.") from None


def is_workbook(archive: zipfile.ZipFile) -> bool:
    """Whether an archive is itself a spreadsheet, as xlsx and ods files are."""
    return any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist())


def _fault_of(entry: zipfile.ZipInfo) -> str:
    name = PureWindowsPath(entry.filename)
    if name.anchor or ".." in name.parts:
        return "points outside the archive's folder"
    if entry.flag_bits & 1:
        return "has a password"
    # With the other methods, zipfile unpacks a whole piece before it looks at the size that was declared.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is compressed by a method other than deflate"
    return ""


def data_entries(path: Path, archive: zipfile.ZipFile, packed: int) -> list[zipfile.ZipInfo]:
    """List an archive's files but the hidden ones, or refuse it if they cannot be unpacked safely."""
    entries, places = [], set[PureWindowsPath]()
    for entry in archive.infolist():
        if fault := _fault_of(entry):
            raise GradwireError(f"{path} has an entry {entry.filename[:100]!r} that {fault}. {UNPACK_IT}")
        name = PureWindowsPath(entry.filename)
        is_hidden = any(part.startswith(".") or part == "__MACOSX" for part in name.parts)
        if name.parts and not is_hidden and not entry.filename.endswith(("/", "\\")):
            entries.append(entry)
            places.add(name.parent)
    folders = sum(len(place.parts) for place in places)
    check_unpacked_size(path, sum(entry.file_size for entry in entries) + _BLOCK_BYTES * folders, packed, UNPACK_IT)
    return entries


def unzipped(path: Path, content: bytes) -> bytes:
    """Return the bytes of the one table in a zip archive. Any other content, a workbook's too, stays as it is."""
    if not content.startswith(ZIP_SIGNATURE) or b"xl/workbook" in content:
        return content
    with open_zip(path, io.BytesIO(content)) as archive:
        if is_workbook(archive):
            return content
        entries = data_entries(path, archive, len(content))
        tables = [entry for entry in entries if not names_no_data(PureWindowsPath(entry.filename).name)] or entries
        if len(tables) != 1:
            holds = f"several files ({listed((entry.filename for entry in tables), 5)})" if tables else "no file"
            raise GradwireError(f"{path} is a zip archive with {holds}. {UNPACK_IT}")
        require_memory_for_table(path, tables[0].file_size)
        with archive.open(tables[0]) as table:
            return table.read(tables[0].file_size)

"""Zip archives of data. Each is unpacked once into the cache, and is then read like any file or folder."""

from __future__ import annotations

import hashlib
import os
import shutil
import time
import zipfile
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ...engine.errors import GradwireError
from ..runtime.files.stamps import record_stamp
from ..runtime.progress import report_progress
from ..runtime.tables.folders import names_no_data
from ..runtime.tables.zipped import UNPACK_IT, ZIP_SIGNATURE, data_entries, is_workbook, open_zip
from ..storage import paths
from ..storage.atomic import rename_durably, unpacking
from ..storage.file_names import portable_name
from ..storage.files import reading
from ..storage.size_checks import megabytes

_KEPT_SECONDS = 30 * 86400
_UTF8_FLAG = 0x800


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


def _parts_of(entry: zipfile.ZipInfo) -> tuple[str, ...]:
    """The folders and the name of an entry. macOS and Linux write names in UTF-8 without saying so."""
    name = entry.filename
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    parts = PureWindowsPath(name).parts
    return tuple(portable_name(part, 255) for part in parts) if os.name == "nt" else parts


def _remove_outdated(folder: Path) -> None:
    """Remove what was unpacked from earlier states of the same archive, and what has long gone unused."""
    archive = folder.name.partition("-")[0]
    for other in folder.parent.iterdir():
        with suppress(OSError):
            if other != folder and (
                other.name.startswith(archive) or other.stat().st_mtime < time.time() - _KEPT_SECONDS
            ):
                shutil.rmtree(other)


def _extract(path: Path, archive: zipfile.ZipFile, entries: list[zipfile.ZipInfo], root: Path) -> None:
    """Write each entry as an ordinary file, so that no link is ever made."""
    for done, entry in enumerate(entries):
        report_progress(f"Unpacking {path.name}", done, len(entries))
        file = root.joinpath(*_parts_of(entry))
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as source, file.open("xb") as sink:
                shutil.copyfileobj(source, sink, 2**20)
        except (FileExistsError, NotADirectoryError):
            raise GradwireError(f"{path} has two entries named {entry.filename[:100]!r}. {UNPACK_IT}") from None


def _unpack(path: Path, archive: zipfile.ZipFile, root: Path) -> None:
    """Fill the folder above `root` in one step, so that one which exists is whole."""
    entries, folder = data_entries(path, archive, path.stat().st_size), root.parent
    if not entries:
        raise GradwireError(f"{path} is a zip archive with no file. Choose one that holds a table or images.")
    needed = sum(entry.file_size for entry in entries)
    with unpacking(path, folder) as draft:
        _remove_outdated(folder)
        if needed > shutil.disk_usage(draft).free:
            raise OSError(0, f"it needs {megabytes(needed)}")
        _extract(path, archive, entries, draft / root.name)
        try:
            rename_durably(draft, folder)
        except OSError:
            if not root.is_dir():  # Another process may have been faster.
                raise


def _data_in(folder: Path) -> Path:
    """Go down through the folders that hold everything, to a lone file or to the first that holds more."""
    while folder.is_dir():
        children = [child for child in folder.iterdir() if child.is_dir() or not names_no_data(child.name)]
        if len(children) != 1:
            break
        folder = children[0]
    return folder


def is_archive(path: Path) -> bool:
    """Whether a path is that of a zip file."""
    return path.suffix.lower() == ".zip" and os.path.isfile(path)  # noqa: PTH113  It raises nothing for a bad name.


def unpacked(path: Path) -> Path:
    """Return the file or the folder that a zip archive holds. Any other path stays as it is."""
    if not is_archive(path):
        return path
    folder = paths.archive_cache() / f"{_digest((os.path.realpath(path), path.stem))}-{_digest(record_stamp(path))}"
    root = folder / portable_name(path.stem)
    if not root.is_dir():
        with suppress(OSError):
            folder.rmdir()  # A cleaner may have emptied it.
        with reading(path), path.open("rb") as file:
            if file.read(len(ZIP_SIGNATURE)) != ZIP_SIGNATURE:
                return path
            with open_zip(path, file) as archive:
                if is_workbook(archive):
                    return path
                _unpack(path, archive, root)
    with suppress(OSError):
        os.utime(folder)  # It is in use, and must not expire.
    return _data_in(root)

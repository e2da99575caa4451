"""An export is written beside its place, and takes that place only once it is whole and checked."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.storage.atomic import check_writable, rename_durably, sync_to_disk, temporary_beside
from ...nodes.storage.file_names import real_path
from ...nodes.storage.files import writing

_CHECKSUMS = "gradwire.sha256"
"""By it, the next export tells what it may replace from what the user has added or edited."""


def _files(folder: Path) -> Iterator[Path]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return (path for path in found if "__pycache__" not in path.parts)


def _checksum_line(folder: Path, name: Path) -> str:
    with (folder / name).open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name.as_posix()}"


def _check_replaceable(real: Path, shown: Path) -> None:
    """An earlier export gives way if it is as it was written. Anything else in the folder is the user's."""
    record = real / _CHECKSUMS
    lines = record.read_text(encoding="utf-8", errors="replace").splitlines() if record.is_file() else []
    exported = {line.partition("  ")[2]: line for line in lines}
    for name in _files(real):
        if lines and name == Path(_CHECKSUMS):
            continue
        if name.as_posix() not in exported:
            reason = f"{shown} holds other files, such as {name}"
        elif _checksum_line(real, name) != exported[name.as_posix()]:
            reason = f"{shown / name} has been changed since it was exported"
        else:
            continue
        raise GradwireError(f"{reason}, so the folder is not overwritten. Choose a new or empty one.")


def _replace_folder(temporary: Path, real: Path, shown: Path) -> None:
    _check_replaceable(real, shown)  # Again, since the export took its time.
    old = temporary.with_name(f"{temporary.name}.old")
    if real.exists():
        rename_durably(real, old)
    try:
        rename_durably(temporary, real)
    except BaseException:
        if old.exists() and not real.exists():
            old.rename(real)
        raise


@contextmanager
def staged(path: Path, written: list[Path], *, folder: bool) -> Iterator[Path]:
    """Yield a path of the same name to write to, and move it into place if the block ends without an error.

    For a `folder` that path exists already. The files' final paths are added to `written`.
    """
    real = real_path(path)
    if not folder:
        check_writable(path)
    elif os.path.exists(real) and not real.is_dir():  # noqa: PTH110 (Path.exists raises if access is denied)
        raise GradwireError(f"{path} is a file, and this export is a folder. Choose another name.")
    elif real in (Path.cwd(), *Path.cwd().parents):
        raise GradwireError(f"The export cannot replace {path}, since you are working in it. Name a new folder.")
    stage = temporary_beside(real)
    try:
        with writing(path):
            if folder:
                _check_replaceable(real, path)
            stage.mkdir()
            temporary = stage / real.name
            if folder:
                temporary.mkdir()
            yield temporary
            if folder:
                for cache in list(temporary.rglob("__pycache__")):
                    shutil.rmtree(cache)
                lines = [f"{_checksum_line(temporary, name)}\n" for name in sorted(_files(temporary))]
                (temporary / _CHECKSUMS).write_text("".join(lines), encoding="utf-8", newline="\n")
                written += [path / name for name in sorted(_files(temporary))]
                sync_to_disk(temporary)
                _replace_folder(temporary, real, path)
            else:
                sync_to_disk(temporary)
                if real.exists():
                    shutil.copymode(real, temporary)
                rename_durably(temporary, real)
                written.append(path)
    finally:
        shutil.rmtree(stage, ignore_errors=True)

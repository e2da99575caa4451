"""An export is written beside its place, and takes that place only once it is whole and checked."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.storage.atomic import check_writable, draft_beside, flush_written, put_in_place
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
            trouble = f"{shown} holds other files, such as {name}"
        elif _checksum_line(real, name) != exported[name.as_posix()]:
            trouble = f"{shown / name} has been changed since it was exported"
        else:
            continue
        raise GradwireError(f"{trouble}, so the folder is left alone. Choose a new or empty one.")


def _replace_folder(draft: Path, real: Path, shown: Path) -> None:
    _check_replaceable(real, shown)  # Again, since the export took its time.
    old = draft.with_name(f"{draft.name}.old")
    if real.exists():
        put_in_place(real, old)
    try:
        put_in_place(draft, real)
    except BaseException:
        if old.exists() and not real.exists():
            old.rename(real)
        raise


@contextmanager
def staged(path: Path, written: list[Path], *, folder: bool) -> Iterator[Path]:
    """Yield a path of the same name to write to, and move it into place if the block ends without an error.

    For a `folder` that path exists already. The files' final paths are added to `written`.
    """
    real = Path(os.path.realpath(path))
    if not folder:
        check_writable(path)
    elif os.path.exists(real) and not real.is_dir():  # noqa: PTH110 (Path.exists raises if access is denied)
        raise GradwireError(f"{path} is a file, and this export is a folder. Choose another name.")
    elif real in (Path.cwd(), *Path.cwd().parents):
        raise GradwireError(f"The export cannot replace {path}, since you are working in it. Name a new folder.")
    stage = draft_beside(real)
    try:
        with writing(path):
            if folder:
                _check_replaceable(real, path)
            stage.mkdir()
            draft = stage / real.name
            if folder:
                draft.mkdir()
            yield draft
            if folder:
                for cache in list(draft.rglob("__pycache__")):
                    shutil.rmtree(cache)
                lines = [f"{_checksum_line(draft, name)}\n" for name in sorted(_files(draft))]
                (draft / _CHECKSUMS).write_text("".join(lines), encoding="utf-8", newline="\n")
                written += [path / name for name in sorted(_files(draft))]
                flush_written(draft)
                _replace_folder(draft, real, path)
            else:
                flush_written(draft)
                if real.exists():
                    shutil.copymode(real, draft)
                put_in_place(draft, real)
                written.append(path)
    finally:
        shutil.rmtree(stage, ignore_errors=True)

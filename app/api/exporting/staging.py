"""An export is written beside its place, and takes that place only once it is whole and checked."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ....engine.errors import GradwireError
from ....nodes.files import check_writable, writing


def _files(folder: Path) -> set[Path]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return {path for path in found if "__pycache__" not in path.parts}


def _replace_folder(draft: Path, real: Path, shown: Path) -> None:
    """An earlier export gives way. Anything else in the folder is the user's."""
    if others := sorted(_files(real) - _files(draft)) if real.exists() else []:
        raise GradwireError(
            f"{shown} holds other files, such as {others[0]}, so it is left alone. Choose a new or empty folder."
        )
    old = draft.with_name(f"{draft.name}.old")
    if real.exists():
        real.rename(old)
    try:
        draft.rename(real)
    except OSError:
        if old.exists():
            old.rename(real)
        raise


@contextmanager
def staged(path: Path, written: list[Path], *, folder: bool) -> Iterator[Path]:
    """Gives a path of the same name to write to, which for a `folder` exists. `written` gets the files."""
    real = Path(os.path.realpath(path))
    if not folder:
        check_writable(path)
    elif real.exists() and not real.is_dir():
        raise GradwireError(f"{path} is a file, and this export is a folder. Choose another name.")
    elif real in (Path.cwd(), *Path.cwd().parents):
        raise GradwireError(f"The export cannot replace {path}, since you are working in it. Name a new folder.")
    stage = real.with_name(f".gradwire-{secrets.token_hex(6)}.part")
    try:
        with writing(path):
            stage.mkdir()
            draft = stage / real.name
            if folder:
                draft.mkdir()
            yield draft
            if folder:
                for cache in list(draft.rglob("__pycache__")):
                    shutil.rmtree(cache)
                written += [path / name for name in sorted(_files(draft))]
                _replace_folder(draft, real, path)
            else:
                with draft.open("rb+") as file:
                    os.fsync(file.fileno())
                if real.exists():
                    shutil.copymode(real, draft)
                draft.replace(real)
                written.append(path)
    finally:
        shutil.rmtree(stage, ignore_errors=True)

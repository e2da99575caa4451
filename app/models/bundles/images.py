"""The files of an Images node that go into a bundle: those that it reads, and of an archive only its arrays."""

from __future__ import annotations

import shutil
import tempfile
import zipfile
from collections.abc import Collection
from pathlib import Path

from ....nodes.runtime.files.listing import walk
from ....nodes.runtime.images.arrays import StoredArray, find_arrays
from ....nodes.runtime.images.folders import find_sets, is_image
from ....nodes.runtime.images.idx import idx_files, is_idx

_ARRAY_SUFFIXES = (".npy", ".npz")


def _with_members(path: Path, members: Collection[str], scratch: Path) -> Path:
    with zipfile.ZipFile(path) as original:
        if len(original.namelist()) == len(members):
            return path
        copy = Path(tempfile.mkdtemp(dir=scratch), path.name)
        with zipfile.ZipFile(copy, "w") as archive:
            for member in sorted(members):
                info = zipfile.ZipInfo(member)
                info.compress_type = original.getinfo(member).compress_type
                with original.open(member) as source, archive.open(info, "w", force_zip64=True) as sink:
                    shutil.copyfileobj(source, sink, 2**20)
    return copy


def _arrays(path: Path, scratch: Path) -> dict[Path, Path]:
    members: dict[Path, set[str]] = {}
    for found in find_arrays(path).values():
        for array in (found.images, found.labels):
            if isinstance(array, StoredArray):
                members.setdefault(array.path, set()).update([array.member] if array.member else [])
    return {file: _with_members(file, names, scratch) if names else file for file, names in members.items()}


def image_files(path: Path, scratch: Path) -> dict[Path, Path]:
    """Map each file that an Images node reads at `path` to the file to pack in its place. Copies go under `scratch`."""
    names = walk(path) if path.is_dir() else [path.name]
    own = [name for name in names if "/" not in name]
    if any(map(is_image, names)) and not any(map(is_idx, own)):
        if not path.is_dir():
            return {path: path}
        sets = find_sets(path, names).values()
        files = [path / name for found in sets for name in (*found.names, *(found.masks or ()))]
    elif any(name.lower().endswith(_ARRAY_SUFFIXES) for name in own) and not any(map(is_idx, own)):
        return _arrays(path, scratch)
    else:
        files = idx_files(path)
    return {file: file for file in files}

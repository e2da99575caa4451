"""Images in NumPy's files: a .npy file with another of labels beside it, or both in a .npz archive."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...storage.files import ZIP_DAMAGE, reading
from ...storage.size_checks import require_memory
from ..files.part_names import part_named, without_part
from ..files.stamps import record_stamp
from ..wording import listed
from .loader import ImageLoader

Load = Callable[[ImageLoader], NDArray[Any]]

_HEADER_DAMAGE = OverflowError, SyntaxError, TokenError, TypeError
"""NumPy reads a header as a Python literal."""
_IMAGES = {"x", "images", "image", "imgs", "data", "inputs", "features"}
_LABELS = {"y", "labels", "label", "targets", "target", "masks", "mask", "classes"}


@dataclass(frozen=True)
class ArraySet:
    """One part of a data set in arrays. `images` and `labels` read them when they are called."""

    name: str
    images: Load
    labels: Load | None


def _array_bytes(file: IO[bytes], file_size: int) -> int:
    """Read an array's size from its header, which may ask for terabytes. Raises ValueError if the file is shorter."""
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    size = math.prod(shape) * dtype.itemsize
    if file.tell() + size > file_size and not dtype.hasobject:
        raise ValueError("too large")
    return size


def _load(path: Path, member: str | None, loader: ImageLoader) -> NDArray[Any]:
    record_stamp(path)
    try:
        with reading(path):
            if member is None:
                with path.open("rb") as whole:
                    _array_bytes(whole, path.stat().st_size)  # Windows would blame a truncated file on memory.
                return loader.read_npy(path)
            with zipfile.ZipFile(path) as archive, archive.open(member) as file:
                size = _array_bytes(file, archive.getinfo(member).file_size)
                require_memory(size, f"{member} in {path}", "Save it as a .npy file, which need not fit in memory.")
                file.seek(0)
                return npy.read_array(file)
    except (*_HEADER_DAMAGE, *ZIP_DAMAGE) as error:
        if "object" in str(error).lower():
            raise GradwireError(
                f"{path} holds Python objects, which are not loaded since they can run code. Save numbers or strings."
            ) from None
        raise GradwireError(f"{path} is truncated, or is not a NumPy file. Save it again with numpy.save.") from None


@dataclass(frozen=True)
class StoredArray:
    """A .npy file, or a member of a .npz archive. Calling it reads the array."""

    path: Path
    member: str | None = None

    def __call__(self, loader: ImageLoader) -> NDArray[Any]:
        return _load(self.path, self.member, loader)


def _by_part(loads: dict[str, Load], where: Path) -> dict[str, ArraySet]:
    def role(name: str) -> str | None:
        words = without_part(name)
        if words[:1] == ["arr"]:
            return "images" if words[1:] == ["0"] else "labels"
        if _LABELS.intersection(words):
            return "labels"
        return "images" if _IMAGES.intersection(words) else None

    roles = {name: role(name) for name in loads}
    if "images" not in roles.values():
        roles = {name: found or "images" for name, found in roles.items()}
    sets = {}
    for part in ("training", "validation", "test"):
        images, labels = (
            [name for name in loads if roles[name] == wanted and (part_named(name) or "training") == part]
            for wanted in ("images", "labels")
        )
        if len(images) > 1 or len(labels) > 1:
            break
        if images:
            sets[part] = ArraySet(images[0], loads[images[0]], loads[labels[0]] if labels else None)
    else:
        if sets:
            return sets
    raise GradwireError(
        f"It is unclear which arrays of {where} are the images and their labels: {listed(loads)}. "
        "Name them x and y, or x_train, y_train, x_test and y_test."
    )


def _of_files(files: Iterable[Path], where: Path) -> dict[str, ArraySet]:
    return _by_part({file.stem: StoredArray(file) for file in files}, where)


def find_arrays(path: Path) -> dict[str, ArraySet]:
    """Find the arrays of each part in a folder or an archive. A single file counts as training data."""
    if path.is_dir():
        archives = sorted(path.glob("[!.]*.npz"))
        if len(archives) == 1:
            return find_arrays(archives[0])
        parts = {part: next(iter(find_arrays(file).values())) for file in archives if (part := part_named(file.stem))}
        return parts or _of_files(sorted(path.glob("[!.]*.npy")), path)
    if path.suffix.lower() == ".npy":
        pair = [file for file in path.parent.glob("[!.]*.npy") if part_named(file.stem) == part_named(path.stem)]
        own = set(without_part(path.stem)) - _IMAGES
        words = {file: set(without_part(file.stem)) for file in pair}
        labels = [file for file in pair if _LABELS & words[file] and words[file] - _LABELS == own]
        return {"training": ArraySet(path.name, StoredArray(path), StoredArray(labels[0]) if labels else None)}
    record_stamp(path)
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
    except ZIP_DAMAGE:
        raise GradwireError(
            f"{path} is truncated, or is not a NumPy archive. Save it again with numpy.savez."
        ) from None
    return _by_part({member[:-4]: StoredArray(path, member) for member in members}, path)

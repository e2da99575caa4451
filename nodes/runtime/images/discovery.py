"""Telling whether a path holds images, and finding its sets of them."""

from __future__ import annotations

import os
from pathlib import Path

from ....engine.errors import GradwireError
from ..files.class_folders import FileSet
from ..files.listing import walk
from ..files.stamps import record_stamp
from ..tables.folders import tables_in, tables_in_parts
from .arrays import ArraySet, find_arrays
from .folders import find_sets, is_image
from .idx import find_idx, is_idx

Sets = dict[str, FileSet] | dict[str, ArraySet]
_ARRAY_SUFFIXES = (".npy", ".npz")


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  Unlike pathlib's, it raises nothing for an impossible name.


def holds_images(path: Path) -> bool:
    """Whether a path is for the image reader rather than the table reader."""
    if not _is_folder(path):
        return is_idx(path.name) or is_image(path.name) or path.suffix.lower() in _ARRAY_SUFFIXES
    has_tables = tables_in(path) or tables_in_parts(path)
    if not has_tables or any(is_idx(file.name) or file.suffix in _ARRAY_SUFFIXES for file in path.iterdir()):
        return True
    # A table beside class folders is most likely a note on them; beside loose images, it has their labels.
    images = [name for name in walk(path) if is_image(name)]
    training = find_sets(path, images)["training"] if images else None
    return bool(training and (training.labels or training.masks) and not training.labelled_by_names)


def find_image_sets(path: Path, classes: tuple[str, ...] = ()) -> Sets:
    """Find the images of each part at a path, as files or as arrays. `classes` are those of a trained model."""
    if not _is_folder(path):
        if is_image(path.name):
            if record_stamp(path).size < 0:
                raise GradwireError(f"{path} does not exist. Check the name and the folder.")
            return {"training": FileSet(path.parent, [path.name])}
        if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".txt", ".parquet", ".zip"):
            raise GradwireError(f"{path} is not an image. Choose an image, a folder of them, or a file of arrays.")
        return find_arrays(path) if path.suffix.lower() in _ARRAY_SUFFIXES else find_idx(path)
    names = walk(path)
    if any(is_idx(name) for name in names if "/" not in name):
        return find_idx(path)
    if any(name.endswith(_ARRAY_SUFFIXES) for name in names if "/" not in name) and not any(map(is_image, names)):
        return find_arrays(path)
    return find_sets(path, names, classes)

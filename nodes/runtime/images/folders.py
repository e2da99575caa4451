"""Making sense of a folder of image files: its parts, its classes, and which mask goes with which image."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path

from ....engine.errors import GradwireError
from ...storage.file_names import escape_undecodable
from ..files.class_folders import FileSet, FoundFile
from ..files.part_names import parts_of, without_part
from ..inputs.images import IMAGE_SUFFIXES
from ..wording import listed
from .masks import is_image_folder, is_mask_folder, pair_masks

_OTHER_FORMATS = {
    **dict.fromkeys((".dcm", ".dicom"), "DICOM"),
    **dict.fromkeys((".heic", ".heif"), "HEIC"),
    **dict.fromkeys((".cr2", ".cr3", ".nef", ".arw", ".dng", ".raw"), "camera raw"),
    ".nii": "NIfTI",
    ".svg": "SVG",
    ".pdf": "PDF",
    ".psd": "Photoshop",
    ".jp2": "JPEG 2000",
    ".zip": "zip",
}


def is_image(name: str) -> bool:
    """Whether a file's name ends as those of a readable image format do."""
    return name.lower().endswith(IMAGE_SUFFIXES)


def is_other_format(name: str) -> bool:
    """Whether a file is an image in a format that is not read, such as HEIC."""
    return Path(name.lower().removesuffix(".gz")).suffix in _OTHER_FORMATS.keys() - {".zip", ".pdf"}


def _format(name: str) -> str:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    return f"{_OTHER_FORMATS[suffix]} ({suffix})" if suffix in _OTHER_FORMATS else suffix or "unnamed"


def _without_wrappers(files: list[FoundFile]) -> list[FoundFile]:
    """Pass over the folders that hold everything, as unpacking an archive leaves them."""
    depth = len(os.path.commonprefix([file.folders for file in files]))  # noqa: RUF071  Of tuples, not of strings.
    return [FoundFile(file.name, file.folders[depth:]) for file in files]


def _by_part(files: list[FoundFile], skipped: list[tuple[str, str]]) -> dict[str, list[FoundFile]]:
    for depth in (0, 1):
        # A class may be called "train", so it takes a second part to make it a split.
        named = parts_of({file.folders[depth] for file in files if file.folders[depth:]})
        if "training" in named.values() and len(set(named.values()) - {None}) > 1:
            parts: dict[str, list[FoundFile]] = {}
            for file in files:
                if file.folders[depth:] and (part := named[file.folders[depth]]):
                    rest = " ".join(without_part(file.folders[depth]))
                    kind = (rest,) if is_mask_folder(rest) or is_image_folder(rest) else ()
                    folders = file.folders[:depth] + kind + file.folders[depth + 1 :]
                    parts.setdefault(part, []).append(FoundFile(file.name, folders))
                else:
                    skipped.append((file.name, "it is in no training, validation or test folder"))
            return parts
    return {"training": files}


def _classed(root: Path, files: list[FoundFile], known: set[str]) -> FileSet:
    """A file's class is the first folder above it or, in a further part, one that the training part has too."""
    labels = [
        next((name for name in before.folders[::-1] if name in known), next(iter(after.folders), ""))
        for before, after in zip(files, _without_wrappers(files), strict=True)
    ]
    found = FileSet(root, [file.name for file in files], labels if any(labels) else None)
    inner: dict[str, set[str]] = {}
    for label, file in zip(labels, _without_wrappers(files), strict=True):
        inner.setdefault(label, set()).update(file.folders[1:2])
    shared = set.intersection(*inner.values()) if len(inner) > 1 else set()
    if len(shared) > 1 and not known:
        found.notices.append(
            f"The classes are taken to be {listed(sorted(inner), 4)}, though each has the folders "
            f"{listed(sorted(shared), 4)}. "
            "If those are the classes, rename the upper folders to train, val and test, or merge them."
        )
    return found


def find_sets(root: Path, names: list[str], classes: tuple[str, ...] = ()) -> dict[str, FileSet]:
    """Sort a folder's files into parts. Without parts, all are training data. `classes` are a trained model's."""
    others = [name for name in names if not is_image(name)]
    if len(others) == len(names):
        formats = [name for name, _ in Counter(map(_format, others)).most_common(3)]
        holds = f"only {listed(formats)} files" if others else "no files"
        raise GradwireError(
            f"{root} holds {holds}, and no images or tables that can be read. "
            "Convert images to PNG, JPEG or TIFF, and put them in a folder for each class."
        )
    skipped = [(name, f"it is a {_format(name)} file, which is not read as an image") for name in others]
    files = [FoundFile(name, tuple(escape_undecodable(name).split("/")[:-1])) for name in names if is_image(name)]
    inner = _without_wrappers(files)
    parts = _by_part(inner, skipped)
    if len(parts) == 1:
        parts["training"] = [FoundFile(file.name, (escape_undecodable(root.name), *file.folders)) for file in files]
    sets: dict[str, FileSet] = {}
    for part in sorted(parts, key=("training", "validation", "test").index):
        known = {*classes, *(sets["training"].labels or () if sets else ())}
        sets[part] = pair_masks(root, _without_wrappers(parts[part])) or _classed(root, parts[part], known)
    sets["training"].skipped[:0] = skipped
    return sets

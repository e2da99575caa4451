"""Making sense of a folder of image files: its parts, its classes, and which mask goes with which image."""

from __future__ import annotations

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ....engine.errors import GradwireError
from ..part_names import part_named, without_part
from ..progress import report
from ..stamps import note
from ..tables import IMAGE_SUFFIXES, listed

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "icon\r", "@eadir", ".gradwire", ".gwmodel", ".runs")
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
_MASK_FOLDER = re.compile(r"(masks?|labels?|annotations?|segmentations?|gt|ground ?truth|trimaps)$")
_IMAGE_FOLDER = re.compile(r"(images?|imgs?|photos|pictures|frames|inputs?)$")
_MASK_ENDING = re.compile(r"[-_ .](mask|label|gt|seg|segmentation)$", re.IGNORECASE)


@dataclass(frozen=True)
class Found:
    """A file, and those of the folders above it that have not been explained yet."""

    name: str
    folders: tuple[str, ...]

    @property
    def stem(self) -> str:
        return self.name.rpartition("/")[2].rpartition(".")[0]


@dataclass
class FileSet:
    """Names are relative to `root`."""

    root: Path
    names: list[str]
    labels: list[str] | None = None
    masks: list[str] | None = None
    skipped: list[tuple[str, str]] = field(default_factory=list)


def walk(root: Path) -> list[str]:
    """All files but hidden ones and clutter, ours too, in a fixed order. Links are followed, but no ring."""
    names = []
    pending: list[tuple[str, frozenset[str]]] = [("", frozenset())]
    while pending:
        prefix, above = pending.pop()
        report("Listing files")
        folder = root / prefix
        if (real := os.path.realpath(folder)) in above:
            continue
        note(folder)
        try:
            entries = [
                entry
                for entry in os.scandir(folder)
                if entry.name[0] != "." and not entry.name.lower().endswith(_CLUTTER)
            ]
        except OSError as error:
            raise GradwireError(f"{folder} cannot be read ({error.strerror}). Check its permissions.") from None
        for entry in entries:
            if entry.is_dir():
                pending.append((f"{prefix}{entry.name}/", above | {real}))
            else:
                names.append(prefix + entry.name)
    return sorted(names)


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def _format(name: str) -> str:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    return f"{_OTHER_FORMATS[suffix]} ({suffix})" if suffix in _OTHER_FORMATS else suffix or "unnamed"


def _without_wrappers(files: list[Found]) -> list[Found]:
    """Pass over the folders that hold everything, as unpacking an archive leaves them."""
    depth = len(os.path.commonprefix([file.folders for file in files]))  # noqa: RUF071  Of tuples, not of strings.
    return [Found(file.name, file.folders[depth:]) for file in files]


def _by_part(files: list[Found], skipped: list[tuple[str, str]]) -> dict[str, list[Found]]:
    for depth in (0, 1):
        # A class may be called "train", so it takes a second part to make it a split.
        named = {name: part_named(name) for name in {file.folders[depth] for file in files if file.folders[depth:]}}
        if "training" in named.values() and len(set(named.values()) - {None}) > 1:
            parts: dict[str, list[Found]] = {}
            for file in files:
                if file.folders[depth:] and (part := named[file.folders[depth]]):
                    rest = " ".join(without_part(file.folders[depth]))
                    kind = (rest,) if _MASK_FOLDER.search(rest) or _IMAGE_FOLDER.search(rest) else ()
                    parts.setdefault(part, []).append(
                        Found(file.name, file.folders[:depth] + kind + file.folders[depth + 1 :])
                    )
                else:
                    skipped.append((file.name, "it is in no training, validation or test folder"))
            return parts
    return {"training": files}


def _paired(root: Path, files: list[Found]) -> FileSet | None:
    """Images and masks go by name: in two folders, or in one with the mask's name ending in `_mask`."""
    tops = {file.folders[0] for file in files if file.folders}
    of_masks = {top for top in tops if _MASK_FOLDER.search(" ".join(without_part(top)))}
    if not any(_IMAGE_FOLDER.search(" ".join(without_part(top))) for top in tops - of_masks):
        of_masks = set()  # Such as the classes "mask" and "no mask".
    masks: dict[tuple[str, ...], str] = {}
    images = []
    for file in files:
        folders = file.folders[1:] if of_masks else file.folders
        if (file.folders[:1] and file.folders[0] in of_masks) or (not of_masks and _MASK_ENDING.search(file.stem)):
            masks[(*folders, _MASK_ENDING.sub("", file.stem))] = file.name
        else:
            images.append((file.name, (*folders, file.stem)))
    pairs = {name: masks[key] for name, key in images if key in masks}
    if len(pairs) < max(1, len(images) / 2):
        if of_masks:
            raise GradwireError(
                f"Only {len(pairs):,} of the {len(images):,} images in {root} have a mask of the same name. "
                "Name each mask as its image, or with _mask at the end."
            )
        return None
    skipped = [(name, "it has no mask") for name, _ in images if name not in pairs]
    skipped += [(name, "it is a mask with no image") for name in sorted(set(masks.values()) - set(pairs.values()))]
    return FileSet(root, list(pairs), masks=list(pairs.values()), skipped=skipped)


def _classed(root: Path, files: list[Found], known: set[str]) -> FileSet:
    """A file's class is the first folder above it or, in a further part, one that the training part has too."""
    labels = [
        next((name for name in before.folders[::-1] if name in known), next(iter(after.folders), ""))
        for before, after in zip(files, _without_wrappers(files), strict=True)
    ]
    return FileSet(root, [file.name for file in files], labels if any(labels) else None)


def find_sets(root: Path, names: list[str], classes: tuple[str, ...] = ()) -> dict[str, FileSet]:
    """By part. Images that come in no parts count as training data. `classes` are those of a trained model."""
    others = [name for name in names if not is_image(name)]
    if len(others) == len(names):
        formats = [name for name, _ in Counter(map(_format, others)).most_common(3)]
        holds = f"only {listed(formats)} files" if others else "no files"
        raise GradwireError(
            f"{root} holds {holds}, and no images or tables that can be read. "
            "Convert images to PNG, JPEG or TIFF, and put them in a folder for each class."
        )
    skipped = [(name, f"it is a {_format(name)} file, which is not read as an image") for name in others]
    files = [Found(name, tuple(name.split("/")[:-1])) for name in names if is_image(name)]
    inner = _without_wrappers(files)
    parts = _by_part(inner, skipped)
    if len(parts) == 1:
        parts["training"] = [Found(file.name, (root.name, *file.folders)) for file in files]
    sets: dict[str, FileSet] = {}
    for part in sorted(parts, key=("training", "validation", "test").index):
        known = {*classes, *(sets["training"].labels or () if sets else ())}
        sets[part] = _paired(root, _without_wrappers(parts[part])) or _classed(root, parts[part], known)
    sets["training"].skipped[:0] = skipped
    return sets

"""Making sense of a folder of image files: its parts, its classes, and which mask goes with which image."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from ....engine.errors import GradwireError
from ..files.class_folders import FileSet, sort_into_sets
from ..files.name_labels import label_by_names
from ..inputs.images import Pixels
from ..wording import listed
from .masks import is_image_folder, is_mask_folder, pair_masks

_OTHER_FORMATS = {
    **dict.fromkeys((".dcm", ".dicom"), "DICOM"),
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
    return Pixels.is_file(name)


def is_other_format(name: str) -> bool:
    """Whether a file is an image in a format that is not read, such as DICOM."""
    return Path(name.lower().removesuffix(".gz")).suffix in _OTHER_FORMATS.keys() - {".zip", ".pdf"}


def _format(name: str) -> str:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    return f"{_OTHER_FORMATS[suffix]} ({suffix})" if suffix in _OTHER_FORMATS else suffix or "unnamed"


def _names_role(folder: str) -> bool:
    return is_mask_folder(folder) or is_image_folder(folder)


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
    sets = sort_into_sets(root, list(filter(is_image, names)), classes, pair_masks, _names_role)
    if not sets["training"].labels and not sets["training"].masks:
        label_by_names(sets, classes)
    sets["training"].skipped[:0] = skipped
    return sets

"""Finding which mask goes with which image."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from ....engine.errors import GradwireError
from ..files.class_folders import FileSet, FoundFile
from ..files.part_names import without_part
from .opening import binary_file, open_image
from .rasters import read_header

_MASKS = re.compile(r"(masks?|labels?|annot(ation)?s?|segmentation( class|s)?|seg|gt|ground ?truth|trimaps)$")
_IMAGES = re.compile(r"(images?|imgs?|photos|pictures|frames|inputs?|originals?)$")
_MASK_WORD = re.compile(r"[-_ .](mask|label|l|gt|seg|segmentation)$|^(mask|label|gt|seg)[-_ .]", re.IGNORECASE)
_IMAGE_WORD = re.compile(r"[-_ .](image|img|sat)$|^(image|img)[-_ .]", re.IGNORECASE)
_LOOKED_AT = 5


def is_mask_folder(folder: str) -> bool:
    """Whether a folder's name says that it holds masks."""
    return _MASKS.search(" ".join(without_part(folder))) is not None


def is_image_folder(folder: str) -> bool:
    """Whether a folder's name says that it holds the images which some masks belong to."""
    return _IMAGES.search(" ".join(without_part(folder))) is not None


def _is_flat(file: Path) -> bool:
    """Whether a few shades cover nearly all of an image, as in a mask and in no photo."""
    with suppress(Exception), open_image(file) as image:  # Decoding will say what is wrong.
        counts = np.unique(np.asarray(image.convert("I")) // 4, return_counts=True)[1]
        return bool(np.sort(counts)[-12:].sum() > 0.9 * counts.sum())
    return False


def _proportion(file: Path) -> float:
    with suppress(Exception), binary_file(file) as opened:
        height, width = read_header(opened).size
        return width / height
    return np.nan


def pair_masks(root: Path, files: list[FoundFile]) -> FileSet | None:
    """Pair images with masks by name: in two folders, or in one with `mask` in the name. None if there are none."""
    tops = {file.folders[0] for file in files if file.folders}
    of_masks = set(filter(is_mask_folder, tops))
    of_images = set(filter(is_image_folder, tops - of_masks))
    masks: dict[tuple[str, ...], str] = {}
    images, strays = [], []
    for file in files:
        top = file.folders[0] if file.folders else ""
        folders = file.folders[1:] if of_masks else file.folders
        if top in of_masks or (not of_masks and _MASK_WORD.search(file.stem)):
            masks[(*folders, _IMAGE_WORD.sub("", _MASK_WORD.sub("", file.stem)))] = file.name
        elif of_masks and of_images and top not in of_images:
            strays.append((file.name, "it is in neither the images' nor the masks' folder"))
        else:
            images.append((file.name, (*folders, _IMAGE_WORD.sub("", file.stem))))
    pairs = {name: masks[key] for name, key in images if key in masks}
    tried = list(pairs.items())[:: 1 + len(pairs) // _LOOKED_AT]
    if of_masks and of_images:
        if len(pairs) < max(1, min(len(images), len(masks)) / 2):
            raise GradwireError(
                f"Of the {len(images):,} images in {root}, {len(pairs) or 'none'} have a mask of the same name. "
                "Give each mask its image's name, optionally ending in _mask."
            )
    elif len(pairs) < max(1, len(images) / 2) or not all(_is_flat(root / mask) for _, mask in tried):
        return None  # Such as the classes "mask" and "face".
    skipped = [(name, "it has no mask") for name, _ in images if name not in pairs]
    skipped += [(name, "it is a mask with no image") for name in sorted(set(masks.values()) - set(pairs.values()))]
    found = FileSet(root, list(pairs), masks=list(pairs.values()), skipped=skipped + strays)
    if odd := [mask for name, mask in tried if abs(_proportion(root / name) / _proportion(root / mask) - 1) > 0.05]:
        found.notices.append(
            f"{odd[0]} has a different aspect ratio from its image, so the two line up only if fit is stretch."
        )
    return found

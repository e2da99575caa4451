"""Images for a model that was trained on others."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from ....engine.errors import GradwireError
from ..file_samples import FileSamples
from ..files.class_folders import FileSet, skipped_notices
from ..files.listing import walk
from ..image_stack import ImageStack
from ..schema import Schema
from ..wording import listed
from .arrays import ArraySet
from .decoding import form_of
from .discovery import Sets, find_image_sets
from .folders import is_image, is_other_format
from .loader import ImageLoader
from .reading import as_numbers, read_arrays, read_files


def _find(path: Path, schema: Schema) -> Sets:
    labels = schema.targets[0].labels if schema.targets else None
    return find_image_sets(path, labels.classes if labels else ())


def _scored_part(sets: Sets, wanted: str = "test") -> str:
    return next(name for name in (wanted, "validation", "training", "test") if name in sets)


def _has_labels(found: FileSet | ArraySet, schema: Schema) -> bool:
    """Folders with other names than the model's classes just keep the images in order."""
    if not schema.targets:
        return False
    if isinstance(found, ArraySet):
        return found.labels is not None
    target = schema.targets[0]
    if target.is_mask:
        return bool(found.masks)
    if target.labels:
        return not set(found.labels or ()).isdisjoint(target.labels.classes)
    return any(label.lstrip("-").replace(".", "", 1).isdecimal() for label in found.labels or ())


def _read(
    found: FileSet | ArraySet, part: str, path: Path, schema: Schema, scored: bool, loader: ImageLoader
) -> FileSamples:
    step = schema.inputs[0].pixels
    assert step is not None
    if isinstance(found, FileSet):
        columns, faults = read_files(replace(found, skipped=[]), part, form_of(step), scored, loader)
        why = dict(faults)
        cells = {"image": found.names} | ({"label": found.labels} if found.labels else {})
        masks = found.masks or found.names
        texts = {
            row: f"the image cannot be used: {why[name]}" if name in why else f"its mask cannot be used: {why[mask]}"
            for row, (name, mask) in enumerate(zip(found.names, masks, strict=True))
            if name in why or mask in why
        }
        notices = skipped_notices(found.skipped, path)
    else:
        columns, notices = read_arrays(found, scored, loader, lenient=True), []
        images: ImageStack = columns["image"]
        cells = {"image": list(map(str, range(len(images))))}
        texts = dict.fromkeys(np.flatnonzero(images.places < 0).tolist(), "some pixels are not finite numbers")
    if scored and schema.targets[0].number and "label" in columns:
        columns["label"] = as_numbers(columns["label"])
    names = {"image": step.column, "label": schema.targets[0].column if schema.targets else ""}
    return FileSamples({names[name]: values for name, values in columns.items()}, cells, notices, texts)


def read_image_part(path: Path, schema: Schema, scored: bool, part: str, loader: ImageLoader) -> FileSamples:
    """Read the images of one part, such as the test part, or all if there are no parts."""
    sets = _find(path, schema)
    part = _scored_part(sets, part)
    return replace(_read(sets[part], part, path, schema, scored, loader), part=part)


def _every_file(path: Path, sets: list[FileSet], schema: Schema) -> FileSet:
    """All images under a folder, whatever its subfolders are called. For a model of masks, the masks are not inputs."""
    names = walk(path)
    makes_masks = any(target.is_mask for target in schema.targets)
    masks = {mask for found in sets for mask in found.masks or ()} if makes_masks else set()
    images = [name for name in names if (is_image(name) or is_other_format(name)) and name not in masks]
    labels: dict[str, str] = {}
    for found in sets:
        if found.labels and _has_labels(found, schema):
            labels |= zip(found.names, found.labels, strict=True)
    others = [(name, "it is not an image") for name in names if not is_image(name) and not is_other_format(name)]
    return FileSet(path, images, [labels.get(name, "") for name in images] if labels else None, skipped=others)


def read_all_images(path: Path, schema: Schema, loader: ImageLoader) -> list[FileSamples]:
    """Read every image in a file or under a folder. Files of images make one item, and arrays one each."""
    try:
        sets = _find(path, schema)
    except GradwireError:  # Such as masks that do not match their images, which predicting has no need of.
        if not path.is_dir() or not any(map(is_image, walk(path))):
            raise
        return [_read(_every_file(path, [], schema), "all", path, schema, False, loader)]
    scored = _scored_part(sets)
    has_labels = _has_labels(sets[scored], schema)
    files = [found for found in sets.values() if isinstance(found, FileSet)]
    if not files:
        arrays = []
        for part, found in sets.items():
            name = found.name if isinstance(found, ArraySet) and len(sets) > 1 else ""
            images = _read(found, part, path, schema, False, loader)
            arrays.append(replace(images, file=name, has_labels=has_labels and part == scored))
        return arrays
    every = _every_file(path, files, schema) if path.is_dir() else files[0]
    # Under the same name as for scoring, the decoded images are found in the cache.
    images = _read(every, scored if every.names == files[0].names else "all", path, schema, False, loader)
    if has_labels and len(sets) > 1:
        images.notices.append(f"{path.name} has several sets ({listed(sets)}), and the {scored} set is scored.")
    return [replace(images, has_labels=has_labels)]

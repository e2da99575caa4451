"""From a set of files or arrays to the columns `image` and `label`."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.graph import shape_text
from ...storage.limits import MAX_SAMPLE_VALUES
from ..columns import Categorical, Columns
from ..files.class_folders import FileSet
from ..image_stack import ImageStack
from ..wording import listed
from .arrays import ArraySet
from .decoding import Form
from .loader import ImageLoader

_MAX_NUMBERED_CLASSES = 1000
_LARGEST = np.finfo(np.float32).max


def read_files(
    found: FileSet, part: str, form: Form, labelled: bool, loader: ImageLoader
) -> tuple[Columns, list[tuple[str, str]]]:
    """Decode a set of files into columns. Also return the files that were skipped, each with the reason."""
    columns: Columns = {}
    skipped = list(found.skipped)
    stacks = {"image": (found.names, form)}
    if found.masks and labelled:
        stacks["label"] = found.masks, Form((*form.shape[:2], 1), form.fit, "int32")
    for column, (names, wanted) in stacks.items():
        files = [found.root / name for name in names]
        columns[column], faults = loader.decode_all(files, names, wanted, f"{found.root.absolute()} {part}")
        skipped += [(names[place], why) for place, why in faults.items()]
    if found.labels:
        columns["label"] = Categorical.of(found.labels)
    return columns, skipped


def channels_last(images: NDArray[Any], name: str) -> NDArray[Any]:
    """Bring an array to images×height×width×channels, or refuse it. `name` is for messages."""
    if images.ndim not in (3, 4) or images.dtype.kind not in "biuf" or not images.size:
        raise GradwireError(
            f"{name} does not hold images: it is {shape_text(images.shape)} of {images.dtype}. Choose an array of "
            "images×height×width, with or without channels. Rows of features are read from CSV."
        )
    if math.prod(images.shape[1:]) > MAX_SAMPLE_VALUES:
        raise GradwireError(
            f"The images in {name} are {shape_text(images.shape[1:])}, but a sample may have at most "
            f"{MAX_SAMPLE_VALUES:,} values. Cut them into tiles, or shrink them."
        )
    if images.ndim == 3:
        return images[..., None]
    return np.moveaxis(images, 1, -1) if images.shape[1] in (1, 3, 4) and images.shape[3] > 4 else images


def _labels(labels: NDArray[Any], images: NDArray[Any], name: str) -> Any:
    if labels.shape[:3] == images.shape[:3] and labels.size == images[..., 0].size and labels.dtype.kind in "biu":
        return ImageStack.of(labels.reshape(*labels.shape[:3], 1))
    if labels.ndim == 2 and labels.shape[1] > 1 and labels.dtype.kind in "biuf":
        is_one_hot = ((labels == 1).sum(axis=1) == 1).all() and np.count_nonzero(labels) == len(labels)
        if not is_one_hot and len(labels) == len(images) and np.isin(labels, (0, 1)).all():
            return Categorical.of("|".join(map(str, np.flatnonzero(row))) for row in labels)
        labels = labels.argmax(axis=1) if is_one_hot else labels
    if labels.size != len(images) or labels.shape[:1] != images.shape[:1] or labels.dtype.kind not in "biufSU":
        raise GradwireError(
            f"The labels are {shape_text(labels.shape)}, but must be a class, a number or a mask for each of the "
            f"{len(images):,} images in {name}. Use images and labels from the same set."
        )
    labels = np.asarray(labels).reshape(-1)
    if labels.dtype.kind == "f":
        are_whole = (np.isfinite(labels) & (labels == labels.round())).all()
        if not are_whole or len(np.unique(labels)) > _MAX_NUMBERED_CLASSES:
            return np.where(np.isfinite(labels), labels, np.nan).astype(np.float64)
        labels = labels.astype(np.int64)
    names, codes = np.unique(labels, return_inverse=True)
    texts = [name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in names.tolist()]
    return Categorical(codes, texts)


def as_numbers(labels: Any) -> Any:
    """Parse a column of labels as numbers. Any other column is returned as it is."""
    if not isinstance(labels, Categorical):
        return labels
    try:
        values = np.array([float(label or "nan") for label in labels.labels])[labels.codes]
    except ValueError:
        raise GradwireError(f"The labels {listed(labels.labels, 3)} are not numbers. Set task to classify.") from None
    return np.where(np.isfinite(values), values, np.nan)


def read_arrays(found: ArraySet, labelled: bool, loader: ImageLoader, *, lenient: bool = False) -> Columns:
    """Read a set of arrays into columns. Pixels that are not finite are an error or, if `lenient`, unreadable."""
    images = ImageStack.of(channels_last(found.images(loader), found.name))
    if images.pixels.dtype.kind == "f":
        finite = np.concatenate([(np.abs(chunk) <= _LARGEST).all(axis=(1, 2, 3)) for chunk in images.chunks()])
        if not (finite.all() or lenient):
            raise GradwireError(f"{found.name} has pixels that are not finite numbers in float32. Replace them.")
        images = replace(images, places=np.where(finite, images.places, -1))
    if labelled and found.labels:
        return {"image": images, "label": _labels(found.labels(loader), images.pixels, found.name)}
    return {"image": images}

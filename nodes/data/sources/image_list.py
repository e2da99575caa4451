"""Listing all images of a source with the labels that they come with, without decoding any file."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...runtime.columns import Categorical
from ...runtime.files.class_folders import FileSet
from ...runtime.image_stack import ImageStack
from ...runtime.images.discovery import find_image_sets
from ...runtime.images.reading import read_arrays
from ...runtime.tables.path_columns import named_files
from ..labelling.label_file import array_key, image_key
from ..labelling.overrides import class_of_folder
from ..locations import locate
from ..readers.caching_loader import CachingImageLoader
from .image_options import read_headers
from .tables import TableSource

_MEASURED = 25


@dataclass(frozen=True)
class ArrayImage:
    """An image that lies in an array."""

    stack: ImageStack
    row: int


@dataclass
class ImageList:
    """The images of all parts of a source. The four lists run in parallel."""

    keys: list[str] = field(default_factory=list)
    """The names that they have in a file of labels."""
    images: list[str | ArrayImage] = field(default_factory=list)
    """A file's name under `root`, or a place in an array."""
    labels: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    root: Path = field(default_factory=Path)
    has_masks: bool = False
    table: str = ""
    """The name of the table that has their labels, if they come from one."""
    height_ratio: float = 1.0
    """A typical image's height, as a share of its width."""

    @property
    def why_read_only(self) -> str:
        """Why the images cannot be given other labels, or else empty."""
        if self.table:
            return f"The labels come from {self.table}. Correct them there."
        return "The images are labelled by their masks." if self.has_masks else ""

    def __len__(self) -> int:
        return len(self.keys)


def _measured(listed: ImageList) -> ImageList:
    """Set a list's `height_ratio` from a few of its images."""
    some = listed.images[:: 1 + len(listed) // _MEASURED]
    headers = read_headers([listed.root / image for image in some if isinstance(image, str)])
    sizes = [header.size for header in headers.values()]
    sizes += [(image.stack.shape[0], image.stack.shape[1]) for image in some if isinstance(image, ArrayImage)]
    if ratios := [height / width for height, width in sizes if width]:
        listed.height_ratio = statistics.median_high(ratios)
    return listed


def image_column(source: TableSource) -> str | None:
    """Name a table's first input column of images, if it has one."""
    return next((name for name, kind in source.types if kind == "image" and name not in source.taken), None)


def list_table_images(source: TableSource) -> ImageList:
    """List the images that a training table names, each with its row's first target."""
    table, column = source.table(), image_column(source) or ""
    table.require([column, *source.targets[:1]])
    files, cells = named_files(table, [(column, "image")]), table.values(column, "image").tolist()
    labels = table.values(source.targets[0], "category").tolist() if source.targets else [""] * len(cells)
    named = {cell: label for cell, label in zip(cells, labels, strict=True) if cell}
    images: list[str | ArrayImage] = [str(files[cell].absolute()) for cell in named]
    keys, parts = list(map(image_key, named)), ["training"] * len(named)
    return _measured(ImageList(keys, images, list(named.values()), parts, table=table.path.name))


def list_images(path: str) -> ImageList:
    """List the images at the path of an Images node."""
    listed = ImageList()
    for part, found in find_image_sets(locate(path)).items():
        if isinstance(found, FileSet):
            listed.root, count = found.root, len(found.names)
            listed.keys += map(image_key, found.names)
            listed.images += found.names
            listed.labels += map(class_of_folder, found.labels or [""] * count)
            listed.has_masks |= bool(found.masks)
        else:
            columns = read_arrays(found, True, CachingImageLoader())
            stack, labels, count = columns["image"], columns.get("label"), len(columns["image"])
            listed.keys += (array_key(part, row) for row in range(count))
            listed.images += (ArrayImage(stack, row) for row in range(count))
            if isinstance(labels, np.ndarray):
                listed.labels += ("" if np.isnan(number) else f"{number:g}" for number in labels.tolist())
            else:
                listed.labels += labels.tolist() if isinstance(labels, Categorical) else [""] * count
            listed.has_masks |= isinstance(labels, ImageStack)
        listed.parts += [part] * count
    return _measured(listed)

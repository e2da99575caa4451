"""New images as samples for a fitted schema."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..image_stack import ImageStack
from ..images.decoding import form_of
from ..images.discovery import holds_images
from ..images.loader import ImageLoader
from ..images.new_images import NewImages, read_all_images, read_image_part
from ..images.pixel_range import match_pixel_range
from ..inputs.images import Pixels
from ..row_warnings import warnings_from
from ..samples import RowSamples
from ..schema import Field, Schema
from ..tables.path_columns import read_paths
from ..tables.table import Table
from ..wording import listed
from .rows import NewFiles, NewRows, cells_from_columns
from .screening import NoTarget, check_labels, is_scored, screen_rows


def images_named_in(table: Table, step: Pixels, loader: ImageLoader) -> ImageStack:
    """Read the images whose paths are in a step's column, in the step's shape."""
    return read_paths(table, step.column, lambda files: form_of(step), loader)


def image_samples(found: NewImages, fields: Sequence[Field], precision: str, file: Path) -> NewRows:
    """Check and encode images that have been read from `file`."""
    columns, scored, where = dict(found.columns), is_scored(fields), found.file or file.name
    if scored and not all(field.column in columns for field in fields):
        raise NoTarget(f"The images in {file} have no labels. Put them in a folder for each class.")
    rescaled: list[str] = []
    for field in fields:
        if field.pixels:
            columns[field.column], rescaled = match_pixel_range(field.pixels, columns[field.column], where)
        if field.labels:
            columns[field.column] = field.labels.respell(columns[field.column])
    names, warnings = np.array(next(iter(found.cells.values())), object), warnings_from(found.faults, "not predicted")
    usable, notices = screen_rows(fields, columns, warnings, None, where, lambda rows: listed(names[rows], 3))
    samples, about_labels = check_labels(RowSamples(fields, columns, precision).only(usable), fields, file.name)
    notices = found.notices + rescaled + notices + about_labels
    cells, labelled = cells_from_columns(found.cells), file if found.has_labels else None
    return NewRows(samples, notices, cells, usable, warnings, file=found.file, labelled=labelled)


def takes_image_files(schema: Schema, file: Path, scored: bool) -> bool:
    """Whether a model reads this path as images, rather than as a table that names them."""
    takes_images = len(schema.inputs) == 1 and schema.inputs[0].pixels is not None
    return takes_images and ((schema.layout is None and bool(schema.targets)) or (holds_images(file) and not scored))


def read_image_files(
    path: Path, schema: Schema, fields: Sequence[Field], precision: str, loader: ImageLoader
) -> NewFiles:
    """Read every image in a file or under a folder. A network that needs labels gets those of the test part."""
    if is_scored(fields):
        found = [read_image_part(path, schema, True, "test", loader)]
    else:
        found = read_all_images(path, schema, loader)
    return [image_samples(images, fields, precision, path) for images in found]

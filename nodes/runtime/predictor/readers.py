"""From a file, or from what a program hands over, to the samples that the network takes."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from ....engine.errors import GradwireError
from ..new_rows.rows import NewFiles, NewRows
from ..new_rows.screening import is_scored
from ..new_rows.tables import read_each_table, table_samples
from ..schema import Schema
from ..tables.new_table import NewTable
from ..tables.parser import TableParser
from .memory_arrays import read_tensors
from .memory_rows import IN_MEMORY, InMemoryTable
from .request import PredictionRequest


def _each_table(request: PredictionRequest, read: Callable[[NewTable], NewRows]) -> NewFiles:
    if (file := request.file) is None:
        return [read(InMemoryTable(request))]
    # It is never guessed that a string is a text: a mistyped name would be classified.
    if isinstance(request.data, str) and request.schema.inputs[0].tokens and not os.access(file, os.F_OK):
        raise GradwireError(f'There is no file "{request.data[:80]}". Check the name or, for a text, put it in a list.')
    return read_each_table(file, lambda path: read(NewTable(path, TableParser(), request.schema, request.options)))


def takes_images(schema: Schema) -> bool:
    """Whether a model reads images. Of an imported network's several inputs, each is an array whatever it shows."""
    return any(field.pixels for field in schema.inputs) and (bool(schema.targets) or len(schema.inputs) == 1)


def _read_images(request: PredictionRequest) -> NewFiles:
    # Only these modules need Pillow, which a model without images must do without.
    from ..images.in_memory import holds_rows, read_pictures
    from ..images.loader import ImageLoader
    from ..new_rows.images import image_samples, images_named_in, read_image_files, takes_image_files

    schema, fields, file, precision = request.schema, request.fields, request.file, request.precision
    step = schema.inputs[0].pixels if len(schema.inputs) == 1 else None
    if file and takes_image_files(schema, file, is_scored(fields)):
        return read_image_files(file, schema, fields, precision, ImageLoader())
    if step and not file and not holds_rows(request.data):
        return [image_samples(read_pictures(request.data, step), fields, precision, IN_MEMORY)]
    images = partial(images_named_in, loader=ImageLoader())
    return _each_table(request, lambda table: table_samples(table, schema, fields, precision, images))


def read_request(request: PredictionRequest) -> NewFiles:
    """Read and encode the data of a request, in the way that its model calls for."""
    schema, fields, precision = request.schema, request.fields, request.precision
    if takes_images(schema):
        return _read_images(request)
    if not schema.targets and not request.file:
        return [read_tensors(request)]
    return _each_table(request, lambda table: table_samples(table, schema, fields, precision))

"""From a file, or from what a program hands over, to the samples that the network takes."""

from __future__ import annotations

import os

from .....engine.errors import GradwireError
from ....data.batches import NewRows
from ....data.images.source import read_new_images
from ....data.new_rows import (
    image_samples,
    images_named_in,
    is_scored,
    table_for,
    table_in,
    table_samples,
    takes_image_files,
)
from ....data.series.new_rows import read_new_series
from ....data.tables.table import Table
from .pictures import holds_rows, read_pictures
from .records import IN_MEMORY, Records
from .request import Request
from .tensors import read_tensors


def _table(request: Request) -> Table:
    if (file := request.file) is None:
        return Records(request)
    # It is never guessed that a string is a text: a mistyped name would be classified.
    if isinstance(request.data, str) and request.schema.inputs[0].tokens and not os.access(file, os.F_OK):
        raise GradwireError(f'There is no file "{request.data[:80]}". Check the name or, for a text, put it in a list.')
    return table_for(table_in(file, request.schema, is_scored(request.fields)), request.schema, request.options)


def read_table(request: Request) -> NewRows:
    return table_samples(_table(request), request.schema, request.fields, request.precision)


def read_numbers(request: Request) -> NewRows:
    """For an imported network."""
    return read_table(request) if request.file else read_tensors(request)


def read_series(request: Request) -> NewRows:
    return read_new_series(_table(request), request.schema, request.precision, is_scored(request.fields))


def read_images(request: Request) -> NewRows:
    schema, fields, file, scored = request.schema, request.fields, request.file, is_scored(request.fields)
    step = schema.inputs[0].pixels if len(schema.inputs) == 1 else None
    if file and takes_image_files(schema, file, scored):
        return image_samples(read_new_images(file, schema, scored, "test"), fields, request.precision, file)
    if step and not file and not holds_rows(request.data):
        return image_samples(read_pictures(request.data, step), fields, request.precision, IN_MEMORY)
    return table_samples(_table(request), schema, fields, request.precision, images_named_in)

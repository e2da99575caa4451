"""From a file, or from what a program hands over, to the samples that the network takes."""

from __future__ import annotations

import os
from collections.abc import Callable

from .....engine.errors import GradwireError
from ....data.given_rows import NewRows
from ....data.new_rows import (
    Files,
    image_samples,
    images_named_in,
    is_scored,
    read_each_table,
    read_image_files,
    table_samples,
    takes_image_files,
)
from ....data.series.new_rows import read_new_series
from ....data.tables.new_table import NewTable
from .pictures import holds_rows, read_pictures
from .records import IN_MEMORY, Records
from .request import Request
from .tensors import read_tensors


def _each_table(request: Request, read: Callable[[NewTable], NewRows]) -> Files:
    if (file := request.file) is None:
        return [read(Records(request))]
    # It is never guessed that a string is a text: a mistyped name would be classified.
    if isinstance(request.data, str) and request.schema.inputs[0].tokens and not os.access(file, os.F_OK):
        raise GradwireError(f'There is no file "{request.data[:80]}". Check the name or, for a text, put it in a list.')
    return read_each_table(file, lambda path: read(NewTable(path, request.schema, request.options)))


def read_table(request: Request) -> Files:
    return _each_table(request, lambda table: table_samples(table, request.schema, request.fields, request.precision))


def read_numbers(request: Request) -> Files:
    """For an imported network."""
    return read_table(request) if request.file else [read_tensors(request)]


def read_series(request: Request) -> Files:
    scored = is_scored(request.fields)
    return _each_table(request, lambda table: read_new_series(table, request.schema, request.precision, scored))


def read_images(request: Request) -> Files:
    schema, fields, file, precision = request.schema, request.fields, request.file, request.precision
    step = schema.inputs[0].pixels if len(schema.inputs) == 1 else None
    if file and takes_image_files(schema, file, is_scored(fields)):
        return read_image_files(file, schema, fields, precision)
    if step and not file and not holds_rows(request.data):
        return [image_samples(read_pictures(request.data, step), fields, precision, IN_MEMORY)]
    return _each_table(request, lambda table: table_samples(table, schema, fields, precision, images_named_in))

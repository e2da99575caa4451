"""From a file, or from what a program hands over, to the samples that the network takes."""

from __future__ import annotations

import os

from ....engine.errors import GradwireError
from ..new_rows.files import reader_for_path, reader_of
from ..new_rows.rows import NewFiles, NewRows
from ..new_rows.tables import read_each_table
from ..sample_kinds.registry import sample_kind
from ..tables.new_table import NewTable
from ..tables.parser import TableParser
from .memory_arrays import read_tensors
from .memory_rows import IN_MEMORY, InMemoryTable, holds_rows
from .request import PredictionRequest


def read_request(request: PredictionRequest) -> NewFiles:
    """Read and encode the data of a request, in the way that its model calls for."""
    schema, fields, file, precision = request.schema, request.fields, request.file, request.precision
    kind = sample_kind(schema)

    def read(table: NewTable) -> NewRows:
        return kind.read_rows(table, fields, precision, reader_of)

    if file is None:
        if (step := schema.file_step) and not holds_rows(request.data):
            files = reader_of(type(step))
            return [files.new_rows(files.read_memory(request.data, step), fields, precision, IN_MEMORY)]
        return [read(InMemoryTable(request)) if schema.targets or step else read_tensors(request)]
    if reader := reader_for_path(file, schema, fields, reader_of):
        return reader.read_files(file, schema, fields, precision)
    # It is never guessed that a string is a text: a mistyped name would be classified.
    if isinstance(request.data, str) and schema.inputs[0].tokens and not os.access(file, os.F_OK):
        raise GradwireError(f'There is no file "{request.data[:80]}". Check the name or, for a text, put it in a list.')
    return read_each_table(file, lambda path: read(kind.table_type(path, TableParser(), schema, request.options)))

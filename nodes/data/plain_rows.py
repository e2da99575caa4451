"""Rows for an imported network, which knows how many numbers it takes and not what they are called."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from ...engine.errors import GradwireError
from .batches import NewRows, RowSamples
from .schema import Number, Schema
from .sources import Columns
from .stack import Stack
from .tables import ReadOptions, Table, find_tables


def read_plain_rows(file: Path, schema: Schema, precision: str, options: ReadOptions) -> NewRows:
    """A table's columns of numbers fill the inputs in order, with channels last."""
    found = find_tables(file)
    table = Table(found.get("test") or found["training"], options)
    names = [name for name in table.cells if table.type_of(name, {}) == "number"]
    sizes = [math.prod(field.shape) for field in schema.inputs]
    if len(names) != sum(sizes):
        raise GradwireError(
            f"The network takes {sum(sizes):,} numbers for each row, and {file.name} has {len(names):,} columns of "
            "numbers. Give it just those columns, in the order that the original took them."
        )
    rows = np.column_stack([table.values(name, "number") for name in names])
    whole = ~np.isnan(rows).any(axis=1)
    if not whole.any():
        raise GradwireError(f"Every row of {file.name} has a blank. Fill them in as the original's training did.")
    columns: Columns = {}
    for field, part in zip(schema.inputs, np.split(rows, np.cumsum(sizes)[:-1], axis=1), strict=True):
        if isinstance(field.first, Number):
            columns |= {step.column: values for step, values in zip(field.steps, part.T, strict=True)}
        else:
            part = part.reshape(len(rows), *field.shape)
            columns[field.column] = Stack.of(part) if field.pixels else part
    samples = RowSamples(schema.inputs, columns, precision, table.lines).only(whole)
    return NewRows(
        samples, table.remarks(), lambda: {name: cells.to_pylist() for name, cells in table.cells.items()}, whole
    )

"""Rows for an imported network, which knows how many numbers it takes and not what they are called."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..columns import Columns
from ..image_stack import ImageStack
from ..inputs.numbers import ScaledNumber
from ..row_warnings import RowWarning, warning_on
from ..schema import Field, Schema
from ..tables.new_table import NewTable


def columns_from_array(field: Field, samples: NDArray[Any]) -> Columns:
    """Take an array of samples apart into the columns that a field's steps read."""
    if isinstance(field.first, ScaledNumber):
        return {step.column: values for step, values in zip(field.steps, samples.T, strict=True)}
    return {field.column: ImageStack.of(samples) if field.pixels else samples}


def read_unnamed_columns(table: NewTable, schema: Schema) -> tuple[Columns, list[RowWarning]]:
    """Fill the inputs from a table's columns of numbers, in order and with channels last.

    The network does not say what stands for a blank, so a row with one gets a warning and no prediction.
    """
    names = [name for name in table.cells if table.type_of(name, {}) == "number"]
    sizes = [math.prod(field.shape) for field in schema.inputs]
    if len(names) != sum(sizes):
        raise GradwireError(
            f"The network takes {sum(sizes):,} numbers for each row, but {table.path.name} has {len(names):,} columns "
            "of numbers. Give it just those columns, in the order that the original model expects."
        )
    rows = np.column_stack([table.values(name, "number") for name in names])
    warnings = warning_on(np.isnan(rows).any(axis=1), "a cell is blank or is not a number", "not predicted")
    columns: Columns = {}
    for field, part in zip(schema.inputs, np.split(rows, np.cumsum(sizes)[:-1], axis=1), strict=True):
        columns |= columns_from_array(field, part.reshape(len(rows), *field.shape))
    return columns, warnings

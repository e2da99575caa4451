"""Reading a test or validation table as runs of format 1 did, whose fingerprints cover its rows.

They cropped it like a training table, and took its cells as they were written.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..runtime.columns import Columns
from ..runtime.inputs.images import Pixels
from ..runtime.new_rows.rows import NewRows
from ..runtime.new_rows.screening import NoTarget
from ..runtime.new_rows.tables import cells_from_table
from ..runtime.samples import RowSamples
from ..runtime.schema import Schema, column_names
from ..runtime.schema_matching import drop_faulty_rows, missing_value_faults
from ..runtime.tables.table import Table
from ..runtime.target_steps import Labels
from ..runtime.unseen import counting_unseen
from .new_rows import table_in
from .readers.arrow_parser import ArrowParser
from .readers.caching_loader import fast_reader


def read_cropped(path: Path, schema: Schema, *, precision: str, part: str = "test") -> NewRows:
    """The rows of a table that can be scored. Of a folder with several parts, `part`."""
    targets = column_names(schema.targets)
    table = Table(table_in(path, part), ArrowParser(), None, schema.layout, optional=targets)
    where, count = table.path.name, len(table.lines)
    if not all(map(table.name_of, targets)):
        raise NoTarget(f"{where} lacks a target column. Choose a file that has all the targets.")
    columns: Columns = {}
    for field in schema.fields:
        for step in field.steps:
            if field.role == "weight" and table.name_of(step.column) is None:
                columns[step.column] = np.full(count, np.nan)
            elif isinstance(step, Pixels):
                columns[step.column] = fast_reader(Pixels).read_column(table, step.column, step)
            else:
                columns[step.column] = table.values(step.column, step.column_type)
    needed = (field.column for field in schema.targets if not isinstance(field.first, Labels))
    faults = missing_value_faults(columns, needed)
    usable, unlabelled = drop_faulty_rows(np.ones(count, bool), faults, table.lines, where)
    samples = RowSamples(schema.fields, columns, precision, table.lines).only(usable)
    samples, unseen = counting_unseen(samples, schema.targets, where)
    return NewRows(samples, table.remarks() + unlabelled + unseen, cells_from_table(table), usable, [])

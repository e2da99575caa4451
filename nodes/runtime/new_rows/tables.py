"""New tables as samples for a fitted schema."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ....engine.errors import GradwireError
from ..columns import Columns
from ..inputs.files import FileStep
from ..progress import Cancelled
from ..row_warnings import RowWarning, limited_to, name_by_lines, warnings_from
from ..samples import RowSamples
from ..schema import Field, Schema, column_names
from ..tables.listing import tables_under
from ..tables.new_table import NewTable
from ..tables.relations import read_relations
from ..tables.table import Table
from .cell_checks import check_inputs, odd_rows, read_column
from .files import Readers
from .rows import CellReader, NewFiles, NewRows, UnusableFile
from .screening import NoTarget, check_labels, is_scored, screen_rows, usable_rows
from .unnamed_columns import read_unnamed_columns


def _table_columns(
    table: NewTable, schema: Schema, fields: Sequence[Field], readers: Readers
) -> tuple[Columns, list[RowWarning], list[str]]:
    """The fields' columns, the warnings about their cells, and notices."""
    table.require(step.column for field in fields if field.role == "input" for step in field.steps)
    columns: Columns = {}
    warnings, notices = list[RowWarning](), list[str]()
    for field in fields:
        for step in field.steps:
            if field.role == "weight" and table.name_of(step.column) is None:
                columns[step.column] = np.full(len(table.lines), np.nan)
                notices.append(f'{table.path.name} has no weights in "{step.column}", so all rows have equal weight.')
                continue
            try:
                table.require([step.column])
            except GradwireError as error:
                raise NoTarget(str(error)) from None
            warnings += read_column(table, step, schema, columns, "not predicted")
            if isinstance(step, FileStep):
                columns[step.column] = readers(type(step)).read_column(table, step.column, step)
        for step in field.input_steps:
            notices += step.notices(columns[step.column], table.path.name)
    warnings += warnings_from(table.unusable, "not predicted")
    return columns, warnings + check_inputs(table, fields, columns), notices


def cells_from_table(table: Table) -> CellReader:
    """Serve the cells of some rows as a table has them."""
    return lambda rows: {name: cells[rows].tolist() for name, cells in table.cells.items()}


def _has_labels(table: NewTable, schema: Schema) -> bool:
    names = column_names(schema.targets)
    if not names or not all(map(table.name_of, names)):
        return False
    return not all(table.blanks(name, "category").all() for name in names)


def table_samples(
    table: NewTable, schema: Schema, fields: Sequence[Field], precision: str, readers: Readers
) -> NewRows:
    """Check and encode a table's rows for these fields. `readers` read columns of paths."""
    if schema.targets:
        found, about_cells, notices = _table_columns(table, schema, fields, readers)
    else:
        (found, about_cells), notices = read_unnamed_columns(table, schema), []
    # A network that reads no data, such as a generator, still makes a sample for each row.
    columns = found or {"": table.lines}
    # Of a row whose cells are out of place, there is no point in saying what is wrong with each.
    odd = odd_rows(table)
    warnings = odd + limited_to(about_cells, usable_rows(len(table.lines), odd, scored=False))
    usable, about_rows = screen_rows(
        fields, columns, warnings, table.lines, table.path.name, name_by_lines(table.lines)
    )
    named = schema.layout.ids if schema.layout else ()
    ids = {name: table.values(name, "text") for name in named if table.name_of(name)}
    everything = RowSamples(fields, columns, precision, table.lines, ids)
    if is_scored(fields):
        everything.relate(*read_relations(table, schema.layout))
    samples, about_labels = check_labels(everything.only(usable), fields, table.path.name)
    labelled = table.path if _has_labels(table, schema) else None
    notices = table.remarks() + notices + about_rows + about_labels
    return NewRows(samples, notices, cells_from_table(table), usable, warnings, labelled=labelled)


def read_each_table(path: Path, read: Callable[[Path], NewRows]) -> NewFiles:
    """Read a file, or every table under a folder. Among several, one that cannot be used does not stop the others."""
    tables = tables_under(path)
    if len(tables) == 1:
        return [read(tables[0].path)]
    files: NewFiles = []
    for table in tables:
        try:
            files.append(replace(read(table.path), file=table.name))
        except Cancelled:
            raise
        except GradwireError as error:
            if not table.may_be_no_data:
                files.append(UnusableFile(table.name, str(error).replace(str(table.path), table.name)))
    unusable = [file.why for file in files if isinstance(file, UnusableFile)]
    if len(unusable) == len(files):
        raise GradwireError(" ".join([f"No table in {path} can be predicted.", *unusable[:1]]))
    return files

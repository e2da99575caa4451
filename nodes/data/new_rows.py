"""Reading another file's rows as a fitted schema wants them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from .batches import NewRows, RowSamples
from .conforming import input_notices, lacking, leave_out, require_columns, type_for, unknown_targets
from .images import ImageOptions, holds_images, read_new_images, read_paths
from .schema import Field, Labels, Pixels, Schema
from .series import read_new_series
from .sources import Columns, locate
from .tables import ReadOptions, Table, find_tables
from .tables.loading import OnlyText


class NoTarget(GradwireError):
    """The rows can be predicted, but not scored."""


def _table_for(file: Path, schema: Schema, options: ReadOptions) -> Table:
    inputs = [step.column for field in schema.inputs for step in field.steps]
    labels = schema.targets[0].labels
    only_text = (
        OnlyText(inputs[0], labels.classes if labels else ()) if len(inputs) == 1 and schema.inputs[0].tokens else None
    )
    targets = [step.column for field in schema.targets for step in field.steps]
    return Table(file, options, schema.layout, optional=targets, only_text=only_text)


def _table_columns(table: Table, fields: Sequence[Field], notices: list[str]) -> Columns:
    table.require(step.column for field in fields if field.role == "input" for step in field.steps)
    columns: Columns = {}
    for field in fields:
        for step in field.steps:
            if field.role == "weight" and table.name_of(step.column) is None:
                columns[step.column] = np.full(len(table.lines), np.nan)
                notices.append(f'{table.path.name} has no weights in "{step.column}", so all rows count alike.')
                continue
            try:
                table.require([step.column])
            except GradwireError as error:
                raise NoTarget(str(error)) from None
            columns[step.column] = table.values(step.column, type_for(step))
            if isinstance(step, Pixels):
                columns[step.column] = read_paths(table, step.column, partial(ImageOptions().form_for, fitted=step))
    return columns


def _with_uneven(table: Table, kept: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The order of the table's rows followed by its uneven ones, and which of them are predicted."""
    order = np.argsort(np.append(table.lines, list(table.uneven)), kind="stable")
    return order, np.append(kept, np.zeros(len(table.uneven), bool))[order]


def _cells(table: Table, order: NDArray[np.intp]) -> dict[str, list[str]]:
    given = {}
    for place, (name, cells) in enumerate(table.cells.items()):
        # The last column takes whatever a long row has left over.
        end = None if place == len(table.cells) - 1 else place + 1
        texts = cells.to_pylist() + [", ".join(row[place:end]) for row in table.uneven.values()]
        given[name] = [texts[row] for row in order.tolist()] if table.uneven else texts
    return given


def read_samples(
    path: str | Path,
    schema: Schema,
    ports: Collection[str] | None = None,
    precision: str = "float32",
    options: ReadOptions | None = None,
    part: str = "test",
) -> NewRows:
    """A file's rows, encoded for these ports or else for all. Of a folder with several parts, `part`."""
    file, options = locate(str(path)), options or ReadOptions()
    fields = [field for field in schema.fields if ports is None or field.port in ports]
    scored = any(field.role == "target" for field in fields)
    takes_images = len(schema.inputs) == 1 and schema.inputs[0].pixels
    if takes_images and (schema.layout is None or (holds_images(file) and not scored)):
        table = None
        columns, cells, notices = read_new_images(file, schema, scored, part)
        if scored and not all(field.column in columns for field in fields):
            raise NoTarget(f"The images in {file} have no labels. Put them in a folder for each class.")
    else:
        found = find_tables(file)
        file = found.get(part) or found.get("validation") or found["training"]
        file = found["training"] if schema.timeline and not scored else file
        table, notices = _table_for(file, schema, options), []
        if schema.timeline:
            return read_new_series(table, schema, precision, scored)
        columns = _table_columns(table, fields, notices)
        notices[:0] = table.remarks()

    require_columns(fields, columns, file.name)
    targets = [field for field in fields if field.role == "target"]
    faults, respelt = unknown_targets(targets, columns, file.name)
    faults = lacking(columns, (field.column for field in targets if not isinstance(field.first, Labels))) | faults
    lines, everything = table.lines if table else None, np.ones(len(next(iter(columns.values()))), bool)
    kept, lost = leave_out(
        everything, faults, lines, file.name if table or not scored else f"the {part} images in {file.name}"
    )
    notices += respelt + (lost if table or scored else []) + input_notices(fields, columns, file.name)
    ids = (
        {name: table.values(name, "text") for name in schema.layout.ids if table.name_of(name)}
        if table and schema.layout
        else {}
    )
    samples = RowSamples(fields, columns, precision, lines, ids).only(kept)
    if table is None:
        return NewRows(samples, notices, lambda: cells, kept)
    order, predicted = _with_uneven(table, kept)
    return NewRows(samples, notices, partial(_cells, table, order), predicted)

"""Reading another file's rows as a fitted schema wants them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from .batches import NewRows, RowSamples
from .conforming import input_notices, lacking, leave_out, require_columns, type_for, unknown_targets
from .images import ImageOptions, holds_images, read_new_images, read_paths
from .plain_rows import plain_columns
from .schema import Field, Labels, Pixels, Schema
from .series import read_new_series
from .sources import Columns, locate
from .stack import Stack
from .tables import ReadOptions, Table, find_tables
from .tables.loading import OnlyText

ImageReader = Callable[[Table, Pixels], Stack]


class NoTarget(GradwireError):
    """The rows can be predicted, but not scored."""


def table_for(file: Path, schema: Schema, options: ReadOptions) -> Table:
    inputs = [step.column for field in schema.inputs for step in field.steps]
    labels = schema.targets[0].labels if schema.targets else None
    only_text = (
        OnlyText(inputs[0], labels.classes if labels else ()) if len(inputs) == 1 and schema.inputs[0].tokens else None
    )
    targets = [step.column for field in schema.targets for step in field.steps]
    return Table(file, options, schema.layout, optional=targets, only_text=only_text)


def images_named_in(table: Table, step: Pixels) -> Stack:
    return read_paths(table, step.column, partial(ImageOptions().form_for, fitted=step))


def _table_columns(table: Table, fields: Sequence[Field], notices: list[str], images: ImageReader | None) -> Columns:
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
            if images and isinstance(step, Pixels):
                columns[step.column] = images(table, step)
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


def is_scored(fields: Sequence[Field]) -> bool:
    return any(field.role == "target" for field in fields)


def _screened(
    fields: Sequence[Field], columns: Columns, lines: NDArray[np.intp] | None, where: str, whole: str
) -> tuple[NDArray[np.bool_], list[str], list[str]]:
    """The rows that can be used, and notices of other spellings and of the rows that cannot."""
    require_columns(fields, columns, where)
    targets = [field for field in fields if field.role == "target"]
    faults, respelt = unknown_targets(targets, columns, where)
    faults = lacking(columns, (field.column for field in targets if not isinstance(field.first, Labels))) | faults
    kept, lost = leave_out(np.ones(len(next(iter(columns.values()))), bool), faults, lines, whole)
    return kept, respelt, lost


def image_samples(
    found: tuple[Columns, dict[str, list[str]], list[str]],
    fields: Sequence[Field],
    precision: str,
    file: Path,
    part: str = "test",
) -> NewRows:
    """Of what `read_new_images` gives."""
    (columns, cells, notices), scored, where = found, is_scored(fields), file.name
    if scored and not all(field.column in columns for field in fields):
        raise NoTarget(f"The images in {file} have no labels. Put them in a folder for each class.")
    kept, respelt, lost = _screened(fields, columns, None, where, f"the {part} images in {where}" if scored else where)
    notices = notices + respelt + lost * scored + input_notices(fields, columns, where)
    return NewRows(RowSamples(fields, columns, precision).only(kept), notices, lambda: cells, kept)


def table_samples(
    table: Table, schema: Schema, fields: Sequence[Field], precision: str, images: ImageReader | None = None
) -> NewRows:
    notices, where = list[str](), table.path.name
    # A network that reads no data, such as a generator, still makes a sample for each row.
    found = _table_columns(table, fields, notices, images) if schema.targets else plain_columns(table, schema)
    columns = found or {"": table.lines}
    kept, respelt, lost = _screened(fields, columns, table.lines, where, where)
    notices = table.remarks() + notices + respelt + lost + input_notices(fields, columns, where)
    named = schema.layout.ids if schema.layout else ()
    ids = {name: table.values(name, "text") for name in named if table.name_of(name)}
    samples = RowSamples(fields, columns, precision, table.lines, ids).only(kept)
    order, predicted = _with_uneven(table, kept)
    return NewRows(samples, notices, partial(_cells, table, order), predicted)


def takes_image_files(schema: Schema, file: Path, scored: bool) -> bool:
    """Rather than a table that names them."""
    takes_images = len(schema.inputs) == 1 and schema.inputs[0].pixels is not None
    return takes_images and ((schema.layout is None and bool(schema.targets)) or (holds_images(file) and not scored))


def table_in(path: Path, schema: Schema, scored: bool, part: str = "test") -> Path:
    """The file itself, or the one to take from a folder."""
    found = find_tables(path)
    chosen = found.get(part) or found.get("validation") or found["training"]
    return found["training"] if schema.timeline and not scored else chosen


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
    scored = is_scored(fields)
    if takes_image_files(schema, file, scored):
        return image_samples(read_new_images(file, schema, scored, part), fields, precision, file, part)
    table = table_for(table_in(file, schema, scored, part), schema, options)
    if schema.timeline:
        return read_new_series(table, schema, precision, scored)
    return table_samples(table, schema, fields, precision, images_named_in)

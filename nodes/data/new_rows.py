"""Reading another file's rows as a fitted schema wants them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from .batches import RowSamples
from .cell_checks import check_inputs, odd_rows, read_column
from .conforming import cut_texts, lacking, leave_out, match_numbered_labels, require_columns, unknown_targets
from .given_rows import Given, NewRows, UnusableFile, given_as
from .images import holds_images, read_paths
from .images.caching_loader import CachingImageLoader
from .images.loader import ImageLoader
from .images.new_images import NewImages, read_all_images, read_image_part
from .images.pixel_range import in_range_of
from .images.sizing import form_of
from .plain_rows import plain_columns
from .progress import Cancelled
from .relations import read_relations
from .row_warnings import RowWarning, limited_to, on_lines, summed_up, warnings_from
from .schema import Field, Labels, Pixels, Schema
from .series import read_new_series
from .sources import Columns, locate
from .stack import Stack
from .table_listing import tables_under
from .tables import ReadOptions, Table, find_tables, listed
from .tables.arrow_parser import ArrowParser
from .tables.new_table import NewTable
from .unseen import counting_unseen

ImageReader = Callable[[Table, Pixels], Stack]
Files = list[NewRows | UnusableFile]


class NoTarget(GradwireError):
    """The rows can be predicted, but not scored."""


def images_named_in(table: Table, step: Pixels, loader: ImageLoader) -> Stack:
    """Read the images whose paths are in a step's column, in the step's shape."""
    return read_paths(table, step.column, lambda files: form_of(step), loader)


def is_scored(fields: Sequence[Field]) -> bool:
    return any(field.role == "target" for field in fields)


def _table_columns(
    table: NewTable, schema: Schema, fields: Sequence[Field], images: ImageReader | None
) -> tuple[Columns, list[RowWarning], list[str]]:
    """The fields' columns, the warnings about their cells, and notices."""
    table.require(step.column for field in fields if field.role == "input" for step in field.steps)
    columns: Columns = {}
    warnings, notices = list[RowWarning](), list[str]()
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
            warnings += read_column(table, step, schema, columns, "not predicted")
            if images and isinstance(step, Pixels):
                columns[step.column] = images(table, step)
        if field.tokens:
            notices += cut_texts(field.tokens, columns[field.column], table.path.name)
    warnings += warnings_from(table.unusable, "not predicted")
    return columns, warnings + check_inputs(table, fields, columns), notices


def usable_rows(count: int, warnings: Sequence[RowWarning], scored: bool) -> NDArray[np.bool_]:
    usable = np.ones(count, bool)
    for warning in warnings:
        if warning.effect == "not predicted" or (scored and warning.effect == "not scored"):
            usable[warning.rows] = False
    return usable


def screen_rows(
    fields: Sequence[Field],
    columns: Columns,
    warnings: Sequence[RowWarning],
    lines: NDArray[np.intp] | None,
    where: str,
    name_rows: Callable[[NDArray[np.intp]], str],
) -> tuple[NDArray[np.bool_], list[str]]:
    """The rows that can be used, and the notices of the warnings and of the labels."""
    require_columns(fields, columns, where)
    scored = is_scored(fields)
    usable = usable_rows(len(next(iter(columns.values()))), warnings, scored)
    notices = summed_up(warnings, where, name_rows)
    if not usable.any():
        raise GradwireError(f"No rows are left. {' '.join(notices)} Check those values, or choose other data.")
    if not scored:
        return usable, notices
    if not usable.all():
        notices.append(f"Of {where}, {name_rows(np.flatnonzero(~usable))} cannot be scored.")
    targets = [field for field in fields if field.role == "target"]
    needed = (field.column for field in targets if not isinstance(field.first, Labels))
    usable, unlabelled = leave_out(usable, lacking(columns, needed), lines, where)
    return usable, notices + unlabelled


def check_labels(samples: RowSamples, fields: Sequence[Field], where: str) -> tuple[RowSamples, list[str]]:
    """The samples with unseen classes counted, and the notices about their labels."""
    targets = [field for field in fields if field.role == "target"]
    spellings = unknown_targets(targets, samples.columns(), where)[1]
    samples, unseen = counting_unseen(samples, targets, where)
    return samples, spellings + unseen


def image_samples(found: NewImages, fields: Sequence[Field], precision: str, file: Path) -> NewRows:
    columns, scored = dict(found.columns), is_scored(fields)
    if scored and not all(field.column in columns for field in fields):
        raise NoTarget(f"The images in {file} have no labels. Put them in a folder for each class.")
    rescaled: list[str] = []
    for field in fields:
        if field.pixels:
            columns[field.column], rescaled = in_range_of(field.pixels, columns[field.column], found.file or file.name)
        if field.labels:
            columns[field.column] = match_numbered_labels(field.labels, columns[field.column])
    names, warnings = next(iter(found.cells.values())), warnings_from(found.faults, "not predicted")
    usable, notices = screen_rows(
        fields, columns, warnings, None, found.file or file.name, lambda rows: listed((names[row] for row in rows), 3)
    )
    samples, about_labels = check_labels(RowSamples(fields, columns, precision).only(usable), fields, file.name)
    return NewRows(
        samples,
        found.notices + rescaled + notices + about_labels,
        given_as(found.cells),
        usable,
        warnings,
        file=found.file,
        labelled=file if found.has_labels else None,
    )


def given_in(table: Table) -> Given:
    return lambda rows: {name: cells[rows].tolist() for name, cells in table.cells.items()}


def _has_labels(table: NewTable, schema: Schema) -> bool:
    names = [step.column for field in schema.targets for step in field.steps]
    if not names or not all(map(table.name_of, names)):
        return False
    return not all(table.blanks(name, "category").all() for name in names)


def table_samples(
    table: NewTable, schema: Schema, fields: Sequence[Field], precision: str, images: ImageReader | None = None
) -> NewRows:
    if schema.targets:
        found, about_cells, notices = _table_columns(table, schema, fields, images)
    else:
        (found, about_cells), notices = plain_columns(table, schema), []
    # A network that reads no data, such as a generator, still makes a sample for each row.
    columns = found or {"": table.lines}
    # Of a row whose cells are out of place, there is no point in saying what is wrong with each.
    odd = odd_rows(table)
    warnings = odd + limited_to(about_cells, usable_rows(len(table.lines), odd, scored=False))
    usable, said = screen_rows(fields, columns, warnings, table.lines, table.path.name, on_lines(table.lines))
    named = schema.layout.ids if schema.layout else ()
    ids = {name: table.values(name, "text") for name in named if table.name_of(name)}
    everything = RowSamples(fields, columns, precision, table.lines, ids)
    if is_scored(fields):
        everything.relate(*read_relations(table, schema.layout))
    samples, about_labels = check_labels(everything.only(usable), fields, table.path.name)
    labelled = table.path if _has_labels(table, schema) else None
    notices = table.remarks() + notices + said + about_labels
    return NewRows(samples, notices, given_in(table), usable, warnings, labelled=labelled)


def takes_image_files(schema: Schema, file: Path, scored: bool) -> bool:
    """Rather than a table that names them."""
    takes_images = len(schema.inputs) == 1 and schema.inputs[0].pixels is not None
    return takes_images and ((schema.layout is None and bool(schema.targets)) or (holds_images(file) and not scored))


def table_in(path: Path, part: str = "test") -> Path:
    """The file itself, or the one to score in a folder."""
    found = find_tables(path)
    return found.get(part) or found.get("validation") or found["training"]


def read_each_table(path: Path, read: Callable[[Path], NewRows]) -> Files:
    """Read a file, or every table under a folder. Among several, one that cannot be used does not stop the others."""
    tables = tables_under(path)
    if len(tables) == 1:
        return [read(tables[0].path)]
    files: Files = []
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


def read_image_files(path: Path, schema: Schema, fields: Sequence[Field], precision: str, loader: ImageLoader) -> Files:
    """Every image in a file or under a folder. A network that needs labels to predict gets those of the test part."""
    if is_scored(fields):
        found = [read_image_part(path, schema, True, "test", loader)]
    else:
        found = read_all_images(path, schema, loader)
    return [image_samples(images, fields, precision, path) for images in found]


def _fields_for(schema: Schema, ports: Collection[str] | None) -> list[Field]:
    return [field for field in schema.fields if ports is None or field.port in ports]


def _read_table(
    file: Path, schema: Schema, fields: Sequence[Field], precision: str, options: ReadOptions | None
) -> NewRows:
    table = NewTable(file, ArrowParser(), schema, options)
    if schema.timeline:
        return read_new_series(table, schema, precision, is_scored(fields))
    return table_samples(table, schema, fields, precision, partial(images_named_in, loader=CachingImageLoader()))


def read_samples(
    path: str | Path,
    schema: Schema,
    ports: Collection[str] | None = None,
    precision: str = "float32",
    options: ReadOptions | None = None,
    part: str = "test",
) -> NewRows:
    """A file's rows, encoded for these ports or else for all. Of a folder with several parts, `part`."""
    file, fields = locate(str(path)), _fields_for(schema, ports)
    if takes_image_files(schema, file, is_scored(fields)):
        found = read_image_part(file, schema, is_scored(fields), part, CachingImageLoader())
        return image_samples(found, fields, precision, file)
    return _read_table(table_in(file, part), schema, fields, precision, options)


def read_every_row(
    path: str | Path, schema: Schema, ports: Collection[str], precision: str, options: ReadOptions | None = None
) -> Files:
    """The rows of a file, or of every file under a folder, encoded for these ports."""
    file, fields = locate(str(path)), _fields_for(schema, ports)
    if takes_image_files(schema, file, is_scored(fields)):
        return read_image_files(file, schema, fields, precision, CachingImageLoader())
    return read_each_table(file, lambda table: _read_table(table, schema, fields, precision, options))

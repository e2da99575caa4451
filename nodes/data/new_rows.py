"""Reading another file's rows for a fitted schema, with the product's fast readers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from ..runtime.new_rows.files import reader_for_path
from ..runtime.new_rows.rows import NewFiles, NewRows
from ..runtime.new_rows.screening import is_scored
from ..runtime.new_rows.tables import read_each_table
from ..runtime.sample_kinds.registry import sample_kind
from ..runtime.schema import Field, Schema
from ..runtime.tables.folders import find_tables
from ..runtime.tables.options import ReadOptions
from ..storage.file_names import real_path
from .labelling.overrides import LabelOverrides
from .labelling.suggested import without_suggested
from .locations import locate
from .memory.given import MemoryData
from .memory.new_rows import read_memory
from .readers.arrow_parser import ArrowParser
from .readers.caching_loader import fast_reader


def table_in(path: Path, part: str = "test") -> Path:
    """Return the file itself, or the one to score in a folder."""
    found = find_tables(path)
    return found.get(part) or found.get("validation") or found["training"]


def _fields_for(schema: Schema, ports: Collection[str] | None) -> list[Field]:
    return [field for field in schema.fields if ports is None or field.port in ports]


def _read_table(
    file: Path, schema: Schema, fields: Sequence[Field], precision: str, options: ReadOptions | None
) -> NewRows:
    kind = sample_kind(schema)
    return kind.read_rows(kind.table_type(file, ArrowParser(), schema, options), fields, precision, fast_reader)


def read_samples(
    path: str | Path | MemoryData,
    schema: Schema,
    ports: Collection[str] | None = None,
    precision: str = "float32",
    options: ReadOptions | None = None,
    part: str = "test",
    overrides: LabelOverrides | None = None,
) -> NewRows:
    """Read a file's rows, and encode them for these ports or else for all. Of a folder with parts, read `part`.

    `overrides` count only if they are for this very path. Accepted suggestions among them get no sample.
    """
    if isinstance(path, MemoryData):
        return read_memory(path, schema, _fields_for(schema, ports), precision)
    file, fields = locate(str(path)), _fields_for(schema, ports)
    if reader := reader_for_path(file, schema, fields, fast_reader):
        found = reader.read_part(file, schema, is_scored(fields), part)
        if not (overrides and is_scored(fields) and real_path(overrides.path) == real_path(file)):
            return reader.new_rows(found, fields, precision, file)
        target = schema.targets[0]
        found = overrides.for_samples(found, target.column, numeric=target.number is not None)
        suggested = overrides.are_suggested(next(iter(found.columns.values())), found.part)
        where = file.name if found.part == "training" else f"the {found.part} set of {file.name}"
        return without_suggested(reader.new_rows(found, fields, precision, file), suggested, where)
    return _read_table(table_in(file, part), schema, fields, precision, options)


def read_every_row(
    path: str | Path | MemoryData,
    schema: Schema,
    ports: Collection[str],
    precision: str,
    options: ReadOptions | None = None,
) -> NewFiles:
    """Read the rows of a file, or of every file under a folder, and encode them for these ports."""
    if isinstance(path, MemoryData):
        return [read_memory(path, schema, _fields_for(schema, ports), precision)]
    file, fields = locate(str(path)), _fields_for(schema, ports)
    if reader := reader_for_path(file, schema, fields, fast_reader):
        return reader.read_files(file, schema, fields, precision)
    return read_each_table(file, lambda table: _read_table(table, schema, fields, precision, options))

"""The copies of a data node's tables that go into a bundle: the rows and columns that it reads, and no others.

Reading a table takes guesses, some of which go by the other columns. So each copy is read back and compared.
"""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....nodes.data import Source, TableSource, prepare
from ....nodes.data.readers.arrow_cells import ArrowCells
from ....nodes.data.readers.arrow_parser import ArrowParser
from ....nodes.data.sources.tables import TableFile
from ....nodes.runtime.columns import ColumnType
from ....nodes.runtime.inputs import FILE_KINDS, OWN_PORTS
from ....nodes.runtime.parsing.cells import Cells
from ....nodes.runtime.progress import Cancelled
from ....nodes.runtime.schema import Schema, TableLayout, column_names
from ....nodes.runtime.tables.folders import find_tables
from ....nodes.runtime.tables.new_table import NewTable
from ....nodes.runtime.tables.options import ReadOptions
from ....nodes.runtime.tables.path_columns import named_files
from ....nodes.runtime.tables.row_filter import parse_condition
from ....nodes.runtime.tables.table import Table
from .table_files import Extract, kind_of, separator_for, write_extract

_BLANK = "NA"


@dataclass(frozen=True)
class TableCopy:
    """What goes into a bundle for one table."""

    file: Path
    """The copy, or the table itself if it holds nothing else."""
    images: dict[str, Path] = field(default_factory=dict)
    """The images that it names, by their paths from its folder."""
    has_new_paths: bool = False
    """Whether cells that led out of the table's folder were rewritten."""


class _ColumnSettings(TypedDict):
    """The settings of a data node that name columns."""

    ignore: list[str]
    may_lack: list[str]
    types: dict[str, ColumnType]


class _ValueSettings(TypedDict):
    """The settings for reading that name columns."""

    date_formats: dict[str, str]
    missing_in: dict[str, list[str]]
    labels: dict[str, str]
    filter: list[str]


def _leads_out(cell: str) -> bool:
    path = PureWindowsPath(cell)
    return bool(path.anchor) or ".." in path.parts


def _fitted(source: TableFile) -> Schema | None:
    """None if the node cannot be trained as it is, such as before its target is chosen."""
    assert isinstance(source, Source)
    try:
        return prepare(source).schema
    except Cancelled:
        raise
    except GradwireError:
        return None


def _sample_rows(table: Table) -> NDArray[np.bool_]:
    """The reader of validation and test files keeps totals and broken rows, which are never scored."""
    odd = [*table.odd.broken, *table.odd.remarks] if isinstance(table, NewTable) else []
    rows = ~np.isin(table.lines, odd)
    return rows & table.in_filter if isinstance(table, NewTable) else rows


def _used_columns(source: TableFile, table: Table, fitted: Schema | None) -> list[str]:
    """List the columns that the node encodes or gives a role. If it cannot be trained, those that are not ignored."""
    ignored = set(map(table.name_of, source.ignore))
    wanted = set(column_names(fitted.fields)) if fitted else set(table.cells) - ignored
    wanted |= set(source.named)
    # Such a column has a port even if it is blank throughout.
    wanted |= {name for name, kind in source.types if kind in OWN_PORTS and table.name_of(name) not in ignored}
    used = set(map(table.name_of, wanted))
    return [name for name in table.cells if name in used]


class TableCopier:
    """Copies the tables of one data node into folders under `scratch`."""

    def __init__(self, source: TableFile, trained: Schema | None, scratch: Path) -> None:
        self._source, self._scratch = source, scratch
        self._linked: dict[str, str] = {}
        self.settings: Mapping[str, object] = {}
        """What must change in the node's settings for it to read the copy of its training table."""
        table = source.table()
        reading = source.reading
        self._has_other_lines = bool(table.skipped or reading.first_line or reading.last_line or reading.filter)
        self._declared: dict[str, ColumnType] = dict.fromkeys(table.facts.categories, "category")
        self._given_types = self._declared | source.implied_types | dict(source.types)
        self._types = {column.name: column.type for column in table.columns(self._given_types, source.ignore)}
        # A model may have left out columns that a fresh run would learn from, and those must not travel with it.
        is_models_data = trained is not None and any(map(table.name_of, column_names(trained.fields)))
        self._fitted = trained if is_models_data else _fitted(source)
        self._used = _used_columns(source, table, self._fitted)
        self._file_columns = [
            (name, kind) for name, kind in source.types if kind in FILE_KINDS and table.name_of(name) in self._used
        ]
        self._training = table
        self._copied_layout = table.layout

    def copies_at(self, setting: str, path: Path) -> dict[Path, TableCopy]:
        """Copy the tables that the node reads at the path of one of its settings. Returns them by their originals."""
        parts = find_tables(path)
        if setting != "path":
            part = setting.removesuffix("_path")
            file = parts.get(part) or parts.get("validation") or parts["training"]
            return {file: self._copy_held_out(self._read_held_out(file, self._training.layout))}
        copies = {parts["training"]: self._copy_training()}
        if isinstance(self._source, TableSource):  # A series is split by time, and reads no other file.
            chosen = {"validation": self._source.validation_path, "test": self._source.test_path}
            for part, file in parts.items():
                if part in chosen and not chosen[part]:
                    table = self._read_held_out(file, self._training.layout)
                    if part == "validation" or all(map(table.name_of, self._source.targets)):
                        copies[file] = self._copy_held_out(table)
        return copies

    def _read_held_out(self, file: Path, layout: TableLayout) -> Table:
        if self._fitted is None:
            return Table(file, ArrowParser(), None, layout, optional=self._source.targets)
        return NewTable(file, ArrowParser(), replace(self._fitted, layout=layout))

    def _is_plain(self, table: Table, used: Collection[str]) -> bool:
        """Whether a file may go in as it is. Workbooks and Parquet files hold more than their cells."""
        if kind_of(table) not in ("text", "json") or table.facts.holds_more or len(used) < len(table.cells):
            return False
        return not any(map(_leads_out, named_files(table, self._file_columns)))

    def _new_path(self, cell: str) -> str:
        """Images that lie outside the table's folder move into it, to a numbered folder for each of theirs."""
        if not _leads_out(cell):
            return cell
        folder = cell[: max(cell.rfind("/"), cell.rfind("\\")) + 1]
        return self._linked.setdefault(folder, f"linked-{len(self._linked) + 1}/") + cell.removeprefix(folder)

    def _with_images(self, table: Table, file: Path) -> TableCopy:
        images, cells = {}, named_files(table, self._file_columns)
        for cell, image in cells.items():
            name = self._new_path(cell) if _leads_out(cell) else image.relative_to(table.path.parent).as_posix()
            images[name] = image
        return TableCopy(file, images, any(map(_leads_out, cells)))

    def _extract(self, table: Table, used: Collection[str]) -> Extract:
        images = {table.name_of(name) for name, _ in self._file_columns}
        columns: dict[str, Cells] = {}
        for name, cells in table.cells.items():
            if name in used:
                columns[name] = ArrowCells.of(list(map(self._new_path, cells.tolist()))) if name in images else cells
            elif not table.layout.header:  # Such columns go by their places, so the others have to keep theirs.
                columns[name] = pa.repeat(_BLANK, len(cells))
        return Extract(table, columns, _sample_rows(table))

    def _write(self, extract: Extract, encoding: str) -> Path:
        return write_extract(extract, Path(tempfile.mkdtemp(dir=self._scratch)), encoding or "utf-8")

    def _copy_training(self) -> TableCopy:
        if not self._has_other_lines and self._is_plain(self._training, self._used):
            return self._with_images(self._training, self._training.path)
        reading = self._source.read_options
        # Unlike the quick reader, it keeps every cell's text.
        table = Table(self._training.path, ArrowParser(), reading)
        table.columns(self._given_types, self._source.ignore)
        extract = self._extract(table, self._used)
        file = self._write(extract, reading.encoding)
        settings, by_column = self._column_settings(table), self._value_settings(table)
        reading = replace(reading, filter=tuple(by_column["filter"]))
        for options in _readings_for(extract, reading):
            try:
                copy = Table(file, ArrowParser(), options)
                types = {column.name: column.type for column in copy.columns(self._given_types, settings["ignore"])}
                is_same = all(types.get(name) == self._types[name] for name in self._used)
                is_same = is_same and _reads_alike(extract, copy, {name: types[name] for name in self._used})
            except Cancelled:
                raise
            except GradwireError:
                continue
            if is_same:
                changed = {name: value for name, value in vars(options).items() if value != getattr(reading, name)}
                changed |= {name: value for name, value in by_column.items() if getattr(self._source.reading, name)}
                # NA may have been known for a blank only from a column that stays behind.
                for name in self._used:
                    if marks := sorted({*copy.style_of(name).labels} - {*table.style_of(name).labels}):
                        by_column["missing_in"].setdefault(name, []).extend(marks)
                        changed["missing_in"] = by_column["missing_in"]
                self.settings, self._copied_layout = {**settings, **changed}, copy.layout
                return self._with_images(table, file)
        raise _unfaithful(table)

    def _column_settings(self, table: Table) -> _ColumnSettings:
        """Ignored columns stay so though they are gone, or a later table that has them would bring back its leaks."""
        given = self._declared | dict(self._source.types)
        types = {name: kind for name, kind in given.items() if table.name_of(name) in self._used}
        gone = [name for name in self._source.ignore if table.name_of(name) not in self._used]
        if table.layout.header:
            return {"ignore": list(self._source.ignore), "may_lack": gone, "types": types}
        # Without a header, the other columns are blanked and keep their places.
        ignore = [name for name in self._source.ignore if name not in gone]
        ignore += [name for name in table.cells if name not in self._used]
        return {"ignore": ignore, "may_lack": [], "types": types}

    def _value_settings(self, table: Table) -> _ValueSettings:
        """Leave out what is said of the columns that stay behind. The copy has only the rows that meet the filter."""
        reading = self._source.reading

        def is_used(name: str) -> bool:
            return table.name_of(name) in self._used

        return {
            "date_formats": {name: value for name, value in reading.date_formats if is_used(name)},
            "missing_in": {name: list(codes) for name, codes in reading.missing_in if is_used(name)},
            "labels": {name: value for name, value in reading.labels if is_used(name)},
            "filter": [text for text in reading.filter if is_used(parse_condition(text).column)],
        }

    def _copy_held_out(self, table: Table) -> TableCopy:
        types = {own: self._types[name] for name in self._used if (own := table.name_of(name))}
        is_whole = not table.skipped and _sample_rows(table).all()
        if is_whole and self._is_plain(table, types) and self._copied_layout == self._training.layout:
            return self._with_images(table, table.path)
        extract = self._extract(table, types)
        file = self._write(extract, "")
        if not _reads_alike(extract, self._read_held_out(file, self._copied_layout), types):
            raise _unfaithful(table)
        return self._with_images(table, file)


def _readings_for(extract: Extract, original: ReadOptions) -> Iterator[ReadOptions]:
    """Yield the options with which the copy might be read as its table was, with more and more guesses settled."""
    table, layout = extract.table, extract.table.layout
    options = replace(original, first_line=0, last_line=0, header_rows=0, quotes="auto")
    settled: dict[str, Any] = {"header": "yes" if layout.header else "no"}
    if kind_of(table) == "text":
        settled["separator"] = separator_for(table)
        if original.separator != "auto":
            options = replace(options, separator=settled["separator"])
    yield options
    options = replace(options, **settled)
    yield options
    options = replace(options, decimal=layout.decimal or options.decimal, dates=layout.dates or options.dates)
    yield options
    lines = sum(1 + "".join(row).count("\n") for row in extract.rows(with_header=layout.header))
    yield replace(options, first_line=1, last_line=lines, header_rows=1)


def _reads_alike(extract: Extract, copy: Table, types: Mapping[str, ColumnType]) -> bool:
    """Whether a copy has the same cells and values. Rows that are blank throughout are no samples in either."""
    if not all(name in copy.cells for name in types):
        return False
    rows = extract.kept & np.any([extract.columns[name].filled() for name in types], axis=0)
    copied_rows = _sample_rows(copy) & np.any([copy.cells[name].filled() for name in types], axis=0)
    for name, kind in types.items():
        if extract.columns[name].filter(rows).tolist() != copy.cells[name].filter(copied_rows).tolist():
            return False
        if kind not in ("number", "date"):
            continue
        try:
            wanted = extract.table.values(name, kind)[rows]
        except GradwireError:  # The cells are the same, and no more readable in the one than in the other.
            continue
        if not np.array_equal(wanted, copy.values(name, kind)[copied_rows], equal_nan=True):
            return False
    return True


def _unfaithful(table: Table) -> GradwireError:
    return GradwireError(
        f"{table.path} would be read differently without the columns and lines that the graph does not use. "
        "Save it as CSV with one header and no notes."
    )

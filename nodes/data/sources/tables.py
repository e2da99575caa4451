"""A table as a source: each column gets its role, and the step that encodes it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.columns import ColumnType
from ...runtime.inputs import COLUMN_KINDS, FILE_KINDS, OWN_PORTS
from ...runtime.inputs.base import Blanks, FeatureStep, FitOptions, Outliers, TokenUnit
from ...runtime.inputs.ngrams import NGrams
from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.inputs.subwords import Subwords
from ...runtime.labels import split_labels
from ...runtime.notices import Fix, Notice, ignore_fix, type_fix
from ...runtime.schema import Schema, TableLayout, column_names
from ...runtime.schema_matching import unify_spellings
from ...runtime.steps import Step
from ...runtime.tables.folders import find_tables
from ...runtime.tables.label_columns import are_parted_by_spaces
from ...runtime.tables.options import ReadOptions
from ...runtime.tables.relations import read_groups, read_time
from ...runtime.tables.row_filter import parse_condition
from ...runtime.tables.summaries import ColumnInfo
from ...runtime.tables.table import Table
from ...runtime.target_steps import ClassIndex
from ...runtime.wording import listed
from ..archives import is_archive
from ..base_source import FieldPlan, Fitter, InputFitter, Preview, RawRows, RowSource, numbered_port
from ..checks.notices import column_notices
from ..checks.sentinels import find_sentinels
from ..locations import locate
from ..preprocessing import fitting
from ..preprocessing.extending import known_step
from ..pretrained.tokenizer_files import SubwordFitter
from ..prior import Prior
from ..readers.caching_loader import fast_reader
from ..readers.large_table import LargeTable
from .image_options import ImageOptions
from .known_columns import as_known

Task = Literal["auto", "classify", "regress", "multilabel"]


_MAX_NUMBERED_CLASSES = 10


def own_ports(types: Iterable[tuple[str, ColumnType]], taken: Iterable[str]) -> dict[str, str]:
    """Name the port of each column that is set to a type with ports of its own, and has no other role."""
    others = {name.casefold() for name in taken}
    inputs = sorted((name, kind) for name, kind in types if name.casefold() not in others)
    return {
        name: numbered_port(port, index)
        for wanted, port in OWN_PORTS.items()
        for index, name in enumerate(name for name, kind in inputs if kind == wanted)
    }


def _column_if_readable(table: Table, name: str, kind: Any) -> Any:
    if table.name_of(name) is None or kind not in COLUMN_KINDS or kind in FILE_KINDS:
        return None
    try:
        return table.values(name, kind)
    except GradwireError:
        return None


def _are_class_codes(values: NDArray[Any]) -> bool:
    """Whether numbers stand for classes: there are two whole ones, or a few that count up from 0 or 1."""
    levels = np.unique(values[~np.isnan(values)])
    if not 0 < len(levels) <= min(_MAX_NUMBERED_CLASSES, len(values) // 2) or (levels != levels.round()).any():
        return False
    return len(levels) <= 2 or bool(levels[0] in (0, 1) and levels[-1] - levels[0] == len(levels) - 1)


@dataclass(frozen=True, kw_only=True)
class TableFile:
    """What the sources that read a table share."""

    target_types: ClassVar[tuple[ColumnType, ...]] = ("number", "category")
    """The types of the columns among which a target is suggested."""

    path: str
    targets: tuple[str, ...]
    ignore: tuple[str, ...]
    types: tuple[tuple[str, ColumnType], ...]
    reading: ReadOptions
    blanks: Blanks
    outliers: Outliers
    categories: int
    may_lack: tuple[str, ...] = ()
    """Those of `ignore` that need not be in the table."""
    trained: Schema | None = None
    """The preprocessing of trained weights. Their columns are read as they were."""

    @property
    def fit_options(self) -> FitOptions:
        """The settings that the input kinds are fitted with."""
        return FitOptions(blanks=self.blanks, outliers=self.outliers, categories=self.categories)

    def fitter_for(self, column_type: ColumnType) -> Fitter:
        """Return what fits an input column of this type."""
        return InputFitter(COLUMN_KINDS[column_type], self.fit_options)

    @property
    def named(self) -> list[str]:
        """The columns that have a role of their own."""
        return [*self.targets]

    @property
    def expected_ignored(self) -> list[str]:
        """The ignored columns that the table must have, so that a mistyped name is noticed."""
        return [name for name in self.ignore if name not in self.may_lack]

    @property
    def named_in_reading(self) -> list[str]:
        """The columns that the settings for reading name: in the filter, and with a format, codes or a spelling."""
        reading = self.reading
        conditions = (parse_condition(text).column for text in reading.filter)
        return [*conditions, *dict(reading.date_formats), *dict(reading.missing_in), *dict(reading.labels)]

    @property
    def implied_types(self) -> dict[str, ColumnType]:
        """The types that other settings decide."""
        return {name: "date" for name, date_format in self.reading.date_formats if date_format}

    def parts(self) -> dict[str, Path]:
        """Find the file of each part."""
        if not self.path:
            raise GradwireError("No table is chosen. Set the path to a CSV file or a spreadsheet.")
        located = locate(self.path)
        try:
            return find_tables(located)
        except GradwireError as error:
            if not is_archive(Path(self.path)):
                raise
            raise GradwireError(f"{str(error).replace(str(located), self.path)} Unpack the archive to do so.") from None

    @property
    def read_options(self) -> ReadOptions:
        """The settings for reading, with what the other settings and trained weights say about the table."""
        known = column_names(self.trained.fields) if self.trained else []
        encoding = self.trained.layout.encoding if self.trained and self.trained.layout else ""
        wanted = (*self.named, *self.expected_ignored, *dict(self.types), *known)
        return replace(self.reading, wanted=wanted, usual_encoding=encoding)

    def table(self) -> Table:
        """Open the training table."""
        labelled = [name for name, kind in self._trained_types().items() if kind != "number"]
        as_text, layout = [*self.named, *dict(self.types), *labelled], self.trained.layout if self.trained else None
        return LargeTable(self.parts()["training"], self.read_options, as_text=as_text, trained=layout)

    def for_weights(self, prior: Prior) -> Self:
        """Return a source that reads the columns which some weights know as they were read for those weights."""
        targets = {name.casefold() for name in column_names(prior.schema.targets)}
        if prior.relation == "borrowed" and targets.isdisjoint(name.casefold() for name in self.targets):
            return self
        # A type that the user has taken back is guessed again.
        reset = {name for name, _ in getattr(prior.source, "types", ())} - dict(self.types).keys()
        fields = [
            replace(field, steps=tuple(step for step in field.steps if step.column not in reset))
            for field in prior.schema.fields
        ]
        return replace(self, trained=replace(prior.schema, fields=tuple(fields)))

    def _trained_step(self, name: str) -> Step | None:
        """The step that trained weights have for a column in its present role."""
        role = "target" if name.casefold() in map(str.casefold, self.targets) else "input"
        return known_step(self.trained, name, role) if self.trained else None

    def _trained_types(self) -> dict[str, ColumnType]:
        names = column_names(self.trained.fields) if self.trained else []
        steps = (self._trained_step(name) for name in names)
        return {step.column: step.column_type for step in steps if isinstance(step, FeatureStep | ClassIndex)}

    def values_of(self, table: Table, name: str, kind: ColumnType, notices: list[str]) -> Any:
        """Read a column's values in the unit and spelling that trained weights know, and add to `notices`."""
        values, step = table.values(name, kind), self._trained_step(name)
        if self.trained and step:
            values, notice = as_known(table, step, values, self.trained.layout)
            notices += [Notice(notice, name)] if notice else []
        return values

    def percentages_in(self, table: Table, names: Iterable[str]) -> tuple[str, ...]:
        """Choose those of the columns that hold percentages. For one that trained weights know, it stays so."""
        own = table.layout.percentages or ()
        before = self.trained.layout.percentages if self.trained and self.trained.layout else None
        found = []
        for name in names:
            step = self._trained_step(name)
            if (step.column in before) if step and before is not None else (name in own):
                found.append(name)
        return tuple(found)

    def layout_of(self, table: Table, used: Iterable[str]) -> TableLayout:
        """Return a table's layout for a model, with nothing about the columns that it does not read."""
        filtered = (parse_condition(text).column for text in self.reading.filter)
        return table.layout.limited_to([*used, *self.named, *filtered])

    def survey(self, table: Table, preview: Preview, is_first: bool = True) -> dict[str, ColumnInfo]:
        """Fill in the preview, and return the columns by name. A file after the first may lack the ignored ones."""
        given = self.implied_types | dict(self.types)
        types = given | {name: kind for name, kind in self._trained_types().items() if name not in given}
        # Listed first without reading their values, so that a column at fault can still be given another role.
        preview.columns = [ColumnInfo(name, table.type_of(name, types), 0) for name in table.cells]
        preview.rows, preview.read_as = len(table.lines), table.summary()
        preview.sheets = list(table.facts.sheets)
        preview.columns = table.columns(types, self.ignore)
        ignored = set(map(table.name_of, self.ignore))
        sentinels = find_sentinels(table, (column for column in preview.columns if column.name not in ignored))
        table.notices += [sentinel.notice for sentinel in sentinels if sentinel.notice not in table.notices]
        preview.head = table.head(preview.columns, preview.head_rows, self.ignore)
        preview.read_as, preview.notices = table.summary(), list(table.notices)
        preview.skipped = [(f"line {skipped.line}", skipped.why) for skipped in table.skipped]
        # A filter on a mistyped name would keep every row without a warning.
        read = [name for name in self.named_in_reading if name not in self.may_lack]
        table.require([*self.named, *dict(self.types), *read])
        table.require(self.expected_ignored if is_first else ())
        if self.trained is None and (
            faults := [why for name, why in table.uncomputed().items() if name not in ignored]
        ):
            raise GradwireError(f"{faults[0]} Or ignore that column.")
        return {column.name: column for column in preview.columns}

    def look(self, preview: Preview) -> None:
        """Fill in the preview, with no need of a target."""
        table = self.table()
        kinds = [name for name, column in self.survey(table, preview).items() if column.type == "category"]
        preview.notices += unify_spellings(
            {name: table.values(name, "category") for name in kinds}, kinds, table.layout
        )

    def require_target(self, columns: Iterable[str]) -> None:
        """Raise GradwireError if no target is chosen, and list the `columns` to choose from."""
        if not self.targets:
            raise GradwireError(f"No target is chosen. Set the target to the column to predict: {listed(columns)}.")


@dataclass(frozen=True, kw_only=True)
class TableSource(TableFile, RowSource):
    """The source of a Table node."""

    test_path: str
    validation_path: str
    task: Task
    features: bool
    ids: tuple[str, ...]
    weight: str
    group: str
    time: tuple[str, ...]
    tokens: TokenUnit
    lowercase: bool
    vocabulary: int
    text_length: int
    tokenizer: str
    images: ImageOptions
    crops_other_files: bool = False
    """Whether the test and validation tables are read as in format 1, for a run that began then."""

    @property
    def named(self) -> list[str]:
        return [name for name in (*self.targets, *self.ids, self.weight, self.group, *self.time) if name]

    @property
    def fit_options(self) -> FitOptions:
        options = replace(super().fit_options, tokens=self.tokens, lowercase=self.lowercase, fit=self.images.fit)
        return replace(options, vocabulary=self.vocabulary, text_length=self.text_length)

    def fitter_for(self, column_type: ColumnType) -> Fitter:
        if column_type == Subwords.column_type and self.tokenizer:
            return SubwordFitter(Subwords, self.fit_options, self.tokenizer)
        if column_type == NGrams.column_type and self.tokens == "ngrams":
            return InputFitter(NGrams, self.fit_options)
        return super().fitter_for(column_type)

    @property
    def taken(self) -> list[str]:
        """The columns that are not inputs."""
        return [name for name in (*self.targets, *self.ignore, *self.ids, self.weight, self.group) if name]

    @property
    def implied_types(self) -> dict[str, ColumnType]:
        return super().implied_types | dict.fromkeys(self.targets if self.task == "multilabel" else (), "category")

    @property
    def roles(self) -> object:
        return self.targets, self.ignore, self.types, self.task, self.ids, self.weight, self.features

    def load(self, preview: Preview, schema: Schema | None = None) -> RawRows:
        parts, table = self.parts(), self.table()
        columns = self.survey(table, preview, is_first=schema is None and self.trained is None)
        self.require_target(columns)
        rows = RawRows({}, [], table.lines, crops_other_files=self.crops_other_files)
        rows.test_is_chosen = bool(self.test_path)
        rows.other_column = partial(_column_if_readable, table)
        rows.validation = locate(self.validation_path) if self.validation_path else parts.get("validation")
        rows.test = locate(self.test_path) if self.test_path else parts.get("test")
        self._plan_inputs(table, columns, rows, schema)
        self._plan_targets(table, columns, rows)
        if self.weight:
            weights = rows.columns[self.weight] = table.values(self.weight, "number")
            if (weights < 0).any():
                line = table.lines[np.argmax(weights < 0)]
                raise GradwireError(f'Line {line} has a weight below 0 in "{self.weight}". Choose another column.')
            rows.plans.append(FieldPlan("weights", "weight", {self.weight: fitting.weight}))
        rows.ids = {name: table.values(name, "text") for name in self.ids}
        if self.group:
            rows.groups = read_groups(table, self.group)
        time = None
        if self.time:
            rows.times, time = read_time(table, self.time, dict(self.types))
        preview.skipped = [(f"line {skipped.line}", skipped.why) for skipped in table.skipped]
        # A model gets shared, and should not name the columns that it does not read.
        percentages = self.percentages_in(table, (name for name in table.cells if name in rows.columns))
        layout = self.layout_of(table, rows.columns)
        rows.layout = replace(layout, ids=self.ids, group=self.group, time=time, percentages=percentages)
        rows.notices[:0] = table.remarks()
        return rows

    def _plan_inputs(self, table: Table, columns: dict[str, ColumnInfo], rows: RawRows, schema: Schema | None) -> None:
        taken = {*map(table.name_of, self.taken), *table.other_levels(self.targets)}
        ports = {table.name_of(name): port for name, port in own_ports(self.types, self.taken).items()}
        given = {table.name_of(name): kind for name, kind in self.types}
        features: dict[str, Fitter] = {}
        fitter_for = cache(self.fitter_for)
        for name, column in columns.items():
            if name in taken:
                continue
            if column.missing == len(table.lines) and not self._trained_step(name):
                rows.notices.append(Notice(f'The column "{name}" is entirely blank, and is left out.', name))
            elif name in ports:
                rows.columns[name] = self._read_own_input(table, column, schema, rows.notices)
                rows.plans.append(FieldPlan(ports[name], "input", {name: self.fitter_for(given[name])}))
            elif column.type in OWN_PORTS:
                text = (
                    f'The column "{name}" looks like {OWN_PORTS[column.type]}, and is left out. '
                    f"Set its type to {column.type} to give it a port, or ignore it."
                )
                rows.notices.append(Notice(text, name, type_fix(f"Use it as {column.type}", name, column.type)))
            elif self.features:
                rows.columns[name] = self.values_of(table, name, column.type, rows.notices)
                features[name] = fitter_for(column.type)
                rows.notices += column_notices(column, rows.columns[name], self.categories)
            else:
                text = f'The column "{name}" is left out, since the setting features is off.'
                rows.notices.append(Notice(text, name, ignore_fix(name)))
        rows.plans[:0] = [FieldPlan("features", "input", features)] if features else []
        if not rows.plans:
            raise GradwireError(
                f"{table.path} has no column left to learn from. Besides the target, it needs numbers, categories or "
                "dates, or a column whose type is set to text or image."
            )

    def _read_own_input(self, table: Table, column: ColumnInfo, schema: Schema | None, notices: list[str]) -> Any:
        if column.type not in FILE_KINDS:
            return self.values_of(table, column.name, column.type, notices)
        fitted = schema.step_for(column.name) if schema else None
        return fast_reader(FILE_KINDS[column.type], self.images.form_for).read_column(table, column.name, fitted)

    def _plan_targets(self, table: Table, columns: dict[str, ColumnInfo], rows: RawRows) -> None:
        targets = [table.name_of(name) or name for name in self.targets]
        if self.task == "multilabel":
            rows.notices += self._part_labels(table, targets[0]) if len(targets) == 1 else []
            rows.columns |= {name: table.values(name, "category") for name in targets}
            rows.plans.append(FieldPlan("target", "target", dict.fromkeys(targets, fitting.labels)))
            return
        for index, name in enumerate(targets):
            column = replace(columns[name], type=self._target_type(table, columns[name]))
            rows.columns[name] = self.values_of(table, name, column.type, rows.notices)
            fitter: Fitter = ScaledNumber.standardizing if column.type == "number" else fitting.class_index
            rows.plans.append(FieldPlan(numbered_port("target", index), "target", {name: fitter}))

    def _part_labels(self, table: Table, name: str) -> list[str]:
        """Have a column's labels parted at spaces if that is how they are listed, and warn if no cell lists several."""
        cells = table.values(name, "category").labels
        if table.rules > 1 and not self._trained_step(name) and are_parted_by_spaces(cells):
            table.part_at_spaces(name)
        elif len(cells) > 3 and not any(len(split_labels(cell)) > 1 for cell in cells):
            text = f'No cell of "{name}" has more than one label. Separate labels with |, or set task to classify.'
            return [Notice(text, name, Fix("Predict one class per row", {"task": "classify"}))]
        return []

    def _target_type(self, table: Table, column: ColumnInfo) -> ColumnType:
        if self.task != "auto":
            return "category" if self.task == "classify" else "number"
        if column.type not in ("number", "category"):
            raise GradwireError(
                f'The target "{column.name}" holds {column.type} values. Choose a column of numbers or categories.'
            )
        if column.type != "number" or column.name in dict(self.types) or self._trained_step(column.name):
            return column.type
        return "category" if _are_class_codes(table.values(column.name, "number")) else "number"

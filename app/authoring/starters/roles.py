"""Suggesting a data node's settings, where the user has chosen none."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ....engine.errors import GradwireError
from ....nodes.data import SeriesSource, Source, TableSource
from ....nodes.data.checks.notices import is_id
from ....nodes.data.downloads import DOWNLOAD_PREFIX, PUBLIC_SETS
from ....nodes.data.readers.arrow_parser import ArrowParser
from ....nodes.data.sources.images import ImageSource
from ....nodes.data.sources.series_keys import guess_keys
from ....nodes.data.sources.tables import TableFile
from ....nodes.runtime.inputs import OWN_PORTS
from ....nodes.runtime.labels import split_labels
from ....nodes.runtime.tables.label_columns import are_parted_by_spaces
from ....nodes.runtime.tables.summaries import ColumnInfo
from ....nodes.runtime.tables.table import Table
from .decisions import Decision, decide, decide_missing, names_in
from .embedded_categories import with_embeddings
from .image_ids import with_image_ids
from .target_guess import label_columns, rank_targets
from .time_formats import time_format

_LIKELY_TARGETS = 5
_LEAST_VALIDATION, _ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 0.1, 100, 25

Changes = dict[str, Any]


@dataclass(frozen=True)
class Suggestion:
    """A data node's completed settings, and what was decided from the values."""

    settings: Changes
    decisions: list[Decision] = field(default_factory=list)
    likely_targets: list[str] = field(default_factory=list)
    """If the target is a guess: it, and then the other candidates."""


def _unassigned_columns(source: TableFile, table: Table) -> list[ColumnInfo]:
    """The columns that have values, and no role yet."""
    table.require([*source.named, *source.expected_ignored, *dict(source.types)])
    taken = {*map(table.name_of, (*source.named, *source.ignore)), *table.other_levels(source.targets)}
    columns = table.columns(dict(source.types), source.ignore)
    return [column for column in columns if column.name not in taken and column.missing < len(table.lines)]


def _used_columns(source: TableFile, table: Table) -> list[ColumnInfo]:
    ignored = set(map(table.name_of, source.ignore))
    return [column for column in table.columns(dict(source.types), source.ignore) if column.name not in ignored]


def _ids(columns: list[ColumnInfo], table: Table) -> list[str]:
    """List the columns that only tell the rows apart, or that the file itself declares to be no inputs."""
    declared = table.facts.no_inputs
    return [one.name for one in columns if one.name in declared or is_id(one, table.values(one.name, one.type))]


def _likely_targets(source: TableFile, table: Table, keep: Collection[str]) -> list[str]:
    """List the few columns that are likeliest to be the target, with the best first."""
    columns = _unassigned_columns(source, table)
    unfit = {*_ids(columns, table), *keep}
    usable = [column for column in columns if column.type in source.target_types and column.name not in unfit]
    ranked = sorted(rank_targets(table, usable), key=lambda name: name not in table.facts.targets)
    if test := source.parts().get("test"):
        with suppress(GradwireError):  # It is told when the test data is read.
            other = Table(test, ArrowParser(), like=table.layout, optional=ranked[:1])
            ranked.sort(key=lambda name: other.name_of(name) is not None)
    return ranked[:_LIKELY_TARGETS]


def _with_label_columns(source: TableSource, table: Table, keep: Collection[str]) -> Changes:
    """Return the settings for a table with no target yet whose images or texts have a column for each label."""
    if source.targets or source.task not in ("auto", "multilabel") or keep:
        return {}
    columns = _unassigned_columns(source, table)
    if not any(column.type in OWN_PORTS for column in columns):
        return {}
    ids = _ids([column for column in columns if column.type not in OWN_PORTS], table)
    names = label_columns(table, [column for column in columns if column.name not in ids])
    return {"target": names, "task": "multilabel"} if names else {}


def _lists_labels(table: Table, name: str) -> bool:
    """Whether a column's cells are combinations of fewer labels."""
    if table.type_of(table.name_of(name) or name, {}) not in ("category", "text"):
        return False
    written = table.values(name, "category").labels
    is_spaced = name.casefold() in ("tags", "labels") and are_parted_by_spaces(written)
    cells = [cell.split() if is_spaced else split_labels(cell) for cell in written if cell]
    alone = {cell[0] for cell in cells if len(cell) == 1}
    joined = {label for cell in cells if len(cell) > 1 for label in cell}
    return len(alone | joined) < len(cells) and bool(alone & joined or len(joined) < len(cells) / 2)


def with_inputs(source: Any, table: Table) -> Changes:
    """Return the settings that give text and images their ports, and the task that several labels call for."""
    assert isinstance(source, TableSource)
    columns = _unassigned_columns(source, table)
    given = {table.name_of(name): kind for name, kind in source.types}
    kinds = {column.name: given.get(column.name, column.type) for column in columns}
    own = {name: kind for name, kind in kinds.items() if kind in OWN_PORTS}
    types = dict(source.types) | {name: kind for name, kind in own.items() if name not in given}
    changes: Changes = {"types": types} if types else {}
    if len(own) == len(columns) and not source.time:
        changes["features"] = False
    if source.task == "auto" and len(source.targets) == 1 and _lists_labels(table, source.targets[0]):
        changes["task"] = "multilabel"
    return changes


def with_time(source: Any, table: Table) -> Changes:
    """Return the settings for a series' time and its keys, which are guessed as far as they are not given."""
    assert isinstance(source, SeriesSource)
    table.require(source.named)
    for name in source.targets:
        try:
            table.values(name, "number")
        except GradwireError as error:
            raise GradwireError(
                f'A forecast needs a numeric target, and "{name}" is not one. To predict classes with a split by '
                f"time, give only the target and the time. {error}"
            ) from error
    columns = table.columns(dict(source.types), source.ignore)
    columns = [column for column in columns if column.name not in source.targets]
    time, series = guess_keys(table, columns, source.time, source.series)
    day = table.name_of(time[0]) or time[0]
    is_set = (
        day in map(table.name_of, dict(source.types)) or table.date_format_of(day) or source.reading.dates != "auto"
    )
    if not is_set and (date_format := time_format(table, day, has_hours=len(time) > 1)):
        formats = (*source.reading.date_formats, (day, date_format))
        dated = replace(source, reading=replace(source.reading, date_formats=formats))
        # The other columns that tell the rows apart may show only now.
        return {"date_formats": dict(formats)} | with_time(dated, dated.table())
    return {"time": list(time)} | ({"series": list(series)} if series else {})


def _kept(settings: Changes, source: TableFile, table: Table) -> set[str]:
    """Find the columns that must stay inputs, as the table spells them."""
    names = names_in(settings, "keep")
    table.require(names)
    kept = {table.name_of(name) or name for name in names}
    for name in source.ignore:
        if table.name_of(name) in kept:
            raise GradwireError(f'The column "{name}" is both kept and ignored. Choose one of the two.')
    return kept


def _with_roles(settings: Changes, source_of: Any, table: Table) -> Changes:
    """Add the ports, and ignore the columns that name rows or are mostly blank text."""
    source: TableFile = source_of(settings)
    columns = _unassigned_columns(source, table)
    ids = _ids(columns, table)
    # With nothing else to learn from, names and titles are short texts.
    if len(ids) == len(columns) and (short := [column.name for column in columns if column.type == "category"]):
        settings = settings | {"types": {short[-1]: "text"} | dict(source.types)}
        ids.remove(short[-1])
    sparse = [column.name for column in columns if column.type == "text" and column.missing > len(table.lines) / 2]
    wanted = {*dict(source.types), *_kept(settings, source, table)}
    unused = [name for name in (*ids, *sparse) if name not in wanted]
    if ignore := [*source.ignore, *unused]:
        settings = settings | {"ignore": ignore}
    return settings | with_inputs(source_of(settings), table) if isinstance(source, TableSource) else settings


def _validation_for(source: TableSource, table: Table) -> Changes:
    """Hold out less than usual where that still leaves enough rows to score on, since every training row counts."""
    if source.time or source.group or source.folds or source.validation_path:
        return {}
    fraction = max(_ENOUGH_ROWS / max(len(table.lines), 1), _LEAST_VALIDATION)
    for column in _used_columns(source, table):
        # A threshold is chosen on the rarer of two classes.
        counts = [count for count in column.bars if count]
        if column.name in source.targets and len(counts) == 2:
            fraction = max(fraction, _ENOUGH_OF_A_CLASS * sum(counts) / min(counts) / len(table.lines))
    return {"validation": round(fraction, 2)} if round(fraction, 2) < source.validation else {}


def suggest_settings(
    settings: Changes, source_of: Any, *, judge_values: bool = True, embeds: bool = True, table: Table | None = None
) -> Suggestion:
    """Complete a data node's settings for a starter network.

    `source_of` makes a source from settings, and `table` is its table if that is open already. Without `judge_values`,
    leaks stay and the split is the usual one. Without that or `embeds`, no column gets the type embedding.
    """
    source: Source = source_of(settings)
    if isinstance(source, ImageSource):
        public = PUBLIC_SETS.get(source.path.removeprefix(DOWNLOAD_PREFIX))
        if public and public.class_names:
            settings = {"class_names": list(public.class_names)} | settings
    if not isinstance(source, TableFile):
        return Suggestion(settings)
    table = table or source.table()
    blanks = decide_missing(table, _used_columns(source, table), _kept(settings, source, table))
    if blanks:
        for decision in blanks:
            settings = decision.apply(settings)
        source = source_of(settings)
        assert isinstance(source, TableFile)
        table = source.table()
    if isinstance(source, SeriesSource):
        settings = {"scaling": "window", "repeat": True} | settings | with_time(source, table)
    elif isinstance(source, TableSource):
        settings = {**settings, **with_image_ids(source, table, _unassigned_columns(source, table))}
        settings |= _with_label_columns(source_of(settings), table, _kept(settings, source, table))
    targets = list(source_of(settings).targets)
    likely = [] if targets else _likely_targets(source_of(settings), table, _kept(settings, source, table))
    settings = _with_roles(settings | {"target": targets or likely[:1]}, source_of, table)
    completed = source_of(settings)
    if not judge_values or not isinstance(completed, TableSource):
        return Suggestion(settings, blanks, likely)
    types = dict(completed.types)
    ids = [name for name in completed.ignore if name not in source.ignore and table.type_of(name, types) == "category"]
    decisions = decide(completed, table, _unassigned_columns(completed, table), ids, _kept(settings, source, table))
    for decision in decisions:
        settings = decision.apply(settings)
    settings = _validation_for(source_of(settings), table) | settings
    if embeds:
        settings = with_embeddings(settings, _unassigned_columns(source_of(settings), table))
    return Suggestion(settings | with_inputs(source_of(settings), table), blanks + decisions, likely)

"""What a new graph decides from a table's values: the target's type, the split, and the columns that leak."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....nodes.data import TableSource
from ....nodes.data.checks.dependence import ColumnValues, is_filled, levels_of, sample_rows, word_columns
from ....nodes.data.checks.leakage import exact_relations, removable_leaks
from ....nodes.data.checks.sentinels import find_sentinels
from ....nodes.runtime.columns import Categorical
from ....nodes.runtime.notices import Fix
from ....nodes.runtime.tables.summaries import ColumnInfo
from ....nodes.runtime.tables.table import Table
from ....nodes.runtime.tables.times import read_times
from ....nodes.runtime.wording import listed
from .copied_rows import copy_markers, original_rows
from .split_choice import RepeatedId, calendars, drift, groups_begin_late, may_date_rows, numbered_ids, repeated_ids
from .target_type import target_type

Settings = dict[str, Any]

_LEAVING_OUT = ("leak", "id", "group", "copies")
"""The kinds of decision that put their columns in `ignore`."""


@dataclass(frozen=True)
class Decision:
    """A choice that was made for the user, with its reason in `message`."""

    kind: Literal["leak", "id", "group", "copies", "time", "number", "category", "needed", "missing"]
    columns: tuple[str, ...]
    message: str
    fix: Fix | None = None
    """The change of settings, if the kind does not say which."""

    def apply(self, settings: Mapping[str, Any]) -> Settings:
        """Return a data node's settings with this decision made."""
        changed = dict(settings)
        if self.fix:
            changed |= self.fix.changes(settings)
        if self.kind in _LEAVING_OUT:
            changed["ignore"] = list(dict.fromkeys([*names_in(settings, "ignore"), *self.columns]))
        if self.kind in ("group", "time"):
            changed[self.kind] = self.columns[0] if len(self.columns) == 1 else list(self.columns)
        if self.kind in ("number", "category"):
            changed["types"] = {**settings.get("types", {}), self.columns[0]: self.kind}
        return changed

    def holds_in(self, settings: Mapping[str, Any]) -> bool:
        """Whether a data node's settings still follow this decision."""
        if self.kind in ("number", "category") and settings.get("task", "auto") != "auto":
            return False
        if self.kind == "needed":
            return set(self.columns).isdisjoint(names_in(settings, "ignore"))
        return self.apply(settings) == settings

    def revert(self, settings: Mapping[str, Any]) -> Settings:
        """Return a data node's settings as they were before this decision."""
        changed = self.fix.undone(settings) if self.fix else dict(settings)
        if self.kind in _LEAVING_OUT:
            changed["ignore"] = [name for name in names_in(settings, "ignore") if name not in self.columns]
        if self.kind in ("group", "time"):
            changed[self.kind] = ""
        if self.kind in ("number", "category"):
            types = settings.get("types", {})
            changed["types"] = {name: kind for name, kind in types.items() if name not in self.columns}
        return {name: value for name, value in changed.items() if value or value == settings.get(name)}


def names_in(settings: Mapping[str, Any], role: str) -> list[str]:
    """Read a setting that holds one column or several."""
    names = settings.get(role) or []
    return [names] if isinstance(names, str) else list(names)


@dataclass
class _Survey:
    """A table while its columns get their roles."""

    source: TableSource
    table: Table
    inputs: dict[str, ColumnInfo]
    """The columns that are still inputs."""
    keep: Collection[str]
    decisions: list[Decision] = field(default_factory=list)

    def values(self, name: str) -> ColumnValues:
        kind = self.table.type_of(name, dict(self.source.types))
        values: ColumnValues = self.table.values(name, kind)
        return values

    def sample(self, target: ColumnValues, names: Iterable[str]) -> tuple[dict[str, ColumnValues], ColumnValues]:
        """Take some rows that have a target, of these columns and of the target."""
        rows = sample_rows(np.flatnonzero(is_filled(target)), len(self.inputs))
        return {name: self.values(name)[rows] for name in names}, target[rows]

    def labelled(self, target: ColumnValues, names: Iterable[str]) -> tuple[dict[str, ColumnValues], ColumnValues]:
        """Take all rows that have a target, of these columns and of the target."""
        known = is_filled(target)
        if known.all():
            return {name: self.values(name) for name in names}, target
        return {name: self.values(name)[known] for name in names}, target[known]

    def dates(self) -> list[str]:
        """List the inputs that may say when a row was recorded. A time of day does not: it comes round again."""
        names = [name for name in self.of_type("number", "date") if not self.inputs[name].is_clock]
        return [name for name in names if may_date_rows(name, self.inputs[name].type, self.values(name))]

    def of_type(self, *types: str) -> list[str]:
        return [name for name, column in self.inputs.items() if column.type in types]

    def decide(self, decision: Decision) -> None:
        self.decisions.append(decision)
        if decision.kind in _LEAVING_OUT:
            self.inputs = {name: column for name, column in self.inputs.items() if name not in decision.columns}


def _target_values(survey: _Survey, name: str) -> ColumnValues:
    """Read a target as classes or as numbers. If the values leave that in doubt, record the decision."""
    source, table, given = survey.source, survey.table, dict(survey.source.types)
    if source.task != "auto":
        chosen: ColumnValues = table.values(name, "number" if source.task == "regress" else "category")
        return chosen
    values = survey.values(name)
    if isinstance(values, Categorical) or table.type_of(name, given) != "number" or name in map(table.name_of, given):
        return values
    levels = np.unique(values[is_filled(values)])
    if len(levels) <= 2 or (levels != levels.round()).any():
        return Categorical(levels_of(values), [*map(str, levels), ""]) if len(levels) == 2 else values
    inputs, target = survey.sample(values, survey.of_type("number", "category", "date", "text"))
    assert not isinstance(target, Categorical)
    features: list[ColumnValues] = []
    for other, column in inputs.items():
        if isinstance(column, Categorical) and survey.inputs[other].type == "text":
            features += word_columns(column)
        else:
            features.append(column)
    found = target_type(name, target, features)
    if found and found.is_number:
        survey.decide(Decision("number", (name,), f'"{name}" is predicted as a number: {found.reason}.'))
    elif found:
        survey.decide(Decision("category", (name,), f'"{name}" is predicted as classes: {found.reason}.'))
        classes: ColumnValues = table.values(name, "category")
        return classes
    return values


def _repeated_ids(
    survey: _Survey, target: ColumnValues, unique_ids: list[str], markers: Collection[str]
) -> list[RepeatedId]:
    """Find the ids that repeat. All rows are read, since a sample would seldom hold one id twice."""
    names = [name for name in (*survey.of_type("number", "category"), *unique_ids) if name not in survey.keep]
    columns, labels = survey.labelled(target, names)
    found = repeated_ids(columns, labels, unique_ids)
    if not found:
        inputs, dates = survey.labelled(target, survey.inputs)[0], survey.dates()
        undated = {name: values for name, values in columns.items() if name not in dates}
        numbers = {name: values for name, values in undated.items() if not isinstance(values, Categorical)}
        found = numbered_ids(numbers, labels, partial(original_rows, inputs, markers, len(labels)))
    # Ratings by user and item have nothing else to learn from.
    return found if survey.inputs.keys() - {repeated.name for repeated in found} else []


def _leave_out_leaks(survey: _Survey, name: str, target: ColumnValues, ids: Collection[str]) -> None:
    testable = survey.of_type("number", "category", "date", "text")
    names = [other for other in testable if other not in ids]
    inputs, sampled = survey.sample(target, names)
    found = exact_relations(inputs, name, sampled)
    # No quick test shows what the other kinds tell, such as images, so they are taken to tell something.
    has_untested = len(testable) < len(survey.inputs)
    left_out = found if has_untested else removable_leaks(found, inputs, sampled, survey.of_type("text"))
    for leak in found:
        columns = tuple(column for column in leak.columns if column not in survey.keep)
        if not columns:
            continue
        subject = "It is" if len(columns) == 1 else "They are"
        if leak not in left_out:
            message = f"{leak.sentence} {subject} kept, since no other column predicts the target."
            survey.decide(Decision("needed", columns, message))
        elif columns == leak.columns:
            survey.decide(Decision("leak", columns, f"{leak.sentence} {subject} left out."))
        else:
            survey.decide(Decision("leak", columns, f"{leak.sentence} Those that you have not kept are left out."))


def _times(survey: _Survey) -> dict[tuple[str, ...], NDArray[Any]]:
    """Read each column that may date the rows, and the finest set of columns that make a date together."""
    times: dict[tuple[str, ...], NDArray[Any]] = {(name,): np.asarray(survey.values(name)) for name in survey.dates()}
    for names in calendars(survey.of_type("number", "category")):
        with suppress(GradwireError):  # A column named day may hold weekdays.
            return times | {names: read_times(survey.table, names, dict(survey.source.types))[0]}
    return times


def _drifting_time(
    survey: _Survey, target: ColumnValues, times: Mapping[tuple[str, ...], NDArray[Any]]
) -> tuple[str, ...]:
    """Find the columns of the time with which the rows drift the most. A date is preferred to its own parts."""
    dates = {name for names in times for name in names}
    if not dates or survey.source.folds or any(name in survey.keep for name in dates):
        return ()
    rows = sample_rows(np.flatnonzero(is_filled(target)), len(survey.inputs))
    others = [survey.values(name)[rows] for name in survey.of_type("number", "category", "date") if name not in dates]
    drifts = {names: drift(values[rows], target[rows], others) for names, values in times.items()}
    drifting = [names for names in drifts if drifts[names]]
    return max(drifting, key=lambda names: (len(names) == 1, drifts[names]), default=())


def _lies_within(inner: ColumnValues, outer: ColumnValues) -> bool:
    """Whether each value of one id belongs to one value of another, as a visit does to a patient."""
    inner_levels = levels_of(inner)
    return bool(len(np.unique(levels_of(outer) * len(inner_levels) + inner_levels)) == inner_levels.max() + 1)


def _choose_split(survey: _Survey, target: ColumnValues, ids: list[RepeatedId]) -> None:
    source = survey.source
    if source.group or source.time:
        return
    has_own_validation = bool(source.validation_path) or "validation" in source.parts()
    times = {} if has_own_validation else _times(survey)
    time = _drifting_time(survey, target, times)
    group = ids[0] if ids else None
    if group and time and not groups_begin_late(survey.values(group.name), times[time]):
        # The same ids run through the whole time. Models are used on new patients, but on the same shops' later days.
        if group.names_individuals:
            time = ()
        else:
            group = None
    if group:
        name = group.name
        if has_own_validation:
            survey.decide(Decision("id", (name,), f'"{name}" is an id, and is left out.'))
        else:
            message = (
                f'"{name}" is an id that repeats, with {group.groups:,} values. It is not an input. The split keeps '
                "the rows of each value together, so the validation score is for unseen values."
            )
            survey.decide(Decision("group", (name,), message))
        for other in (repeated.name for repeated in ids[1:] if repeated.name in survey.inputs):
            if _lies_within(survey.values(other), survey.values(name)):
                survey.decide(Decision("id", (other,), f'"{other}" is an id within "{name}", and is left out.'))
    if time:
        names = listed(f'"{name}"' for name in time)
        message = (
            f"The target drifts with {names}. The latest rows are held out for validation, so the score reflects "
            "future data."
        )
        survey.decide(Decision("time", time, message))


def _leave_out_markers(survey: _Survey, markers: tuple[str, ...]) -> None:
    """Leave out the columns that hide copies, unless the split keeps those rows together already."""
    source = survey.source
    if source.group or source.time or source.duplicates == "independent":
        return
    if any(decision.kind == "group" for decision in survey.decisions):
        return
    if markers and all(name in survey.inputs and name not in survey.keep for name in markers):
        names = listed(f'"{name}"' for name in markers)
        subject = "It is" if len(markers) == 1 else "They are"
        message = (
            f"Many rows are copies that differ only in {names}. {subject} left out, so that a row and its copies stay "
            "on one side of the split."
        )
        survey.decide(Decision("copies", markers, message))


def decide_missing(table: Table, columns: Iterable[ColumnInfo], keep: Collection[str]) -> list[Decision]:
    """Take the numbers for blanks that surely stand for them, unless the user keeps all their columns as they are."""
    return [
        Decision("missing", sentinel.columns, f"{sentinel.sentence} It is treated as missing.", sentinel.fix)
        for sentinel in find_sentinels(table, columns)
        if sentinel.is_sure and not set(sentinel.columns) <= set(keep)
    ]


def decide(
    source: TableSource, table: Table, inputs: list[ColumnInfo], unique_ids: list[str], keep: Collection[str]
) -> list[Decision]:
    """Make the decisions that the user has left open. `unique_ids` are left out already, and `keep` stay inputs."""
    survey = _Survey(source, table, {column.name: column for column in inputs}, keep)
    names = [table.name_of(name) or name for name in source.targets]
    targets = {name: _target_values(survey, name) for name in names}
    targets = {name: values for name, values in targets.items() if is_filled(values).any()}
    if not targets:
        return survey.decisions
    first = next(iter(targets.values()))
    markers = copy_markers(*survey.labelled(first, survey.inputs))
    ids = _repeated_ids(survey, first, unique_ids, markers)
    for name, values in targets.items():
        _leave_out_leaks(survey, name, values, [repeated.name for repeated in ids])
    _choose_split(survey, first, ids)
    _leave_out_markers(survey, markers)
    return survey.decisions

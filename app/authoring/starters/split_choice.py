"""Finding the column that a table must be split by: an id that repeats, or a date with which the rows drift."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....nodes.data.checks.column_names import words_of
from ....nodes.data.checks.dependence import (
    ColumnValues,
    as_numbers,
    bins_of,
    dependence,
    explained_share,
    is_filled,
    levels_of,
    ranks_of,
)
from ....nodes.runtime.columns import Categorical
from .unnamed_ids import fixes_the_target, is_measurement, min_values

_ID_WORDS = frozenset(words_of("id uid uuid guid pid mrn userid patientid subjectid customerid"))
_NUMBERING_WORDS = frozenset(words_of("no nr num number code key name"))
_INDIVIDUALS = frozenset(
    words_of(
        "account animal client customer donor driver employee household individual member participant patient person "
        "player recording respondent session speaker student subject user volunteer writer"
    )
)
_KINDS = frozenset(words_of("brand category city class country department genre region state status type zone"))
_BIRTH_WORDS = frozenset(words_of("birth birthdate birthday born dob"))
_TIME_WORDS = frozenset(words_of("timestamp datetime date"))
_MOMENT_WORDS = _TIME_WORDS | frozenset(words_of("at on time ts epoch unix created updated modified recorded day"))
_CALENDAR_PARTS = {"yr": "year", "mnth": "month", "mo": "month", "qtr": "quarter", "wk": "week", "hr": "hour"}
_CALENDARS = (
    ("year", "month", "day", "hour"),
    ("year", "month", "day"),
    ("year", "week"),
    ("year", "month"),
    ("year", "quarter"),
)
"""From the finest to the coarsest."""

_TIME_RANGES = (6e8, 2.5e9), (6e11, 2.5e12), (6e14, 2.5e15), (6e17, 2.5e18), (1900_01_01, 2100_01_01)
"""The years 1989 to 2049 in Unix seconds, milliseconds, microseconds and nanoseconds, and dates such as 20240131."""
_LEAST_TIME = min(low for low, _ in _TIME_RANGES)
_MIN_GROUPS, _MIN_INDIVIDUALS = 20, 5
_PERIODS = 10
_SIGNIFICANCE, _MIN_DRIFT = 1e-4, 0.02
_MAX_INPUTS_TESTED = 30


@dataclass(frozen=True)
class RepeatedId:
    """An id column whose values repeat, and the number of `groups` that it makes."""

    name: str
    groups: int
    names_individuals: bool
    """Whether it is of patients, customers or their like, and not of shops or products."""


def _names_individuals(name: str) -> bool:
    words = [word for word in words_of(name) if word not in _ID_WORDS | _NUMBERING_WORDS]
    return bool(words) and words[-1] in _INDIVIDUALS


def _is_named_id(name: str) -> bool:
    words = words_of(name)
    return bool(_ID_WORDS.intersection(words[:1] + words[-1:])) and not _KINDS.intersection(words)


def _is_numbered(values: ColumnValues) -> bool:
    """Whether the values are like 7 or P07, and not like the subjects of a school."""
    labels = values.counts() if isinstance(values, Categorical) else {}
    return all(any(map(str.isdigit, label)) for label in labels if label)


def _rows_are_alike(groups: NDArray[np.intp], others: list[ColumnValues], target: ColumnValues) -> bool:
    """Whether a group's rows are near copies of each other, in the target and in most inputs."""
    if not others or explained_share(as_numbers(target), groups) < 0.95:
        return False
    return bool(np.median([explained_share(as_numbers(values), groups) for values in others]) >= 0.5)


def _classes_span_groups(groups: NDArray[np.intp], target: ColumnValues) -> bool:
    """Whether whole groups can be held back without taking whole classes along."""
    if not isinstance(target, Categorical):
        return True
    pairs = np.unique(levels_of(target) * len(groups) + groups)
    return bool(np.median(np.bincount(pairs // len(groups))) >= 3)


def repeated_ids(
    columns: Mapping[str, ColumnValues], target: ColumnValues, nearly_unique: list[str]
) -> list[RepeatedId]:
    """Find the id columns whose values repeat, with the best to split by first.

    An id is known by its name, by having few rows for each value, by fixing the target, or by rows that are near
    copies. An ordinary category with many values, such as a shop, is none of these.
    """
    found = []
    for name, values in columns.items():
        is_individual = _names_individuals(name)
        is_named = is_individual or _is_named_id(name)
        if not (is_named or isinstance(values, Categorical)):
            continue
        filled = is_filled(values)
        known = values[filled]
        if filled.mean() < 0.5 or not (isinstance(known, Categorical) or (known == known.round()).all()):
            continue
        groups = levels_of(known)
        sizes = np.bincount(groups)
        is_surely_id = is_individual or words_of(name) == ("id",)
        fewest = _MIN_INDIVIDUALS if is_surely_id and _is_numbered(known) else _MIN_GROUPS
        # A few names are shared by chance.
        most = len(groups) * (0.99 if is_named else 0.9)
        if not fewest <= len(sizes) <= most or sizes.max() > len(groups) / 2:
            continue
        if not is_named and name not in nearly_unique and not fixes_the_target(groups, target[filled]):
            others = [columns[other][filled] for other in list(columns)[:_MAX_INPUTS_TESTED] if other != name]
            if not _rows_are_alike(groups, others, target[filled]):
                continue
        if _classes_span_groups(groups, target[filled]):
            found.append((not is_individual, not is_named, RepeatedId(name, len(sizes), is_individual)))
    return [entry[2] for entry in sorted(found, key=lambda entry: (*entry[:2], entry[2].groups))]


def _may_number_groups(numbers: NDArray[Any]) -> bool:
    """Whether these are whole numbers with room for many values, which is quicker to tell than how many there are."""
    if numbers.item(0) % 1 > 0:
        return False
    known = numbers[np.isfinite(numbers)]
    if len(known) < len(numbers) / 2 or (known != known.round()).any():
        return False
    return bool(np.ptp(known) + 1 >= max(_MIN_GROUPS, min_values(len(known))))


def numbered_ids(
    columns: Mapping[str, NDArray[Any]], target: ColumnValues, originals: Callable[[], NDArray[np.intp]]
) -> list[RepeatedId]:
    """Find at most one column of numbers that is an id although its name does not say so.

    `originals` gives the rows without their copies, in which any column would seem to fix the target. A person's income
    may fix it as well as their number does. The column that has the most values, and then the first, is taken.
    """
    candidates = {name: numbers for name, numbers in columns.items() if _may_number_groups(numbers)}
    if not candidates:
        return []
    distinct_rows, found = originals(), []
    for name, numbers in candidates.items():
        rows = distinct_rows[np.isfinite(numbers[distinct_rows])]
        groups, wanted = levels_of(numbers[rows]), target[rows]
        count = int(groups.max()) + 1
        if not _MIN_GROUPS <= count <= 0.9 * len(rows) or not fixes_the_target(groups, wanted):
            continue
        if not is_measurement(numbers[rows], wanted) and _classes_span_groups(groups, wanted):
            found.append(RepeatedId(name, count, names_individuals=False))
    return sorted(found, key=lambda repeated: -repeated.groups)[:1]


def _are_timestamps(numbers: NDArray[Any], is_named: bool) -> bool:
    """Whether numbers are of the size of timestamps, and either their name or their order says that they are."""
    if len(numbers) and numbers.item(0) < _LEAST_TIME:
        return False
    known = numbers[np.isfinite(numbers)]
    if not len(known):
        return False
    least, most = known.min(), known.max()
    if not any(low <= least and most <= high for low, high in _TIME_RANGES):
        return False
    steps = np.diff(known)
    return is_named or bool((steps >= 0).all() or (steps <= 0).all())


def may_date_rows(name: str, column_type: str, values: ColumnValues) -> bool:
    """Whether a column may say when a row was recorded. A date of birth is an age, and says no such thing."""
    words = words_of(name)
    if _BIRTH_WORDS.intersection(words) or isinstance(values, Categorical):
        return False
    if column_type == "date" or _TIME_WORDS.intersection(words[-1:]):
        return True
    return not _is_named_id(name) and _are_timestamps(values, is_named=bool(_MOMENT_WORDS.intersection(words)))


def calendars(names: Iterable[str]) -> list[tuple[str, ...]]:
    """List the sets of columns whose names make a date, such as `sale_year` and `sale_month`, with the finest first."""
    by_prefix: dict[tuple[str, ...], dict[str, str]] = {}
    for name in names:
        words = words_of(name)
        if words and not _BIRTH_WORDS.intersection(words):
            by_prefix.setdefault(tuple(words[:-1]), {})[_CALENDAR_PARTS.get(words[-1], words[-1])] = name
    return [
        tuple(parts[part] for part in calendar)
        for calendar in _CALENDARS
        for parts in by_prefix.values()
        if parts.keys() >= set(calendar)
    ]


def _keeps_the_classes(times: NDArray[Any], target: ColumnValues) -> bool:
    """Whether the latest rows have several classes, and the earlier ones can teach them."""
    if not isinstance(target, Categorical):
        return True
    late = ranks_of(times) > 0.3
    return len(np.unique(target.codes[late])) > 1 and np.isin(target.codes[late], target.codes[~late]).mean() > 0.9


def drift(times: NDArray[Any], target: ColumnValues, inputs: list[ColumnValues]) -> float:
    """Measure how much the target, or its relation to an input, differs between periods. 0 if chance explains it."""
    if np.isfinite(times).mean() < 0.9 or len(np.unique(times)) < _PERIODS or not _keeps_the_classes(times, target):
        return 0.0
    periods, target_numbers = bins_of(times, _PERIODS), as_numbers(target)
    tests = [dependence(periods, bins_of(target))]
    for values in inputs[:_MAX_INPUTS_TESTED]:
        agrees = as_numbers(values) * target_numbers > 0
        tests.append(dependence(periods, levels_of(agrees)))
    limit = _SIGNIFICANCE / len(tests)
    return max((test.strength for test in tests if test.p_value < limit and test.strength >= _MIN_DRIFT), default=0.0)


def groups_begin_late(ids: ColumnValues, times: NDArray[Any]) -> bool:
    """Whether enough groups begin in the later half of the time to be held back whole."""
    groups, ranks = levels_of(ids), ranks_of(times)
    firsts = np.full(groups.max() + 1, np.inf)
    np.minimum.at(firsts, groups, ranks)
    return bool(np.mean(firsts[groups] > 0) >= 0.15)

"""Guessing which columns say when a row is, and to which series it belongs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.columns import ColumnType
from ...runtime.files.part_names import lowercase_words
from ...runtime.parsing.date_guesses import UNIX_SECONDS
from ...runtime.parsing.time_names import TimePart, names_a_clock, time_part, time_parts
from ...runtime.series.keys import series_of
from ...runtime.tables.summaries import ColumnInfo
from ...runtime.tables.table import Table
from ...runtime.tables.times import read_times
from ...runtime.tables.times_of_day import holds_halves, seconds_in_label

Names = Sequence[str]

_COUNTER_NAMES = {"time", "t", "step", "period", "year", "week", "day", "index", "timestamp", "date", "month"}
_STAMP_WORDS = {"time", "timestamp", "date", "datetime", "ts", "dt", "unix", "epoch", "created", "utc"}
_CALENDARS: tuple[tuple[TimePart, ...], ...] = (
    ("year", "month"),
    ("year", "quarter"),
    ("year", "week"),
    ("year", "month", "day"),
    ("year", "ordinal"),
    ("month", "day"),
)
_ID_WORDS = {"id", "store", "item", "sku", "product", "station", "sensor", "series", "dept", "nbr"}
_PLACE_WORDS = {"shop", "site", "zone", "region", "plant", "unit", "meter", "room", "branch", "channel", "node"}
_DAYS_ENDS = (0, 23), (1, 24), (0, 2300), (100, 2400), (0, 2330), (0, 2345)
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d(\d\d){0,3})?\.0")
_APART, _IN_TURN = 0.95, 0.8


def _runs_round(levels: NDArray[np.intp], count: int) -> bool:
    """Whether rows go through a day's steps one by one, which an amount with the same values does not."""
    return count in (24, 48, 96) and bool(np.isin(np.diff(levels) % count, (0, 1, count - 1)).mean() > _IN_TURN)


def _may_hold_hours(table: Table, column: ColumnInfo) -> bool:
    """Whether a column is named like the time of day, or has the values of one."""
    is_named = names_a_clock(column.name)
    if column.is_clock or (is_named and column.type == "category"):
        return True
    if (_ID_WORDS | _PLACE_WORDS) & {*lowercase_words(column.name)}:
        return False
    if column.type == "number" and (is_named or column.ends in _DAYS_ENDS):
        distinct, levels = np.unique(table.values(column.name, "number"), return_inverse=True)
        if not is_named:
            return _runs_round(levels, len(distinct))
        return len(distinct) <= len(levels) / 2  # A duration is named like a time too, but seldom repeats.
    if column.type == "category" and column.distinct in (24, 48, 96):
        labels = [label for label in table.values(column.name, "category").labels if label]
        return all(label.isdecimal() or not np.isnan(seconds_in_label(label)) for label in labels)
    return False


def _has_compact_ends(column: ColumnInfo) -> bool:
    """Whether the least and the greatest of a column's numbers are such as 202403, 20240325 or 202403251430."""
    if column.type != "number" or column.ends is None or _ID_WORDS & {*lowercase_words(column.name)}:
        return False
    return all(_COMPACT.fullmatch(f"{end:.1f}") for end in column.ends)


def _has_unix_ends(column: ColumnInfo) -> bool:
    """Whether a column is named like a time, and its numbers may be seconds or milliseconds since 1970."""
    if column.type != "number" or column.ends is None or _STAMP_WORDS.isdisjoint(lowercase_words(column.name)):
        return False
    earliest, latest = UNIX_SECONDS
    return any(earliest <= column.ends[0] / unit and column.ends[1] / unit <= latest for unit in (1, 1000))


def _names_a_counter(name: str) -> bool:
    """Whether a name is one such as `step`, or a period's in any language."""
    is_period = len(lowercase_words(name)) == 1 and time_part(name) in ("year", "month", "week", "day")
    return is_period or name.casefold() in _COUNTER_NAMES


def _time_choices(columns: Sequence[ColumnInfo], clocks: Names, halves: Names, given: Names) -> list[Names]:
    """List the sets of columns that may make a time, the most likely first. `given` columns may lack their hour."""
    counted = [column.name for column in columns if column.type in ("number", "category") or column.is_clock]
    named: dict[TimePart | None, str] = {}
    for name, part in zip(counted, time_parts(counted), strict=True):
        named.setdefault(part, name)
    finer = [named[part] for part in ("minute", "second") if part in named]
    days: list[Names] = [given]
    if not given:
        dates = [column.name for column in columns if column.type == "date" and not column.is_clock]
        days = [[name] for name in dates[:1]]
        days += [[named[part] for part in parts] for parts in _CALENDARS if named.keys() >= set(parts)]
        days += [[named["date"]]] if "date" in named else []
        days += [[column.name] for column in columns if _has_compact_ends(column)][:1]
    choices: list[Names] = []
    for day in days:
        choices.append(day)
        for clock, count in product((clock for clock in clocks if clock not in day), range(len(finer) + 1)):
            choices += [[*day, clock, *finer[:count], half] for half in halves]
            choices.append([*day, clock, *finer[:count]])
        if given:
            choices += [[*day, half] for half in halves]
            choices += [[*day, *finer[:count]] for count in range(1, len(finer) + 1)]
    if not given:
        choices += [[column.name] for column in columns if column.is_clock]
        choices += [[column.name] for column in columns if _has_unix_ends(column)]
        choices += [[name] for name in counted if _names_a_counter(name)]
    return [names for names in choices if len(set(names)) == len(names)]


def _share_apart(table: Table, names: Names, key: Names, types: Mapping[str, ColumnType], unwraps: bool) -> float:
    """Measure the fraction of the rows that a time and the columns of a series tell apart."""
    codes = series_of(table, key).codes
    if not {*key}.isdisjoint(names) or (key and not table.is_unpivoted and codes.max() >= len(codes) / 4):
        return 0.0
    try:
        times = read_times(table, names, types, codes if unwraps else None)[0]
    except GradwireError:
        return 0.0
    if np.isnan(times).mean() >= 0.5:
        return 0.0
    return len(np.unique(times + 1j * codes, equal_nan=False)) / len(times)


def guess_keys(table: Table, columns: Sequence[ColumnInfo], time: Names, series: Names) -> tuple[Names, Names]:
    """Find the time and the series columns, as far as they are not given: the fewest that tell the rows apart."""
    types = {column.name: column.type for column in columns if column.type != "number"}  # A number may be a date.
    free = [column for column in columns if column.name not in map(table.name_of, series)]
    clocks = [column.name for column in free if _may_hold_hours(table, column)]
    halves = [column.name for column in free if column.type == "category" and holds_halves(table, column.name)]
    choices = _time_choices(free, clocks, halves, time)
    if not choices:
        raise GradwireError(f"{table.path} has no column of dates. Set time to the column that orders its rows.")
    # The hours of a day are never series of their own.
    others = [column for column in columns if column.name not in clocks and column.type in ("number", "category")]
    ids = [one.name for one in others if one.type == "category" or _ID_WORDS & {*lowercase_words(one.name)}][:8]
    keys: list[Names] = [series] if series else [(), *combinations(ids, 1), *combinations(ids, 2)]
    shares = []
    for key, names in product(keys, choices):
        shares.append(_share_apart(table, names, key, types, unwraps=False))
        if shares[-1] > _APART:
            return names, key
    # Times with no year or no day may be one series that comes round again.
    for names in choices:
        if _share_apart(table, names, series, types, unwraps=True) > _APART:
            return names, series
    return choices[int(np.argmax(shares[: len(choices)]))], series

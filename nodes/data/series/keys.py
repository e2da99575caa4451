"""The columns that say when a row is, and to which series it belongs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..part_names import words_of
from ..steps import Coded
from ..tables import ColumnInfo, ColumnType, Table
from ..tables.dates import part_of_year
from .clock import DAY, HOUR, month_starts

JOINT = " › "

_HOUR_NAMES = {"hour", "hr", "h", "time", "hh"}
_COUNTER_NAMES = {"time", "t", "step", "period", "year", "week", "day", "index", "timestamp", "date", "month"}
_CALENDARS = ("year", "month", "day", "hour"), ("year", "quarter"), ("year", "week")
_ID_WORDS = {"id", "store", "item", "sku", "product", "station", "sensor", "series", "dept", "nbr"}


def _within(values: NDArray[Any], low: float, high: float) -> bool:
    return not ((values < low) | (values > high)).any()


def read_times(table: Table, names: Sequence[str], types: Mapping[str, ColumnType]) -> tuple[NDArray[Any], bool]:
    """Each row's time, NaN where it has none, and whether the times are dates.

    The columns are a date with an hour or a time of day; or year, month and on; or one number.
    """
    given = [table.type_of(table.name_of(name) or name, types) for name in names]
    # Months and hours written as 01, 02, … look like codes.
    dated = given[0] not in (("number", "category") if len(names) > 1 else ("number",))
    first = table.values(names[0], "date" if dated else "number")
    is_compact = _within(first, 1600_01_01, 2199_12_31) or (
        _within(first, 1900_01, 2099_12) and _within(first % 100, 1, 12)
    )
    if not dated and is_compact and "number" not in map(types.get, names):
        first, dated = table.values(names[0], "date"), True
    if len(names) == 1:
        return first, dated
    if dated and len(names) == 2:
        seconds = table.values(names[1], "date") if given[1] == "date" else table.values(names[1], "number") * HOUR
        if _within(seconds, 0, DAY):
            return first + seconds, True
    elif (
        not dated
        and len(names) <= 4
        and _within(first, 1600, 2199)
        and (start := _in_year(table, first, names[1])) is not None
    ):
        units = zip(names[2:], ((1, DAY), (0, HOUR)), strict=False)
        return start + sum((table.values(name, "number") - least) * unit for name, (least, unit) in units), True
    raise GradwireError(
        f"The columns {', '.join(names)} do not make a time. Choose a date; a date and an hour from 0 to 24 or a time "
        "of day; a year and a quarter or week; or year, month, day and hour."
    )


def _in_year(table: Table, years: NDArray[Any], name: str) -> NDArray[Any] | None:
    """When the month, quarter or week in this column begins."""
    cells, words = table.values(name, "category"), {*words_of(name)}
    places = np.array([part_of_year(label) for label in cells.labels])[cells.codes]
    unknown = 0 * (years + places)
    if np.isnan(unknown).mean() > 0.5:
        return None
    january = 12 * (np.nan_to_num(years, nan=1970) - 1970)
    if words & {"week", "wk"} and _within(places, 1, 53):
        fourth = month_starts(january.astype(np.int64)) // DAY + 3
        return np.asarray((fourth - (fourth + 3) % 7 + 7 * (places - 1)) * DAY + unknown)
    length = 3 if np.nanmax(places) <= 4 and not words & {"month", "mnth", "mo"} else 1
    months = np.nan_to_num(january + length * (places - 1)).astype(np.int64)
    return month_starts(months) + unknown if _within(places, 1, 12) else None


def series_of(table: Table, names: Sequence[str]) -> Coded:
    """Each row's series. The values of several columns are joined by JOINT."""
    joined = Coded(np.zeros(len(table.lines), np.int64), [""])
    for place, values in enumerate(table.values(name, "category") for name in names):
        pairs, codes = np.unique(joined.codes * len(values.labels) + values.codes, return_inverse=True)
        before, own = np.divmod(pairs, len(values.labels))
        joined = Coded(
            codes, [joined.labels[a] + JOINT * bool(place) + values.labels[b] for a, b in zip(before, own, strict=True)]
        )
    return joined


def guess_keys(
    table: Table, columns: Sequence[ColumnInfo], time: Sequence[str], series: Sequence[str]
) -> tuple[Sequence[str], Sequence[str]]:
    """The time columns and the series columns, as far as they are not given: the fewest that tell the rows apart."""
    types = {column.name: column.type for column in columns}
    named = {column.name.casefold(): column.name for column in columns if column.type in ("number", "category")}
    dates = [column.name for column in columns if column.type == "date"]
    hours = [name for name, kind in types.items() if kind != "text" and _HOUR_NAMES & {*words_of(name)}]
    calendars = [[named[name] for name in names if name in named] for names in _CALENDARS if names[1] in named]
    choices = [time] if time else [[name] for name in dates[:1]]
    if not time:
        choices += [[date, hour] for date in dates[:1] for hour in hours if hour != date]
        choices += [*calendars * ("year" in named), *([named[name]] for name in named if name in _COUNTER_NAMES)]
    if not choices:
        raise GradwireError(f"{table.path} has no column of dates. Set time to the column that orders its rows.")
    ids = [name for name in named.values() if types[name] == "category" or _ID_WORDS & {*words_of(name)}][:8]
    keys = [series] if series else [(), *combinations(ids, 1), *combinations(ids, 2)]
    for key, names in product(keys, choices):
        try:
            times = read_times(table, names, types)[0]
        except GradwireError:
            continue
        codes = series_of(table, key).codes
        apart = len(np.unique(times + 1j * codes, equal_nan=False)) > 0.95 * len(times) and np.isnan(times).mean() < 0.5
        if apart and {*key}.isdisjoint(names) and codes.max() < len(times) / 4:
            return names, key
    return choices[0], series

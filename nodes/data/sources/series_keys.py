"""Guessing which columns say when a row is, and to which series it belongs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np

from ....engine.errors import GradwireError
from ...runtime.files.part_names import lowercase_words
from ...runtime.series.keys import series_of
from ...runtime.tables.summaries import ColumnInfo
from ...runtime.tables.table import Table
from ...runtime.tables.times import read_times

_HOUR_NAMES = {"hour", "hr", "h", "time", "hh"}
_COUNTER_NAMES = {"time", "t", "step", "period", "year", "week", "day", "index", "timestamp", "date", "month"}
_CALENDARS = ("year", "month", "day", "hour"), ("year", "quarter"), ("year", "week")
_ID_WORDS = {"id", "store", "item", "sku", "product", "station", "sensor", "series", "dept", "nbr"}


def guess_keys(
    table: Table, columns: Sequence[ColumnInfo], time: Sequence[str], series: Sequence[str]
) -> tuple[Sequence[str], Sequence[str]]:
    """Find the time and the series columns, as far as they are not given: the fewest that tell the rows apart."""
    types = {column.name: column.type for column in columns}
    named = {column.name.casefold(): column.name for column in columns if column.type in ("number", "category")}
    dates = [column.name for column in columns if column.type == "date"]
    hours = [name for name, kind in types.items() if kind != "text" and _HOUR_NAMES & {*lowercase_words(name)}]
    calendars = [[named[name] for name in names if name in named] for names in _CALENDARS if names[1] in named]
    choices = [time] if time else [[name] for name in dates[:1]]
    if not time:
        choices += [[date, hour] for date in dates[:1] for hour in hours if hour != date]
        choices += calendars if "year" in named else []
        choices += [[named[name]] for name in named if name in _COUNTER_NAMES]
    if not choices:
        raise GradwireError(f"{table.path} has no column of dates. Set time to the column that orders its rows.")
    ids = [name for name in named.values() if types[name] == "category" or _ID_WORDS & {*lowercase_words(name)}][:8]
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

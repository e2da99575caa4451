"""When each row of a series is, and how far apart the rows lie."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..part_names import words_of
from ..schema import Clock
from ..tables import ColumnInfo, ColumnType, Table
from ..tables.dates import date_text

HOUR, DAY = 3600, 86400

_HOUR_NAMES = {"hour", "hr", "h", "time", "hh"}
_COUNTER_NAMES = {"time", "t", "step", "period", "year", "week", "day", "index", "timestamp"}
_CALENDAR_NAMES = ("year", "month", "day", "hour")


def _months(seconds: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64))


def _month_starts(months: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.asarray(months).astype("datetime64[M]").astype("datetime64[s]").astype(np.float64))


def _within(values: NDArray[Any], low: float, high: float) -> bool:
    return not ((values < low) | (values > high)).any()


def read_times(table: Table, names: Sequence[str], types: Mapping[str, ColumnType]) -> tuple[NDArray[Any], bool]:
    """Each row's time, NaN where it has none, and whether the times are dates.

    The columns are a date with an hour or a time of day; or year, month and on; or one number.
    """
    kinds: list[ColumnType] = [
        "number" if table.type_of(table.name_of(name) or name, types) == "number" else "date" for name in names
    ]
    first, *others = (table.values(name, kind) for name, kind in zip(names, kinds, strict=True))
    if kinds[0] == "number" and _within(first, 1600_01_01, 2199_12_31) and "number" not in map(types.get, names):
        first, kinds[0] = table.values(names[0], "date"), "date"
    if not others:
        return first, kinds[0] == "date"
    if kinds == ["date", "date"] and _within(others[0], 0, DAY):
        return first + others[0], True
    if kinds == ["date", "number"] and _within(others[0], 0, 24):
        return first + others[0] * HOUR, True
    if "date" not in kinds and len(names) <= 4 and _within(first, 1600, 2199) and _within(others[0], 1, 12):
        months = np.nan_to_num(12 * (first - 1970) + others[0] - 1).astype(np.int64)
        rest = sum(
            (part - start) * unit for part, (start, unit) in zip(others[1:], ((1, DAY), (0, HOUR)), strict=False)
        )
        return _month_starts(months) + rest + 0 * (first + others[0]), True
    raise GradwireError(
        f"The columns {', '.join(names)} do not make a time. "
        "Choose a date, a date and then an hour from 0 to 24 or a time of day, or year, month, day and hour."
    )


def guess_clock(times: NDArray[Any], series: NDArray[Any], dated: bool) -> Clock:
    """By the commonest distance between neighbours."""
    order = np.lexsort((times, series))
    same = np.diff(series[order]) == 0

    def usual(ticks: NDArray[Any]) -> float:
        gaps = np.diff(ticks[order])[same]
        gaps = gaps[gaps > 0]
        if not gaps.size:
            raise GradwireError("No series has rows at two different times. Choose other columns for time and series.")
        found, counts = np.unique(gaps.round(9), return_counts=True)
        return float(found[counts.argmax()]) or float(gaps.min())

    step = usual(times)
    if not dated:
        return Clock(unit="numbers", step=step)
    if (step >= 28 * DAY and step % (7 * DAY) != 0) or (step >= 28 * DAY and len(np.unique(times // DAY % 7)) > 1):
        return Clock(unit="months", step=usual(_months(times)))
    days = times.astype("datetime64[s]").astype("datetime64[D]")
    if step == DAY and np.ptp(times) > 14 * DAY and np.is_busday(days).all():
        return Clock(unit="weekdays", step=1)
    return Clock(unit="seconds", step=step)


def ticks_of(clock: Clock, times: NDArray[Any]) -> NDArray[Any]:
    """Times in steps."""
    if clock.unit == "months":
        times = _months(times)
    elif clock.unit == "weekdays":
        times = np.busday_count(np.datetime64(0, "D"), times.astype("datetime64[s]").astype("datetime64[D]"))
    return np.asarray(times / clock.step)


def times_from(clock: Clock, origins: NDArray[Any], steps: NDArray[Any]) -> NDArray[Any]:
    """The times that lie some steps after others."""
    if clock.unit == "weekdays":
        days = origins.astype("datetime64[s]").astype("datetime64[D]")
        return np.asarray(origins + (np.busday_offset(days, steps, roll="forward") - days).astype(np.int64) * DAY)
    if clock.unit != "months":
        return np.asarray(origins + steps * clock.step)
    months = _months(origins)
    later = months + np.rint(steps * clock.step).astype(np.int64)
    last_day = _month_starts(later + 1) - DAY + origins % DAY
    same_day = np.minimum(_month_starts(later) + origins - _month_starts(months), last_day)
    return np.asarray(np.where(_months(origins + DAY) > months, last_day, same_day))


def seconds_apart(clock: Clock) -> float | None:
    return {"seconds": clock.step, "weekdays": DAY, "months": clock.step * 30.44 * DAY}.get(clock.unit)


def seasons(clock: Clock) -> list[int]:
    """In steps, the lengths after which a series may repeat itself. The first suits a horizon."""
    if clock.unit == "seconds":
        lengths = [DAY / clock.step, 7 * DAY / clock.step, 52 * (clock.step == 7 * DAY)]
        lengths = [HOUR / clock.step, *lengths] if clock.step < 900 else lengths
    else:
        lengths = {"weekdays": [5.0], "months": [12 / clock.step]}.get(clock.unit, [])
    return [int(length) for length in lengths if length > 1 and float(length).is_integer()]


def step_text(clock: Clock, steps: int = 1) -> str:
    count, unit = clock.step * steps, {"numbers": "", "seconds": "second"}.get(clock.unit, clock.unit[:-1])
    if clock.unit == "seconds":
        sizes = {"week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}
        unit = next((name for name, size in sizes.items() if count % size == 0), "second")
        count /= sizes[unit]
    return f"{count:g} {unit}{'s' * (count != 1 and bool(unit))}".strip()


def time_text(clock: Clock, time: float) -> str:
    if clock.unit == "numbers":
        return f"{time:.12g}"
    within_day = clock.unit == "seconds" and clock.step % DAY
    return (str(np.datetime64(round(time), "s")) if within_day else date_text(time)).replace("T", " ")


def guess_keys(
    table: Table, columns: Sequence[ColumnInfo], time: Sequence[str], series: str
) -> tuple[Sequence[str], str]:
    """The time columns and the series column, as far as they are not given: the fewest that tell the rows apart."""
    types = {column.name: column.type for column in columns}
    named = {column.name.casefold(): column.name for column in columns if column.type == "number"}
    dates = [column.name for column in columns if column.type == "date"]
    hours = [name for name, kind in types.items() if kind in ("number", "date") and _HOUR_NAMES & {*words_of(name)}]
    calendar = [named[name] for name in _CALENDAR_NAMES if name in named]
    choices = [time] if time else [[name] for name in dates[:1]]
    if not time:
        choices += [[date, hour] for date in dates[:1] for hour in hours if hour != date]
        choices += [calendar] * (len(calendar) > 1) + [[named[name]] for name in named if name in _COUNTER_NAMES]
    if not choices:
        raise GradwireError(f"{table.path} has no column of dates. Set time to the column that orders its rows.")
    ids = [column.name for column in columns if column.type == "category" or "id" in words_of(column.name)]
    ids += [name for name in named.values() if name.casefold() in ("store", "item", "station", "sensor", "series")]
    for names, key in [*product(choices, [series]), *product(choices, [] if series else ids)]:
        try:
            times = read_times(table, names, types)[0]
        except GradwireError:
            continue
        codes = table.values(key, "category").codes if key else np.zeros(len(times))
        if key not in names and len(np.unique(times + 1j * codes)) > 0.95 * len(times):
            return names, key
    return choices[0], series

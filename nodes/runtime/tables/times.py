"""Reading each row's time from one column or several, such as year, month and day."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..columns import ColumnType
from ..files.part_names import lowercase_words
from ..parsing.date_guesses import latest_year_for
from ..parsing.dates import DAY, LEAP_YEAR, are_times_of_day, midnights, month_starts, months_of, part_of_year
from ..parsing.time_names import TimePart, time_parts
from .table import Table
from .times_of_day import holds_halves, in_halves, read_time_of_day

CALENDAR: tuple[TimePart, ...] = ("year", "month", "day", "hour", "minute", "second")
"""What columns hold in their order, unless their names say otherwise."""
AFTER_A_DATE: tuple[TimePart, ...] = ("date", *CALENDAR[3:])
_IN_ORDER = 0.95
_LEAP_DAY = midnights(np.array(LEAP_YEAR), np.array(2), np.array(29))


def _within(values: NDArray[Any], low: float, high: float) -> bool:
    return not ((values < low) | (values > high)).any()


def _is_compact(numbers: NDArray[Any], rules: int) -> bool:
    """Whether numbers are dates such as 202403 or 20240314, or those with an hour, a minute and a second too."""
    are_months = _within(numbers, 1900_01, 2099_12) and _within(numbers % 100, 1, 12)
    if are_months or _within(numbers, 1600_01_01, 2199_12_31):
        return True
    for unit in (10**2, 10**4, 10**6) if rules > 1 else ():
        if _within(numbers, 1900_01_01 * unit, 2100_01_01 * unit):
            days = numbers[~np.isnan(numbers)] // unit
            is_day = ~np.isnan(midnights(days // 10_000, days // 100 % 100, days % 100))
            return bool(is_day.all()) and _within(numbers % unit // (unit // 100), 0, 24)
    return False


def _as_time(table: Table, name: str, types: Mapping[str, ColumnType], is_alone: bool) -> tuple[NDArray[Any], bool]:
    """Read a column that may hold whole dates, and say whether it does."""
    given = table.type_of(table.name_of(name) or name, types)
    # Months and hours written as 01, 02, … look like codes.
    if given != "number" and (is_alone or given != "category"):
        return table.values(name, "date"), True
    if given == "category" and not any(label[:1].isdecimal() for label in table.values(name, given).labels):
        return np.full(len(table.lines), np.nan), False  # Such as the names of months.
    numbers = table.values(name, "number")
    if _is_compact(numbers, table.rules) and types.get(name) != "number":
        return table.values(name, "date"), True
    return numbers, False


def _is_clock(times: NDArray[Any]) -> bool:
    known = times[~np.isnan(times)]
    return bool(len(known)) and are_times_of_day(known.min(), known.max())


def _columns_by_part(table: Table, names: Sequence[str], types: Mapping[str, ColumnType]) -> dict[TimePart, str]:
    """Say which column holds each part of the time. It is empty if they make none."""
    if table.rules > 1 and len(names) > 2 and holds_halves(table, names[-1]):
        columns = _columns_by_part(table, names[:-1], types)
        return {**columns, "half": names[-1]} if "hour" in columns else {}
    named = time_parts(names)
    first, is_dated = _as_time(table, names[0], types, is_alone=False)
    if table.rules > 1 and len(names) == 2 and (not is_dated or _is_clock(first)):
        is_date = table.type_of(table.name_of(names[1]) or names[1], types) == "date"
        if is_date and not _is_clock(table.values(names[1], "date")):
            return {"date": names[1], "hour": names[0]}
    parts: Sequence[TimePart]
    if is_dated:
        parts = AFTER_A_DATE
    elif table.rules > 1 and None not in named and len(set(named)) == len(names) and "date" not in named:
        parts = [part for part in named if part]
    elif _within(first, 1600, 2199) and not np.isnan(first).all():
        parts = CALENDAR
    else:
        parts = CALENDAR[1:] if _within(first, 1, 12) and len(names) > 2 else ()
    return dict(zip(parts, names, strict=False)) if len(names) <= len(parts) else {}


def _in_year(table: Table, years: NDArray[Any], name: str, has_days: bool) -> NDArray[Any] | None:
    """When the month, quarter or week in this column begins."""
    cells, words = table.values(name, "category"), {*lowercase_words(name)}
    places = np.array([part_of_year(label) for label in cells.labels])[cells.codes]
    unknown = 0 * (years + places)
    if np.isnan(unknown).mean() > 0.5:
        return None
    january = 12 * (np.nan_to_num(years, nan=1970) - 1970)
    if words & {"week", "wk"} and _within(places, 1, 53):
        fourth = month_starts(january.astype(np.int64)) // DAY + 3
        return np.asarray((fourth - (fourth + 3) % 7 + 7 * (places - 1)) * DAY + unknown)
    is_month = words & {"month", "mnth", "mo"} or has_days
    length = 3 if np.nanmax(places) <= 4 and not is_month else 1
    months = np.nan_to_num(january + length * (places - 1)).astype(np.int64)
    return month_starts(months) + unknown if _within(places, 1, 12) else None


def _years(table: Table, name: str | None) -> NDArray[Any] | None:
    if name is None:
        return np.full(len(table.lines), float(LEAP_YEAR))
    years: NDArray[Any] = table.values(name, "number")
    known = years[~np.isnan(years)]
    if len(known) and _within(known, 0, 99):
        latest = table.latest_year or latest_year_for(name, known)
        return np.asarray(latest - (latest - years) % 100)
    return years if _within(years, 1600, 2199) else None


def _days(table: Table, columns: Mapping[TimePart, str], types: Mapping[str, ColumnType]) -> NDArray[Any] | None:
    """Read the midnight at which each row's day begins. None if the columns make no day."""
    if "date" in columns:
        return _as_time(table, columns["date"], types, is_alone=False)[0]
    years = _years(table, columns.get("year"))
    period = columns.get("month") or columns.get("week") or columns.get("quarter")
    day = columns.get("day") or columns.get("ordinal")
    if years is None or not (period or day) or not (day or "year" in columns):
        return None
    start: NDArray[Any] | None = midnights(years, np.array(1), np.array(1))
    if period and "ordinal" not in columns:
        start = _in_year(table, years, period, has_days=bool(day) and table.rules > 1)
    if start is None or day is None:
        return start
    return np.asarray(start + (table.values(columns.get("ordinal") or day, "number") - 1) * DAY)


def _combined(table: Table, columns: Mapping[TimePart, str], types: Mapping[str, ColumnType]) -> NDArray[Any] | None:
    times = _days(table, columns, types) if columns else None
    if times is None:
        return None
    if hour := columns.get("hour"):
        seconds = read_time_of_day(table, hour, table.type_of(table.name_of(hour) or hour, types))
        if seconds is None:
            return None
        times = times + (in_halves(table, columns["half"], seconds) if "half" in columns else seconds)
    units: dict[TimePart, int] = {"minute": 60, "second": 1}
    for part, unit in units.items():
        if part in columns:
            counts = table.values(columns[part], "number")
            if not _within(counts, 0, 60):
                return None
            times = times + counts * unit
    return times


def _laps(times: NDArray[Any], series: NDArray[Any], period: float) -> NDArray[Any]:
    """Count how often each series has restarted its year or day, as its rows' order shows. If it has none, never."""
    timed = np.flatnonzero(~np.isnan(times))
    order = timed[np.argsort(series[timed], kind="stable")]
    opens = np.diff(series[order], prepend=series[order[:1]] - 1) != 0
    steps = np.where(opens, 0, np.diff(times[order], prepend=0))
    turns = -np.rint(steps / period)
    steps = (steps + turns * period)[steps != 0]
    laps = np.zeros(len(times))
    if len(steps) and max(np.mean(steps > 0), np.mean(steps < 0)) >= _IN_ORDER:
        counts = np.cumsum(turns)
        counts -= counts[opens][np.cumsum(opens) - 1]
        laps[order] = counts - counts.min()
    return laps


def _with_years(times: NDArray[Any], series: NDArray[Any], counts_days: bool) -> NDArray[Any]:
    """Move times from the leap year in which they were read to years that follow each other, and have their days."""
    laps, known = _laps(times, series, 366 * DAY), np.nan_to_num(times)
    leaps = known // DAY * DAY == _LEAP_DAY + (306 * DAY if counts_days else 0)
    years = laps + (LEAP_YEAR + (-laps[leaps][0]) % 4 if leaps.any() else LEAP_YEAR + 1)
    months = np.full(len(times), 12 * (LEAP_YEAR - 1970)) if counts_days else months_of(known)
    later = months + (12 * (years - LEAP_YEAR)).astype(np.int64)
    return np.asarray(times - month_starts(months) + month_starts(later))


def lacks_year(table: Table, names: Sequence[str], types: Mapping[str, ColumnType]) -> bool:
    """Whether the times in these columns, which have been read, have no year and so no weekday."""
    if len(names) == 1:
        return table.lacks_year(names[0])
    columns = _columns_by_part(table, names, types)
    return table.lacks_year(columns["date"]) if "date" in columns else "year" not in columns


def read_times(
    table: Table, names: Sequence[str], types: Mapping[str, ColumnType], series: NDArray[Any] | None = None
) -> tuple[NDArray[Any], bool]:
    """Read each row's time, with NaN where it has none, and say whether the times are dates.

    The columns are a date, perhaps with an hour and a minute; or year, month and on; or one number. Given a code for
    each row's `series`, times with no year or no day continue into the next where they restart.
    """
    columns: dict[TimePart, str] = {}
    if len(names) == 1:
        times, is_dated = _as_time(table, names[0], types, is_alone=True)
        if not is_dated:
            return times, False
    else:
        columns = _columns_by_part(table, names, types)
        if (combined := _combined(table, columns, types)) is None:
            raise GradwireError(
                f"The columns {', '.join(names)} cannot be combined into a time. "
                "Choose a date; a date and an hour from 0 to 24 or a time of day; a year and a quarter or week; or "
                "year, month, day, hour and minute. A column of AM and PM comes last."
            )
        times = combined
    if series is None or table.rules == 1 or np.isnan(times).all():
        return times, True
    if lacks_year(table, names, types):
        counts_days = bool(columns) and ("ordinal" in columns or columns.keys().isdisjoint(("date", "month")))
        return _with_years(times, series, counts_days), True
    return (times + DAY * _laps(times, series, DAY) if _is_clock(times) else times), True

"""What a column of dates shows as a whole, and no single one can: the order of day and month, the century, the zone."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .cells import Cells
from .dates import DAY, HOUR, Order, WrittenDates, months_of, split_dates

DOTTED_CLOCK = "%H.%M.%S"
UNIX_SECONDS = 6e8, 2.5e9
"""Numbers in this range may be the seconds since 1970 of a time from 1989 to 2049."""

_ORDERS: tuple[Order, Order] = "day_first", "month_first"
_MIN_STEPS, _MIN_FILLED = 4, 0.5
_NEAR_FUTURE, _WIDEST_GAP = 10, 3
"""In years."""
_LOOKS_BACK = re.compile(r"birth|born|dob\b|geburt|naissance|nacimiento", re.IGNORECASE)
_LOOKS_AHEAD = re.compile(r"due|matur|expir|until|deadline|(?<![a-z])end|valid|retire", re.IGNORECASE)
_DOTTED = re.compile(r"\d\d?\.\d\d\.\d\d", re.ASCII)
_DOTTED_DAY = re.compile(r"(\d\d?)\.(\d\d?)\.(\d{4}|\d\d)( \d\d?:\d\d(:\d\d)?)?", re.ASCII)
_NAMES_A_CLOCK = re.compile(r"time|clock|hour|zeit|uhr|heure|hora|(?<![a-z])ora|tid|aika|klo", re.IGNORECASE)
_NAMES_A_DAY = re.compile(r"dat|day|fecha|stamp", re.IGNORECASE)


def shown_order(written: WrittenDates) -> Order | Literal["unsettled"] | None:
    """Tell from the numbers themselves whether the day or the month comes first. None if it does not matter."""
    firsts, others, years = (parts[written.may_swap] for parts in (written.days, written.months, written.years))
    # Over several years, a number that is always 1 is the first of the month, and not January.
    numbers = np.union1d(firsts, others)
    if len(np.unique(years)) > 1 and len(numbers) >= 4 and numbers.max() <= 12:
        if (firsts == 1).all():
            return "day_first"
        if (others == 1).all():
            return "month_first"
    day_first, month_first = int((firsts > 12).sum()), int((others > 12).sum())
    if day_first == month_first:
        return "unsettled" if (firsts != others).any() else None
    return "day_first" if day_first > month_first else "month_first"


def filled_share(ticks: NDArray[Any]) -> float:
    """Measure the fraction of the steps between the first time and the last that have one, at the most common step."""
    distinct = np.unique(ticks[~np.isnan(ticks)])
    if len(distinct) < _MIN_STEPS:
        return 0.0
    gaps, counts = np.unique(np.diff(distinct).round(3), return_counts=True)
    step = max(float(gaps[counts.argmax()]), 1e-3)
    filled = (len(distinct) - 1) * step / (distinct[-1] - distinct[0])
    return float(min(filled, 1 / filled))


def regularity(seconds: NDArray[np.float64], by_months: bool) -> float:
    """Measure from 0 to 1 how well some times make a series, which may step by months only if `by_months` is set."""
    known = np.unique(seconds[~np.isnan(seconds)])
    months = months_of(known)
    if by_months and len(np.unique(months)) == len(known):
        return max(filled_share(known), filled_share(months.astype(np.float64)))
    return filled_share(known) if by_months or len(known) < 2 or np.median(np.diff(known)) < 28 * DAY else 0.0


def is_more_regular(share: float, other: float) -> bool:
    """Whether a reading with this `share` of regularity is a series, and is clearly better than another."""
    return share >= max(_MIN_FILLED, 1.5 * other)


def regular_order(written: WrittenDates, has_hours: bool) -> Order | None:
    """Find the order of day and month in which the dates are a regular series, if they are in one alone.

    With `has_hours`, another column has the time of day, so the series does not step by months.
    """
    shares = [regularity(written.on_their_clocks(order), by_months=not has_hours) for order in _ORDERS]
    return _ORDERS[int(np.argmax(shares))] if is_more_regular(max(shares), min(shares)) else None


def latest_year_for(name: str, short_years: NDArray[Any]) -> int:
    """Choose the latest year that two digits stand for, so that a column's years stay together.

    `short_years` come in the order of the rows. They lie in the past, unless they reach only a little beyond this year
    or the column's name looks ahead.
    """
    today, years = date.today().year, np.unique(short_years).astype(int)
    gaps = np.diff(years, append=years[0] + 100)
    limit = today + _NEAR_FUTURE
    if _LOOKS_BACK.search(name):
        limit = today
    elif _LOOKS_AHEAD.search(name):
        limit = today + 60
    if gaps.max() == 1:  # Every year occurs, so only the order of the rows can tell where they end.
        steps = np.diff(short_years) % 100
        return limit - (limit - int(short_years[-1])) % 100 if (steps <= 1).all() else today
    widest = int(gaps.argmax())
    last = limit - (limit - int(years[widest])) % 100
    first = last - 100 + int(gaps[widest])
    if first < limit - 99 and np.sort(gaps)[-2] > _WIDEST_GAP:  # Scattered years need not stay together.
        return limit
    # New rows may be a little earlier or later than these, so the century turns amid the unused years.
    return max(last + int(gaps[widest]) // 2, min(today, first + 99))


def usual_zone(seconds: NDArray[np.float64], offsets: NDArray[np.float64]) -> tuple[float, float | None]:
    """Choose the offset on whose clock times are counted, and find their time of day if they all have the same."""
    found, counts = np.unique(offsets, return_counts=True)
    times = np.unique(seconds[~np.isnan(seconds)] % DAY)
    is_daily = len(times) == 1 and len(seconds) >= _MIN_STEPS and np.ptp(found) <= HOUR
    return float(found[counts.argmax()]), float(times[0]) if is_daily else None


def in_zone(
    seconds: NDArray[np.float64], offsets: NDArray[np.float64], offset: float, time_of_day: float | None
) -> NDArray[np.float64]:
    """Convert times on their own clocks to that of one offset. Those that have none are on that clock already.

    Rows that are all at one `time_of_day` stand for whole days, which summer time must not move.
    """
    converted = seconds + np.nan_to_num(offset - offsets)
    if time_of_day is None:
        return converted
    beyond = (converted - time_of_day + DAY / 2) % DAY - DAY / 2
    return np.where(np.abs(beyond) == HOUR, converted - beyond, converted)


def counts_milliseconds(cells: Cells) -> bool:
    """Whether cells are whole seconds since 1989, or whole days, in milliseconds since 1970, as pandas writes JSON."""
    filled = cells.filter(cells.filled())
    if not len(filled) or not filled.matches(r"^(-?[1-9]\d{4,9}000|0)$").all():
        return False
    seconds = np.array(filled.tolist(), np.float64) / 1000
    earliest, latest = UNIX_SECONDS
    are_days = len(np.unique(seconds)) > 2 and not (seconds % DAY).any()
    return are_days or bool(seconds.min() >= earliest and seconds.max() < latest and (seconds % 1000).any())


def dotted_month_first(texts: Sequence[str]) -> str:
    """Return the format of dates such as 03.25.2024, if their numbers show that the month comes first."""
    found = [match for text in texts if (match := _DOTTED_DAY.fullmatch(text))]
    if len(found) <= len(texts) / 2 or sum(int(one[2]) > 12 for one in found) <= sum(int(one[1]) > 12 for one in found):
        return ""
    return ("%m.%d.%Y" if len(found[0][3]) == 4 else "%m.%d.%y") + ("", " %H:%M", " %H:%M:%S")[found[0][0].count(":")]


def is_dotted_clock(name: str, texts: Sequence[str]) -> bool:
    """Whether texts such as 10.05.00 are times of day, and not days."""
    dotted = [text for text in texts if _DOTTED.fullmatch(text)]
    if len(dotted) <= len(texts) / 2:
        return False
    formats = ("%d.%m.%y",) if _NAMES_A_CLOCK.search(name) else ("%d.%m.%y", "%m.%d.%y")
    readings = (split_dates(dotted, date_format=date_format) for date_format in formats)
    days = max(int((~np.isnan(one.on_their_clocks("day_first")) & ~one.has_no_day).sum()) for one in readings)
    clocks = sum(int(text[:-6]) <= 24 and int(text[-5:-3]) < 60 and int(text[-2:]) < 60 for text in dotted)
    if clocks == days:
        return bool(_NAMES_A_CLOCK.search(name)) and not _NAMES_A_DAY.search(name) and _varies_by_second(dotted)
    return clocks > days


def _varies_by_second(dotted: Sequence[str]) -> bool:
    """A column named time may hold days too. Their last number is the year, which seldom changes."""
    return len({text[-2:] for text in dotted}) > len(dotted) / 2


def with_year_first(written: WrittenDates) -> WrittenDates:
    """Read dates such as 24-03-25 as year, month and day."""
    turns = written.may_swap & written.has_short_year
    years, days = np.where(turns, written.days, written.years), np.where(turns, written.years, written.days)
    return replace(written, years=years, days=days, may_swap=written.may_swap & ~turns)


def is_year_first(written: WrittenDates) -> bool:
    """Whether dates such as 24-03-25 are a regular series only if the year comes first."""
    if not (written.may_swap & written.has_short_year).all():
        return False
    seconds = with_year_first(written).on_their_clocks("day_first")
    if np.isnan(seconds).any() or len(np.unique(seconds)) <= 12:
        return False
    usual = max(regularity(written.on_their_clocks(order), by_months=True) for order in _ORDERS)
    return is_more_regular(filled_share(seconds), usual)

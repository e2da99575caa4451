"""Dates and times, as seconds since 1970 on the clock of some zone."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import date_forms
from .date_forms import MONTHS, Forms

Order = Literal["day_first", "month_first"]

HOUR, DAY = 3600, 86400
USUAL_LATEST_YEAR = 2068
"""The latest year that two digits stand for, by the POSIX rule."""
LEAP_YEAR = 2000
"""The year of a date that has none."""

_SERIAL_EPOCH = 25569
_NO_DATE = re.compile(r"\D*|[-+]?\d*[.,]?\d*|[^\d -]*\d+")
"""Words, numbers and numbered names, which need not be tried against every form."""
_WORD = re.compile(r"[^\W\d_]{3,}")
_LONGEST = 100
_SPAN = re.compile(r"(.{8,}:\d\d) - .{8,}:\d\d")
_NAME_AFTER_OFFSET = re.compile(r"(?:(?<=[+-]\d{4})|(?<=[+-]\d\d:\d\d)|(?<=Z)) ?(?:\([^()]+\)|\[[^\[\]]+\])$")
"""JavaScript, Java and mail programs add the zone's name in brackets."""


class _Parts(NamedTuple):
    """One date as it is written. The year is NaN if the text is not a date."""

    year: float = math.nan
    month: int = 1
    day: int = 1
    time: float = 0.0
    offset: float = math.nan
    has_short_year: bool = False
    has_no_year: bool = False
    has_no_day: bool = False
    may_swap: bool = False


def month_starts(months: NDArray[Any]) -> NDArray[Any]:
    """Convert months since 1970 to the seconds at which they begin."""
    return np.asarray(np.asarray(months).astype("datetime64[M]").astype("datetime64[s]").astype(np.float64))


def months_of(seconds: NDArray[Any]) -> NDArray[Any]:
    """Convert seconds since 1970 to whole months since then."""
    return np.asarray(seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64))


def midnights(years: NDArray[Any], months: NDArray[Any], days: NDArray[Any]) -> NDArray[np.float64]:
    """Return the seconds at which days begin, with NaN for those that the calendar lacks."""
    is_known = (years >= 1) & (years <= 9999) & (months >= 1) & (months <= 12) & (days >= 1)
    count = np.where(is_known, 12 * (years - 1970) + months - 1, 0).astype(np.int64)
    seconds = month_starts(count) + (days - 1) * DAY
    return np.where(is_known & (seconds < month_starts(count + 1)), seconds, np.nan)


@dataclass(frozen=True)
class WrittenDates:
    """Texts taken apart as dates, before day and month, the century and the zone are settled."""

    years: NDArray[np.float64]
    """NaN where there is no date."""
    months: NDArray[np.float64]
    days: NDArray[np.float64]
    times: NDArray[np.float64]
    """Seconds since midnight."""
    offsets: NDArray[np.float64]
    """Seconds ahead of UTC, or NaN."""
    has_short_year: NDArray[np.bool_]
    has_no_year: NDArray[np.bool_]
    has_no_day: NDArray[np.bool_]
    """The mere times of day, which count as on 1 January 1970."""
    may_swap: NDArray[np.bool_]
    """Where day and month may be the other way round. They are taken as day first."""

    def on_their_clocks(self, order: Order, latest_year: int = USUAL_LATEST_YEAR) -> NDArray[np.float64]:
        """Return the seconds since 1970 as each one's own clock shows them, with NaN where there is no date."""
        years = np.where(self.has_short_year, latest_year - (latest_year - self.years) % 100, self.years)
        months, days = self.months, self.days
        if order == "month_first":
            months, days = np.where(self.may_swap, days, months), np.where(self.may_swap, months, days)
        return midnights(years, months, days) + self.times


def _offset(zone: str) -> float:
    if zone.lower() in date_forms.ZONES:
        return date_forms.ZONES[zone.lower()] * HOUR
    digits = re.sub(r"\D", "", zone)
    hours, minutes = (digits, "0") if len(digits) <= 2 else (digits[:-2], digits[-2:])
    seconds = int(hours) * HOUR + int(minutes) * 60
    return -seconds if "-" in zone else seconds


def _counted_seconds(groups: Mapping[str, str]) -> float | None:
    """Read a count of days or seconds, if that is how the date is written."""
    if "serial" in groups:
        return round((float(groups["serial"].replace(",", ".")) - _SERIAL_EPOCH) * DAY)
    if "unix_ms" in groups:
        return float(groups["unix_ms"]) / 1000
    return float(groups["unix"]) if "unix" in groups else None


def _time_of_day(groups: Mapping[str, str]) -> float:
    hour, minute = int(groups.get("hour") or 0), int(groups.get("minute") or 0)
    if half := groups.get("half"):
        hour = hour % 12 + (12 if half in "pP" else 0)
    if hour > 24 or minute > 59:
        return math.nan
    second = float((groups.get("second") or "0").replace(",", "."))
    if "fraction" in groups:
        second += float(f"0.{groups['fraction']}")
    return hour * HOUR + minute * 60 + second


def _parts(groups: Mapping[str, str]) -> _Parts:
    if (seconds := _counted_seconds(groups)) is not None:
        return _Parts(1970, time=seconds)
    written_year, time = groups.get("year"), _time_of_day(groups)
    offset = _offset(groups["zone"]) if groups.get("zone") else math.nan
    day, month = (
        int(groups.get("day") or groups.get("first") or 1),
        int(groups.get("month") or groups.get("other") or 1),
    )
    if "name" in groups:
        month = MONTHS.index(groups["name"].lower()) + 1
    elif "quarter" in groups:
        month = 3 * int(groups["quarter"]) - 2
    elif "ordinal" in groups:
        time += (int(groups["ordinal"]) - 1) * DAY if 1 <= int(groups["ordinal"]) <= 366 else math.nan
    if not written_year:
        if groups.keys().isdisjoint(("day", "first", "month", "name", "ordinal")):
            return _Parts(1970, time=time, offset=offset, has_no_day=True)
        return _Parts(LEAP_YEAR, month, day, time, offset, has_no_year=True, may_swap="first" in groups)
    year = int(written_year)
    if "week" in groups:
        try:
            year, month, day = date.fromisocalendar(year, int(groups["week"]), 1).timetuple()[:3]
        except ValueError:
            return _Parts()
    return _Parts(year, month, day, time, offset, has_short_year=len(written_year) == 2, may_swap="first" in groups)


def _match(text: str, forms: Forms) -> re.Match[str] | None:
    for form in forms:
        if found := date_forms.compiled(form).fullmatch(text):
            return found
    return None


def _in_english(text: str) -> str:
    return _WORD.sub(lambda word: date_forms.FOREIGN_MONTHS.get(word[0].lower(), word[0]), text.replace(" de ", " "))


def _usual_match(text: str, rules: int) -> re.Match[str] | None:
    if rules == 1:
        return _match(text, date_forms.FORMS_OF_EDITION_1)
    if found := _match(text, date_forms.FORMS):
        return found
    span = _SPAN.fullmatch(text)  # A period counts as its start.
    plainer = _in_english(" ".join(_NAME_AFTER_OFFSET.sub("", span[1] if span else text).split()))
    return None if plainer == text else _match(plainer, date_forms.FORMS)


def _usual_parts(text: str, rules: int) -> _Parts:
    found = _match(text, date_forms.DIGITS_OF_EDITION_1 if rules == 1 else date_forms.DIGITS) or _usual_match(
        text, rules
    )
    return _parts(found.groupdict("")) if found else _Parts()


def _formatted_parts(text: str, date_format: str, digits: int, rules: int) -> _Parts:
    # A spreadsheet drops the zeros in front of what it takes for a number.
    padded = text.zfill(digits) if text.isdecimal() else text
    if found := date_forms.form_of(date_format).fullmatch(padded):
        return _parts(found.groupdict(""))
    # What can be read in one way alone needs no format, such as a date that a program hands over.
    parts = _usual_parts(text, rules) if looks_like_date(text) else _Parts()
    return _Parts() if parts.may_swap or parts.has_short_year else parts


def split_dates(texts: Iterable[str], rules: int = 2, date_format: str = "") -> WrittenDates:
    """Take texts apart by a format or, without one, by the usual forms of this edition of the `rules`."""
    if date_format:
        digits = date_forms.digits_in(date_format)
        parts = [_formatted_parts(text, date_format, digits, rules) for text in texts]
    else:
        parts = [_usual_parts(text, rules) for text in texts]
    years, months, days, times, offsets, *flags = np.array(parts, np.float64).reshape(-1, len(_Parts._fields)).T
    return WrittenDates(years, months, days, times, offsets, *(flag > 0 for flag in flags))


def looks_like_date(text: str, rules: int = 2) -> bool:
    """Whether a text has the form of a date or a time. Digits alone do not."""
    return len(text) < _LONGEST and not _NO_DATE.fullmatch(text) and _usual_match(text, rules) is not None


def may_be_serials(name: str, values: NDArray[np.float64]) -> bool:
    """Whether a column of numbers may be dates between 1990 and 2050 that have lost their format."""
    named = re.search("date|day|time|datum|fecha", name, re.IGNORECASE)
    return bool(named and not ((values < 32874) | (values > 54789)).any() and not np.isnan(values).all())


def part_of_year(text: str) -> float:
    """Read the number in Q3, 03 or March. NaN if there is none."""
    if found := re.fullmatch(r"[qwm]?(\d\d?)", text, re.IGNORECASE | re.ASCII):
        return int(found[1])
    found = re.fullmatch(date_forms.MONTH_NAME, text, re.IGNORECASE | re.ASCII)
    return MONTHS.index(found["name"].lower()) + 1 if found else math.nan


def are_times_of_day(earliest: float, latest: float) -> bool:
    """Whether the values of a column of dates, which lie between these, are mere times of day.

    Where the clocks change, an offset moves some an hour into the day before or after.
    """
    return earliest >= -HOUR and 0 < latest <= DAY + HOUR


def clock_text(seconds: float) -> str:
    """Write seconds since midnight as a time of day."""
    minutes, second = divmod(round(seconds if 0 <= seconds <= DAY else seconds % DAY), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def date_text(seconds: float) -> str:
    """Write seconds since 1970 in ISO form, without a time of midnight or the date of a mere time."""
    return str(np.datetime64(round(seconds), "s")).removesuffix("T00:00:00").removeprefix("1970-01-01T")


def offset_text(seconds: float) -> str:
    """Write a zone's offset from UTC, as in +02:00."""
    return f"{'-' if seconds < 0 else '+'}{clock_text(abs(seconds))[:5]}"

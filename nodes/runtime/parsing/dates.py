"""Dates and times, as seconds since 1970. A time zone is passed over: the clock's time is what people live by."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Order = Literal["day_first", "month_first"]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|[+-]\d\d:?(?:\d\d)?)?)?"
)
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE | re.ASCII)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>0\d|1[0-2])\.(?P<year>\d\d)",
        r"(?P<first>\d\d?)([-/])(?P<other>\d\d?)\2(?P<year>\d{4}|\d\d)",
        rf"(?P<day>\d\d?)\.?[- ]{_NAME}[- ](?P<year>\d{{4}}|\d\d)",
        rf"{_NAME} (?P<day>\d\d?),? (?P<year>\d{{4}})",
    )
] + [
    re.compile(form, re.IGNORECASE | re.ASCII)
    for form in (
        r"(?P<year>(?:1[6-9]|2[01])\d\d)[-/m](?P<month>0[1-9]|1[0-2])",
        r"(?P<month>0?[1-9]|1[0-2])/(?P<year>(?:1[6-9]|2[01])\d\d)",
        rf"{_NAME}[- ](?P<year>\d{{4}})",
        rf"{_NAME}-(?P<year>\d\d)",
        r"(?P<year>\d{4})-?w(?P<week>\d\d)",
        r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[- ](?P<year>\d{4})",
        r"(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?",
    )
]
_DIGITS_ALONE = re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)?", re.ASCII)
"""It looks like a number, so it is a date only in a column that is set to be."""
_SERIAL, _SERIAL_EPOCH = re.compile(r"\d{5}([.,]\d+)?", re.ASCII), 25569
"""So is a spreadsheet's count of days."""
_UNSAID = {"year": "1970", "month": "1", "day": "1", "hour": "", "minute": "", "second": "", "half": ""}
_EPOCH = datetime(1970, 1, 1)


def _parts(text: str) -> dict[str, str]:
    return next((found.groupdict("") for form in _FORMS if (found := form.fullmatch(text))), {})


def looks_like_date(text: str) -> bool:
    """Whether a text has the form of a date or a time. Digits alone do not."""
    return bool(_parts(text))


def may_be_serials(name: str, values: NDArray[np.float64]) -> bool:
    """Whether a column of numbers may be dates between 1990 and 2050 that have lost their format."""
    named = re.search("date|day|time|datum|fecha", name, re.IGNORECASE)
    return bool(named and not ((values < 32874) | (values > 54789)).any() and not np.isnan(values).all())


def date_order(texts: Iterable[str]) -> Order | Literal["unsettled"] | None:
    """Tell whether the day or the month comes first in these dates. None if the order does not matter."""
    found = [parts for parts in map(_parts, texts) if "first" in parts]
    pairs = [(int(parts["first"]), int(parts["other"])) for parts in found]
    firsts, others = ({pair[side] for pair in pairs} for side in (0, 1))
    # Over several years, a number that is always 1 is the first of the month, and not January.
    years, values = {parts["year"] for parts in found}, firsts | others
    if len(years) > 1 and {1} in (firsts, others) and len(values) >= 4 and max(values) <= 12:
        return "day_first" if firsts == {1} else "month_first"
    day_first, month_first = (sum(pair[side] > 12 for pair in pairs) for side in (0, 1))
    if day_first == month_first:
        return "unsettled" if any(first != other for first, other in pairs) else None
    return "day_first" if day_first > month_first else "month_first"


def _seconds(text: str, order: Order) -> float:
    if _SERIAL.fullmatch(text):
        return round((float(text.replace(",", ".")) - _SERIAL_EPOCH) * 86400)
    parts = _parts(text)
    if not parts and (found := _DIGITS_ALONE.fullmatch(text)):
        parts = found.groupdict("1")
    if not parts:
        return math.nan
    parts = _UNSAID | parts | ({"month": str(3 * int(parts["quarter"]) - 2)} if "quarter" in parts else {})
    if "first" in parts:
        pair = parts["first"], parts["other"]
        parts["day"], parts["month"] = pair if order == "day_first" else pair[::-1]
    month = _MONTHS.index(parts["name"].lower()) + 1 if "name" in parts else int(parts["month"])
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    try:
        moment = datetime(year, month, int(parts["day"]), 0 if hour == 24 else hour, int(parts["minute"] or 0))
        moment = datetime.fromisocalendar(year, int(parts["week"]), 1) if "week" in parts else moment
    except ValueError:
        return math.nan
    return (moment - _EPOCH).total_seconds() + (86400 if hour == 24 else 0) + float(parts["second"] or 0)


def parse_dates(texts: Iterable[str], order: Order) -> NDArray[np.float64]:
    """Parse texts as seconds since 1970, with NaN where there is no date."""
    return np.array([_seconds(text, order) for text in texts], np.float64)


def part_of_year(text: str) -> float:
    """Read the number in Q3, 03 or March. NaN if there is none."""
    if found := re.fullmatch(r"[qwm]?(\d\d?)", text, re.IGNORECASE | re.ASCII):
        return int(found[1])
    found = re.fullmatch(_NAME, text, re.IGNORECASE | re.ASCII)
    return _MONTHS.index(found["name"].lower()) + 1 if found else math.nan


def date_text(seconds: float) -> str:
    """Write seconds since 1970 in ISO form, without a time of midnight or the date of a mere time."""
    return str(np.datetime64(round(seconds), "s")).removesuffix("T00:00:00").removeprefix("1970-01-01T")

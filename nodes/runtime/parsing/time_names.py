"""The part of a time that a column holds, going by its name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ..files.part_names import lowercase_words

TimePart = Literal["date", "year", "quarter", "week", "month", "day", "ordinal", "hour", "minute", "second", "half"]
"""An ordinal is a day of the year, and the half is AM or PM."""

_WORDS: dict[TimePart, str] = {
    "ordinal": "doy dayofyear yday jday julian",
    "hour": "hour hours hr hrs hh h hhmm hrmn stunde heure hora ora uur",
    "minute": "minute minutes min mins mn mi minuto",
    "second": "second seconds sec secs ss sekunde",
    "quarter": "quarter qtr",
    "week": "week wk",
    "day": "day dy dd tag jour dia",
    "month": "month mnth mon mo mm monat mois mes",
    "year": "year yr yy yyyy jahr annee ano anno",
    "date": "date datum fecha data",
}
_PARTS = {word: part for part, words in _WORDS.items() for word in words.split()}
_CLOCK_WORDS = frozenset(("time", "clock", "zeit", "uhrzeit", "tijd", "tid", "he", "period", "interval", "slot"))
_QUALIFIERS = frozenset(("of", "the", "utc", "gmt", "local", "lst", "ending", "beginning", "start", "end", "no"))


def time_part(name: str) -> TimePart | None:
    """Return the part that a name such as `Hour ending` or `sale_year` stands for, if any."""
    words = [word for word in lowercase_words(name) if word not in _QUALIFIERS]
    if words[-2:] == ["day", "year"]:
        return "ordinal"
    if words[-2:] == ["day", "week"] or (words[-1:] in (["min"], ["mm"], ["h"]) and len(words) > 1):
        return None  # A weekday, a minimum or a unit.
    if len(words) == 2 and words[0] in _PARTS and words[1] in _PARTS:  # Such as the hour of the day.
        return _PARTS[words[0]]
    return _PARTS.get(words[-1]) if words else None


def names_a_clock(name: str) -> bool:
    """Whether a column's name may be that of the time of day."""
    return time_part(name) == "hour" or not _CLOCK_WORDS.isdisjoint(lowercase_words(name))


def time_parts(names: Sequence[str]) -> list[TimePart | None]:
    """Name the part that each column holds. After the hour, `mm` is the minute."""
    parts: list[TimePart | None] = []
    for name in names:
        part = time_part(name) or ("hour" if names_a_clock(name) else None)
        parts.append("minute" if name.casefold() == "mm" and "hour" in parts else part)
    return parts

"""The forms in which dates and times are written, as regular expressions whose groups name the parts."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from ....engine.errors import GradwireError

Forms = tuple[str, ...]

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
FOREIGN_MONTHS = {
    word: month
    for month, words in {
        "jan": "janv janvier januar januari jänner ene enero gen gennaio janeiro",
        "feb": "févr fév février fevr februar februari febrero febbraio fev fevereiro",
        "mar": "mär märz mrz mars marzo março mrt maart",
        "apr": "avr avril abr abril aprile",
        "may": "mai mei mayo mag maggio maio",
        "jun": "juin juni junio giu giugno junho",
        "jul": "juil juillet juli julio lug luglio julho",
        "aug": "août aout ago agosto augustus",
        "sep": "septembre septiembre set settembre setembro",
        "oct": "okt oktober octobre octubre ott ottobre out outubro",
        "nov": "novembre noviembre novembro",
        "dec": "dez dezember déc décembre dic diciembre dicembre dezembro",
    }.items()
    for word in words.split()
}
"""By its name in German, French, Spanish, Italian, Portuguese or Dutch, each month."""
ZONES = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "mez": 1,
    "mesz": 2,
    "eet": 2,
    "eest": 3,
    "msk": 3,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
}
"""The hours by which each named zone is ahead of UTC."""

MONTH_NAME = rf"(?P<name>{'|'.join(MONTHS)})[a-z]*\.?"
_WHOLE_NAME = (
    r"(?=[a-z]{3}\b|(?:january|february|march|april|june|july|august|sept|september|october|november|december)\b)"
    + MONTH_NAME
)
"""Where there is no year, "Market 12" must not pass for a day in March."""
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_ZONE = rf"(?P<zone>(?:utc|gmt)? ?[+-]\d\d?(?::?\d\d)?|{'|'.join(ZONES)})"
_HALF = r"(?P<half>[ap])\.?m\.?"
_SECOND = r"(?P<second>\d\d(?:[.,]\d+)?)"
_YEAR, _DAY, _MONTH = r"(?P<year>(?:1[6-9]|2[01])\d\d)", r"(?P<day>[0-3]\d)", r"(?P<month>0[1-9]|1[0-2])"


@cache
def compiled(form: str) -> re.Pattern[str]:
    """Compile a form when it is first tried. Compiling all of them would slow the start of every command."""
    return re.compile(form, re.IGNORECASE | re.ASCII)


_DAYS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
    r"(?P<day>\d\d)\.(?P<month>0\d|1[0-2])\.(?P<year>\d\d)",
    r"(?P<first>\d\d?)(?P<mark>[-/])(?P<other>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
    rf"(?P<day>\d\d?)\.?[- ]{MONTH_NAME}[- ](?P<year>\d{{4}}|\d\d)",
    rf"{MONTH_NAME} (?P<day>\d\d?),? (?P<year>\d{{4}})",
)
_PERIODS_AND_CLOCK = (
    rf"{_YEAR}[-/m]{_MONTH}",
    rf"(?P<month>0?[1-9]|1[0-2])/{_YEAR}",
    rf"{MONTH_NAME}[- ](?P<year>\d{{4}})",
    rf"{MONTH_NAME}-(?P<year>\d\d)",
    r"(?P<year>\d{4})-?w(?P<week>\d\d)",
    r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[- ](?P<year>\d{4})",
    r"(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?:(?P<half>[ap])m)?",
)
_TIME_OF_EDITION_1 = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?:(?P<half>[ap])m)? ?(?:z|utc|[+-]\d\d:?(?:\d\d)?)?)?"
)
FORMS_OF_EDITION_1 = (*(day + _TIME_OF_EDITION_1 for day in _DAYS), *_PERIODS_AND_CLOCK)
"""They ignore a time zone."""

_CLOCK = rf"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?:[:.]?{_SECOND})?|h)? ?(?:{_HALF})? ?(?:{_ZONE})?"
_TIME = rf"(?:T|[:_]|,? +(?:at |- )?|-(?=\d\d[:.]?\d\d)){_CLOCK}"
_MORE_DAYS = (
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?{_WHOLE_NAME}[-/, ] ?(?P<year>\d{{4}}|\d\d)",
    rf"(?P<day>\d\d?)(?P<name>{'|'.join(MONTHS)})(?P<year>\d{{4}}|\d\d)",
    rf"{_WHOLE_NAME}[-/ ] ?(?P<day>\d\d?)(?:st|nd|rd|th)?[-/, ] ?(?P<year>\d{{4}})",
    rf"(?P<year>\d{{4}})[-/ ]{_WHOLE_NAME}[-/ ](?P<day>\d\d?)",
    r"(?P<year>\d{4})(?:[年년.] ?|_)(?P<month>\d\d?)(?:[月월.] ?|_)(?P<day>\d\d?)[日일.]?",
    r"(?P<day>\d\d?)\. (?P<month>\d\d?)\. (?P<year>\d{4})",
)
_DAYS_BEFORE_A_TIME = (
    rf"{_YEAR}{_MONTH}{_DAY}",
    rf"{_YEAR}:{_MONTH}:{_DAY}",
    r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d\d)?",
    r"(?P<first>\d\d?)[-/](?P<other>\d\d?)(?=T| +\d\d?:)",
)
"""Alone, these are numbers, versions or fractions."""
_DAYS_WITH_NO_YEAR = (rf"{_WHOLE_NAME} +(?P<day>\d\d?)(?=$| +\d\d?:)", rf"(?P<day>\d\d?)\.?[- ]{_WHOLE_NAME}")
_TIME_IN_A_FILE_NAME = r"(?:_|[ T](?=\d\d-\d\d-))(?P<hour>\d\d)-(?P<minute>\d\d)(?:-(?P<second>\d\d))?"
"""It is tried first, or its minutes would pass for an offset."""
FORMS = (
    _DAYS[0] + _TIME_IN_A_FILE_NAME,
    *(f"{_WEEKDAY}{day}(?:{_TIME})?" for day in (*_DAYS, *_MORE_DAYS)),
    *_PERIODS_AND_CLOCK,
    *(day + _TIME for day in _DAYS_BEFORE_A_TIME),
    rf"{_WEEKDAY}{_WHOLE_NAME} +(?P<day>\d\d?) (?=\d\d:){_CLOCK} (?P<year>\d{{4}})",
    *(f"{_WEEKDAY}{day}(?:{_TIME})?" for day in _DAYS_WITH_NO_YEAR),
    rf"(?=\d\d?(?::\d\d:\d\d|:\d\d ?[+za-u]|:\d\d-(?:0\d|1[01])[03]0$|h\d\d$| ?[ap]\.?m)){_CLOCK}",
    r"(?P<hour>[01]\d|2[0-4]|\d(?=\.\d\d\.00))\.(?P<minute>[0-5]\d)\.(?P<second>[0-5]\d)",
)

DIGITS_OF_EDITION_1 = (r"(?P<serial>\d{5}([.,]\d+)?)", r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)?")
DIGITS = (
    *DIGITS_OF_EDITION_1,
    rf"{_YEAR}{_MONTH}{_DAY}(?P<hour>[01]\d|2[0-4])(?:(?P<minute>[0-5]\d)(?P<second>[0-5]\d)?)?",
)
"""These look like numbers, so they are dates only in a column that is set to be."""

_NAMED_FORMATS = {
    "unix": r"(?P<unix>-?\d{1,11}(?:\.\d+)?)",
    "unix_ms": r"(?P<unix_ms>-?\d{1,14}(?:\.\d+)?)",
    "spreadsheet": r"(?P<serial>\d{1,6}(?:[.,]\d+)?)",
}
_DIRECTIVES = {
    "Y": r"(?P<year>\d{4})",
    "y": r"(?P<year>\d\d)",
    "m": r"(?P<month>1[0-2]|0?[1-9])",
    "b": MONTH_NAME,
    "B": MONTH_NAME,
    "d": r"(?P<day>3[01]|[12]\d|0?[1-9])",
    "j": r"(?P<ordinal>\d{1,3})",
    "V": r"(?P<week>\d\d?)",
    "G": r"(?P<year>\d{4})",
    "H": r"(?P<hour>2[0-4]|[01]?\d)",
    "I": r"(?P<hour>1[0-2]|0?\d)",
    "M": r"(?P<minute>[0-5]?\d)",
    "S": r"(?P<second>[0-6]?\d)",
    "f": r"(?P<fraction>\d+)",
    "p": _HALF,
    "z": _ZONE,
    "Z": _ZONE,
    "a": r"[^\d\s,]+",
    "A": r"[^\d\s,]+",
    "%": "%",
}
_WIDTHS = {"Y": 4, "G": 4, "j": 3} | dict.fromkeys("ymdVHIMS", 2)


@lru_cache(maxsize=64)
def form_of(date_format: str) -> re.Pattern[str]:
    """Translate a format of `strptime`, which itself depends on the locale and knows no 24:00."""
    if date_format in _NAMED_FORMATS:
        return compiled(_NAMED_FORMATS[date_format])
    pieces = re.findall(r"%-?.?|\s+|[^%\s]+", date_format, re.DOTALL)
    letters = [piece[-1] for piece in pieces if piece.startswith("%") and piece != "%%"]
    if not letters or pieces[-1] == "%" or not set(letters) <= _DIRECTIVES.keys():
        raise GradwireError(
            f'"{date_format[:60]}" is not a date format. Write a pattern such as %d/%m/%Y %H:%M with some of '
            f"{' '.join(f'%{letter}' for letter in _DIRECTIVES)}, or one of {', '.join(_NAMED_FORMATS)}."
        )
    form = ""
    for piece in pieces:
        if piece.startswith("%"):
            form += _DIRECTIVES[piece[-1]]
        else:
            form += r"\s+" if piece.isspace() else re.escape(piece)
    try:
        return compiled(form)
    except re.error:
        raise GradwireError(f'The format "{date_format[:60]}" has a part of the date twice. Remove one.') from None


def digits_in(date_format: str) -> int:
    """Count the digits of a format that has nothing else, such as %H%M. It is 0 for any other format."""
    is_compact = re.fullmatch(f"(%[{''.join(_WIDTHS)}])+", date_format)
    return sum(_WIDTHS[letter] for letter in date_format[1::2]) if is_compact else 0

"""The guesses of the table reader, each of which the user can override."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

YesNo = Literal["auto", "yes", "no"]
Separator = Literal["auto", "comma", "semicolon", "tab", "bar", "spaces", "lines"]
Decimal = Literal["auto", "point", "comma"]
DateOrder = Literal["auto", "day_first", "month_first"]
Spelling = Literal["exact", "merged"]

RULES = 2
"""The edition of the rules by which cells become values. A model keeps the edition that it was trained with."""

DATE_FORMATS = {
    "%Y-%m-%d": "2024-03-25",
    "%d/%m/%Y": "25/03/2024",
    "%m/%d/%Y": "03/25/2024",
    "%d/%m/%Y %H:%M": "25/03/2024 14:30",
    "%m/%d/%Y %H:%M": "03/25/2024 14:30",
    "%y-%m-%d": "24-03-25",
    "%Y%m%d": "20240325",
    "%y%m%d": "240325",
    "%d%m%Y": "25032024",
    "%Y%j": "2024085",
    "%H%M": "1430",
    "%H.%M.%S": "14.30.00",
    "unix": "1711377000",
    "unix_ms": "1711377000000",
    "spreadsheet": "45376.6",
}
"""Some formats of dates, each with an example. The setting takes any other pattern of `strptime` too."""

ENCODINGS = {
    "utf-8": "Unicode",
    "utf-16": "Unicode, 16 bits",
    "cp1252": "Western",
    "mac-roman": "Western, old Macs",
    "cp850": "Western, DOS",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp949": "Korean",
}
"""The usual encodings, each with what it is used for. The setting takes any other that Python knows too."""


@dataclass(frozen=True)
class ReadOptions:
    """The data node's settings for reading a table. With the defaults, everything is guessed."""

    sheet: str = ""
    encoding: str = ""
    separator: Separator = "auto"
    quotes: YesNo = "auto"
    header: YesNo = "auto"
    header_rows: int = 0
    first_line: int = 0
    last_line: int = 0
    decimal: Decimal = "auto"
    dates: DateOrder = "auto"
    missing: tuple[str, ...] = ()
    missing_in: tuple[tuple[str, tuple[str, ...]], ...] = ()
    date_formats: tuple[tuple[str, str], ...] = ()
    labels: tuple[tuple[str, Spelling], ...] = ()
    latest_year: int = 0
    filter: tuple[str, ...] = ()
    unpivot: bool = False
    """Whether columns that are named by dates become the rows of a series."""
    rules: int = RULES
    usual_encoding: str = ""
    """The encoding of a model's training table. If that is not Unicode, no other file that is not has another."""
    wanted: tuple[str, ...] = ()
    """The columns that settings or a model name. They decide which sheet and which names are meant."""
    is_for_model: bool = False
    """Whether the table holds new rows for a model, so that advice cannot be to change a setting."""

    @property
    def is_first_edition(self) -> bool:
        """Whether the table is read for a model that was trained under the first edition of the rules."""
        return self.rules == 1

    @property
    def given_limits(self) -> list[str]:
        """The settings that are set to leave some of the file's lines out of the rows."""
        limits = {"first_line": self.first_line, "last_line": self.last_line, "header_rows": self.header_rows}
        return [name for name, value in limits.items() if value]

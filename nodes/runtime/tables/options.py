"""The guesses of the table reader, each of which the user can override."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

YesNo = Literal["auto", "yes", "no"]
Separator = Literal["auto", "comma", "semicolon", "tab", "bar", "spaces", "lines"]
Decimal = Literal["auto", "point", "comma"]
DateOrder = Literal["auto", "day_first", "month_first"]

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
    usual_encoding: str = "cp1252"
    """What a file is taken for that is not Unicode."""

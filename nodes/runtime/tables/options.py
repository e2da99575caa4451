"""The guesses of the table reader, each of which the user can override."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

YesNo = Literal["auto", "yes", "no"]
Separator = Literal["auto", "comma", "semicolon", "tab", "bar", "spaces", "lines"]
Decimal = Literal["auto", "point", "comma"]
DateOrder = Literal["auto", "day_first", "month_first"]


@dataclass(frozen=True)
class ReadOptions:
    """The data node's settings for reading a table. With the defaults, everything is guessed."""

    sheet: str = ""
    encoding: str = ""
    separator: Separator = "auto"
    quotes: YesNo = "auto"
    header: YesNo = "auto"
    first_line: int = 0
    last_line: int = 0
    decimal: Decimal = "auto"
    dates: DateOrder = "auto"
    missing: tuple[str, ...] = ()
    usual_encoding: str = "cp1252"
    """What a file is taken for that is not Unicode."""

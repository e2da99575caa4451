"""A table whose columns are named by dates, so that each row is a series, turned into a row for each date."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..parsing.cells import Cells
from ..parsing.dates import looks_like_date

_MIN_DATES = 3
_YEAR = re.compile(r"((?:1[6-9]|2[01])\d\d)(?: \[YR\d{4}\])?", re.ASCII)
_DIGITS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?", re.ASCII)


def _time_named(name: str) -> str | None:
    if year := _YEAR.fullmatch(name):
        return year[1]
    # R puts an X before a name that begins with a digit.
    name = re.sub(r"^X(?=\d{4}\.)", "", name)
    return name if looks_like_date(name) or _DIGITS.fullmatch(name) else None


def dated_columns(names: list[str]) -> dict[str, str]:
    """Return the time that each column is named by, if at least half of them are. Else nothing."""
    if not any(map(_time_named, names[len(names) // 2 :][:_MIN_DATES] + names[:1])):
        return {}
    times = {name: time for name in names if (time := _time_named(name))}
    return times if len(times) >= max(_MIN_DATES, len(names) / 2) else {}


def unpivoted(columns: Mapping[str, Cells], times: Mapping[str, str]) -> tuple[dict[str, Cells], NDArray[np.intp]]:
    """Give each dated cell a row of its own, with its date and value. Also return the row that each came from."""
    first = next(iter(columns.values()))
    rows, steps = np.divmod(np.arange(len(first) * len(times)), len(times))
    kept = {name: cells for name, cells in columns.items() if name not in times}
    if not kept and len(first) > 1:
        kept["row"] = first.of([f"row {place + 1}" for place in range(len(first))])
    long = {name: cells.take(rows) for name, cells in kept.items()}

    def unused(name: str) -> str:
        return unused(f"{name}_") if name in map(str.casefold, kept) else name

    are_years = all(len(time) == 4 and time.isdecimal() for time in times.values())
    long[unused("year" if are_years else "date")] = first.of(list(times.values())).take(steps)
    values = first.joined([columns[name] for name in times])
    long[unused("value")] = values.take(steps * len(first) + rows)
    return long, rows

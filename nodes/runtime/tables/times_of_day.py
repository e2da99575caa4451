"""Reading the time of day from a column of its own, in whichever way it counts."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..columns import ColumnType
from ..parsing.date_guesses import filled_share
from ..parsing.dates import DAY, HOUR
from .table import Table

_HOUR_LABEL = re.compile(
    r"(?:he|hr|hour|h)?[ _]?(?P<hour>[01]?\d|2[0-4])(?:[:.h](?P<minute>[0-5]\d)(?::00)?)? ?(?:h|uhr)?"
    r"(?: ?(?:[-–]|to) ?\d\d?(?:[:.h]\d\d(?::00)?)? ?(?:h|uhr)?)?",
    re.IGNORECASE,
)
_HALF = re.compile(r"[ap]\.? ?m\.?", re.IGNORECASE)
_PERIODS_A_DAY = (48, 96, 144, 288)


def seconds_in_label(label: str) -> float:
    """Read a label such as H07, 7 Uhr or 07:00-08:00 as the seconds since midnight at which it begins, or NaN."""
    found = _HOUR_LABEL.fullmatch(label)
    return int(found["hour"]) * HOUR + int(found["minute"] or 0) * 60 if found else math.nan


def _from_numbers(numbers: NDArray[Any]) -> NDArray[Any] | None:
    """Read hours, 14.30, 1430, 143000, or the number of a period, minute or second within the day."""
    known = np.unique(numbers[~np.isnan(numbers)])
    if not len(known) or known[0] < 0:
        return None
    if known[-1] <= 24:
        dotted = numbers // 1 * HOUR + np.rint(numbers % 1 * 100) * 60
        are_minutes = (known % 1 < 0.595).all() and filled_share(dotted) > filled_share(numbers * HOUR)
        return np.asarray(dotted if are_minutes else numbers * HOUR)
    if (known % 1).any():
        return None
    if len(known) in _PERIODS_A_DAY and known[0] <= 1 and known[-1] - known[0] + 1 == len(known):
        return np.asarray((numbers - known[0]) * DAY / len(known))
    if (known % 100 < 60).all() and 100 <= known[-1] <= 2400:
        return np.asarray(numbers // 100 * HOUR + numbers % 100 * 60)
    if (known % 100 < 60).all() and (known // 100 % 100 < 60).all() and 1_00_00 <= known[-1] <= 24_00_00:
        return np.asarray(numbers // 10_000 * HOUR + numbers // 100 % 100 * 60 + numbers % 100)
    for length, unit in ((24 * 60, 60), (DAY, 1)):
        if 0.9 * length <= known[-1] <= length:
            return np.asarray(numbers * unit)
    return None


def read_time_of_day(table: Table, name: str, column_type: ColumnType) -> NDArray[Any] | None:
    """Read a column as seconds since midnight. None if it holds no times of day."""
    if column_type == "date":
        seconds: NDArray[Any] = table.values(name, "date")
        # An offset may move a time into the day before or after.
        spare = 0 if table.style_of(name).offset is None else DAY
        return None if ((seconds < -spare) | (seconds > DAY + spare)).any() else seconds
    if table.rules == 1:
        hours = table.values(name, "number")
        return None if ((hours < 0) | (hours > 24)).any() else np.asarray(hours * HOUR)
    if column_type != "number":
        cells = table.values(name, "category")
        if not all(label.isdecimal() for label in cells.labels if label):
            seconds = np.array([seconds_in_label(label) for label in cells.labels])[cells.codes]
            return seconds if np.isnan(seconds).mean() < 0.1 else None
    return _from_numbers(table.values(name, "number"))


def holds_halves(table: Table, name: str) -> bool:
    """Whether a column says nothing but AM and PM."""
    if table.type_of(table.name_of(name) or name, {}) != "category":
        return False
    labels = [label for label in table.values(name, "category").labels if label]
    return bool(labels) and all(map(_HALF.fullmatch, labels))


def in_halves(table: Table, name: str, seconds: NDArray[Any]) -> NDArray[Any]:
    """Move the times of a 12-hour clock into the halves of the day that a column gives. Those of 24 hours stay."""
    if (seconds >= 13 * HOUR).any():
        return seconds
    cells, starts = table.values(name, "category"), {"a": 0.0, "p": DAY / 2}
    noons = np.array([starts.get(label[:1].lower(), np.nan) for label in cells.labels])
    return np.asarray(seconds % (DAY / 2) + noons[cells.codes])

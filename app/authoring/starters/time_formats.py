"""Finding the format of a series' time where the usual reading of its cells makes no regular series of dates."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....nodes.runtime.parsing.cells import NO_VALUE
from ....nodes.runtime.parsing.date_forms import digits_in, form_of
from ....nodes.runtime.parsing.date_guesses import UNIX_SECONDS, is_more_regular, latest_year_for, regularity
from ....nodes.runtime.parsing.dates import may_be_serials, split_dates
from ....nodes.runtime.tables.table import Table
from ....nodes.runtime.tables.times import read_times

_DAYS = ("%y-%m-%d", "%y/%m/%d", "%y.%m.%d", "%m.%d.%Y", "%m.%d.%y", "%Y-%j")
_ALONE = ("%Y.%m", "%m.%Y", "%Y %b", "%Y-%b", "%y-%b", "%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y", "%m%d%y", "%y%m%d%H%M")
_FORMATS = (*(day + clock for day in _DAYS for clock in ("", " %H:%M", " %H:%M:%S")), *_ALONE)
_FEWEST_DAYS, _FEWEST_NUMBERS, _LOOKED_AT, _IN_ORDER = 4, 32, 5000, 0.95
_NUMBER = re.compile(r"\d+(\.\d+)?")
_MONTH_AND_YEAR = re.compile(r"\d\d?\.(19|20)\d\d")


def _counting_format(name: str, counts: NDArray[Any]) -> str:
    """Return the format of numbers that count the seconds since 1970, or a spreadsheet's days."""
    earliest, latest = UNIX_SECONDS
    for date_format, per_second in (("unix", 1), ("unix_ms", 1000)):
        if earliest <= counts.min() / per_second and counts.max() / per_second <= latest:
            return date_format
    return "spreadsheet" if may_be_serials(name, counts) else ""


def _read_as(name: str, texts: list[str], date_format: str) -> NDArray[np.float64] | None:
    """Read different texts by a format. None unless it fits them all, and gives each its own time."""
    digits = digits_in(date_format)
    if not all(form_of(date_format).fullmatch(text.zfill(digits)) and len(text) >= digits - 1 for text in texts):
        return None
    written = split_dates(texts, date_format=date_format)
    if np.isnan(written.years).any():
        return None
    seconds = written.on_their_clocks("day_first", latest_year_for(name, written.years % 100))
    return seconds if len(np.unique(seconds[~np.isnan(seconds)])) == len(texts) else None


def _score(seconds: NDArray[np.float64], has_hours: bool) -> float:
    """Measure how regular some times are. Rows that are out of order in this reading halve that."""
    steps = np.diff(seconds)
    is_in_order = max(np.mean(steps > 0), np.mean(steps < 0)) >= _IN_ORDER
    return regularity(seconds, by_months=not has_hours) * (1 if is_in_order else 0.5)


def time_format(table: Table, name: str, has_hours: bool) -> str:
    """Return the format in which alone a column is a regular series of dates. It is empty if it needs none.

    With `has_hours`, another column has the time of day.
    """
    cells = table.cells[name]
    is_filled = ~cells.among(NO_VALUE)
    rows = dict(zip(cells.filter(is_filled).tolist(), np.flatnonzero(is_filled).tolist(), strict=True))
    texts = list(rows)[:_LOOKED_AT]
    if len(texts) < _FEWEST_DAYS:
        return ""
    usual, is_dated = 0.0, False
    with suppress(GradwireError):
        times, is_dated = read_times(table, [name], {})
        usual = _score(times[[rows[text] for text in texts]], has_hours) if is_dated else 0.0
    if not is_dated and all(map(_NUMBER.fullmatch, texts)):
        if counting := _counting_format(name, np.array(texts, np.float64)):
            return counting
        # A short run of any numbers may pass for the days of a month.
        if len(texts) < _FEWEST_NUMBERS and not all(map(_MONTH_AND_YEAR.fullmatch, texts)):
            return ""
    scores = {}
    for date_format in _FORMATS:
        if (seconds := _read_as(name, texts, date_format)) is not None:
            scores[date_format] = _score(seconds, has_hours)
    best = max(scores, key=lambda date_format: scores[date_format], default="")
    rivals = [usual, *(score for date_format, score in scores.items() if date_format != best)]
    return best if best and is_more_regular(scores[best], max(rivals)) else ""

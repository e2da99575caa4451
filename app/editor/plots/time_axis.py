"""An axis of a series' times, with ticks on round hours, days, months or years."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....nodes.runtime.inputs.series import Clock
from ....nodes.runtime.series.clock import time_text
from ..charts import Axis, Span

_TICK_WIDTH = 62
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "D": 86_400, "M": 2_629_746, "Y": 31_556_952}
"""NumPy's units of time, in seconds."""
_MULTIPLES = {
    "ms": (1, 2, 5, 10, 20, 50, 100, 200, 500),
    "s": (1, 2, 5, 10, 15, 30),
    "m": (1, 2, 5, 10, 15, 30),
    "h": (1, 2, 3, 6, 12),
    "D": (1, 2, 3, 7, 14),
    "M": (1, 2, 3, 6),
    "Y": (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000),
}
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_A_MONDAY, _A_ROUND_YEAR = 4, 30
"""In days and in years since 1970."""


def _round_times(span: Span, unit: str, multiple: int) -> NDArray[Any]:
    ends = np.array([round(1000 * end) for end in span], "datetime64[ms]")
    first, last = ends.astype(f"datetime64[{unit}]").astype(np.int64).tolist()
    origin = {"D": _A_MONDAY, "Y": _A_ROUND_YEAR}.get(unit, 0)
    counts = np.arange(first - (first - origin) % multiple, last + 1, multiple)
    return counts.astype(f"datetime64[{unit}]").astype("datetime64[ms]")


def _tick_text(moment: np.datetime64, unit: str) -> str:
    """As much as tells it from its neighbours. Midnight is written as its day."""
    date, _, time = str(moment).partition("T")
    year, month, day = date.rsplit("-", 2)
    if unit == "Y":
        return year
    if unit == "M":
        return f"{_MONTHS[int(month) - 1]} {year}"
    if time == "00:00:00.000":
        return f"{int(day)} {_MONTHS[int(month) - 1]}"
    return {"ms": time[3:], "s": time[:8]}.get(unit, time[:5])


def _title(span: Span, unit: str) -> str:
    """It has the part of the date that the ticks leave out."""
    if unit in ("M", "Y"):
        return "Time"
    coarser = "datetime64[Y]" if unit == "D" else "datetime64[D]"
    first, last = (str(np.datetime64(round(end), "s").astype(coarser)) for end in span)
    return f"Time, {first}" if first == last else f"Time, {first} to {last}"


def time_axis(clock: Clock, whole: Span, zoomed: Span | None, width: int) -> Axis:
    """Return an axis over the `whole` span, with ticks for the part that is in view across so many pixels."""
    if clock.unit == "numbers":
        return Axis("Time", whole, text=lambda time: time_text(clock, float(f"{time:.10g}")))
    span = zoomed or whole
    least = (span[1] - span[0]) * _TICK_WIDTH / max(width, 2 * _TICK_WIDTH)
    gaps = ((unit, multiple) for unit in _UNITS for multiple in _MULTIPLES[unit] if multiple * _UNITS[unit] >= least)
    unit, multiple = next(gaps, ("Y", 10_000))
    moments = _round_times(span, unit, multiple)
    ticks = [(int(moment.astype(np.int64)) / 1000, _tick_text(moment, unit)) for moment in moments]
    return Axis(_title(span, unit), whole, ticks=ticks, text=partial(time_text, clock))

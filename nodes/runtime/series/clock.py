"""How far apart a series' rows lie, and the times that follow from that."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..inputs.series import Clock
from ..parsing.dates import DAY, HOUR, date_text, month_starts, months_of

_ROUND_STEPS = (
    *(count * unit for unit in (1, 60) for count in (1, 2, 5, 10, 15, 20, 30)),
    *(count * HOUR for count in (1, 2, 3, 4, 6, 8, 12, 24)),
)
_JITTER = 0.2


def _without_jitter(step: float, gaps: NDArray[Any]) -> float:
    """Take a round step where a logger's rows come a little early or late, and no one distance is common."""
    gaps = gaps[gaps > 0]
    if np.mean(gaps.round(6) == step) >= 0.5:
        return step
    middle = float(np.median(gaps))
    usual = min(_ROUND_STEPS, key=lambda length: abs(middle / length - 1))
    is_near = np.abs(gaps / usual - 1) < _JITTER
    return float(usual) if is_near.mean() > 0.5 and abs(gaps[is_near].mean() / usual - 1) < _JITTER / 20 else step


def guess_clock(times: NDArray[Any], series: NDArray[Any], dated: bool, rules: int) -> Clock:
    """Find a series' step as the most common distance between neighbours. `series` has a code for each row.

    The first edition of the `rules` made no allowance for jitter.
    """
    order = np.lexsort((times, series))
    same = np.diff(series[order]) == 0

    def usual(ticks: NDArray[Any]) -> float:
        gaps = np.diff(ticks[order])[same]
        gaps = gaps[gaps > 0]
        if not gaps.size:
            raise GradwireError("No series has rows at two different times. Choose other columns for time and series.")
        found, counts = np.unique(gaps.round(6 if dated else 9), return_counts=True)
        return float(found[counts.argmax()]) or float(gaps.min())

    step = usual(times)
    if not dated:
        return Clock(unit="numbers", step=step)
    if rules > 1:
        step = _without_jitter(step, np.diff(times[order])[same])
    if (step >= 28 * DAY and step % (7 * DAY) != 0) or (step >= 28 * DAY and len(np.unique(times // DAY % 7)) > 1):
        return Clock(unit="months", step=usual(months_of(times)))
    days = times.astype("datetime64[s]").astype("datetime64[D]")
    if step == DAY and np.ptp(times) > 14 * DAY and np.is_busday(days).all():
        return Clock(unit="weekdays", step=1.0)
    return Clock(unit="seconds", step=step)


def ticks_of(clock: Clock, times: NDArray[Any]) -> NDArray[Any]:
    """Convert times to numbers of steps."""
    if clock.unit == "months":
        times = months_of(times)
    elif clock.unit == "weekdays":
        times = np.busday_count(np.datetime64(0, "D"), times.astype("datetime64[s]").astype("datetime64[D]"))
    return np.asarray(times / clock.step)


def times_from(clock: Clock, origins: NDArray[Any], steps: NDArray[Any]) -> NDArray[Any]:
    """Return the times that lie some steps after others."""
    if clock.unit == "weekdays":
        days = origins.astype("datetime64[s]").astype("datetime64[D]")
        return np.asarray(origins + (np.busday_offset(days, steps, roll="forward") - days).astype(np.int64) * DAY)
    if clock.unit != "months":
        return np.asarray(origins + steps * clock.step)
    months = months_of(origins)
    later = months + np.rint(steps * clock.step).astype(np.int64)
    last_day = month_starts(later + 1) - DAY + origins % DAY
    same_day = np.minimum(month_starts(later) + origins - month_starts(months), last_day)
    return np.asarray(np.where(months_of(origins + DAY) > months, last_day, same_day))


def seconds_apart(clock: Clock) -> float | None:
    """Return about how many seconds a step has, or None if the times are not dates."""
    return {"seconds": clock.step, "weekdays": DAY, "months": clock.step * 30.44 * DAY}.get(clock.unit)


def seasons(clock: Clock) -> list[int]:
    """List the numbers of steps after which a series may repeat itself. The first suits a horizon."""
    if clock.unit == "seconds":
        lengths = [DAY / clock.step, 7 * DAY / clock.step, 52 if clock.step == 7 * DAY else 0]
        lengths = [HOUR / clock.step, *lengths] if clock.step < 900 else lengths
    else:
        lengths = {"weekdays": [5.0], "months": [12 / clock.step]}.get(clock.unit, [])
    return [int(length) for length in lengths if length > 1 and float(length).is_integer()]


def step_text(clock: Clock, steps: int = 1) -> str:
    """Write the length of some steps, as in "2 hours"."""
    count, unit = clock.step * steps, {"numbers": "", "seconds": "second"}.get(clock.unit, clock.unit[:-1])
    if clock.unit == "seconds":
        sizes = {"week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}
        unit = next((name for name, size in sizes.items() if count % size == 0), "second")
        count /= sizes[unit]
    return f"{count:g} {unit}s" if unit and count != 1 else f"{count:g} {unit}".strip()


def time_text(clock: Clock, time: float) -> str:
    """Write a time as precisely as the clock's step calls for."""
    if clock.unit == "numbers":
        return str(int(time)) if 1e12 <= time < 2**53 and time % 1 == 0 else f"{time:.12g}"
    within_day = clock.unit == "seconds" and clock.step % DAY
    if clock.step % 1:
        return str(np.datetime64(round(time * 1000), "ms")).replace("T", " ")
    return (str(np.datetime64(round(time), "s")) if within_day else date_text(time)).replace("T", " ")

"""Which windows there are: all that can be scored, or those that follow the last targets."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..columns import Columns, blank_mask
from ..inputs.series import TIME
from ..notices import Notice
from ..schema import Schema
from ..wording import listed
from .timetable import Timetable
from .windows import Windows


def _sums(flags: NDArray[np.bool_], start: NDArray[np.intp], stop: NDArray[np.intp]) -> NDArray[Any]:
    running = np.append(0, np.cumsum(flags))
    return np.asarray(running[stop.clip(0, len(flags))] - running[start.clip(0, len(flags))])


def _last_known(table: Timetable, known: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each slot, its series' last slot that is known, or -1."""
    ends = np.append(np.unique(table.first)[1:], len(known)) - 1
    return np.asarray(table.latest(known)[ends][np.searchsorted(ends, np.arange(len(known)))])


def scored_origins(windows: Windows, where: str) -> tuple[NDArray[np.intp], list[Notice]]:
    """Find the windows that lie within a series, and have a usable past and something to score."""
    line, slots, known = windows.timeline, np.arange(len(windows)), windows.known.any(axis=1)
    last = _last_known(windows.table, known)
    inside = (slots - line.past >= windows.table.first) & (slots + line.horizon - 1 <= last)
    wanted = inside & (_sums(known, slots, slots + line.horizon) > 0)
    whole = _sums(~windows.usable, slots - line.past, slots) == 0
    notices = []
    if lost := int((wanted & ~whole).sum()):
        text = (
            f"{lost:,} of {int(wanted.sum()):,} windows of {where} are left out, since their past has a gap of more "
            f"than {line.longest_gap} steps. Shorter gaps are forward-filled and flagged."
        )
        notices.append(Notice(text, settings=["longest_gap"]))
    if short := sorted(set(windows.table.series.counts()) - set(windows.table.series[inside].counts()) - {""}):
        text = f"These series of {where} are shorter than a window, and are left out: {listed(short, 5)}."
        notices.append(Notice(text, settings=["past", "horizon"]))
    return slots[wanted & whole], notices


def last_origins(windows: Windows, schema: Schema, columns: Columns, where: str) -> tuple[NDArray[np.intp], list[str]]:
    """Find the window that follows each series' last target, and say what it lacks."""
    line, table, notices = windows.timeline, windows.table, []
    firsts = np.unique(table.first)
    origins = _last_known(table, windows.known.any(axis=1))[firsts] + 1
    if short := windows.names(firsts[origins - line.past < firsts]):
        notices.append(
            f"These series of {where} have fewer than {line.past:,} steps, and get no forecast: {listed(short, 5)}."
        )
    origins = origins[origins - line.past >= firsts]
    if _sums(~windows.usable, origins - line.past, origins).any():
        notices.append(
            f"The last {line.past:,} steps of {where} have a gap longer than any in training. It is forward-filled."
        )
    ahead = (origins[:, None] + np.arange(line.horizon)).reshape(-1)
    future = [step.column for step in schema.inputs[1].steps if step.column != TIME]
    if lacking := [name for name in future if blank_mask(columns[name][ahead]).any()]:
        notices.append(
            f"{where} does not give {listed(lacking, 5)} for all {line.horizon:,} future steps, so the forecast has to "
            "guess them. Add rows with those values and a blank target."
        )
    return origins, notices

"""Made-up series, for checking an export."""

from __future__ import annotations

import numpy as np

from ..inputs.categories import OneHot
from ..inputs.series import Timeline
from ..schema import Schema
from ..tables.times import DAY, HOUR
from .clock import time_text, times_from

_FIRST_MONDAY = 19723 * DAY  # 1 January 2024


def _times(line: Timeline) -> dict[str, list[str]]:
    """A window's times, in one column; as a date and an hour; or as year, month, day and hour."""
    times = times_from(line.clock, np.array([float(_FIRST_MONDAY)]), np.arange(line.past + line.horizon)).tolist()
    if len(line.time) == 1:
        return {line.time[0]: [time_text(line.clock, time) for time in times]}
    days = [str(np.datetime64(int(time // DAY), "D")) for time in times]
    parts = [[day] if len(line.time) == 2 else day.split("-") for day in days]
    rows = [[*part, f"{time % DAY / HOUR:.12g}"] for part, time in zip(parts, times, strict=True)]
    return {name: [row[place] for row in rows] for place, name in enumerate(line.time)}


def as_series(schema: Schema, line: Timeline, count: int, columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """Make `count` series of the columns, each of which ends in rows with no target."""
    length = line.past + line.horizon
    for step in schema.targets[0].steps:
        cells = columns[step.column]
        columns[step.column] = [
            "" if row % length >= line.past else cell or (cells[0] if row % length == line.past - 1 else "")
            for row, cell in enumerate(cells)
        ]
    for name in line.series:
        key = schema.step_for(name)
        known = [*(key.categories if isinstance(key, OneHot) else ()), *(f"new {place}" for place in range(count))]
        columns[name] = [known[row // length] for row in range(count * length)]
    return columns | {name: cells * count for name, cells in _times(line).items()}

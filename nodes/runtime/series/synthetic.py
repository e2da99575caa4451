"""Made-up series, for checking an export."""

from __future__ import annotations

import numpy as np

from ..inputs.categories import OneHot
from ..inputs.series import Timeline
from ..parsing.dates import DAY, HOUR
from ..parsing.time_names import time_parts
from ..schema import Schema
from ..tables.times import AFTER_A_DATE, CALENDAR
from .clock import time_text, times_from

_FIRST_MONDAY = 19723 * DAY  # 1 January 2024


def _cells(time: float, has_minutes: bool) -> dict[str | None, str]:
    day = str(np.datetime64(int(time // DAY), "D"))
    hour = str(int(time % DAY // HOUR)) if has_minutes else f"{time % DAY / HOUR:.12g}"
    parts = [*day.split("-"), hour, str(int(time % HOUR // 60)), f"{time % 60:.12g}"]
    cells: dict[str | None, str] = {"date": day, "ordinal": str(int((time - _FIRST_MONDAY) // DAY) + 1)}
    return cells | dict(zip(CALENDAR, parts, strict=True))


def _times(line: Timeline) -> dict[str, list[str]]:
    """A window's times, in one column; as a date and an hour; or in a column for each part, from the year on."""
    times = times_from(line.clock, np.array([float(_FIRST_MONDAY)]), np.arange(line.past + line.horizon)).tolist()
    if len(line.time) == 1:
        return {line.time[0]: [time_text(line.clock, time) for time in times]}
    parts = time_parts(line.time)
    if len(parts) == 2 or not set(parts) <= _cells(0.0, False).keys():
        usual = AFTER_A_DATE if len(parts) == 2 or parts[0] == "date" or parts[1] == "hour" else CALENDAR
        parts = [*usual[: len(parts)]]
    rows = [_cells(time, "minute" in parts) for time in times]
    return {name: [row[part] for row in rows] for name, part in zip(line.time, parts, strict=False)}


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

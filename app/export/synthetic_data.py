"""Raw data that fits a schema, with the blanks and odd values that real data has. A model carries none of its own."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from ...engine.errors import GradwireError
from ...nodes.runtime.inputs.categories import OneHot
from ...nodes.runtime.inputs.series import TIME, Timeline
from ...nodes.runtime.schema import Schema
from ...nodes.runtime.series.clock import time_text, times_from
from ...nodes.runtime.steps import Step
from ...nodes.runtime.tables.times import DAY, HOUR
from ...nodes.storage.csv_files import csv_text

OPTIONS = {"header": "yes", "separator": "comma", "decimal": "point", "quotes": "yes", "encoding": "utf-8"}
"""How the tables are written."""

_FIRST_MONDAY = 19723 * DAY  # 1 January 2024
_MAX_COLUMNS = 2000


def _cell(step: Step, row: int, folder: Path, random: np.random.Generator) -> str:
    if step.allows_blanks and row and random.random() < 0.15:
        return ""
    return step.synthetic_cell(random, row, folder)


def _times(line: Timeline) -> dict[str, list[str]]:
    """A window's times, in one column; as a date and an hour; or as year, month, day and hour."""
    times = times_from(line.clock, np.array([float(_FIRST_MONDAY)]), np.arange(line.past + line.horizon)).tolist()
    if len(line.time) == 1:
        return {line.time[0]: [time_text(line.clock, time) for time in times]}
    days = [str(np.datetime64(int(time // DAY), "D")) for time in times]
    parts = [[day] if len(line.time) == 2 else day.split("-") for day in days]
    rows = [[*part, f"{time % DAY / HOUR:.12g}"] for part, time in zip(parts, times, strict=True)]
    return {name: [row[place] for row in rows] for place, name in enumerate(line.time)}


def _series(schema: Schema, line: Timeline, count: int, columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """Makes `count` series of the columns, each of which ends in rows with no target."""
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


def made_up_data(schema: Schema, count: int, folder: Path, seed: int = 0) -> Path:
    """Write about `count` samples into an empty folder. Returns what to predict."""
    random, line = np.random.default_rng([seed, count]), schema.timeline
    if schema.file_step and schema.layout is None:
        return schema.file_step.synthetic_files(count, folder, random)
    if not schema.targets:
        width = sum(math.prod(field.shape) for field in schema.inputs)
        if width > _MAX_COLUMNS:
            raise GradwireError(f"Samples of {width:,} numbers are too wide for a table.")
        header = ",".join(f"c{place + 1}" for place in range(width))
        np.savetxt(folder / "rows.csv", random.normal(size=(count, width)), "%.6f", ",", header=header, comments="")
        return folder / "rows.csv"
    count = count if not line or line.series else 1
    rows = count * (line.past + line.horizon) if line else count
    steps = {step.column: step for field in schema.fields for step in field.steps if step.column != TIME}
    columns = {name: [_cell(step, row, folder, random) for row in range(rows)] for name, step in steps.items()}
    columns = _series(schema, line, count, columns) if line else columns
    names = list(columns)[::-1]
    text = csv_text([names, *zip(*(columns[name] for name in names), strict=True)])
    (folder / "rows.csv").write_bytes(text.encode())
    return folder / "rows.csv"

"""Raw data that fits a schema, with the blanks and odd values that real data has. A model carries none of its own."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from ...engine.errors import GradwireError
from ...nodes.runtime.inputs.categories import OneHot
from ...nodes.runtime.inputs.dates import Date
from ...nodes.runtime.inputs.images import Pixels
from ...nodes.runtime.inputs.numbers import Number
from ...nodes.runtime.inputs.series import TIME, Timeline
from ...nodes.runtime.inputs.text import Tokens
from ...nodes.runtime.parsing.dates import date_text
from ...nodes.runtime.schema import AnyStep, Schema
from ...nodes.runtime.series.clock import time_text, times_from
from ...nodes.runtime.tables.times import DAY, HOUR
from ...nodes.runtime.target_steps import Classes
from ...nodes.storage.csv_files import csv_text

OPTIONS = {"header": "yes", "separator": "comma", "decimal": "point", "quotes": "yes", "encoding": "utf-8"}
"""How the tables are written."""

_FIRST_MONDAY = 19723 * DAY  # 1 January 2024
_MOST_COLUMNS = 2000
_UNKNOWN = "never seen before"


def _image(step: Pixels, path: Path, number: int, random: np.random.Generator) -> Path:
    """In colour and in grey, and of other sizes than the network's.

    It is about as bright as the data. One far outside that range makes a deep network blow its rounding up.
    """
    from PIL import Image

    shape = step.shape[0] + 3 * number, step.shape[1] + number
    pixels = random.normal(step.mean, step.scale, shape if number % 2 else (*shape, 3)) * 255 / step.white
    Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8)).save(path)
    return path


def _cell(step: AnyStep, row: int, folder: Path, random: np.random.Generator) -> str:
    if isinstance(step, Pixels):
        return _image(step, folder / f"{random.integers(2**60)}.png", row, random).name
    if isinstance(step, Classes):
        return step.classes[random.integers(len(step.classes))]
    if row and random.random() < 0.15:
        return ""
    if isinstance(step, Number | Date):
        value = float(random.normal(step.mean, step.scale))
        return date_text(value) if isinstance(step, Date) else repr(value)
    if isinstance(step, Tokens):
        known = (*step.vocabulary, _UNKNOWN)
        chosen = random.integers(len(known), size=random.integers(1, step.length + 3))
        return (" " if step.unit == "words" else "").join(known[place] for place in chosen).capitalize()
    if isinstance(step, OneHot):
        return (*step.categories, _UNKNOWN)[random.integers(len(step.categories) + 1)]
    return "1"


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
    random, line, pixels = np.random.default_rng([seed, count]), schema.timeline, schema.inputs[0].pixels
    if pixels and len(schema.inputs) == 1 and schema.layout is None:
        if pixels.shape[2] not in (1, 3):
            np.save(folder / "x.npy", random.normal(pixels.mean, pixels.scale, (count, *pixels.shape)))
            return folder / "x.npy"
        for number in range(count):
            _image(pixels, folder / f"{number}.png", number, random)
        return folder
    if not schema.targets:
        width = sum(math.prod(field.shape) for field in schema.inputs)
        if width > _MOST_COLUMNS:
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

"""Raw data that fits a schema, with the blanks and odd values that real data has. A model carries none of its own."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from ...engine.errors import GradwireError
from ...nodes.runtime.inputs.series import TIME
from ...nodes.runtime.schema import Schema
from ...nodes.runtime.series.synthetic import as_series
from ...nodes.runtime.steps import Step
from ...nodes.storage.csv_files import csv_text

OPTIONS = {"header": "yes", "separator": "comma", "decimal": "point", "quotes": "yes", "encoding": "utf-8"}
"""How the tables are written."""

_MAX_COLUMNS = 2000


def _cell(step: Step, row: int, folder: Path, random: np.random.Generator) -> str:
    if step.allows_blanks and row and random.random() < 0.15:
        return ""
    return step.synthetic_cell(random, row, folder)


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
    columns = as_series(schema, line, count, columns) if line else columns
    names = list(columns)[::-1]
    text = csv_text([names, *zip(*(columns[name] for name in names), strict=True)])
    (folder / "rows.csv").write_bytes(text.encode())
    return folder / "rows.csv"

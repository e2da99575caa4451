"""Raw data that fits a schema, with the blanks and odd values that real data has. A model carries none of its own."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from ...engine.errors import GradwireError
from ...nodes.runtime.sample_kinds.registry import sample_kind
from ...nodes.runtime.schema import Schema
from ...nodes.storage.csv_files import csv_text

OPTIONS = {"header": "yes", "separator": "comma", "decimal": "point", "quotes": "yes", "encoding": "utf-8"}
"""How the tables are written."""

_MAX_COLUMNS = 2000


def write_synthetic_data(schema: Schema, count: int, folder: Path, seed: int = 0) -> Path:
    """Write about `count` samples into an empty folder. Returns what to predict."""
    random = np.random.default_rng([seed, count])
    if schema.file_step and schema.layout is None:
        return schema.file_step.synthetic_files(count, folder, random)
    if not schema.targets:
        width = sum(math.prod(field.shape) for field in schema.inputs)
        if width > _MAX_COLUMNS:
            raise GradwireError(f"Samples of {width:,} numbers are too wide for a table.")
        header = ",".join(f"c{place + 1}" for place in range(width))
        np.savetxt(folder / "rows.csv", random.normal(size=(count, width)), "%.6f", ",", header=header, comments="")
        return folder / "rows.csv"
    columns = sample_kind(schema).synthetic_columns(count, folder, random)
    names = list(columns)[::-1]
    text = csv_text([names, *zip(*(columns[name] for name in names), strict=True)])
    (folder / "rows.csv").write_bytes(text.encode())
    return folder / "rows.csv"

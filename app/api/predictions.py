"""Writing a model's predictions beside the rows that they are for."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...nodes.data.predicted import Predicted, beside_rows, check_output, write_columns
from ...nodes.data.progress import report
from ...nodes.data.schema import Mask
from ...nodes.data.sources import locate
from ...nodes.room import require_room
from .excerpt import Excerpt, excerpt_of
from .graphs import PathLike
from .models import Model, load_model

_CELL_BYTES = 40
"""A Python float, and its text."""


def predict(
    model: Model | PathLike,
    data: PathLike,
    output: PathLike,
    *,
    sheet: str = "",
    device: str = "auto",
    threads: int | None = None,
) -> dict[str, Any]:
    """Write a CSV file with every row of `data` in order, then the predictions. `data` needs no target.

    A forecast has a row for each series and future time.
    """
    return predict_with_excerpt(model, data, output, sheet, device, threads)[0]


def predict_with_excerpt(
    model: Model | PathLike, data: PathLike, output: PathLike, sheet: str, device: str, threads: int | None = None
) -> tuple[dict[str, Any], Excerpt]:
    check_output(Path(output), locate(str(data)))
    model = model if isinstance(model, Model) else load_model(model)
    found, rows = model._predict(data, sheet, device, threads)
    sizes = [values.size for one, _, values in found if not (one.target and isinstance(one.target.first, Mask))]
    cells, has_masks = sum(sizes), len(sizes) < len(found)
    require_room(cells * _CELL_BYTES, f"Writing {cells:,} predicted values", "Predict fewer rows at a time.")
    predicted = [Predicted(one.name, values, head, one.target) for one, head, values in found]
    tell = partial(report, f"Writing {Path(output).name}")
    tell()
    given, timeline = rows.given(), model._schema.timeline
    columns, notices = beside_rows(predicted, replace(rows, given=lambda: given), Path(output))
    # Masks are on the disk by now, so it is too late to cancel the file that lists them.
    result = write_columns(columns, notices, Path(output), None if has_masks else tell)
    return result, excerpt_of(Path(output), columns, len(given), timeline.horizon if timeline else 0)

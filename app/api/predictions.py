"""Writing a model's predictions beside the rows that they are for."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ...nodes.data.predicted import Predicted, check_output, write_csv
from ...nodes.data.sources import locate
from .graphs import PathLike
from .models import Model, load_model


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
    check_output(Path(output), locate(str(data)))
    model = model if isinstance(model, Model) else load_model(model)
    found, rows = model._predict(data, sheet, device, threads)
    predicted = [Predicted(one.name, values, head, one.target) for one, head, values in found]
    return write_csv(predicted, rows, Path(output))

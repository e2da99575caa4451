"""Writing a model's predictions beside the rows that they are for."""

from __future__ import annotations

from typing import Any

from ..authoring.graphs import PathLike
from ..evaluation.prediction_file import predict_with_excerpt
from ..models.model_file import TrainedModel


def predict(
    model: TrainedModel | PathLike,
    data: PathLike,
    output: PathLike,
    *,
    sheet: str = "",
    device: str = "auto",
    threads: int | None = None,
) -> dict[str, Any]:
    """Write a CSV file with every row of `data` in order, then the predictions. Of a folder, every file is taken.

    `data` needs no target. If it has one, `scores` holds what `evaluate` gives, and for a folder of several tables
    `scores_by_file` holds that for each. A forecast has a row for each series and future time, and no scores.
    """
    return predict_with_excerpt(model, data, output, sheet, device, threads)[0]

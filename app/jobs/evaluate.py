"""Scoring a model on labelled data."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ..authoring.graphs import PathLike
from ..evaluation.scorer import Scorer
from ..models.model_file import TrainedModel, read_model


def evaluate(
    model: TrainedModel | PathLike, data: PathLike, *, sheet: str = "", device: str = "auto", threads: int | None = None
) -> dict[str, Any]:
    """Score a model on a table or on images: of a folder, the test part if it has one.

    A class that the model does not know counts as wrong.
    `unscored` counts the rows with no label or no prediction. `learned` counts those that the model was trained on,
    and if some are not, `unlearned` has their scores. `learned` is None where repeats are natural, and for a
    model of format 1 whose training rows cannot be recovered.
    """
    model = model if isinstance(model, TrainedModel) else read_model(model)
    if not model.schema.targets:
        raise GradwireError(
            "An imported model has no target to be scored on. Predict with it, or train it with --data first."
        )
    return Scorer(model, *model.load(device, threads)).score(Path(data), sheet)

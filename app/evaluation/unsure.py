"""Giving a model another minimum confidence for one job."""

from __future__ import annotations

from dataclasses import replace

from ...engine.errors import GradwireError
from ...nodes.lowering import analyze_fitted, assemble
from ..authoring.graphs import with_settings
from ..models.model_file import TrainedModel


def with_min_confidence(model: TrainedModel, min_confidence: float | None) -> TrainedModel:
    """Set a minimum confidence in each loss whose answers have a confidence. None leaves the model's own."""
    if min_confidence is None:
        return model
    if not 0 <= min_confidence <= 1:
        raise GradwireError(
            f"A minimum confidence is a probability from 0 to 1, and {min_confidence:g} is not. For 80 %, give 0.8."
        )
    network = assemble(analyze_fitted(model.graph, model.schema, training=False))
    tasks = (network.task(prediction.loss) for prediction in network.predictions)
    changes = {f"{task.name}.min_confidence": float(min_confidence) for task in tasks if task and task.has_confidence}
    if min_confidence and not changes:
        raise GradwireError(
            "This model gives no confidence, since it does not predict a class or labels for each row. "
            "Leave the minimum confidence out. For a range around a number, train with the Quantile loss."
        )
    return replace(model, graph=with_settings(model.graph, changes))

"""The format `bundle`."""

from __future__ import annotations

from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.lowering import source_of
from ...nodes.runtime.progress import Cancelled
from ..models.bundles.packing import pack
from ..models.model_file import TrainedModel
from ..runs.data_match import model_data
from .request import ExportCheck, ExportRequest


def _has_other_data(model: TrainedModel) -> bool:
    """Whether a model's data can be read, and is known not to be what it was trained on."""
    if model.history is None or not model.history.sets:
        return False
    try:
        return model_data(source_of(model.graph, learns=False), model) is None
    except Cancelled:
        raise
    except GradwireError:  # Packing has said what is missing.
        return False


def write(request: ExportRequest, path: Path) -> ExportCheck:
    """Pack the graph, and what is asked for of its data and weights, into a `.gwpack` file."""
    graph, model = request.graph, request.trained
    notices = pack(graph, model, path, with_data=request.with_data, with_weights=request.with_weights)
    if model and request.with_weights and request.with_data is not False and _has_other_data(model):
        notices.append("The data has changed since the weights were trained on it. The bundle has it as it is now.")
    return ExportCheck(notices=notices)

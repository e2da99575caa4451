"""What a model knows of its data, as the start for further training."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ....engine.errors import GradwireError
from ....nodes.data import Source, prepare
from ....nodes.data.copies import history_from
from ....nodes.data.prepared import PreparedData, fitted_alike
from ....nodes.data.prior import Prior, Relation
from ....nodes.data.progress import Cancelled
from ....nodes.data.row_history import RowHistory
from ....nodes.data.sources import RowSource
from ....nodes.declaration import TrainingSettings
from ....nodes.document import Graph
from ....nodes.lowering import source_of
from ..models import Model, load_model

_UNKNOWN_ROWS = (
    "The model's file has no record of its training rows, and the data that it was trained on has changed or gone. "
    "If this data has some of those rows, judge the result on a test file of others."
)


def as_split_in_format_1(source: Source) -> Source:
    """The source with the split that runs and models of format 1 had, in which copies of a row went separate ways."""
    return replace(source, duplicates="independent") if isinstance(source, RowSource) else source


def _split_again(model: Model, source: Source) -> PreparedData | None:
    """Prepare the data of a model of format 1 as its run did. None if it cannot be read."""
    try:
        return prepare(as_split_in_format_1(source), TrainingSettings.parse(model.graph.training).precision)
    except Cancelled:
        raise
    except GradwireError:
        return None


def _recovered_history(model: Model, source: Source) -> tuple[RowHistory, bool]:
    """The history of a model of format 1, from splitting its data again, and whether that data is as it was."""
    data = _split_again(model, source)
    if data is None:
        return RowHistory(), False
    return data.history, fitted_alike(data.schema, model._schema)


def learned_rows_of(model: Model) -> RowHistory | None:
    """Return what recognises a model's training rows in other data, or None if they cannot be known."""
    if model._history is not None:
        return model._history
    data = _split_again(model, source_of(model.graph, learns=False))
    if data is None or not fitted_alike(data.schema, model._schema):
        return None
    return history_from(data.train, data.schema)


def prior_of(model: Model, relation: Relation) -> Prior:
    source = source_of(model.graph, learns=False)
    if model._history is not None:
        return Prior(model._schema, model._history, source, relation)
    if relation == "same" or not model._schema.targets:
        return Prior(model._schema, RowHistory(), source, relation)
    history, is_certain = _recovered_history(model, source)
    return Prior(model._schema, history, source, relation, "" if is_certain else _UNKNOWN_ROWS)


def start_model(path: str) -> Model:
    """The model that the setting `start_from` names."""
    try:
        return load_model(Path(path))
    except GradwireError as error:
        raise unusable_start(error) from None


def unusable_start(error: GradwireError) -> GradwireError:
    return GradwireError(f"Training: The weights of start_from cannot be had. {error} Or empty that setting.")


def start_prior(graph: Graph) -> Prior | None:
    """What a fresh run of a graph takes over from the model of its setting `start_from`."""
    path = TrainingSettings.parse(graph.training).start_from
    return prior_of(start_model(path), "borrowed") if path else None

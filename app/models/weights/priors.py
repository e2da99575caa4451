"""What a model knows of its data, as the start for further training."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ....engine.errors import GradwireError
from ....nodes.data import Source, prepare
from ....nodes.data.base_source import RowSource
from ....nodes.data.history.row_history import RowHistory
from ....nodes.data.prior import FoundRows, Prior, Relation
from ....nodes.declaration import TrainingSettings
from ....nodes.document import Graph
from ....nodes.lowering import source_of
from ....nodes.runtime.progress import Cancelled
from ..loading import read_model
from ..model_file import TrainedModel


def as_split_in_format_1(source: Source) -> Source:
    """Give a source the split that runs and models of format 1 had, in which copies of a row went separate ways."""
    return replace(source, duplicates="independent") if isinstance(source, RowSource) else source


def _training_sizes(model: TrainedModel) -> range:
    """The numbers of training rows that fit a model's steps and epochs. It is empty if those do not tell."""
    position, batch = model.state.position, TrainingSettings.parse(model.graph.training).batch_size
    steps = position.step - position.consumed // batch
    if not position.epoch or steps <= 0 or steps % position.epoch:
        return range(0)
    most = steps // position.epoch * batch
    return range(most - batch + 1, most + 1)


def searching_prior(model: TrainedModel) -> Prior:
    """Make the prior with which `prepare` looks for the training rows of a model of format 1."""
    return Prior(model.schema, RowHistory(), source_of(model.graph, learns=False), "same", _training_sizes(model))


def _search_own_data(model: TrainedModel) -> FoundRows | None:
    """Look for the training rows of a model of format 1 where its data was. None if that cannot be read."""
    prior = searching_prior(model)
    try:
        return prepare(prior.source, TrainingSettings.parse(model.graph.training).precision, prior).found
    except Cancelled:
        raise
    except GradwireError:
        return None


def learned_rows_of(model: TrainedModel) -> RowHistory | None:
    """Return what recognises a model's training rows in other data, or None if they cannot be known."""
    if model.history is not None:
        return model.history
    found = _search_own_data(model)
    return found.history if found and found.is_certain else None


def prior_of(model: TrainedModel, relation: Relation) -> Prior:
    """Gather a model's preprocessing and learned rows for `prepare`. `relation` says how the weights meet the data."""
    source = source_of(model.graph, learns=False)
    if model.history is not None:
        return Prior(model.schema, model.history, source, relation)
    if relation == "same" or not model.schema.targets:
        return Prior(model.schema, RowHistory(), source, relation)
    found = _search_own_data(model)
    if found and found.is_certain:
        return Prior(model.schema, found.history, source, relation)
    return Prior(model.schema, found.history if found else RowHistory(), source, relation, _training_sizes(model))


def scoring_prior(model: TrainedModel) -> Prior:
    """Make the prior that keeps a model's preprocessing as it is, and its learned rows out of validation."""
    return replace(prior_of(model, "model"), relation="same")


def start_model(path: str) -> TrainedModel:
    """Read the model that the setting `start_from` names."""
    try:
        return read_model(Path(path))
    except GradwireError as error:
        raise unusable_start(error) from None


def unusable_start(error: GradwireError) -> GradwireError:
    """Reword an error in reading a model so that it names the setting `start_from`."""
    return GradwireError(f"Training: The weights of start_from cannot be loaded. {error} Or clear that setting.")


def start_prior(graph: Graph) -> Prior | None:
    """Return what a fresh run of a graph takes over from the model of its setting `start_from`, if any."""
    path = TrainingSettings.parse(graph.training).start_from
    return prior_of(start_model(path), "borrowed") if path else None

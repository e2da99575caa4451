"""Telling whether a source still gives the data that some weights were trained on."""

from __future__ import annotations

from dataclasses import replace

from ...engine.errors import GradwireError
from ...nodes.data import PreparedData, SeriesSource, Source, TableSource, prepare
from ...nodes.data.history.row_history import RowHistory
from ...nodes.data.preprocessing.extending import growth_notices
from ...nodes.data.prior import Prior
from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph
from ...nodes.lowering import source_of
from ...nodes.runtime.progress import Cancelled
from ..models.model_file import TrainedModel
from ..models.weights.priors import as_split_in_format_1, prior_of, searching_prior
from .training_setup import TrainingSetup


def _variants(source: Source, prior: Prior | None) -> list[Source]:
    """The source, and the ways in which a run that began in format 1 read it. The likeliest comes first."""
    variants = [source, as_split_in_format_1(source)]
    if prior and (prior.history.numbers_copies or not prior.history.sets):
        variants.reverse()
    if prior:
        variants.append(source.as_fitted(prior.schema))
    return list(dict.fromkeys(variants))


def _with_older_readers(source: Source, prior: Prior | None) -> list[Source]:
    """The ways in which earlier releases read a table. A prior knows its edition of the rules for cells itself."""
    variants: list[Source] = []
    if prior is None and isinstance(source, TableSource | SeriesSource):
        source = replace(source, reading=replace(source.reading, rules=1))
        variants += _variants(source, prior)
    if isinstance(source, TableSource) and (source.test_path or source.validation_path or len(source.parts()) > 1):
        variants.append(as_split_in_format_1(replace(source, crops_other_files=True)))
    return variants


def run_data(source: Source, precision: str, prior: Prior | None, fingerprint: str) -> PreparedData | None:
    """Prepare a source with a run's own preprocessing and split. Returns None unless it is what the run trained on."""

    def is_own(data: PreparedData) -> bool:
        return data.fingerprint == fingerprint and (prior is None or prior.history.has_rows_of(data.history))

    for variant in _variants(source, prior):
        data = prepare(variant, precision, prior)
        if is_own(data):
            return data
    for variant in _with_older_readers(source, prior):
        try:
            data = prepare(variant, precision, prior)
        except Cancelled:
            raise
        except GradwireError:  # An older reader refuses more files, and so cannot have read this one.
            continue
        if is_own(data):
            return data
    return None


def data_of_format_1_edit(graph: Graph, before: TrainingSetup, fingerprint: str) -> PreparedData:
    """Prepare the data that a run of format 1 went on with after an edit. It was split anew, and mostly fitted anew."""
    if fingerprint == before.data.fingerprint:
        return before.data
    source, precision = source_of(graph), TrainingSettings.parse(graph.training).precision
    for prior in (None, replace(before.prior(), history=RowHistory(), relation="same")):
        if data := run_data(source, precision, prior, fingerprint):
            return data
    raise GradwireError("The data that the run was given in an edit has changed since. Put it back as it was.")


def model_data(source: Source, model: TrainedModel) -> PreparedData | None:
    """Do as `run_data` does for a model's file, which has no fingerprint of its data."""
    precision = TrainingSettings.parse(model.graph.training).precision
    if model.history is not None:
        data = prepare(source, precision, prior_of(model, "same"))
        return data if data.history == model.history else None
    # A model of format 1 has no record of its rows, but the same rows give the same statistics.
    data = prepare(as_split_in_format_1(source), precision, searching_prior(model))
    return data if data.found and data.found.is_certain and data.history.has_rows_of(data.found.history) else None


def has_other_names(source: Source, precision: str, prior: Prior) -> bool:
    """Whether the data has columns, categories, words or classes that the weights' preprocessing would pass over."""
    grown = prepare(source, precision, replace(prior, relation="edited"))
    return bool(growth_notices(prior.schema, grown.schema))

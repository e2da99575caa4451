"""Telling whether a source still gives the data that some weights were trained on."""

from __future__ import annotations

from dataclasses import replace

from ....nodes.data import PreparedData, SeriesSource, Source, prepare
from ....nodes.data.extending import growth_notices
from ....nodes.data.prepared import fitted_alike
from ....nodes.data.prior import Prior
from ....nodes.declaration import TrainingSettings
from ..models import Model
from ..weights.priors import as_split_in_format_1, prior_of


def _variants(source: Source, prior: Prior | None) -> list[Source]:
    """The source, and the ways in which a run that began in format 1 read it. The likeliest comes first."""
    variants = [source, as_split_in_format_1(source)]
    if prior and (prior.history.numbers_copies or not prior.history.sets):
        variants.reverse()
    if prior and prior.schema.timeline and isinstance(source, SeriesSource):
        variants.append(replace(source, horizon=prior.schema.timeline.horizon))
    return list(dict.fromkeys(variants))


def run_data(source: Source, precision: str, prior: Prior | None, fingerprint: str) -> PreparedData | None:
    """The source's data with a run's own preprocessing and split, if it is what the run trained on."""
    for variant in _variants(source, prior):
        data = prepare(variant, precision, prior)
        if data.fingerprint == fingerprint and (prior is None or prior.history.has_rows_of(data.history)):
            return data
    return None


def model_data(source: Source, model: Model) -> PreparedData | None:
    """The same for a model's file, which has no fingerprint."""
    precision, prior = TrainingSettings.parse(model.graph.training).precision, prior_of(model, "same")
    if model._history is not None:
        data = prepare(source, precision, prior)
        return data if data.history == model._history else None
    # A model of format 1 has no record of its rows, but the same rows give the same statistics.
    older_split = as_split_in_format_1(source)
    if fitted_alike(prepare(older_split, precision).schema, model._schema):
        return prepare(older_split, precision, prior)
    return None


def has_other_names(source: Source, precision: str, prior: Prior) -> bool:
    """Whether the data has columns, categories, words or classes that the weights' preprocessing would pass over."""
    grown = prepare(source, precision, replace(prior, relation="edited"))
    return bool(growth_notices(prior.schema, grown.schema))

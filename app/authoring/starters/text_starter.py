"""How a starter reads text: as n-grams, which learn the most from few rows. Templates need the words in order."""

from __future__ import annotations

from dataclasses import replace

from ....nodes.data import DataReport
from ....nodes.runtime.inputs.base import FitOptions
from ....nodes.runtime.inputs.ngrams import NGrams
from ....nodes.runtime.inputs.text import Tokens
from .decisions import Settings

_AS_NGRAMS: Settings = {"tokens": "ngrams", "vocabulary": 40_000}


def with_ngrams(settings: Settings, report: DataReport) -> tuple[Settings, DataReport]:
    """Have a table's texts cut into n-grams, unless the user has chosen their tokens.

    The report is adapted just enough to design the network from, which spares reading the data again.
    """
    schema = report.schema
    if schema is None or "tokens" in settings or not any(isinstance(one.first, Tokens) for one in schema.inputs):
        return settings, report
    fields = tuple(
        replace(one, steps=(NGrams.unfitted(one.column, FitOptions()),)) if one.tokens else one for one in schema.fields
    )
    settings = settings | {name: value for name, value in _AS_NGRAMS.items() if name not in settings}
    return settings, replace(report, schema=replace(schema, fields=fields))


def with_words_in_order(settings: Settings) -> Settings:
    """Take back a starter's n-grams, for a template."""
    if settings.get("tokens") != "ngrams":
        return settings
    return {name: value for name, value in settings.items() if name not in _AS_NGRAMS or value != _AS_NGRAMS[name]}

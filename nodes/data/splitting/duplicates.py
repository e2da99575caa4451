"""Copies among the rows that a model is scored on: of each other, and of its training rows."""

from __future__ import annotations

from collections.abc import Iterable

from ...runtime.samples import RowSamples, Samples
from ...runtime.schema import Field, Schema, steps_of
from ..history.learned import keys_of
from ..history.row_history import RowHistory
from ..history.row_keys import Column, count_distinct


def _columns_in(fields: Iterable[Field], samples: RowSamples) -> list[Column]:
    names = samples.columns().keys()
    return [(step.column, step.column_type) for step in steps_of(fields) if step.column in names]


def with_copies_grouped(samples: Samples, schema: Schema, history: RowHistory | None) -> Samples:
    """Make each row one group with its copies, so that they do not narrow a score's interval.

    Equal rows stay independent if they were so in training or, with no record of that, if few rows are possible.
    """
    if not isinstance(samples, RowSamples) or samples.groups is not None:
        return samples
    rows, inputs = keys_of(samples.columns()), _columns_in(schema.inputs, samples)
    keys = rows.over(inputs)
    if not inputs or keys is None or count_distinct(keys) == len(keys):
        return samples
    if history and history.sets:
        are_natural = history.numbers_copies
    else:
        are_natural = rows.repeats_are_natural(inputs, _columns_in(schema.targets, samples))
    return samples if are_natural else samples.grouped_by(keys)

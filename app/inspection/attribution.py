"""How much each of a row's cells moves its prediction: Shapley values, estimated from random orders of the columns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.graph import random
from ...nodes.runtime.columns import row_count
from ...nodes.runtime.input_columns import InputColumn
from ...nodes.runtime.samples import Batch
from .placeholder import is_placeholder
from .probe import ActivationProbe

CONTRIBUTIONS = "Column contributions"

_FLOPS, _FLOPS_A_VALUE = 1e10, 50
"""What one explanation may cost, and what it costs to copy one value of a batch."""
_FAIR_REFERENCES, _MAX_REFERENCES = 16, 256
_MAX_COLUMNS, _VALUES_AT_ONCE = 1000, 4_000_000


@dataclass(frozen=True)
class Contribution:
    """How much one column moves a prediction."""

    column: str
    cell: str
    """The row's value, or a summary of a window's values."""
    effect: float


@dataclass(frozen=True)
class Contributions:
    """An explanation by column. The effects add up to the prediction minus the average."""

    columns: tuple[Contribution, ...]
    """The largest effect first."""
    subject: str
    """What is predicted: a class, or a target's column."""
    is_probability: bool
    average: float
    prediction: float
    references: int
    """How many training rows the average is of. 0 if a row of typical values stands in for them."""


def _chains(columns: Sequence[InputColumn], row: Batch, references: Batch, ranks: NDArray[np.intp]) -> Batch:
    """For each reference, the rows that lead from it to `row`, one column at a time in the order of its `ranks`."""
    count, steps = len(ranks), len(columns) + 1
    batch = {port: np.repeat(values, count * steps, axis=0) for port, values in row.items()}
    for place, column in enumerate(columns):
        chain, step = np.nonzero(np.arange(steps) <= ranks[:, place, None])
        for port, features in column.places:
            if port in batch and batch[port].ndim == 1:
                batch[port][chain * steps + step] = references[port][chain]
            elif port in batch:
                batch[port][chain * steps + step, ..., features] = references[port][chain, ..., features]
    return batch


def shapley_values(
    predict: Callable[[Batch], NDArray[Any]], columns: Sequence[InputColumn], row: Batch, references: Batch
) -> tuple[NDArray[np.float64], float]:
    """Estimate each column's effect on the prediction for one row. Also return the references' mean prediction.

    Each reference is turned into the row in one random order and in its reverse. That is exact, for these references,
    unless three or more columns interact.
    """
    count, width = row_count(references), len(columns)
    forwards = random.uniform(0, "shapley", count * width).reshape(count, width).argsort(axis=1)
    ranks, origins = np.concatenate([forwards, width - 1 - forwards]), np.tile(np.arange(count), 2)
    at_once = max(1, _VALUES_AT_ONCE // ((width + 1) * sum(values.size for values in row.values())))
    parts = []
    for start in range(0, len(ranks), at_once):
        some = slice(start, start + at_once)
        starts = {port: values[origins[some]] for port, values in references.items()}
        parts.append(predict(_chains(columns, row, starts, ranks[some])))
    paths = np.concatenate(parts).astype(np.float64).reshape(len(ranks), width + 1)
    effects = np.take_along_axis(np.diff(paths, axis=1), ranks, axis=1).mean(axis=0)
    return effects, float(paths[:, 0].mean())


def _limited(columns: list[InputColumn]) -> list[InputColumn]:
    """The work grows with the square of their number, so the last of very many count as one."""
    if len(columns) <= _MAX_COLUMNS:
        return columns
    rest = columns[_MAX_COLUMNS - 1 :]
    places = tuple(place for column in rest for place in column.places)
    return [*columns[: _MAX_COLUMNS - 1], replace(rest[0], name=f"{len(rest):,} other columns", places=places)]


def _reference_count(flops_each: float) -> int:
    """A few references give a noisy average, so it may cost ten times as much to have a fair number."""
    affordable = _FLOPS / flops_each
    return int(np.clip(max(affordable, min(10 * affordable, _FAIR_REFERENCES)), 2, _MAX_REFERENCES))


def can_attribute(probe: ActivationProbe) -> bool:
    """Whether the network predicts classes, labels or numbers from several columns."""
    task, kind = probe.network.task(probe.network.main_head), probe.sample_kind
    if task is None or task.unit != "row" or not (probe.has_data or kind.is_one_row):
        return False
    return len(probe.cached("columns", kind.input_columns)) > 1


def contributions_of(
    probe: ActivationProbe, row: Batch, cells: Mapping[str, str], typical: Batch | None = None
) -> Contributions:
    """Explain a row with these cells, against training rows or, without the data, a `typical` row."""
    task, data, kind = probe.network.task(probe.network.main_head), probe.setup.data, probe.sample_kind
    assert task is not None
    columns = _limited(kind.input_columns())
    flops = max(probe.setup.analysis.flops, _FLOPS_A_VALUE * sum(values.size for values in row.values()))
    count = _reference_count(2 * len(columns) * flops)
    if typical is None:
        rows = random.permutation(0, "references", len(data.train))[:count]
        references = data.train.take(rows)
    else:
        references = {port: np.repeat(values, count, axis=0) for port, values in typical.items()}

    def predict(batch: Batch) -> NDArray[Any]:
        output = probe.value(probe.network.values[task.name]["prediction"], batch)
        return task.main_values(output, batch.get("target:level"), batch.get("target:spread")).reshape(len(output), -1)

    subject, place = kind.explained(task, probe.network.targets[task.name], predict, row, references)
    effects, average = shapley_values(lambda batch: predict(batch)[:, place], columns, row, references)
    found = [
        Contribution(column.name, kind.cell_text(column, row, cells), effect)
        for column, effect in zip(columns, effects.tolist(), strict=True)
    ]
    found.sort(key=lambda one: -abs(one.effect))
    compared = 0 if is_placeholder(data) else row_count(references)
    prediction = average + float(effects.sum())
    return Contributions(tuple(found), subject, task.gives_probabilities, average, prediction, compared)

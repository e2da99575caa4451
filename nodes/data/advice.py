"""Warnings about data that trains without error, and yet misleads."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .batches import Columns, Samples
from .schema import MOST_CATEGORIES, Number, OneHot, Schema
from .tables import ColumnInfo, listed

_ENOUGH_ROWS = 20
_LOOKED_AT = 20_000


def is_id(column: ColumnInfo, values: NDArray[Any]) -> bool:
    """Whether a column only tells the rows apart."""
    if len(values) < _ENOUGH_ROWS:
        return False
    if column.type == "number":
        return bool(values[1] - values[0] == 1 and (np.diff(values) == 1).all())
    return column.type == "category" and (column.distinct or 0) > len(values) / 2


def doubts(column: ColumnInfo, values: NDArray[Any]) -> list[str]:
    if is_id(column, values):
        return [f'The column "{column.name}" differs from row to row like an id. Ignore it.']
    if len(values) >= _ENOUGH_ROWS and values[0] == values[-1] and (values == values[0]).all():
        return [f'The column "{column.name}" is the same in every row, and tells nothing. Ignore it.']
    if column.type == "category" and (column.distinct or 0) > MOST_CATEGORIES:
        return [
            f'The column "{column.name}" has {column.distinct:,} categories. The {MOST_CATEGORIES} commonest are used.'
        ]
    return []


def _linear_causes(inputs: dict[str, NDArray[Any]], target: NDArray[Any]) -> list[str]:
    """The number columns of which the target is, all but exactly, a weighted sum."""
    matrix = np.column_stack([*inputs.values(), target])
    matrix = matrix[np.isfinite(matrix).all(axis=1)]
    if len(matrix) < max(_ENOUGH_ROWS, 3 * matrix.shape[1]) or not matrix[:, -1].std():
        return []
    matrix = (matrix - matrix.mean(axis=0)) / np.where(matrix.std(axis=0) > 0, matrix.std(axis=0), 1)
    weights = np.linalg.lstsq(matrix[:, :-1], matrix[:, -1])[0]
    if np.var(matrix[:, :-1] @ weights - matrix[:, -1]) > 1e-4:
        return []
    return [name for name, weight in zip(inputs, weights, strict=True) if abs(weight) > 0.01]


def _gives_away(values: NDArray[Any], labels: NDArray[Any]) -> bool:
    """Whether rows that are neighbours in this column nearly always share their class."""
    known = ~np.isnan(values) if values.dtype.kind == "f" else values != ""
    if known.sum() < max(_ENOUGH_ROWS, len(values) / 2):
        return False
    # Rows of equal value are taken in a scrambled order, or a file sorted by class would look like a leak.
    scrambled = np.flatnonzero(known)[np.argsort(np.arange(known.sum()) * 0.6180339887 % 1)]
    ordered = labels[scrambled[np.argsort(values[scrambled], kind="stable")]]
    shares = np.array(list(Counter(ordered).values())) / len(ordered)
    changes = np.sum(ordered[1:] != ordered[:-1]) - (len(shares) - 1)
    by_chance = len(ordered) * (1 - np.sum(shares**2))
    return bool(by_chance >= 10 and changes < 0.02 * by_chance)


def leaks(schema: Schema, training: Columns) -> list[str]:
    every = slice(None, None, 1 + len(training[schema.fields[0].column]) // _LOOKED_AT)
    steps = [step for step in schema.fields[0].steps if isinstance(step, Number | OneHot)]
    notices = []
    for target in schema.fields[1:]:
        values = training[target.column][every]
        if target.labels:
            causes = [step.column for step in steps if _gives_away(training[step.column][every], values)]
        else:
            inputs = {step.column: training[step.column][every] for step in steps if isinstance(step, Number)}
            with np.errstate(all="ignore"):
                causes = _linear_causes(inputs, values) if inputs else []
        if causes:
            names = listed(f'"{name}"' for name in causes)
            notices.append(
                f'The target "{target.column}" follows almost exactly from {names}, which may be a leak. '
                "Ignore any of these that will not be known when you predict."
            )
    return notices


def _signatures(samples: Samples, port: str) -> NDArray[Any]:
    """A number for each row that is equal for equal rows, and hardly ever for others."""
    bits = samples.whole(port).astype(np.float32, copy=False).view(np.uint32)
    factors = np.arange(1, bits.shape[1] + 1, dtype=np.uint64) ** 5 * np.uint64(0x9E3779B97F4A7C15) | np.uint64(1)
    return np.concatenate([bits[start : start + 2**14] @ factors for start in range(0, len(bits), 2**14)])


def duplicates(port: str, train: Samples, others: dict[str, Samples | None]) -> list[str]:
    seen, notices = np.sort(_signatures(train, port)), []
    for name, samples in others.items():
        if samples is not None:
            found = _signatures(samples, port)
            count = int(np.sum(seen[np.searchsorted(seen, found) % len(seen)] == found))
            if count > max(1, len(samples) / 100):
                notices.append(
                    f"{count:,} of {len(samples):,} {name} rows have the same inputs as a training row, which "
                    "flatters the scores. "
                    "If they are copies, remove them."
                )
    return notices

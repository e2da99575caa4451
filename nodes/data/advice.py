"""Warnings about data that trains without error, and yet misleads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .batches import Samples
from .conforming import blank
from .schema import MOST_CATEGORIES, ClassIndex, Field, Number, OneHot
from .sources import Columns
from .steps import Coded
from .tables import ColumnInfo, listed

_ENOUGH_ROWS = 20
_LOOKED_AT = 20_000


def _numbers(values: Coded | NDArray[Any]) -> NDArray[Any]:
    return values.codes if isinstance(values, Coded) else values


def is_id(column: ColumnInfo, values: Any) -> bool:
    """Whether a column only tells the rows apart."""
    if len(values) < _ENOUGH_ROWS:
        return False
    if column.type == "number":
        named = column.name.casefold() == "id" or column.name.endswith(("Id", "ID", "_id", " id"))
        counts_up = values[1] - values[0] == 1 and (np.diff(values) == 1).all()
        return bool(counts_up or (named and len(np.unique(values)) == len(values)))
    return column.type == "category" and (column.distinct or 0) > len(values) / 2


def doubts(column: ColumnInfo, values: Any) -> list[str]:
    if is_id(column, values):
        return [f'The column "{column.name}" differs from row to row like an id. Ignore it.']
    numbers = _numbers(values)
    if len(numbers) >= _ENOUGH_ROWS and numbers[0] == numbers[-1] and (numbers == numbers[0]).all():
        return [f'The column "{column.name}" is the same in every row, and tells nothing. Ignore it.']
    if column.type == "category" and (column.distinct or 0) > MOST_CATEGORIES:
        return [
            f'The column "{column.name}" has {column.distinct:,} categories. The {MOST_CATEGORIES} commonest are used.'
        ]
    return []


def _linear_causes(inputs: dict[str, NDArray[Any]], target: NDArray[Any]) -> list[str]:
    """The number columns of which the target is, all but exactly, a weighted sum."""
    matrix = np.column_stack([*inputs.values(), target])
    # A blank in any column loses the row, so the columns with many are left aside.
    usable = np.append(np.isfinite(matrix[:, :-1]).mean(axis=0) > 0.9, True)
    names, matrix = [name for name, kept in zip(inputs, usable, strict=False) if kept], matrix[:, usable]
    matrix = matrix[np.isfinite(matrix).all(axis=1)]
    if not names or len(matrix) < max(_ENOUGH_ROWS, 3 * matrix.shape[1]) or not matrix[:, -1].std():
        return []
    matrix = (matrix - matrix.mean(axis=0)) / np.where(matrix.std(axis=0) > 0, matrix.std(axis=0), 1)
    if not np.isfinite(matrix).all():
        return []
    weights = np.linalg.lstsq(matrix[:, :-1], matrix[:, -1])[0]
    if np.var(matrix[:, :-1] @ weights - matrix[:, -1]) > 1e-4:
        return []
    return [name for name, weight in zip(names, weights, strict=True) if abs(weight) > 0.01]


def _gives_away(values: Any, classes: NDArray[Any]) -> bool:
    """Whether rows that are neighbours in this column nearly always share their class."""
    known = ~blank(values)
    if known.sum() < max(_ENOUGH_ROWS, len(values) / 2):
        return False
    ordered = classes[known][np.argsort(_numbers(values)[known])]
    shares = np.unique(ordered, return_counts=True)[1] / len(ordered)
    changes = np.sum(ordered[1:] != ordered[:-1]) - (len(shares) - 1)
    by_chance = len(ordered) * (1 - np.sum(shares**2))
    return bool(by_chance >= 10 and changes < 0.02 * by_chance)


def leaks(inputs: Sequence[Field], targets: Sequence[Field], columns: Columns, rows: NDArray[np.intp]) -> list[str]:
    rows = rows[:: 1 + len(rows) // _LOOKED_AT]
    # In a scrambled order, or a file sorted by class would look like a leak in every column with equal values.
    rows = rows[np.argsort(np.arange(len(rows)) * 0.6180339887 % 1)]
    steps = [step for field in inputs for step in field.steps if isinstance(step, Number | OneHot)]
    notices = []
    for target in (step for field in targets for step in field.steps if isinstance(step, ClassIndex | Number)):
        values = columns[target.column][rows]
        if isinstance(target, ClassIndex):
            causes = [step.column for step in steps if _gives_away(columns[step.column][rows], values.codes)]
        else:
            numbers = {step.column: columns[step.column][rows] for step in steps if isinstance(step, Number)}
            with np.errstate(all="ignore"):
                causes = _linear_causes(numbers, values)
        if causes:
            names = listed(f'"{name}"' for name in causes)
            notices.append(
                f'The target "{target.column}" follows almost exactly from {names}, which may be a leak. '
                "Ignore any of these that will not be known when you predict."
            )
    return notices


def thin_classes(targets: Sequence[Field], rows: int) -> list[str]:
    notices = []
    for step in (field.first for field in targets if isinstance(field.first, ClassIndex)):
        if len(step.classes) > max(10, rows / 5):
            remedy = "set task to regress" if all(map(str.isdecimal, step.classes)) else "merge some, or add rows"
            notices.append(
                f'"{step.column}" has {len(step.classes):,} classes for {rows:,} training rows. To learn it, {remedy}.'
            )
    return notices


def duplicates(inputs: Sequence[Field], train: Samples, others: dict[str, Samples | None]) -> list[str]:
    ports = [field.port for field in inputs]
    seen, notices = np.sort(train.signatures(ports)), []
    for name, samples in others.items():
        if samples is not None:
            found = np.sort(samples.signatures(ports))
            count = int(np.sum(seen[np.searchsorted(seen, found) % len(seen)] == found))
            if count > (0 if any(field.pixels for field in inputs) else max(1, len(samples) / 100)):
                notices.append(
                    f"{count:,} of {len(samples):,} {name} rows have the same inputs as a training row, which "
                    "flatters the scores. If they are copies, remove them."
                )
    return notices

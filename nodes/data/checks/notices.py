"""Notices about columns and classes that are likely to mislead training."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runtime.columns import EMBEDDING, Categorical, Columns
from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.notices import Fix, Notice, ignore_fix, type_fix
from ...runtime.schema import Field, steps_of
from ...runtime.tables.summaries import ColumnInfo
from ...runtime.target_steps import ClassIndex
from .dependence import is_filled, sample_rows
from .leakage import exact_relations, removable_leaks

_ENOUGH_ROWS = 20


def _numbers(values: Categorical | NDArray[Any]) -> NDArray[Any]:
    return values.codes if isinstance(values, Categorical) else values


def is_id(column: ColumnInfo, values: Any) -> bool:
    """Whether a column only tells the rows apart."""
    if len(values) < _ENOUGH_ROWS:
        return False
    if column.type == "number":
        named = column.name.casefold() == "id" or column.name.endswith(("Id", "ID", "_id", " id"))
        counts_up = values[1] - values[0] == 1 and (np.diff(values) == 1).all()
        return bool(counts_up or (named and len(np.unique(values)) == len(values)))
    return column.type == "category" and (column.distinct or 0) > len(values) / 2


def column_notices(column: ColumnInfo, values: Any, max_categories: int) -> list[str]:
    """Warn of an input that is an id, is constant, or has more categories than are used."""
    name = column.name
    if is_id(column, values):
        return [Notice(f'The column "{name}" is different in each row, like an id. Ignore it.', name, ignore_fix(name))]
    numbers = _numbers(values)
    if len(numbers) >= _ENOUGH_ROWS and numbers[0] == numbers[-1] and (numbers == numbers[0]).all():
        text = f'The column "{name}" is the same in every row, so it carries no information. Ignore it.'
        return [Notice(text, name, ignore_fix(name))]
    if column.type == "category" and (column.distinct or 0) > max_categories:
        text = (
            f'The column "{name}" has {column.distinct:,} categories, and only the {max_categories:,} most frequent '
            "are used. To use all, set its type to embedding."
        )
        return [Notice(text, name, type_fix("Use an embedding", name, EMBEDDING))]
    return []


def leak_notices(
    inputs: Sequence[Field], targets: Sequence[Field], columns: Columns, rows: NDArray[np.intp]
) -> list[str]:
    """Warn of the inputs that a new graph would have left out, and that the user has kept or wired by hand."""
    names = [step.column for field in inputs if not field.files for step in field.steps if step.column in columns]
    rows = sample_rows(rows, len(names))
    sampled = {name: columns[name][rows] for name in names}
    texts = [field.column for field in inputs if field.tokens]
    # A forecast also has its past to learn from.
    has_other_inputs = any(field.files for field in inputs) or any(field.length for field in targets)
    notices: list[str] = []
    for target in (step for step in steps_of(targets) if isinstance(step, ClassIndex | ScaledNumber)):
        values = columns[target.column][rows]
        known = is_filled(values)
        candidates = {name: column[known] for name, column in sampled.items()}
        found = exact_relations(candidates, target.column, values[known])
        for leak in found if has_other_inputs else removable_leaks(found, candidates, values[known], texts):
            text = f"{leak.sentence} To avoid target leakage, ignore columns that will be unknown at prediction time."
            notices.append(Notice(text, leak.columns, ignore_fix(*leak.columns)))
    return notices


def thin_class_notices(targets: Sequence[Field], rows: int) -> list[str]:
    """Warn of a target that has too many classes for the number of training rows."""
    notices: list[str] = []
    for step in (field.first for field in targets if isinstance(field.first, ClassIndex)):
        if len(step.classes) > max(10, rows / 5):
            fix = Fix("Predict a number", {"task": "regress"}) if all(map(str.isdecimal, step.classes)) else None
            remedy = "set task to regress" if fix else "merge some classes, or add rows"
            text = (
                f'"{step.column}" has {len(step.classes):,} classes for {rows:,} training rows. '
                f"To make it learnable, {remedy}."
            )
            notices.append(Notice(text, step.column, fix))
    return notices

"""Holding rows against a fitted schema, and saying what does not fit."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from .batches import Columns, Samples
from .idx import find_images, read_images
from .schema import MOST_CATEGORIES, ClassIndex, Field, Number, OneHot, Pixels, TableLayout
from .sources import locate
from .tables import Table, listed


def select(columns: Columns, rows: NDArray[Any]) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def drop(
    columns: Columns, faults: dict[str, NDArray[np.bool_]], lines: NDArray[np.intp] | None, where: str
) -> tuple[Columns, list[str]]:
    """Leave out the rows that have a fault, and say which."""
    notices = []
    for fault, rows in faults.items():
        if rows.any():
            count = int(rows.sum())
            place = "" if lines is None else f" (line{'s' * (count > 1)} {listed(lines[rows], 5)})"
            notices.append(
                f"{count:,} row{'s' * (count > 1)} of {where} {'are' if count > 1 else 'is'} left out for "
                f"{fault}{place}."
            )
    if not notices:
        return columns, []
    kept = ~np.any(list(faults.values()), axis=0)
    if not kept.any():
        raise GradwireError(f"No rows are left. {' '.join(notices)} Check the target column.")
    return select(columns, kept), notices


def blank_targets(columns: Columns, targets: Sequence[str]) -> dict[str, NDArray[np.bool_]]:
    return {
        f'having no "{name}"': np.isnan(columns[name]) if columns[name].dtype.kind == "f" else columns[name] == ""
        for name in targets
    }


def conform(
    fields: Sequence[Field], columns: Columns, lines: NDArray[np.intp] | None, where: str
) -> tuple[Columns, list[str]]:
    """Hold rows against a schema that was fitted on others."""
    for step in (step for wanted in fields for step in wanted.steps):
        holds_text = isinstance(step, OneHot | ClassIndex)
        if step.column not in columns or holds_text != (columns[step.column].dtype.kind == "O"):
            raise GradwireError(
                f'The model needs a column "{step.column}" of {"categories" if holds_text else "numbers"}, '
                f"and {where} has none. Use data with the columns that it was trained on."
            )
    faults = blank_targets(columns, [wanted.column for wanted in fields if wanted.role == "target"])
    for wanted in fields:
        first, values = wanted.steps[0], columns[wanted.column]
        if isinstance(first, Pixels) and values.shape[1:] != first.shape:
            found, needed = ("×".join(map(str, shape)) for shape in (values.shape[1:], first.shape))
            raise GradwireError(
                f"The images in {where} are {found}, but the network takes {needed}. Use images of that size."
            )
        if isinstance(first, ClassIndex) and (unknown := set(values) - {"", *first.classes}):
            faults[f"a label that training never saw: {listed(sorted(unknown), 5)}"] = np.isin(values, list(unknown))
    return drop(columns, faults, lines, where)


def _lost_inputs(fields: Sequence[Field], columns: Columns, where: str) -> list[str]:
    notices = []
    for step in (step for wanted in fields if wanted.role == "input" for step in wanted.steps):
        values = columns[step.column]
        if isinstance(step, Pixels):
            continue
        if (np.isnan(values) if isinstance(step, Number) else values == "").all():
            notices.append(f'The column "{step.column}" of {where} is blank throughout.')
        elif (
            isinstance(step, OneHot)
            and len(step.categories) < MOST_CATEGORIES
            and (unseen := set(values) - {"", *step.categories})
        ):
            notices.append(
                f'"{step.column}" in {where} has categories that are new, and count as blank: '
                f"{listed(sorted(unseen), 5)}."
            )
    return notices


def read_samples(
    path: str | Path, fields: Sequence[Field], precision: str = "float32", layout: TableLayout | None = None
) -> tuple[Samples, list[str]]:
    """Another file's rows, encoded as these fields, and notices of what was left out. Of a folder, the test part."""
    file, lines = locate(str(path)), None
    if any(isinstance(wanted.steps[0], Pixels) for wanted in fields):
        training, test = find_images(file)
        file = test or training or file
        columns = read_images(file, labelled=any(wanted.role == "target" for wanted in fields))
    else:
        table, steps = Table(file, like=layout), [step for wanted in fields for step in wanted.steps]
        table.require(step.column for step in steps)
        columns = {
            step.column: table.values(step.column, "number" if isinstance(step, Number) else "category")
            for step in steps
        }
        lines = table.lines
    columns, notices = conform(fields, columns, lines, file.name)
    return Samples(fields, columns, precision), notices + _lost_inputs(fields, columns, file.name)

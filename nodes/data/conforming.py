"""Holding rows against a fitted schema, and saying what does not fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from .batches import Columns, Samples
from .idx import find_images, read_images
from .schema import MOST_CATEGORIES, ClassIndex, Field, OneHot, Pixels, TableLayout
from .sources import locate
from .steps import indices
from .tables import ColumnType, ReadOptions, Table, listed

_TYPES: dict[str, ColumnType] = {"number": "number", "date": "date"}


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


def _match(values: NDArray[Any], known: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The values that are other spellings of known ones, and those that are unknown."""
    others = sorted(set(values) - {"", *known})
    places = dict(zip(others, indices(np.array(others, object), known).tolist(), strict=True))
    return {value: known[place] for value, place in places.items() if place >= 0}, [
        value for value in others if places[value] < 0
    ]


def respelled(column: str, changed: dict[str, str], where: str = "the data") -> str:
    pairs = listed((f'"{other}" as "{usual}"' for other, usual in changed.items()), 5)
    return f'In "{column}" of {where}, other spellings count as the same label: {pairs}.'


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
    notices: list[str] = []
    faults = blank_targets(columns, [wanted.column for wanted in fields if wanted.role == "target"])
    for wanted in fields:
        first, values = wanted.steps[0], columns[wanted.column]
        if isinstance(first, Pixels) and values.shape[1:] != first.shape:
            found, needed = ("×".join(map(str, shape)) for shape in (values.shape[1:], first.shape))
            raise GradwireError(
                f"The images in {where} are {found}, but the network takes {needed}. Use images of that size."
            )
        if isinstance(first, ClassIndex):
            changed, unknown = _match(values, first.classes)
            notices += [respelled(first.column, changed, where)] if changed else []
            if unknown:
                faults[f"a label that training never saw: {listed(unknown, 5)}"] = np.isin(values, unknown)
    columns, dropped = drop(columns, faults, lines, where)
    return columns, notices + dropped


def _input_notices(fields: Sequence[Field], columns: Columns, where: str) -> list[str]:
    notices = []
    for step in (step for wanted in fields if wanted.role == "input" for step in wanted.steps):
        values = columns[step.column]
        if isinstance(step, Pixels):
            continue
        if (np.isnan(values) if values.dtype.kind == "f" else values == "").all():
            notices.append(f'The column "{step.column}" of {where} is blank throughout.')
        elif (
            isinstance(step, OneHot)
            and len(step.categories) < MOST_CATEGORIES
            and (unseen := _match(values, step.categories)[1])
        ):
            notices.append(
                f'"{step.column}" in {where} has categories that are new, and count as blank: {listed(unseen, 5)}.'
            )
    return notices


@dataclass(frozen=True)
class NewRows:
    samples: Samples
    notices: list[str]
    table: Table | None


def read_samples(
    path: str | Path,
    fields: Sequence[Field],
    precision: str = "float32",
    layout: TableLayout | None = None,
    options: ReadOptions | None = None,
) -> NewRows:
    """Another file's rows, encoded as these fields. Of a folder, the test part."""
    file, table = locate(str(path)), None
    if any(isinstance(wanted.steps[0], Pixels) for wanted in fields):
        training, test = find_images(file)
        file = test or training or file
        columns = read_images(file, labelled=any(wanted.role == "target" for wanted in fields))
    else:
        table, steps = Table(file, options, layout), [step for wanted in fields for step in wanted.steps]
        table.require(step.column for step in steps)
        columns = {step.column: table.values(step.column, _TYPES.get(step.step, "category")) for step in steps}
    columns, notices = conform(fields, columns, table.lines if table else None, file.name)
    notices = [*(table.remarks() if table else ()), *notices, *_input_notices(fields, columns, file.name)]
    return NewRows(Samples(fields, columns, precision), notices, table)

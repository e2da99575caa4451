"""Predictions as the columns of a table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...storage.atomic import check_writable
from ..schema import Field, Schema
from ..target_steps import Mask
from ..tasks.task import PredictedColumns, Task
from .mask_files import MaskWriter


@dataclass(frozen=True)
class Predicted:
    """One output's decoded values, such as probabilities or numbers in their units, with a row for each sample."""

    name: str
    values: NDArray[Any]
    task: Task | None
    target: Field | None
    classes: Sequence[str] = ()
    """What an imported classifier's scores are for."""

    def part(self, samples: slice | NDArray[np.bool_]) -> Predicted:
        """Return the predictions of only these samples."""
        return replace(self, values=self.values[samples])


def finite_samples(predicted: Sequence[Predicted]) -> NDArray[np.bool_]:
    """Mark the samples whose predictions are all finite."""
    each = [np.isfinite(one.values).all(axis=tuple(range(1, one.values.ndim))) for one in predicted]
    return np.asarray(np.all(each, axis=0))


def unsure_samples(predicted: Sequence[Predicted]) -> NDArray[np.bool_] | None:
    """Mark the samples for which some output gives no answer. None if no output has a minimum confidence."""
    each = [rows for one in predicted if one.task and (rows := one.task.unsure(one.values)) is not None]
    return np.asarray(np.any(each, axis=0)) if each else None


def _columns(one: Predicted, suffix: str, write_masks: MaskWriter | None) -> PredictedColumns:
    task, target, values = one.task, one.target, one.values
    if task and target:
        if write_masks and isinstance(target.first, Mask):
            return {f"prediction{suffix}": write_masks(target.first, task.decide(values), suffix)}
        return task.prediction_columns(values, target, suffix)
    flat = values.reshape(len(values), math.prod(values.shape[1:]))
    if flat.shape[1] == 1:
        return {f"prediction{suffix}": flat[:, 0].tolist()}
    are_named = len(one.classes) == len(set(one.classes)) == flat.shape[1]
    names = one.classes if are_named else range(1, flat.shape[1] + 1)
    return {f"prediction{suffix}_{name}": flat[:, place].tolist() for place, name in enumerate(names)}


def columns_of(predicted: Sequence[Predicted], write_masks: MaskWriter | None = None) -> PredictedColumns:
    """Lay predictions out as columns, with a row for each sample or step of a forecast.

    A mask is an array in its cell, unless `write_masks` saves it and gives a file's name.
    """
    found: PredictedColumns = {}
    targets = [one.target.column for one in predicted if one.target]
    for one in predicted:
        name = one.target.column if one.target and targets.count(one.target.column) == 1 else one.name
        found |= _columns(one, f"_{name}" if len(predicted) > 1 else "", write_masks)
    return found


def check_output(output: Path, data: Path | None, schema: Schema) -> None:
    """Refuse an output that cannot be written, or that would replace the data or a file of another kind."""
    check_writable(output)
    if output.suffix.lower() != ".csv" and output.exists() and output.stat().st_size:
        raise GradwireError(
            f"{output} exists and is not a CSV file, so it is not overwritten. Choose a name that ends in .csv."
        )
    if data and output.resolve() == data.resolve():
        raise GradwireError(f"{output} is the data itself. Write the predictions to another file.")
    reads_tables = schema.layout is not None or not schema.inputs[0].files
    if data and reads_tables and output.exists() and output.resolve().is_relative_to(data.resolve()):
        raise GradwireError(f"{output} is the data itself: every table in {data} is read. Choose another folder.")

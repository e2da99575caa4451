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
from ....engine.heads import Head
from ...storage.atomic import check_writable
from ..schema import Field, Schema
from ..target_steps import Mask
from .mask_files import MaskWriter

PredictedColumns = dict[str, list[Any]]


@dataclass(frozen=True)
class Predicted:
    """Probabilities, or numbers in the target's units, with a row for each sample."""

    name: str
    values: NDArray[Any]
    head: Head | None
    target: Field | None

    @property
    def mask(self) -> Mask | None:
        """The step of its target, if that is a mask."""
        return self.target.first if self.head and self.target and isinstance(self.target.first, Mask) else None

    def part(self, samples: slice | NDArray[np.bool_]) -> Predicted:
        return replace(self, values=self.values[samples])


def finite_samples(predicted: Sequence[Predicted]) -> NDArray[np.bool_]:
    """The samples whose predictions are all finite."""
    each = [np.isfinite(one.values).all(axis=tuple(range(1, one.values.ndim))) for one in predicted]
    return np.asarray(np.all(each, axis=0))


def _classes(head: Head, target: Field, values: NDArray[Any], suffix: str) -> PredictedColumns:
    classes = target.labels.classes if target.labels else target.feature_names
    if head.several:
        chosen = ["|".join(classes[place] for place in np.flatnonzero(row)) for row in head.decide(values)]
    else:
        chosen = [classes[place] for place in head.decide(values)]
    shares = {f"probability{suffix}_{name}": values[:, place].tolist() for place, name in enumerate(classes)}
    return {f"prediction{suffix}": chosen, **shares}


def _ranges(head: Head, values: NDArray[Any], suffix: str) -> PredictedColumns:
    """A row for each sample or, of a forecast, for each of its steps."""
    bands, cells = values.reshape(-1, len(head.columns), len(head.quantiles) or 1), {}
    for place, column in enumerate(head.columns):
        ending = f"_{column}" if len(head.columns) > 1 else suffix
        cells[f"prediction{ending}"] = head.point(bands[:, place]).tolist()
        for index, quantile in enumerate(head.quantiles):
            cells[f"p{100 * quantile:g}{ending}"] = bands[:, place, index].tolist()
    return cells


def _columns(one: Predicted, suffix: str) -> PredictedColumns:
    head, values = one.head, one.values
    if head and one.target:
        return _classes(head, one.target, values, suffix) if head.shares else _ranges(head, values, suffix)
    flat = values.reshape(len(values), math.prod(values.shape[1:]))
    if flat.shape[1] == 1:
        return {f"prediction{suffix}": flat[:, 0].tolist()}
    return {f"prediction{suffix}_{place + 1}": flat[:, place].tolist() for place in range(flat.shape[1])}


def columns_of(predicted: Sequence[Predicted], write_masks: MaskWriter | None = None) -> PredictedColumns:
    """The predicted columns, with a row for each sample or step of a forecast. Unless written, masks are arrays."""
    found: PredictedColumns = {}
    targets = [one.target.column for one in predicted if one.target]
    for one in predicted:
        name = one.target.column if one.target and targets.count(one.target.column) == 1 else one.name
        suffix = f"_{name}" if len(predicted) > 1 else ""
        if not (one.head and one.mask):
            found |= _columns(one, suffix)
        elif write_masks:
            found[f"prediction{suffix}"] = write_masks(one.mask, one.head.decide(one.values), suffix)
        else:
            found[f"prediction{suffix}"] = list(np.array(one.mask.values)[one.head.decide(one.values)])
    return found


def check_output(output: Path, data: Path | None, schema: Schema) -> None:
    """Refuse an output that cannot be written, or that would replace the data or a file of another kind."""
    check_writable(output)
    if output.suffix.lower() != ".csv" and output.exists() and output.stat().st_size:
        raise GradwireError(
            f"{output} exists and is not a CSV file, so it is left alone. Choose a name that ends in .csv."
        )
    if data and output.resolve() == data.resolve():
        raise GradwireError(f"{output} is the data itself. Write the predictions to another file.")
    reads_tables = schema.layout is not None or not schema.inputs[0].pixels
    if data and reads_tables and output.exists() and output.resolve().is_relative_to(data.resolve()):
        raise GradwireError(f"{output} is the data itself: every table in {data} is read. Choose another folder.")

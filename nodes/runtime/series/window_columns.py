"""Where a series' columns lie in a batch of windows, and what a window holds of each."""

from __future__ import annotations

import numpy as np

from ...numerals import number_text
from ..input_columns import InputColumn
from ..inputs.categories import OneHot
from ..inputs.numbers import ScaledNumber
from ..inputs.series import FILLED, REPEAT
from ..samples import Batch
from ..schema import Field, Schema


def _derived(field: Field, name: str) -> list[tuple[str, slice]]:
    if name not in field.derived:
        return []
    place = len(field.feature_names) - len(field.derived) + field.derived.index(name)
    return [(field.port, slice(place, place + 1))]


def from_history(schema: Schema, target: str, place: int) -> list[tuple[str, slice]]:
    """Locate what else a window takes from a target's past: its scaling, the seasonal repeat and the flag for gaps."""
    found = [(f"target:{part}", slice(place, place + 1)) for part in ("level", "spread", "naive")]
    for field in schema.inputs:
        found += _derived(field, f"{target}, {REPEAT}")
        if place == 0:
            found += _derived(field, FILLED)
    return found


def window_summary(column: InputColumn, row: Batch) -> str:
    """Summarise a window's values of a column: the mean of numbers, or the most common category."""
    step, (port, features) = column.step, column.places[0]
    # What is known ahead says more about the forecast than its past does.
    if isinstance(step, ScaledNumber | OneHot) and len(column.places) == 2 and column.places[1][0] == "future":
        port, features = column.places[1]
    values = np.atleast_2d(row[port][0])[:, features].astype(float)
    if isinstance(step, OneHot) and step.categories:
        shares = values[:, : len(step.categories)].mean(axis=0)
        name = step.categories[int(shares.argmax())] if shares.any() else ""
        return f"{name} (mostly)" if 0 < shares.max() < 1 else name
    if not isinstance(step, ScaledNumber):
        return ""
    level, spread = step.mean, step.scale
    for name, place in column.places:
        if name == "target:level":
            level, spread = row[name][0, 0, place].item(), row["target:spread"][0, 0, place].item()
    mean = float(values[:, 0].mean()) * spread + level
    text = number_text(mean if abs(mean) > 1e-6 * abs(level) else 0, 3)
    return f"{text} (mean)" if np.ptp(values[:, 0]) else text

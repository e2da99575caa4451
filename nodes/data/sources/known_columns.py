"""Reading a later table's columns as trained weights know them: with the same types, units and spellings."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...runtime.columns import Categorical
from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.schema import TableLayout
from ...runtime.steps import Step
from ...runtime.tables.table import Table


def _in_known_unit(table: Table, step: ScaledNumber, values: Any, layout: TableLayout | None) -> tuple[Any, str]:
    """Convert a column that has lost or gained its percent signs, if that brings it nearer to the known values."""
    if layout is None or layout.percentages is None or np.isnan(values).all():
        return values, ""
    had_signs = step.column in layout.percentages
    if had_signs == (table.name_of(step.column) in (table.layout.percentages or ())):
        return values, ""
    factor, median = 0.01 if had_signs else 100.0, float(np.nanmedian(np.abs(values)))
    usual = abs(step.mean) + step.scale
    if median == 0 or abs(np.log(median * factor / usual)) >= abs(np.log(median / usual)):
        return values, ""
    if had_signs:
        return values / 100, f'"{step.column}" lacks the % that it had in training, so it is read as percentages.'
    return values * 100, f'"{step.column}" has a % that it lacked in training, so the sign is ignored.'


def as_known(table: Table, step: Step, values: Any, layout: TableLayout | None) -> tuple[Any, str]:
    """A column's values in the unit and spelling of its fitted step, and a notice if there is something to say."""
    if isinstance(step, ScaledNumber) and isinstance(values, np.ndarray):
        return _in_known_unit(table, step, values, layout)
    if isinstance(values, Categorical):
        matched = step.respell(values)
        # A file that has both 01 and 1 tells them apart.
        if len(matched.counts()) == len(values.counts()):
            return matched, ""
    return values, ""

"""Reading a new table's columns for a model, with a warning on each row that has a doubtful cell."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..columns import Columns
from ..inputs.numbers import ScaledNumber
from ..row_warnings import (
    Effect,
    RowWarning,
    limited_to,
    warning_on,
    warnings_from,
)
from ..schema import Field, Schema
from ..steps import Step
from ..tables.new_table import NewTable


def read_column(table: NewTable, step: Step, schema: Schema, columns: Columns, overflow: Effect) -> list[RowWarning]:
    """Put a step's column into `columns`, in the training table's units and spelling.

    A cell that cannot be read becomes a blank. `overflow` is what happens to a row with a number that is too large.
    """
    name = step.column
    values = step.respell(table.values(name, step.column_type))
    warnings = []
    if (unreadable := table.unreadable.get(table.name_of(name) or name)) is not None:
        warnings += warning_on(unreadable, f'"{name}" is not a {step.column_type}, and is treated as missing')
    if isinstance(step, ScaledNumber):
        signs, had_signs = table.percent_signs(name), schema.had_percent_signs(name)
        values, about_signs = step.match_percentages(values, signs, had_signs, fractions=table.is_typed)
        values, about_size = step.blank_overflows(values, overflow)
        warnings += about_signs + about_size
    columns[name] = values
    return warnings


def check_inputs(table: NewTable, fields: Sequence[Field], columns: Columns) -> list[RowWarning]:
    """Mark the inputs that are unlike any in training: blanks, values far out, and unknown categories."""
    steps = [step for field in fields if field.role == "input" for step in field.input_steps]
    where, warnings = table.path.name, list[RowWarning]()
    empty = np.full(len(table.lines), bool(steps))
    for step in steps:
        blanks = table.blanks(step.column, step.column_type)
        warnings += step.check_blanks(blanks, where) + step.check(columns[step.column], where)
        empty &= blanks
    if len(steps) > 1 and empty.any():
        blocking = [warning for warning in warnings if warning.effect != "none"]
        others = [warning for warning in warnings if warning.effect == "none"]
        return warning_on(empty, "every input is blank") + blocking + limited_to(others, ~empty)
    return warnings


def odd_rows(table: NewTable) -> list[RowWarning]:
    """Warn of the rows that do not fit the table, or are about it."""

    def by_row(texts: dict[int, str]) -> dict[int, str]:
        return dict(zip(np.searchsorted(table.lines, list(texts)).tolist(), texts.values(), strict=True))

    remarks = {line: text for line, text in table.odd.remarks.items() if line not in table.odd.broken}
    return [
        *warnings_from(by_row(table.odd.broken), "not predicted"),
        *warnings_from(by_row(remarks), "not scored"),
        *warnings_from(by_row(table.odd.unlabelled), "none"),
        *warning_on(~table.in_filter, "the row does not meet the filter of the training rows", "not scored"),
    ]

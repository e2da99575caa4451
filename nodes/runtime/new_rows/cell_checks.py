"""Reading a new table's columns for a model, with a warning on each row that has a doubtful cell."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..columns import Columns, blank
from ..inputs.images import Pixels
from ..inputs.numbers import Number
from ..row_warnings import (
    Effect,
    RowWarning,
    blank_overflows,
    check_blanks,
    check_input,
    limited_to,
    match_percentages,
    warning_on,
    warnings_from,
)
from ..schema import AnyStep, Field, Schema, type_for
from ..schema_matching import match_numbered_labels
from ..tables.new_table import NewTable


def read_column(table: NewTable, step: AnyStep, schema: Schema, columns: Columns, overflow: Effect) -> list[RowWarning]:
    """Put a step's column into `columns`, in the training table's units and spelling.

    A cell that cannot be read becomes a blank. `overflow` is what happens to a row with a number that is too large.
    """
    name = step.column
    columns[name] = match_numbered_labels(step, table.values(name, type_for(step)))
    warnings = []
    if (unreadable := table.unreadable.get(table.name_of(name) or name)) is not None:
        warnings += warning_on(unreadable, f'"{name}" is not a {type_for(step)}, and counts as blank')
    if isinstance(step, Number):
        signs = table.percent_signs(name)
        warnings += match_percentages(step, columns, signs, schema.layout, fractions=table.is_typed)
        warnings += blank_overflows(step, columns, overflow)
    return warnings


def check_inputs(table: NewTable, fields: Sequence[Field], columns: Columns) -> list[RowWarning]:
    """Mark the inputs that are unlike any in training: blanks, values far out, and unknown categories."""
    steps = [step for field in fields if field.role == "input" for step in field.steps]
    where, warnings = table.path.name, list[RowWarning]()
    empty = np.full(len(table.lines), bool(steps))
    for step in steps:
        if isinstance(step, Pixels):
            blanks = blank(table.values(step.column, "image"))
            warnings += warning_on(blanks, f'"{step.column}" names no image', "not predicted")
        else:
            blanks = table.blanks(step.column, type_for(step))
            warnings += check_blanks(step, blanks, where) + check_input(step, columns, where)
        empty &= blanks
    if len(steps) > 1 and empty.any():
        blocking = [warning for warning in warnings if warning.effect != "none"]
        others = [warning for warning in warnings if warning.effect == "none"]
        return warning_on(empty, "every input is blank") + blocking + limited_to(others, ~empty)
    return warnings


def odd_rows(table: NewTable) -> list[RowWarning]:
    """The rows that do not fit the table, or are about it."""

    def by_row(texts: dict[int, str]) -> dict[int, str]:
        return dict(zip(np.searchsorted(table.lines, list(texts)).tolist(), texts.values(), strict=True))

    remarks = {line: text for line, text in table.odd.remarks.items() if line not in table.odd.broken}
    return [
        *warnings_from(by_row(table.odd.broken), "not predicted"),
        *warnings_from(by_row(remarks), "not scored"),
        *warnings_from(by_row(table.odd.unlabelled), "none"),
    ]

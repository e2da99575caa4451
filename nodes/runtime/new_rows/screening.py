"""Deciding which new rows can be predicted or scored, and saying why the others cannot."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..columns import Columns, row_count
from ..row_warnings import RowWarning, summarize_warnings
from ..samples import RowSamples
from ..schema import Field
from ..schema_matching import drop_faulty_rows, missing_value_faults, require_columns, require_rows, unknown_targets
from ..target_steps import Labels
from ..unseen import counting_unseen


class NoTarget(GradwireError):
    """The rows can be predicted, but not scored."""


def is_scored(fields: Sequence[Field]) -> bool:
    """Whether a target is among the fields, so that rows are scored and not merely predicted."""
    return any(field.role == "target" for field in fields)


def usable_rows(count: int, warnings: Sequence[RowWarning], scored: bool) -> NDArray[np.bool_]:
    """Mark the rows that no warning keeps from being predicted or, if they are `scored`, from being scored."""
    usable = np.ones(count, bool)
    for warning in warnings:
        if warning.effect == "not predicted" or (scored and warning.effect == "not scored"):
            usable[warning.rows] = False
    return usable


def screen_rows(
    fields: Sequence[Field],
    columns: Columns,
    warnings: Sequence[RowWarning],
    lines: NDArray[np.intp] | None,
    where: str,
    name_rows: Callable[[NDArray[np.intp]], str],
) -> tuple[NDArray[np.bool_], list[str]]:
    """Mark the rows that can be used, and summarise the warnings and the missing labels in notices."""
    require_columns(fields, columns, where)
    scored = is_scored(fields)
    usable = usable_rows(row_count(columns), warnings, scored)
    notices = summarize_warnings(warnings, where, name_rows)
    require_rows(usable, notices)
    if not scored:
        return usable, notices
    if not usable.all():
        notices.append(f"In {where}, {name_rows(np.flatnonzero(~usable))} cannot be scored.")
    targets = [field for field in fields if field.role == "target"]
    needed = (field.column for field in targets if not isinstance(field.first, Labels))
    usable, unlabelled = drop_faulty_rows(usable, missing_value_faults(columns, needed), lines, where)
    return usable, notices + unlabelled


def check_labels(samples: RowSamples, fields: Sequence[Field], where: str) -> tuple[RowSamples, list[str]]:
    """The samples with unseen classes counted, and the notices about their labels."""
    targets = [field for field in fields if field.role == "target"]
    spellings = unknown_targets(targets, samples.columns(), where)[1]
    samples, unseen = counting_unseen(samples, targets, where)
    return samples, spellings + unseen

"""Checking new rows against what training saw. Each doubt is marked on the rows that it concerns."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..numerals import cell_text
from .columns import Columns
from .inputs.categories import OneHot
from .inputs.dates import Date
from .inputs.numbers import Number, Scaled
from .inputs.text import Tokens
from .labels import unknown_labels
from .parsing.dates import date_text
from .schema import AnyStep, TableLayout
from .wording import listed

_FAR_SPANS = 0.5
"""A value is far outside the training range if it lies beyond it by more than this share of its width."""
_FAR_DEVIATIONS = 10
"""The same in standard deviations from the mean, for a model that does not know its range."""
_LARGEST = float(np.finfo(np.float32).max)
_MOST_NOTICES, _MOST_ON_A_ROW = 10, 5

Effect = Literal["none", "not scored", "not predicted"]


@dataclass(frozen=True)
class RowWarning:
    text: str
    """A phrase that is true of each of the rows."""
    rows: NDArray[np.intp]
    """In rising order."""
    effect: Effect = "none"
    notice: str = ""
    """What to say of the whole file, if not the text with its lines."""


def warning_on(rows: NDArray[np.bool_], text: str, effect: Effect = "none", notice: str = "") -> list[RowWarning]:
    """One warning, or none if no row is concerned."""
    return [RowWarning(text, np.flatnonzero(rows), effect, notice)] if rows.any() else []


def warnings_from(texts: dict[int, str], effect: Effect) -> list[RowWarning]:
    """Group a text for each of some rows into one warning for each text."""
    rows: dict[str, list[int]] = {}
    for row in sorted(texts):
        rows.setdefault(texts[row], []).append(row)
    return [RowWarning(text, np.array(found, np.intp), effect) for text, found in rows.items()]


def limited_to(warnings: Iterable[RowWarning], rows: NDArray[np.bool_]) -> list[RowWarning]:
    narrowed = (replace(warning, rows=warning.rows[rows[warning.rows]]) for warning in warnings)
    return [warning for warning in narrowed if len(warning.rows)]


def texts_on(warnings: Iterable[RowWarning], start: int, stop: int) -> list[str]:
    """For each row from `start` to `stop`, its warnings as one cell."""
    found: list[list[str]] = [[] for _ in range(start, stop)]
    for warning in warnings:
        first, last = np.searchsorted(warning.rows, [start, stop])
        for row in warning.rows[first:last].tolist():
            found[row - start].append(warning.text)
    for texts in found:
        if len(texts) > _MOST_ON_A_ROW:
            texts[_MOST_ON_A_ROW:] = [f"and {len(texts) - _MOST_ON_A_ROW:,} more"]
    return ["; ".join(texts) for texts in found]


def on_lines(lines: NDArray[np.intp]) -> Callable[[NDArray[np.intp]], str]:
    """Names some of a table's rows by their lines."""
    return lambda rows: f"{'line' if len(rows) == 1 else 'lines'} {listed(lines[rows], 5)}"


def summed_up(warnings: Sequence[RowWarning], where: str, name_rows: Callable[[NDArray[np.intp]], str]) -> list[str]:
    """A notice for each of the first warnings. Of a row that is a note or a total, nothing else is said."""
    remarks = np.concatenate([np.empty(0, np.intp), *(one.rows for one in warnings if one.effect == "not scored")])
    warnings = [one for one in warnings if one.effect != "none" or not np.isin(one.rows, remarks).all()]
    notices = [
        warning.notice or f"In {where}, {name_rows(warning.rows)}: {warning.text}."
        for warning in warnings[:_MOST_NOTICES]
    ]
    if len(warnings) > _MOST_NOTICES:
        notices.append(f"These are {_MOST_NOTICES} of {len(warnings):,} warnings about the rows of {where}.")
    return notices


def _is_far(step: Scaled, values: NDArray[Any]) -> NDArray[np.bool_]:
    if step.low is None or step.high is None:
        low, high = step.mean - _FAR_DEVIATIONS * step.scale, step.mean + _FAR_DEVIATIONS * step.scale
    else:
        margin = _FAR_SPANS * (step.high - step.low)
        low, high = step.low - margin, step.high + margin
    if step.fence:
        low, high = max(low, step.fence[0]), min(high, step.fence[1])
    return np.asarray((values < low) | (values > high))


def _value_text(step: Scaled, value: float) -> str:
    return date_text(value) if isinstance(step, Date) else cell_text(value, 6)


def check_range(step: Scaled, values: NDArray[Any]) -> list[RowWarning]:
    far = _is_far(step, values)
    if step.low is None or step.high is None:
        return warning_on(far, f'"{step.column}" is far from its training mean of {_value_text(step, step.mean)}')
    span = f"{_value_text(step, step.low)} to {_value_text(step, step.high)}"
    text = f'"{step.column}" is far outside its training range of {span}'
    lowest, highest = step.fence or (-math.inf, math.inf)
    limited = (values < lowest) | (values > highest)
    return warning_on(far & ~limited, text) + warning_on(limited, f"{text}, and counts as the nearer end")


def blank_overflows(step: Number, columns: Columns, effect: Effect) -> list[RowWarning]:
    """Blank the values that 32-bit floats cannot hold."""
    values = columns[step.column]
    with np.errstate(over="ignore"):
        too_large = (np.abs(values) > _LARGEST) | (np.abs(values - step.mean) > _LARGEST * step.scale)
    too_large &= _is_far(step, values)
    if too_large.any():
        columns[step.column] = np.where(too_large, np.nan, values)
    return warning_on(too_large, f'"{step.column}" is too large to compute with', effect)


def match_percentages(
    step: Number, columns: Columns, signs: NDArray[np.bool_], layout: TableLayout | None, *, fractions: bool = False
) -> list[RowWarning]:
    """Mark 12 where training had 12%, and the reverse. Where only one reading suits the training range, take that.

    `signs` are the cells with a percent sign. With `fractions`, 12% is usually stored as 0.12, as in a spreadsheet.
    """
    if layout is None or layout.percentages is None:
        return []
    name, values = step.column, columns[step.column]
    differs = ~np.isnan(values) & (values != 0)
    if name in layout.percentages:
        differs &= ~signs
        other, text, outcome = values / 100, f'"{name}" lacks the % that it had in training', "a percentage"
    else:
        differs &= signs
        other, text, outcome = values * 100, f'"{name}" has a % that it lacked in training', "the number without it"
    converted = differs & _is_far(step, values) & ~_is_far(step, other)
    if name not in layout.percentages and step.low is not None:
        # A hundredth of a usual value is near 0, which is seldom far from the range.
        converted |= differs & (values < step.low) & (other >= step.low) & ~_is_far(step, other)
    if converted.any():
        columns[name] = np.where(converted, other, values)
    doubtful = differs & ~converted
    if fractions:
        doubtful &= signs
    return warning_on(converted, f"{text}, and counts as {outcome}") + warning_on(
        doubtful, f"{text}, and counts as a fraction of 1"
    )


def check_categories(step: OneHot, columns: Columns, where: str) -> list[RowWarning]:
    unknown = unknown_labels(columns[step.column].counts(), step.categories)
    return warning_on(
        columns[step.column].among(unknown),
        f'"{step.column}" has a category that the model does not know',
        notice=f'"{step.column}" in {where} has categories that the model does not know: {listed(unknown, 5)}.',
    )


def check_blanks(step: AnyStep, rows: NDArray[np.bool_], where: str) -> list[RowWarning]:
    """`rows` are those in which the cell is blank."""
    never_blank = isinstance(step, Scaled | OneHot) and step.had_blanks is False
    notice = f'The column "{step.column}" of {where} is blank throughout.' if rows.all() else ""
    if isinstance(step, Tokens):
        return warning_on(rows, f'"{step.column}" is blank', notice=notice)
    if never_blank:
        return warning_on(rows, f'"{step.column}" is blank, which it never was in training', notice=notice)
    return warning_on(rows, f'"{step.column}" is blank', notice=notice) if notice and len(rows) > 1 else []


def check_input(step: AnyStep, columns: Columns, where: str) -> list[RowWarning]:
    """Mark a column's values that are far outside the training range, or are unknown categories."""
    if isinstance(step, Scaled):
        return check_range(step, columns[step.column])
    return check_categories(step, columns, where) if isinstance(step, OneHot) else []

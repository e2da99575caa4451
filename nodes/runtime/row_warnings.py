"""Warnings about new rows. Each doubt is marked on the rows that it concerns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .wording import listed

_MAX_NOTICES, _MAX_ON_A_ROW = 10, 5

Effect = Literal["none", "not scored", "not predicted"]


@dataclass(frozen=True)
class RowWarning:
    """A doubt about some rows, and its `effect` on them."""

    text: str
    """A phrase that is true of each of the rows."""
    rows: NDArray[np.intp]
    """In rising order."""
    effect: Effect = "none"
    notice: str = ""
    """What to say of the whole file, if not the text with its lines."""


def warning_on(rows: NDArray[np.bool_], text: str, effect: Effect = "none", notice: str = "") -> list[RowWarning]:
    """Make a list of one warning on the marked rows, or an empty list if no row is marked."""
    return [RowWarning(text, np.flatnonzero(rows), effect, notice)] if rows.any() else []


def warnings_from(texts: dict[int, str], effect: Effect) -> list[RowWarning]:
    """Group a text for each of some rows into one warning for each text."""
    rows: dict[str, list[int]] = {}
    for row in sorted(texts):
        rows.setdefault(texts[row], []).append(row)
    return [RowWarning(text, np.array(found, np.intp), effect) for text, found in rows.items()]


def limited_to(warnings: Iterable[RowWarning], rows: NDArray[np.bool_]) -> list[RowWarning]:
    """Narrow warnings to the marked rows, and drop those that concern none."""
    narrowed = (replace(warning, rows=warning.rows[rows[warning.rows]]) for warning in warnings)
    return [warning for warning in narrowed if len(warning.rows)]


def texts_on(warnings: Iterable[RowWarning], start: int, stop: int) -> list[str]:
    """Join the warnings of each row from `start` to `stop` into one cell."""
    found: list[list[str]] = [[] for _ in range(start, stop)]
    for warning in warnings:
        first, last = np.searchsorted(warning.rows, [start, stop])
        for row in warning.rows[first:last].tolist():
            found[row - start].append(warning.text)
    for texts in found:
        if len(texts) > _MAX_ON_A_ROW:
            texts[_MAX_ON_A_ROW:] = [f"and {len(texts) - _MAX_ON_A_ROW:,} more"]
    return ["; ".join(texts) for texts in found]


def name_by_lines(lines: NDArray[np.intp]) -> Callable[[NDArray[np.intp]], str]:
    """Return a function that names some of a table's rows by their lines."""
    return lambda rows: f"{'line' if len(rows) == 1 else 'lines'} {listed(lines[rows], 5)}"


def summarize_warnings(
    warnings: Sequence[RowWarning], where: str, name_rows: Callable[[NDArray[np.intp]], str]
) -> list[str]:
    """Write a notice for each of the first warnings. Of a row that is a note or a total, nothing else is said."""
    remarks = np.concatenate([np.empty(0, np.intp), *(one.rows for one in warnings if one.effect == "not scored")])
    warnings = [one for one in warnings if one.effect != "none" or not np.isin(one.rows, remarks).all()]
    notices = [
        warning.notice or f"In {where}, {name_rows(warning.rows)}: {warning.text}."
        for warning in warnings[:_MAX_NOTICES]
    ]
    if len(warnings) > _MAX_NOTICES:
        notices.append(f"These are {_MAX_NOTICES} of {len(warnings):,} warnings about the rows of {where}.")
    return notices

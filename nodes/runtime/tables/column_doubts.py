"""Notices about the guesses for a column that its user may know better, each with the setting that overrides it."""

from __future__ import annotations

import re
from typing import Any

from ..columns import Categorical, ColumnType
from ..notices import Fix, Notice, type_fix
from ..parsing.dates import may_be_serials
from ..schema import ColumnStyle
from ..wording import listed
from .units import units_in

_NUMBER = re.compile(r"\d+([.,]\d+)?")
_FEW_LEVELS = 12


def _case_notice(name: str, values: Categorical) -> list[Notice]:
    spellings: dict[str, list[str]] = {}
    for label in sorted(values.labels):
        spellings.setdefault(label.casefold(), []).append(f'"{label}"')
    alike = max(spellings.values(), key=len)
    if len(alike) < 2:
        return []
    text = (
        f'In the column "{name}", {listed(alike, 4)} are read as different labels. '
        "If they are the same, set its labels to merged."
    )
    return [Notice(text, name, Fix("Merge them", {"labels": {name: "merged"}}))]


def label_doubts(name: str, values: Categorical, style: ColumnStyle) -> list[Notice]:
    """Say where a column's labels are guessed to be taken more exactly than usual."""
    notices = _case_notice(name, values) if style.keeps_case else []
    for label in style.labels:
        text = (
            f'In the column "{name}", "{label}" is read as a label. '
            "If it means a missing value, list it under missing_in."
        )
        notices.append(Notice(text, name, Fix(f"Treat {label} as missing", {"missing_in": {name: [label]}})))
    return notices


def type_doubts(name: str, column_type: ColumnType, values: Any) -> list[Notice]:
    """Say where a column may have another type than the one that was guessed."""
    if column_type == "number" and not isinstance(values, Categorical) and may_be_serials(name, values):
        text = f'The column "{name}" may hold a spreadsheet\'s dates as numbers. If so, set its type to date.'
        return [Notice(text, name, type_fix("Read it as dates", name, "date"))]
    if column_type != "category":
        return []
    labels = [label for label in values.labels[:200] if label]
    units = units_in(labels) if len(labels) > _FEW_LEVELS else ()
    if 1 < len(units) < len(labels) / 4:
        text = (
            f'The column "{name}" is read as categories, since its numbers have several units: '
            f"{listed(sorted(units), 4)}. To read it as numbers, write them all in one unit."
        )
        return [Notice(text, name)]
    with_commas = [label for label in labels if "," in label]
    if with_commas and all(map(_NUMBER.fullmatch, labels)):
        text = (
            f'In the column "{name}", "{with_commas[0]}" is read as a list of choices. '
            "If it has a decimal comma, set the column's type to number."
        )
        return [Notice(text, name, type_fix("Read it as numbers", name, "number"))]
    return []

"""Ranking a table's columns by how likely each is the one to predict, from their names, places and values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ....nodes.data.checks.column_names import words_of
from ....nodes.runtime.inputs import OWN_PORTS
from ....nodes.runtime.parsing.cells import NO_VALUE
from ....nodes.runtime.parsing.time_names import names_a_clock
from ....nodes.runtime.tables.summaries import ColumnInfo
from ....nodes.runtime.tables.table import Table
from ....nodes.runtime.tables.times_of_day import seconds_in_label
from ....nodes.runtime.tables.type_inference import sample_of

_TARGET_NAMES = {"target": 12.0, "label": 10.0, "labels": 10.0, "y": 7.0, "outcome": 7.0, "class": 5.0, "tags": 5.0}
"""The points of the names that say nothing but that a column is the target."""
_OUTCOME_WORDS = frozenset(
    words_of(
        "approved attrition churn churned converted defaulted diagnosis died exited fraud fraudulent intent label "
        "outcome readmitted sentiment spam species survived target"
    )
)
_RESULT_WORDS = frozenset(
    words_of(
        "category charges class cnt consumption cost count demand grade income load mpg price profit quality rating "
        "rent response result revenue salary sales score status strength variety yield"
    )
)
"""These name inputs about as often as targets."""
_CIRCUMSTANCE_WORDS = frozenset(
    words_of(
        "author batch city comment comments country date day fold gender holiday hour hr id index lat latitude lng lon "
        "longitude minute mnth month name note notes postcode quarter remarks season sex source split subset time "
        "timestamp url week weekday weekend workingday year yr zip zipcode"
    )
)
"""These say who, when or where, which is known beforehand."""

_OUTCOME, _RESULT, _CIRCUMSTANCE, _COORDINATE = 5.0, 1.5, -2.5, -1.0
_LAST, _LAST_BEFORE_OTHERS, _FIRST, _LEADING = 2.0, 1.5, 0.6, 2.7
_YES_OR_NO, _MOSTLY_BLANK, _CONSTANT = 0.3, -3.0, -20.0
_MAX_CLASS_CODES, _LOOKED_AT = 10, 2000
_ON_A_CLOCK, _ROUND_SECONDS = re.compile(r"^0\d|:|uhr", re.IGNORECASE), 300
_NUMBERED = re.compile(r"(.*?)\d+")


def _name_points(name: str, is_coordinate: bool) -> float:
    words = words_of(name)
    if is_coordinate:
        return _COORDINATE
    if name.casefold() in _TARGET_NAMES:
        return _TARGET_NAMES[name.casefold()]
    # The last word says what a column holds, but a unit in brackets may follow it.
    last = "".join(words_of(re.split(r"[(\[]", name)[0])[-1:])
    if last in _OUTCOME_WORDS or words[:1] == ("target",):
        return _OUTCOME
    if last in _RESULT_WORDS:
        return _RESULT
    return _CIRCUMSTANCE if last in _CIRCUMSTANCE_WORDS else 0.0


def _coordinates(names: Sequence[str]) -> set[str]:
    """Find the columns x, y and z, if at least the first two stand side by side."""
    axes = [name.casefold() for name in names]
    if ("x", "y") not in pairwise(axes):
        return set()
    return {name for name in names if name.casefold() in ("x", "y", "z")}


def _sort_of(table: Table, column: ColumnInfo) -> str:
    """Say whether a column holds classes, other whole numbers, or fractions."""
    if column.type != "number":
        return "classes"
    values = table.values(column.name, "number")
    values = values[:: 1 + len(values) // _LOOKED_AT]
    levels = np.unique(values[np.isfinite(values)])
    if (levels != levels.round()).any():
        return "fractions"
    return "classes" if 1 < len(levels) <= min(_MAX_CLASS_CODES, len(values) / 2) else "whole"


def _stem(name: str) -> str | None:
    numbered = _NUMBERED.fullmatch(name)
    return numbered[1] if numbered else None


def _target_leads(table: Table, usable: Sequence[ColumnInfo]) -> bool:
    """Whether the table is laid out with its target first, and then a run of columns that are all alike."""
    first, *others = usable
    if len(others) < 3:
        return False
    if table.layout.header:
        stems = {_stem(column.name) for column in others}
        return len(stems) == 1 and None not in stems and _stem(first.name) not in stems
    names = list(table.cells)
    if first.name == names[0] and others[-1].name != names[-1] and table.type_of(names[-1], {}) != "date":
        return True  # Each row ends in its name, so the last place is taken.
    if _sort_of(table, first) != "classes" or any(column.type != "number" for column in others):
        return False
    # A wide table is judged by some of its columns. An image's corner, which is nearly constant, looks like classes.
    sorts = [_sort_of(table, column) for column in others[:: -1 - len(others) // 20]]
    if len(others) > 100 and "fractions" not in sorts:
        return sorts.count("whole") > len(sorts) / 2
    return set(sorts) in ({"fractions"}, {"whole"})


def _value_points(column: ColumnInfo, rows: int) -> float:
    values = sum(count > 0 for count in column.bars)
    if values == 1:
        return _CONSTANT
    if column.missing > rows / 2:
        return _MOSTLY_BLANK
    return _YES_OR_NO if values == 2 else 0.0


def _is_time_of_day(table: Table, name: str) -> bool:
    """Whether a column is named like a clock, and shows round times as no duration does: 06.00, 0630 or 7-8 Uhr."""
    if not names_a_clock(name):
        return False
    cells = sample_of(table.cells[name])
    texts = set(cells.filter(~cells.among(NO_VALUE)).tolist())
    seconds = [seconds_in_label(re.sub(r"^(\d\d)(\d\d)$", r"\1:\2", text)) for text in texts]
    return any(map(_ON_A_CLOCK.search, texts)) and all(second % _ROUND_SECONDS == 0 for second in seconds)


def rank_targets(table: Table, usable: Sequence[ColumnInfo]) -> list[str]:
    """Order the columns that could be predicted, with the likeliest first. Of equals, the later one goes first."""
    usable = [column for column in usable if not _is_time_of_day(table, column.name)] or usable
    if not usable:
        return []
    names = list(table.cells)
    coordinates = _coordinates(names)
    points = {
        column.name: _name_points(column.name, column.name in coordinates) + _value_points(column, len(table.lines))
        for column in usable
    }
    plausible = [column for column in usable if points[column.name] > _CIRCUMSTANCE] or usable
    points[plausible[-1].name] += _LAST if plausible[-1].name == names[-1] else _LAST_BEFORE_OTHERS
    points[plausible[0].name] += _LEADING if _target_leads(table, plausible) else _FIRST
    return sorted(points, key=lambda name: points[name])[::-1]


def label_columns(table: Table, usable: Sequence[ColumnInfo]) -> list[str]:
    """List the columns that together label an image or a text, each with 0 and 1. None may be another's input."""
    others = [column for column in usable if column.type not in OWN_PORTS]
    if not 1 < len(others) < len(usable) or any(column.type != "number" for column in others):
        return []
    names = [column.name for column in others]
    if any(name.casefold() in _TARGET_NAMES for name in names):
        return []
    marks = np.column_stack([table.values(name, "number") for name in names])
    if not np.isin(marks, (0, 1)).all():
        return []
    return names if len(names) > 2 or (marks.sum(axis=1) <= 1).all() else []

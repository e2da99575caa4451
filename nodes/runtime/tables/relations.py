"""Reading the columns that tie a table's rows together: their group, and their time."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..columns import ColumnType
from ..schema import TableLayout
from .table import Table
from .times import read_times


def read_groups(table: Table, column: str) -> NDArray[Any]:
    """Number each row's group. A row with a blank is a group of its own."""
    groups = table.values(column, "category")
    return np.where(groups.among([""]), -1 - np.arange(len(groups)), groups.codes)


def read_time(
    table: Table, names: tuple[str, ...], types: Mapping[str, ColumnType]
) -> tuple[NDArray[Any], tuple[str | tuple[str, ...], Literal["date", "number"]]]:
    """Read each row's time from one column, or from several such as year, month and day, and say how it was read."""
    if len(names) > 1:
        return read_times(table, names, types)[0], (names, "date")
    is_number = table.type_of(table.name_of(names[0]) or names[0], types) == "number"
    time_type: Literal["date", "number"] = "number" if is_number else "date"
    return table.values(names[0], time_type), (names[0], time_type)


def read_relations(table: Table, layout: TableLayout | None) -> tuple[NDArray[Any] | None, NDArray[Any] | None]:
    """Read the groups and times of new rows, if the training table had such columns and this one has them too."""
    groups = times = None
    if layout and layout.group and table.name_of(layout.group):
        groups = read_groups(table, layout.group)
    if layout and layout.time:
        named, time_type = layout.time
        names = (named,) if isinstance(named, str) else named
        if not all(map(table.name_of, names)):
            return groups, None
        with suppress(GradwireError):  # Times that cannot be read must not keep the rows from being scored.
            times = table.values(named, time_type) if isinstance(named, str) else read_times(table, names, {})[0]
    return groups, times

"""Reading the columns that tie a table's rows together: their group, and their time."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from .schema import TableLayout
from .tables import Table


def read_groups(table: Table, column: str) -> NDArray[Any]:
    """A number for each row's group. A row with a blank is a group of its own."""
    groups = table.values(column, "category")
    return np.where(groups.among([""]), -1 - np.arange(len(groups)), groups.codes)


def read_relations(table: Table, layout: TableLayout | None) -> tuple[NDArray[Any] | None, NDArray[Any] | None]:
    """The groups and times of new rows, where the training table had such columns and this one has them too."""
    groups = times = None
    if layout and layout.group and table.name_of(layout.group):
        groups = read_groups(table, layout.group)
    if layout and layout.time and table.name_of(layout.time[0]):
        with suppress(GradwireError):  # Times that cannot be read must not keep the rows from being scored.
            times = table.values(*layout.time)
    return groups, times

"""Reading each row's time from one column or several, such as year, month and day."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..columns import ColumnType
from ..files.part_names import lowercase_words
from ..parsing.dates import part_of_year
from .table import Table

HOUR, DAY = 3600, 86400


def month_starts(months: NDArray[Any]) -> NDArray[Any]:
    """Convert months since 1970 to the seconds at which they begin."""
    return np.asarray(np.asarray(months).astype("datetime64[M]").astype("datetime64[s]").astype(np.float64))


def _within(values: NDArray[Any], low: float, high: float) -> bool:
    return not ((values < low) | (values > high)).any()


def read_times(table: Table, names: Sequence[str], types: Mapping[str, ColumnType]) -> tuple[NDArray[Any], bool]:
    """Read each row's time, with NaN where it has none, and say whether the times are dates.

    The columns are a date with an hour or a time of day; or year, month and on; or one number.
    """
    given = [table.type_of(table.name_of(name) or name, types) for name in names]
    # Months and hours written as 01, 02, … look like codes.
    dated = given[0] not in (("number", "category") if len(names) > 1 else ("number",))
    first = table.values(names[0], "date" if dated else "number")
    are_months = _within(first, 1900_01, 2099_12) and _within(first % 100, 1, 12)
    is_compact = are_months or _within(first, 1600_01_01, 2199_12_31)
    if not dated and is_compact and "number" not in map(types.get, names):
        first, dated = table.values(names[0], "date"), True
    if len(names) == 1:
        return first, dated
    if dated and len(names) == 2:
        seconds = table.values(names[1], "date") if given[1] == "date" else table.values(names[1], "number") * HOUR
        if _within(seconds, 0, DAY):
            return first + seconds, True
    elif not dated and len(names) <= 4 and _within(first, 1600, 2199):
        start = _in_year(table, first, names[1])
        units = zip(names[2:], ((1, DAY), (0, HOUR)), strict=False)
        if start is not None:
            return start + sum((table.values(name, "number") - least) * unit for name, (least, unit) in units), True
    raise GradwireError(
        f"The columns {', '.join(names)} do not make a time. Choose a date; a date and an hour from 0 to 24 or a time "
        "of day; a year and a quarter or week; or year, month, day and hour."
    )


def _in_year(table: Table, years: NDArray[Any], name: str) -> NDArray[Any] | None:
    """When the month, quarter or week in this column begins."""
    cells, words = table.values(name, "category"), {*lowercase_words(name)}
    places = np.array([part_of_year(label) for label in cells.labels])[cells.codes]
    unknown = 0 * (years + places)
    if np.isnan(unknown).mean() > 0.5:
        return None
    january = 12 * (np.nan_to_num(years, nan=1970) - 1970)
    if words & {"week", "wk"} and _within(places, 1, 53):
        fourth = month_starts(january.astype(np.int64)) // DAY + 3
        return np.asarray((fourth - (fourth + 3) % 7 + 7 * (places - 1)) * DAY + unknown)
    length = 3 if np.nanmax(places) <= 4 and not words & {"month", "mnth", "mo"} else 1
    months = np.nan_to_num(january + length * (places - 1)).astype(np.int64)
    return month_starts(months) + unknown if _within(places, 1, 12) else None

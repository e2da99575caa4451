"""Which samples are not independent of each other, so that a score's interval can allow for it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MAX_PERIODS = 20
_MIN_PERIODS = 5


def _numbered(values: NDArray[Any]) -> NDArray[np.intp]:
    """Each value's rank among the distinct values."""
    return np.unique(values, return_inverse=True)[1]


def _periods(ranks: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """Cut ranked times into at most this many consecutive periods."""
    span = int(ranks.max()) + 1
    return ranks * min(count, span) // span


def window_clusters(times: NDArray[Any], series: NDArray[Any], horizon: int) -> NDArray[np.intp]:
    """Number windows by their period, since neighbours overlap and series share their good and bad days."""
    ranks = _numbered(times)
    count = min(_MAX_PERIODS, math.ceil((ranks.max() + 1) / (2 * horizon)))
    periods = _periods(ranks, count)
    if count >= _MIN_PERIODS:
        return periods
    # So few periods cannot show a spread, but several series can.
    return _numbered(_numbered(series) * _MIN_PERIODS + periods)


def _of_dated_rows(times: NDArray[Any], groups: NDArray[np.intp] | None) -> NDArray[np.intp] | None:
    """Rows that are near in time are alike, so a cluster is a period. A group goes by its first row."""
    times = np.nan_to_num(times, nan=-np.inf)
    if groups is not None:
        firsts = np.full(groups.max() + 1, np.inf)
        np.minimum.at(firsts, groups, times)
        times = firsts[groups]
    periods = _periods(_numbered(times), math.ceil(math.sqrt(len(times))))
    return periods if periods.max() + 1 >= _MIN_PERIODS else groups


def row_clusters(groups: NDArray[Any] | None, times: NDArray[Any] | None) -> NDArray[np.intp] | None:
    """Number rows by their group or their period, if they have one. Returns None if all are independent."""
    if groups is not None:
        groups = _numbered(groups)
        if groups.max() + 1 == len(groups):  # No two of these samples share a group.
            groups = None
    return groups if times is None else _of_dated_rows(times, groups)

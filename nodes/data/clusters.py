"""Which samples are not independent of each other, so that a score's interval can allow for it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .batches import Samples
from .series.windows import Windows

_MOST_PERIODS = 20
_FEWEST_PERIODS = 5


def _numbered(values: NDArray[Any]) -> NDArray[np.intp]:
    """Each value's rank among the distinct values."""
    return np.unique(values, return_inverse=True)[1]


def _periods(times: NDArray[Any], steps: int) -> NDArray[np.intp]:
    """Cut time into consecutive periods of about this many distinct times, or into a few longer ones."""
    ranks = _numbered(np.nan_to_num(times, nan=-np.inf))
    span = int(ranks.max()) + 1
    return ranks * min(_MOST_PERIODS, math.ceil(span / steps)) // span


def _of_windows(windows: Windows) -> NDArray[np.intp]:
    """Neighbouring windows overlap, and series share their good and bad days, so a cluster is a period."""
    periods = _periods(windows.table.times[windows.origins], 2 * windows.timeline.horizon)
    if periods.max() + 1 >= _FEWEST_PERIODS:
        return periods
    # So few periods cannot show a spread, but several series can.
    series = _numbered(windows.table.first[windows.origins])
    return _numbered(series * _FEWEST_PERIODS + periods)


def clusters_of(samples: Samples) -> NDArray[np.intp] | None:
    """A number for each sample, shared by those that depend on each other. None if all are independent."""
    if isinstance(samples, Windows):
        return _of_windows(samples)
    return None

"""Finding the values in a column that lie so far from the others that they would swamp its scaling."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

FENCE_DEVIATIONS = 20
"""A value that lies more standard deviations than this from the mean of the bulk is an outlier."""

_LEAST_VALUES = 10
_MOST_LOOKED_AT = 50_000
_SENTINEL_RANGES = 1000
_TYPO_RANGES, _TYPO_GAP = 50, 10


def _trimmed(ordered: NDArray[Any], share: float) -> NDArray[Any]:
    """Sorted values without a share of them, and at least one, at each end."""
    count = max(1, int(share * len(ordered)))
    return ordered[count:-count]


def usual_range(values: NDArray[Any]) -> tuple[float, float]:
    """The limits beyond which an input's values are outliers. `values` has no blanks."""
    ordered = np.sort(values[:: 1 + len(values) // _MOST_LOOKED_AT])
    if len(ordered) < _LEAST_VALUES:
        return -np.inf, np.inf
    with np.errstate(all="ignore"):
        # A code such as 99999999 for "unknown" may be too common for the slight trimming below to remove it.
        middle = _trimmed(ordered, 0.1)
        if (reach := _SENTINEL_RANGES * (middle[-1] - middle[0])) > 0:
            ordered = ordered[(ordered >= middle[0] - reach) & (ordered <= middle[-1] + reach)]
        bulk = _trimmed(ordered, 0.005)
        centre, reach = bulk.mean(), FENCE_DEVIATIONS * bulk.std()
    if bulk[0] == bulk[-1] or not 0 < reach < np.inf:
        return -np.inf, np.inf
    return float(centre - reach), float(centre + reach)


def mistyped(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which values of a target are mistakes: very far from the bulk, and with nothing in between.

    The long tail of prices or claims has no such gap, and is left alone.
    """
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) < 2 * _LEAST_VALUES:
        return np.zeros(len(values), bool)
    bulk, median = _trimmed(ordered, 0.01), ordered[len(ordered) // 2]
    with np.errstate(all="ignore"):
        reach = _TYPO_RANGES * (bulk[-1] - bulk[0])
        distances = np.sort(np.abs(ordered - median))
        gaps = (distances[1:] > reach) & (distances[1:] > _TYPO_GAP * distances[:-1])
        if reach == 0 or not gaps.any():
            return np.zeros(len(values), bool)
        return np.asarray(np.abs(values - median) >= distances[1:][gaps][0])

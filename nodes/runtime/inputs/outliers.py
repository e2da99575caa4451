"""Finding the values in a column that lie so far from the others that they would swamp its scaling."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

GAP = 10
"""An outlier lies more than this many times as far from the median as any of the other values."""

_MIN_VALUES = 10
_MAX_LOOKED_AT = 50_000
_TYPO_SHARE, _CODE_SHARE, _CODE_GAP = 0.01, 0.2, 1000
_TYPO_RANGES = 50


def _trimmed(ordered: NDArray[Any], share: float) -> NDArray[Any]:
    """Sorted values without a fraction of them, and at least one, at each end."""
    count = max(1, int(share * len(ordered)))
    return ordered[count:-count]


def _farthest_usual(distances: NDArray[Any], sample: NDArray[Any], count: int) -> float:
    """Find the last of the sorted distances from the median before a gap, or else the last of all."""
    if distances[-1] <= GAP * distances[0]:
        return float(distances[-1])
    inner = distances[:-1]
    is_gap = distances[1:] > GAP * inner
    if not is_gap.any():
        return float(distances[-1])
    beyond = np.arange(len(distances) - 1, 0, -1)
    # In a column that is nearly constant, the few other values are all that it says.
    typos = (beyond <= max(2, _TYPO_SHARE * count)) & is_gap & (np.ptp(_trimmed(sample, 2 * _TYPO_SHARE)) > 0)
    codes = (beyond <= _CODE_SHARE * count) & (distances[1:] > _CODE_GAP * inner)
    gaps = (typos | codes) & (inner > 0)
    return float(inner[gaps][0] if gaps.any() else distances[-1])


def outlier_fence(values: NDArray[Any]) -> tuple[float, float] | None:
    """Find the limits beyond which an input's values are outliers, if any can be told. `values` has no blanks.

    A long tail has no gap, and is left alone. Up to 1% of the values may be typos, and more a code such as 99999999.
    """
    if len(values) < _MIN_VALUES:
        return None
    sample = np.sort(values[:: 1 + len(values) // _MAX_LOOKED_AT])
    median = float(sample[len(sample) // 2])
    with np.errstate(all="ignore"):
        # The values nearer than most of the sample cannot be outliers, so they need no sorting.
        place = int((len(sample) - 1) * (1 - 2 * _CODE_SHARE))
        distances = np.abs(sample - median)
        distances.sort()
        usual = distances[place]
        if len(sample) < len(values):
            distances = np.abs(values - median)
            distances = np.sort(distances[distances >= usual])
        else:
            distances = distances[distances.searchsorted(usual) :]
        reach = GAP * _farthest_usual(distances, sample, len(values))
    fence = median - reach, median + reach
    return fence if reach > 0 and all(map(math.isfinite, fence)) else None


def mistyped_values(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the values of a target that are mistakes: very far from the bulk, and with nothing in between.

    The long tail of prices or claims has no such gap, and is left alone.
    """
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) < 2 * _MIN_VALUES:
        return np.zeros(len(values), bool)
    bulk, median = _trimmed(ordered, 0.01), ordered[len(ordered) // 2]
    with np.errstate(all="ignore"):
        reach = _TYPO_RANGES * (bulk[-1] - bulk[0])
        distances = np.sort(np.abs(ordered - median))
        gaps = (distances[1:] > reach) & (distances[1:] > GAP * distances[:-1])
        if reach == 0 or not gaps.any():
            return np.zeros(len(values), bool)
        return np.asarray(np.abs(values - median) >= distances[1:][gaps][0])

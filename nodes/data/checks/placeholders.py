"""Finding a value that stands for "none", such as an end date of 2099-12-31, or −1 for a number of days."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runtime.columns import Categorical
from .dependence import ColumnValues, is_filled, levels_of

_MIN_OTHER_NUMBERS, _MIN_OTHER_LABELS = 10, 20
_TIMES_AS_COMMON = 3
"""How much commoner a placeholder is than any real value."""


def _stands_apart(value: float, others: NDArray[Any]) -> bool:
    """Whether a number is on another scale than the rest. The 0 of an amount that is often 0 is not."""
    low, high = others.min(), others.max()
    if value < 0 <= low or (value > high and set(f"{value:.0f}") == {"9"}):
        return True
    return bool(max(low - value, value - high) > (high - low) / 2)


def placeholder_rows(values: ColumnValues) -> NDArray[np.bool_]:
    """Mark the rows that hold a placeholder: one very common value, in a column whose other values are spread out."""
    filled = is_filled(values)
    found = np.zeros(len(values), bool)
    known = values[filled]
    levels = levels_of(known)
    counts = np.bincount(levels)
    if len(counts) <= (_MIN_OTHER_LABELS if isinstance(known, Categorical) else _MIN_OTHER_NUMBERS):
        return found
    if counts.max() < _TIMES_AS_COMMON * np.sort(counts)[-2]:
        return found
    is_commonest = levels == counts.argmax()
    if isinstance(known, Categorical) or _stands_apart(known[is_commonest][0], known[~is_commonest]):
        found[filled] = is_commonest
    return found

"""How closely each column goes with the target, on one scale for numbers and categories."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from ....nodes.data.checks.dependence import ColumnValues, bins_of, dependence, is_filled, sample_rows
from ....nodes.runtime.progress import report_progress

_SIGNIFICANCE = 1e-3
_WORDS = ((0.5, "strong"), (0.2, "moderate"), (0.0, "weak"))


def relations_to(target: ColumnValues, columns: Mapping[str, ColumnValues]) -> dict[str, float]:
    """Measure Cramér's V between each column and the target, from 0 to 1. It is 0 where chance explains it.

    Numbers are cut into quantiles first, so a relation of any shape counts.
    """
    rows = sample_rows(np.flatnonzero(is_filled(target)), len(columns))
    if not len(rows):
        return {}
    target_bins, found = bins_of(target[rows]), {}
    for done, (name, values) in enumerate(columns.items()):
        report_progress("Comparing columns", done, len(columns))
        bins = bins_of(values[rows])
        test = dependence(bins, target_bins)
        freedom = min(int(bins.max()), int(target_bins.max()))
        found[name] = math.sqrt(min(test.strength / freedom, 1.0)) if test.p_value < _SIGNIFICANCE else 0.0
    return found


def relation_text(strength: float) -> str:
    """Put a relation's strength into words."""
    return next((f"{word} relation" for least, word in _WORDS if strength > least), "no relation seen")

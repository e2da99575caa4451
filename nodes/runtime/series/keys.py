"""The columns that say when a row is, and to which series it belongs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..columns import Categorical
from ..tables.table import Table

JOINT = " › "


def series_of(table: Table, names: Sequence[str]) -> Categorical:
    """Name each row's series. The values of several columns are joined by JOINT."""
    joined = Categorical(np.zeros(len(table.lines), np.int64), [""])
    for place, values in enumerate(table.values(name, "category") for name in names):
        pairs, codes = np.unique(joined.codes * len(values.labels) + values.codes, return_inverse=True)
        before, own = np.divmod(pairs, len(values.labels))
        joint = JOINT if place else ""
        labels = [joined.labels[a] + joint + values.labels[b] for a, b in zip(before, own, strict=True)]
        joined = Categorical(codes, labels)
    return joined

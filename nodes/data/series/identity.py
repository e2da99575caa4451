"""Recognising the steps of a series that some weights have learned."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..row_history import Mask, RowHistory, Scheme
from ..row_keys import RowKeys
from ..sources import Columns
from .timetable import Timetable
from .windows import TIME


class SlotIdentity:
    """A step is known by its time and its targets' values, so other series over the same dates are new."""

    def __init__(self, table: Timetable, columns: Columns, targets: Sequence[str]) -> None:
        def read(name: str, kind: str) -> Any:
            values = table.times if name == TIME else columns.get(name)
            return values if isinstance(values, np.ndarray) else None

        self._times, self._keys = table.times, RowKeys(len(table.times), read)
        self._known = np.any([~np.isnan(columns[name]) for name in targets], axis=0)
        self._scheme = Scheme(columns=tuple(sorted((name, "number") for name in (TIME, *targets))))

    def learned_until(self, history: RowHistory) -> float:
        """The time of the latest step that the weights have learned."""
        return float(self._times[history.learned_in(self._keys) & self._known].max(initial=-np.inf))

    def history(self, before: RowHistory, trained: Mask) -> RowHistory:
        nothing = np.zeros(len(trained), bool)
        return before.followed_by(self._keys, [self._scheme], trained & self._known, nothing, 0.0, "")

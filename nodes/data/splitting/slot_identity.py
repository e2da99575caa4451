"""Recognising the steps of a series that some weights have learned."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runtime.columns import Columns
from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.inputs.series import TIME
from ...runtime.schema import Schema
from ...runtime.series.timetable import Timetable
from ..history.row_history import KeyScheme, RowHistory, RowMask
from ..history.row_keys import RowKeys
from ..preprocessing.extending import known_step
from ..prior import FoundRows
from .split_search import has_statistics_of


class SlotIdentity:
    """Hashes a series' steps by their time and their targets' values, so other series over the same dates are new."""

    def __init__(self, table: Timetable, columns: Columns, targets: Sequence[str]) -> None:
        def read(name: str, kind: str) -> Any:
            values = table.times if name == TIME else columns.get(name)
            return values if isinstance(values, np.ndarray) else None

        self._times, self._keys = table.times, RowKeys(len(table.times), read)
        self._targets = {name: columns[name] for name in targets}
        self._known = np.any([~np.isnan(columns[name]) for name in targets], axis=0)
        self._scheme = KeyScheme(columns=tuple(sorted((name, "number") for name in (TIME, *targets))))

    def learned_until(self, history: RowHistory) -> float:
        """Return the time of the latest step that the weights have learned."""
        return float(self._times[history.learned_in(self._keys) & self._known].max(initial=-np.inf))

    def find_learned(self, schema: Schema) -> FoundRows:
        """Find the steps that a model of format 1 has learned: the earliest, with its stored statistics."""
        for name, values in self._targets.items():
            stored = known_step(schema, name, "target")
            if isinstance(stored, ScaledNumber) and (end := self._end_of_training(stored, values)) is not None:
                return FoundRows(self.history(RowHistory(), self._times <= end), is_certain=True)
        return FoundRows(self.history(RowHistory(), self._known), is_certain=False)

    def _end_of_training(self, stored: ScaledNumber, values: NDArray[Any]) -> float | None:
        """The latest time up to which a target has the stored mean and scale."""
        filled = ~np.isnan(values)
        order = np.argsort(self._times[filled], kind="stable")
        times, values = self._times[filled][order], values[filled][order]
        offsets = np.cumsum((values - stored.mean) / stored.scale) / np.arange(1, len(values) + 1)
        for last in np.flatnonzero(np.abs(offsets) < 1e-8)[::-1]:
            if has_statistics_of(stored, ScaledNumber.standardizing(stored.column, values[: last + 1])):
                return float(times[last])
        return None

    def history(self, before: RowHistory, trained: RowMask, validated: RowMask | None = None) -> RowHistory:
        """Return the history after training and validating on these slots too."""
        held = np.zeros(len(trained), bool) if validated is None else validated & self._known
        return before.followed_by(self._keys, [self._scheme], trained & self._known, held, 0.0, "")

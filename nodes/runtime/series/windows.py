"""Windows over a timetable. One is named by its origin, the slot of its first future step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cards import SampleCard
from ..clusters import window_clusters
from ..columns import Categorical, Columns, blank_mask
from ..encoding import encode
from ..inputs.numbers import ScaledNumber
from ..inputs.series import TIME
from ..samples import Batch, Samples, row_signatures
from ..schema import Schema
from .clock import time_text
from .timetable import Timetable

_SEASONS_BACK = 4


def filled_forward(table: Timetable, values: Any, max_steps: int) -> Any:
    """Fill each blank with the value before it, if that is at most `max_steps` steps old."""
    slots, latest = np.arange(len(values)), table.latest(~blank_mask(values))
    return values[np.where((latest >= 0) & (slots - latest <= max_steps), latest, slots)]


def first_of_series(table: Timetable, values: Any) -> Any:
    """Give every slot the first value of its series."""
    known = np.append(np.flatnonzero(~blank_mask(values)), len(values) - 1)
    first = known[np.searchsorted(known[:-1], table.first)]
    return values[np.where(table.first[first] == table.first, first, table.first)]


def _filled_by_season(table: Timetable, values: NDArray[Any], season: int) -> NDArray[Any]:
    """Each value or, where it is missing, that of an earlier season, or else the last."""
    slots, echo = np.arange(len(values)), values
    for back in range(season, season * _SEASONS_BACK + 1, season):
        echo = np.where(np.isnan(echo) & (slots - back >= table.first), values[np.maximum(slots - back, 0)], echo)
    return np.where(np.isnan(echo), filled_forward(table, values, len(values)), echo)


def _spread_so_far(table: Timetable, values: NDArray[Any]) -> NDArray[Any]:
    """The deviation of a series' values up to each slot."""
    spreads = []
    for part in np.split(values, np.unique(table.first)[1:]):
        known = ~np.isnan(part)
        centred, count = np.where(known, part - part[known.argmax()], 0), np.maximum(np.cumsum(known), 1)
        spreads.append(np.sqrt(np.maximum(np.cumsum(centred**2) / count - (np.cumsum(centred) / count) ** 2, 0)))
    return np.concatenate(spreads)


class Windows(Samples):
    """Samples that are windows over series. Each slot is encoded once, and a batch gathers its windows from those."""

    def __init__(self, schema: Schema, table: Timetable, columns: Columns, precision: str) -> None:
        assert schema.timeline is not None
        self.timeline, self.table, self._dtype = schema.timeline, table, np.dtype(precision)
        self._fields = {field.port: field for field in schema.fields}
        self._rows = np.arange(len(table.rows))
        self._targets = [step for step in self._fields["target"].steps if isinstance(step, ScaledNumber)]
        self._means, self._scales = np.array([(step.mean, step.scale) for step in self._targets]).T
        raw = [columns[step.column] for step in self._targets]
        self.known = ~np.isnan(np.column_stack(raw))
        """By slot and target."""
        self._carried = np.column_stack([filled_forward(table, values, len(values)) for values in raw])
        self._echoes = np.column_stack([_filled_by_season(table, values, self.timeline.season) for values in raw])
        self._spreads = np.column_stack([_spread_so_far(table, values) for values in raw])
        filled = [filled_forward(table, values, self.timeline.longest_gap) for values in raw]
        self.usable = ~np.isnan(np.column_stack(filled)).any(axis=1)
        """By slot, whether every target is known or can be filled in."""

        self._encoded: Batch = {}
        for field in schema.inputs:
            steps = field.steps[len(raw) :] if field.port == "past" else field.steps
            given = {step.column: columns[step.column] for step in steps if step.column != TIME}
            if field.length:
                gap = self.timeline.longest_gap
                given = {name: filled_forward(table, values, gap) for name, values in given.items()}
            else:
                given = {name: first_of_series(table, values) for name, values in given.items()}
            with np.errstate(over="ignore"):  # It shows in the loss.
                none = np.empty((len(table.rows), 0), self._dtype)
                self._encoded[field.port] = encode(steps, given | {TIME: table.times}, self._dtype) if steps else none

    @property
    def origins(self) -> NDArray[np.intp]:
        """The slot of each window's first future step."""
        return self._rows

    def take(self, rows: NDArray[np.intp]) -> Batch:
        timeline, origins = self.timeline, self._rows[rows]
        before, leads = origins[:, None] + np.arange(-timeline.past, 0), np.arange(timeline.horizon)
        ahead, past = origins[:, None] + leads, self._carried[before]
        shape = len(origins), 1, len(self._targets)
        level, spread = np.broadcast_to(self._means, shape), np.broadcast_to(self._scales, shape)
        if timeline.scaling == "window":
            past = np.where(np.isnan(past), np.nan_to_num(past[:, -1:]), past)
            level = past.mean(axis=1, keepdims=True)
            # A quiet stretch must not make the next change look enormous.
            spread = np.maximum(past.std(axis=1, keepdims=True), self._spreads[before[:, -1:]] / 4)
            spread = np.where(spread > 1e-9 * np.abs(level), spread, self._scales)
        level, spread = level.astype(self._dtype), spread.astype(self._dtype)

        def scaled(values: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(np.nan_to_num((values - level) / spread), self._dtype)

        echoed = ahead - timeline.season * (leads // timeline.season + 1)
        reaches = echoed >= self.table.first[origins, None]
        naive = scaled(self._echoes[np.where(reaches, echoed, before[:, -1:])])
        known = self.known[ahead]
        lead = np.broadcast_to((leads / timeline.horizon)[:, None], (*ahead.shape, 1))
        future = [self._encoded["future"][ahead], lead]
        future += [naive] if len(self._fields["future"].derived) > 1 else []
        flags = ~self.known[before].all(axis=2, keepdims=True)
        batch = {
            "past": np.concatenate([scaled(past), self._encoded["past"][before], flags], axis=2, dtype=self._dtype),
            "future": np.concatenate(future, axis=2, dtype=self._dtype),
            "target": np.where(known, scaled(self._carried[ahead]), 0),
            "target:weights": known.astype(self._dtype),
            "target:level": level,
            "target:spread": spread,
            "target:naive": naive,
        }
        return batch | ({"static": self._encoded["static"][origins]} if "static" in self._encoded else {})

    def signatures(self, ports: Iterable[str]) -> NDArray[np.uint64]:
        slots = row_signatures(np.column_stack([np.nan_to_num(self._carried), self.known, *self._encoded.values()]))
        running = np.append(np.uint64(0), np.cumsum(slots * np.arange(1, len(slots) + 1, dtype=np.uint64)))
        return np.asarray(running[self._rows + self.timeline.horizon] - running[self._rows - self.timeline.past])

    def clusters(self) -> NDArray[np.intp]:
        return window_clusters(self.table.times[self._rows], self.table.first[self._rows], self.timeline.horizon)

    def scored_on(self, mark: Callable[[Columns], NDArray[np.bool_]]) -> NDArray[np.bool_]:
        running = np.append(0, np.cumsum(mark(self.actual(slice(None)) | {TIME: self.table.times})))
        return np.asarray(running[self._rows + self.timeline.horizon] > running[self._rows])

    def name(self, row: int) -> str:
        origin = int(self._rows[row])
        return f"{self.names([origin])[0]} from {time_text(self.timeline.clock, self.table.times[origin])}".strip()

    def card(self, row: int) -> SampleCard:
        origin = int(self._rows[row])
        slots = slice(origin - self.timeline.past, origin)
        recent = np.where(self.known[slots], self._carried[slots], np.nan)
        return SampleCard(self.name(row), past=recent)

    def actual(self, slots: slice) -> dict[str, NDArray[np.float64]]:
        """Return each target's values in its own units, with NaN where there is none."""
        values = np.where(self.known[slots], self._carried[slots], np.nan)
        return {step.column: values[:, place] for place, step in enumerate(self._targets)}

    def names(self, slots: Sequence[int] | NDArray[Any]) -> list[str]:
        """Name the series of each of these slots."""
        series: Categorical = self.table.series[np.asarray(slots)]
        return series.tolist()

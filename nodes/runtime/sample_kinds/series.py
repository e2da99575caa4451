"""Windows over series as a sample kind."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cards import SamplePlot
from ..input_columns import InputColumn
from ..inputs.series import TIME, Timeline
from ..new_rows.files import Readers
from ..new_rows.rows import NewRows
from ..new_rows.screening import is_scored
from ..new_rows.series import read_new_series
from ..samples import Batch
from ..schema import Field
from ..series.clock import step_text
from ..series.synthetic import as_series
from ..series.window_columns import from_history, window_summary
from ..steps import Step
from ..tables.new_table import NewTable
from ..tables.table import Table
from ..tasks.task import Task
from ..wording import listed
from .base import Predict, SampleKind
from .validation import series_faults


class _SeriesTable(NewTable):
    """A forecast is not written beside the rows, so totals and notes are left out as they are in training."""

    def _take(self, content: bytes) -> None:
        Table._take(self, content)


@dataclass(frozen=True)
class SeriesKind(SampleKind):
    """Samples that are windows over series, each with a past to read and a future to forecast."""

    plural = "Windows"
    verb = "Forecasts"
    is_one_row = False
    baseline_rule = "repeats the values of the previous season"
    table_type = _SeriesTable

    timeline: Timeline

    def is_valid(self) -> bool:
        return self.timeline.is_valid()

    def faults(self) -> Iterator[str]:
        return series_faults(self.schema, self.timeline)

    @property
    def horizon(self) -> int:
        return self.timeline.horizon

    def found_settings(self) -> dict[str, int]:
        return {name: getattr(self.timeline, name) for name in ("past", "horizon", "season")}

    def target_extras(self, target: Field) -> dict[str, tuple[int, ...]]:
        shape = target.shape
        return {"weights": shape, "naive": shape, "level": (1, shape[1]), "spread": (1, shape[1])}

    def column_steps(self, fields: Sequence[Field]) -> dict[str, Step]:
        return {name: step for name, step in super().column_steps(fields).items() if name != TIME}

    def read_rows(self, table: NewTable, fields: Sequence[Field], precision: str, readers: Readers) -> NewRows:
        return read_new_series(table, self.schema, self.timeline, precision, is_scored(fields))

    def synthetic_columns(self, count: int, folder: Path, random: np.random.Generator) -> dict[str, list[str]]:
        line = self.timeline
        count = count if line.series else 1
        columns = super().synthetic_columns(count * (line.past + line.horizon), folder, random)
        return as_series(self.schema, line, count, columns)

    def describe_columns(self, quote: Callable[[str], str]) -> dict[str, str]:
        columns = dict.fromkeys(self.timeline.time, "The time") | super().describe_columns(quote)
        columns.pop(TIME, None)
        return columns

    def describe_rows(self, quote: Callable[[str], str]) -> str:
        text = f"Give at least {self.timeline.past:,} rows per series, {step_text(self.timeline.clock)} apart."
        if ahead := self.column_steps(self.schema.inputs[1:2]):
            text += f" Follow them with {self.horizon:,} rows that have {listed(map(quote, ahead))} and a blank target."
        return text

    def plot(self, field: Field, encoded: NDArray[Any]) -> SamplePlot | None:
        return SamplePlot("lines", encoded[:, :1], 1, ("past",)) if field.port == "past" else None

    def step_names(self, count: int, ports: Collection[str]) -> tuple[str, ...]:
        """They count from the last known step, t, if the sequence is the past, the future, or both."""
        past = tuple(f"t−{back}" if back else "t" for back in reversed(range(self.timeline.past)))
        future = tuple(f"t+{ahead + 1}" for ahead in range(self.horizon))
        candidates = (future, past + future, past) if "future" in ports else (past,)
        return next((names for names in candidates if len(names) == count), ())

    def input_columns(self) -> list[InputColumn]:
        columns = {column.name: column for column in super().input_columns()}
        if TIME in columns:
            columns[TIME] = replace(columns[TIME], name="calendar")
        for place, target in enumerate(self.column_steps(self.schema.targets)):
            places = *columns[target].places, *from_history(self.schema, target, place)
            columns[target] = replace(columns[target], name=f"past {target}", places=places)
        return list(columns.values())

    def cell_text(self, column: InputColumn, sample: Batch, cells: Mapping[str, str]) -> str:
        return window_summary(column, sample)

    def explained(self, task: Task, target: Field, predict: Predict, sample: Batch, others: Batch) -> tuple[str, int]:
        # The mean over the horizon would cancel a daily or weekly cycle, and with it all that the calendar does.
        step = int(np.abs(predict(sample)[0] - predict(others).mean(axis=0)).argmax())
        return f"{target.column} at step {step + 1}", step

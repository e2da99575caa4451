"""Another file's windows, for a model that was fitted on others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...numerals import counted
from ..columns import Columns, blank_mask
from ..inputs.series import TIME, Timeline
from ..parsing.dates import offset_text, split_dates
from ..row_warnings import RowWarning, limited_to, name_by_lines, summarize_warnings, warning_on
from ..schema import Schema, column_names
from ..series.clock import guess_clock, seconds_apart, step_text, time_text
from ..series.keys import JOINT, series_of
from ..series.origins import last_origins, scored_origins
from ..series.timetable import build_timetable
from ..series.windows import Windows
from ..tables.new_table import NewTable
from ..tables.times import read_times
from .cell_checks import read_column
from .rows import NewRows, cells_from_columns


def _read_columns(source: NewTable, schema: Schema, line: Timeline) -> tuple[Columns, list[RowWarning]]:
    """The columns by row, and the warnings about their cells. Blanks get none, since gaps are filled."""
    steps = {step.column: step for field in schema.fields for step in field.input_steps if step.column != TIME}
    source.require([*line.time, *line.series, *steps])
    # A window that is scaled by its own values may have any level.
    free = column_names(schema.targets) if line.scaling == "window" else []
    columns: Columns = {}
    warnings = []
    for name, step in steps.items():
        warnings += read_column(source, step, schema, columns, "none")
        if name not in free:
            warnings += step.check(columns[name], source.path.name)
        if blank_mask(columns[name]).all():
            notice = f'The column "{name}" of {source.path.name} is entirely blank.'
            warnings += warning_on(blank_mask(columns[name]), f'"{name}" is blank', notice=notice)
    return columns, warnings


def _on_forecasts(warnings: list[RowWarning], read: NDArray[np.intp], horizon: int) -> list[RowWarning]:
    """Move the warnings from a table's rows to all steps of the forecasts that `read` those rows."""
    moved = []
    for warning in warnings:
        concerned = np.isin(read, warning.rows).any(axis=1).repeat(horizon)
        moved.append(replace(warning, text=f"in the series' rows, {warning.text}", rows=np.flatnonzero(concerned)))
    return moved


def _moments(source: NewTable, line: Timeline, times: NDArray[np.float64], after: NDArray[np.intp]) -> list[str]:
    """Write the times of forecasts. Each gets the offset from UTC of the row that it comes `after`, if that has one."""
    for name in line.time:
        style, cells = source.style_of(name), source.cells[source.name_of(name) or name]
        if style.offset is not None and style.time_of_day is None:
            date_format = source.date_format_of(name)
            offsets = split_dates(cells.take(after).tolist(), date_format=date_format).offsets
            return [
                time_text(line.clock, time)
                if np.isnan(offset)
                else time_text(line.clock, time + offset - style.offset) + offset_text(offset)
                for time, offset in zip(times.tolist(), offsets.tolist(), strict=True)
            ]
    return [time_text(line.clock, time) for time in times.tolist()]


def read_new_series(source: NewTable, schema: Schema, line: Timeline, precision: str, scored: bool) -> NewRows:
    """Cut every window of a file to score, or else for each series the one that follows its last target."""
    where = source.path.name
    by_row, warnings = _read_columns(source, schema, line)
    warnings = limited_to(warnings, source.in_filter)
    types = dict.fromkeys(line.time, "number") if line.clock.unit == "numbers" else {}
    series = series_of(source, line.series)
    times, dated = read_times(source, line.time, types, series.codes)
    kept = np.flatnonzero(source.in_filter)
    if not kept.size:
        raise GradwireError(f"No row of {where} meets the filter of the training rows. Give rows of the same series.")
    timed = ~np.isnan(times) & source.in_filter
    if len(np.unique(times[timed])) > 20 and dated:
        found = guess_clock(times[timed], series.codes[timed], dated, source.rules)
        if seconds_apart(found) != seconds_apart(line.clock):
            raise GradwireError(
                f"The rows of {where} are {step_text(found)} apart, but the training rows were "
                f"{step_text(line.clock)}. Use data with the same step."
            )
    has_target = ~blank_mask(by_row[schema.targets[0].column])
    table = build_timetable(
        times[kept], series[kept], source.lines[kept], line.clock, line.horizon, where, has_target[kept], source.rules
    )
    table = replace(table, rows=np.where(table.rows >= 0, kept[table.rows], -1))
    columns = {name: table.spread(values) for name, values in by_row.items()}
    windows = Windows(schema, table, columns, precision)
    lost: Sequence[str]
    if scored:
        origins, lost = scored_origins(windows, where)
    else:
        origins, lost = last_origins(windows, schema, columns, where)
    if not origins.size:
        needed = line.past + line.horizon if scored else line.past
        raise GradwireError(
            f"{where} has no series with {needed:,} steps of {step_text(line.clock)} up to its last target. "
            "Give more rows."
        )
    if not scored:
        read = table.rows[origins[:, None] + np.arange(-line.past, line.horizon)]
        warnings = limited_to(warnings, np.isin(np.arange(len(source.lines)), read))
    about_cells = summarize_warnings(warnings, where, name_by_lines(source.lines))
    notices = [*source.remarks(), *table.notices, *about_cells, *lost]
    if outside := len(source.lines) - len(kept):
        notices.append(f"Left out of {where} by the filter of the training rows: {counted(outside, 'row')}.")
    if scored:
        return NewRows(windows.only(origins), notices, cells_from_columns({}), np.ones(len(origins), bool))

    slots = (origins[:, None] + np.arange(line.horizon)).reshape(-1)
    moments = _moments(source, line, table.times[slots], np.repeat(table.rows[origins - 1], line.horizon))
    keys = [name.split(JOINT, len(line.series) - 1) for name in windows.names(slots)]
    cells = {name: [key[place] for key in keys] for place, name in enumerate(line.series)}
    cells[line.time[0] if len(line.time) == 1 else "time"] = moments
    samples, usable = windows.only(origins), np.ones(len(slots), bool)
    warnings = _on_forecasts(warnings, read, line.horizon)
    return NewRows(samples, notices, cells_from_columns(cells), usable, warnings, line.horizon, is_forecast=True)

"""Another file's windows, for a model that was fitted on others."""

from __future__ import annotations

import numpy as np

from ....engine.errors import GradwireError
from ..batches import NewRows
from ..conforming import blank, input_notices, type_for
from ..schema import Schema
from ..tables import Table
from .clock import guess_clock, seconds_apart, step_text, time_text
from .keys import JOINT, read_times, series_of
from .origins import last_origins, scored_origins
from .timetable import lay_out
from .windows import TIME, Windows


def read_new_series(source: Table, schema: Schema, precision: str, scored: bool) -> NewRows:
    """Every window of a file to score, or else for each series the one that follows its last target."""
    line, where = schema.timeline, source.path.name
    assert line is not None
    steps = {step.column: step for field in schema.fields for step in field.steps if step.column != TIME}
    source.require([*line.time, *line.series, *steps])
    times, dated = read_times(
        source, line.time, dict.fromkeys(line.time, "number") if line.clock.unit == "numbers" else {}
    )
    series = series_of(source, line.series)
    timed = ~np.isnan(times)
    if len(np.unique(times[timed])) > 20 and dated:
        found = guess_clock(times[timed], series.codes[timed], dated)
        if seconds_apart(found) != seconds_apart(line.clock):
            raise GradwireError(
                f"The rows of {where} are {step_text(found)} apart, and the model's were {step_text(line.clock)}. "
                "Use data with the same step."
            )
    table = lay_out(
        times,
        series,
        source.lines,
        line.clock,
        line.horizon,
        where,
        ~blank(source.values(schema.targets[0].column, "number")),
    )
    columns = {name: table.spread(source.values(name, type_for(step))) for name, step in steps.items()}
    windows = Windows(schema, table, columns, precision)
    notices = [*source.remarks(), *table.notices, *input_notices(schema.fields, columns | {TIME: table.times}, where)]
    if scored:
        origins, lost = scored_origins(windows, where)
    else:
        origins, lost = last_origins(windows, schema, columns, where)
    if not origins.size:
        needed = line.past + line.horizon * scored
        raise GradwireError(
            f"{where} has no series with {needed:,} steps of {step_text(line.clock)} up to its last target. "
            "Give more rows."
        )
    slots = (origins[:, None] + np.arange(line.horizon)).reshape(-1)

    def cells() -> dict[str, list[str]]:
        moments = [time_text(line.clock, time) for time in table.times[slots].tolist()]
        keys = [name.split(JOINT, len(line.series) - 1) for name in windows.names(slots)]
        named = {name: [key[place] for key in keys] for place, name in enumerate(line.series)}
        return named | {line.time[0] if len(line.time) == 1 else "time": moments}

    return NewRows(windows.only(origins), notices + lost, cells)

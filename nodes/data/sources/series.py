"""A table of series as a source: split by time, fitted on the earliest part, and cut into windows."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.columns import Categorical, Columns, ColumnType, blank_mask
from ...runtime.inputs import OWN_PORTS
from ...runtime.inputs.dates import CYCLES
from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.inputs.outliers import mistyped_values
from ...runtime.inputs.series import FILLED, LEAD, REPEAT, TIME, Calendar, Clock, Scaling, Timeline
from ...runtime.notices import Notice, reworded
from ...runtime.parsing.dates import date_text
from ...runtime.schema import Field, Schema
from ...runtime.schema_matching import require_columns, unify_spellings
from ...runtime.series.clock import guess_clock, seasons, seconds_apart, step_text, time_text
from ...runtime.series.keys import series_of
from ...runtime.series.origins import scored_origins
from ...runtime.series.timetable import Timetable, build_timetable
from ...runtime.series.windows import Windows, first_of_series
from ...runtime.steps import Step
from ...runtime.tables.summaries import ColumnInfo
from ...runtime.tables.table import Table
from ...runtime.tables.times import lacks_year, read_times
from ...runtime.wording import listed
from ..base_source import Preview
from ..checks.notices import column_notices, leak_notices
from ..history.row_history import RowHistory
from ..preprocessing.extending import fit_step, growth_notices, in_known_order, known_step
from ..prior import Prior
from ..splitting.holdout import AllLearned
from ..splitting.parts import DataParts
from ..splitting.slot_identity import SlotIdentity
from .tables import TableFile
from .windowed import WindowedSource

_USUAL_HORIZON = 12
_LONGEST_SEASON = 400


@dataclass(frozen=True, kw_only=True)
class SeriesSource(TableFile, WindowedSource):
    """The source of a Series node."""

    target_types = ("number",)

    time: tuple[str, ...]
    series: tuple[str, ...]
    static: tuple[str, ...]
    known: tuple[str, ...]
    past: int
    horizon: int
    season: int
    longest_gap: int
    scaling: Scaling
    calendar: bool
    repeat: bool
    test: float

    @property
    def named(self) -> list[str]:
        return [name for name in (*self.targets, *self.time, *self.series, *self.static, *self.known) if name]

    @property
    def roles(self) -> object:
        followed = "path", "reading", "validation", "test"
        return {name: value for name, value in vars(self).items() if name not in followed}

    def as_fitted(self, schema: Schema) -> SeriesSource:
        return replace(self, horizon=schema.timeline.horizon) if schema.timeline else self

    def _roles(self, table: Table, columns: dict[str, ColumnInfo], notices: list[str]) -> dict[str, list[str]]:
        chosen = {"target": self.targets, "known": self.known, "static": (*self.series, *self.static)}
        roles = {
            role: list(dict.fromkeys(table.name_of(name) or name for name in names)) for role, names in chosen.items()
        }
        others = (*roles["known"], *roles["static"], *map(table.name_of, self.time))
        if twice := [name for name in roles["target"] if name in others]:
            raise GradwireError(
                f'The target "{twice[0]}" has a second role, which would leak it into the inputs. Remove that role.'
            )
        taken = {*map(table.name_of, (*self.named, *self.ignore))}
        roles["observed"] = [name for name in columns if name not in taken]
        for role in ("known", "static", "observed"):
            for name in list(roles[role]):
                column = columns[name]
                is_empty = column.missing == len(table.lines) and not self._trained_step(name)
                if (is_empty or column.type in OWN_PORTS) and name not in map(table.name_of, self.series):
                    why = f"holds {column.type} values" if column.type in OWN_PORTS else "is entirely blank"
                    notices.append(Notice(f'The column "{name}" {why}, and is left out.', name))
                    roles[role].remove(name)
                elif role != "static":
                    notices += column_notices(column, table.values(name, column.type), self.categories)
        return roles

    def _lengths(
        self, clock: Clock, table: Timetable, target: NDArray[Any], trained: NDArray[np.bool_]
    ) -> dict[str, int]:
        """Past and season, where they are left to us. The season is the one whose repeat errs least in training."""
        slots = np.flatnonzero(trained)
        room = int(np.median(np.unique(table.first[slots], return_counts=True)[1])) // 3
        lengths = [1, *(length for length in seasons(clock) if length <= min(room, _LONGEST_SEASON))]
        slots = slots[slots - lengths[-1] >= table.first[slots]]

        def error(length: int) -> float:
            # A short season is repeated more often over the horizon, and so reaches further back.
            lags = np.unique(length * (np.linspace(0, self._horizon(clock, room) - 1, 8).astype(int) // length + 1))
            lags = lags[lags <= slots.max(initial=0)]
            errors = [np.abs(target[slots] - target[slots - lag])[slots - lag >= table.first[slots]] for lag in lags]
            found = np.concatenate(errors or [np.empty(0)])
            return float(np.nanmean(found)) if np.isfinite(found).any() else np.inf

        season, horizon = self.season or min(lengths, key=error), self._horizon(clock, room)
        return {"season": season, "horizon": horizon, "past": self.past or max(1, min(max(season, 2 * horizon), room))}

    def _horizon(self, clock: Clock, room: int | None = None) -> int:
        usual = next((length for length in seasons(clock) if length < 100), _USUAL_HORIZON)
        return self.horizon or (usual if room is None else max(1, min(usual, int(3 * room * self.validation) // 2)))

    def _fit_column(self, name: str, role: str, kind: ColumnType, values: Any, prior: Prior | None) -> Step:
        if role == "target":
            return fit_step(ScaledNumber.standardizing, name, values, "target", prior, self)
        return fit_step(self.fitter_for(kind), name, values, "input", prior, self)

    def _fit(
        self,
        timeline: Timeline,
        roles: dict[str, list[str]],
        types: dict[str, ColumnType],
        columns: Columns,
        table: Timetable,
        trained: NDArray[np.bool_],
        prior: Prior | None,
        has_years: bool,
    ) -> list[Field]:
        steps: dict[str, tuple[Step, ...]] = {}
        for role, names in roles.items():
            steps[role] = tuple(
                self._fit_column(name, role, types[name], columns[name][trained], prior)
                for name in in_known_order(names, prior)
            )
        apart, span = seconds_apart(timeline.clock), np.ptp(table.times[trained])
        cycles: list[Literal["year", "week", "day"]] = ["year", "week", "day"] if has_years else ["year", "day"]
        # A cycle that training has not been round once would be met at unknown places later.
        cycles = [name for name in cycles if apart and 1.5 * apart < CYCLES[name] <= span + apart and self.calendar]
        known = prior.schema.step_for(TIME) if prior and self.calendar else None
        if isinstance(known, Calendar):
            cycles = list(dict.fromkeys([*known.cycles, *cycles]))
        future = (*steps["known"], Calendar(column=TIME, cycles=tuple(cycles))) if cycles else steps["known"]
        repeats = [f"{name}, {REPEAT}" for name in in_known_order(roles["target"], prior) if self.repeat]
        past = (*steps["target"], *steps["observed"], *future)
        counts = tuple(name for name in roles["target"] if not (columns[name][trained] < 0).any())
        fields = [
            Field(port="past", role="input", steps=past, length=timeline.past, derived=(FILLED,)),
            Field(port="future", role="input", steps=future, length=timeline.horizon, derived=(LEAD, *repeats)),
            Field(port="target", role="target", steps=steps["target"], length=timeline.horizon, never_negative=counts),
        ]
        if any(step.features for step in steps["static"]):
            fields.insert(2, Field(port="static", role="input", steps=steps["static"]))
        return fields

    def _was_offered(self, name: str, prior: Prior) -> bool:
        """Whether a model uses a column, or the user has since chosen that it should."""
        if known_step(prior.schema, name, "input"):
            return True
        taken = (*getattr(prior.source, "ignore", ()), *getattr(prior.source, "named", ()))
        return prior.relation != "same" and name in (*taken, *dict(self.types))

    def _clock_and_windows(self, prior: Prior | None, guess: Callable[[], Clock]) -> tuple[Clock, Timeline | None]:
        """The clock, and the timeline of trained weights if the lengths of its windows still hold."""
        known = prior.schema.timeline if prior else None
        if prior is None or known is None:
            return guess(), None
        if prior.relation == "same":
            return known.clock, known
        clock = guess()
        if prior.relation != "borrowed" and prior.keeps(self, "time"):
            if (seconds_apart(clock) or clock.step) > 1.5 * (seconds_apart(known.clock) or known.clock.step):
                raise GradwireError(
                    f"These rows are {step_text(clock)} apart, but the model was trained on steps of "
                    f"{step_text(known.clock)}. Use data with those steps, or train from scratch."
                )
            clock = known.clock
        return clock, known if clock == known.clock and prior.keeps(self, "past", "horizon", "season") else None

    def _blank_mistyped(self, columns: Columns, targets: list[str], table: Timetable, lines: NDArray[Any]) -> list[str]:
        notices: list[str] = []
        for name in targets if self.outliers == "limit" else ():
            wrong = mistyped_values(columns[name])
            if wrong.any():
                columns[name] = np.where(wrong, np.nan, columns[name])
                text = (
                    f'A value of "{name}" is so extreme that it must be mistyped, and is treated as missing (line '
                    f"{listed(lines[table.rows[wrong]], 5)})."
                )
                notices.append(Notice(text, name))
        return notices

    def windows(self, preview: Preview, precision: str, prior: Prior | None) -> DataParts:
        return (self.for_weights(prior) if prior else self)._windows(preview, precision, prior)

    def _windows(self, preview: Preview, precision: str, prior: Prior | None) -> DataParts:
        """Read the table, split it by time, fit the preprocessing, and cut each part into windows."""
        source = self.table()
        infos = self.survey(source, preview, is_first=prior is None)
        self.require_target(infos)
        if not self.time:
            raise GradwireError(
                f"No time column is chosen. Set time to the column that orders the rows: {listed(infos)}."
            )
        notices: list[str] = []
        roles = self._roles(source, infos, notices)
        types: dict[str, ColumnType] = {name: column.type for name, column in infos.items()}
        types.update((name, "category") for name in roles["static"][: len(self.series)])
        types.update((name, "number") for name in roles["target"])
        series = series_of(source, self.series)
        times, dated = read_times(source, self.time, dict(self.types), series.codes)
        has_years = not (dated and lacks_year(source, self.time, dict(self.types)))
        if not has_years and not np.isnan(times).all():
            first = date_text(np.nanmin(times))[:4]
            notices.append(Notice(f"The times have no year, so they are assumed to start in {first}.", self.time))
        timed = ~np.isnan(times)
        if prior and not prior.takes_new_columns(self):
            roles["observed"] = [name for name in roles["observed"] if self._was_offered(name, prior)]
        guess = partial(guess_clock, times[timed], series.codes[timed], dated, source.rules)
        clock, fitted = self._clock_and_windows(prior, guess)
        # The same with and without trained weights, since the fingerprint depends on the slots.
        horizon = max(self._horizon(clock), fitted.horizon if fitted else 0)
        has_target = ~blank_mask(source.values(self.targets[0], "number"))
        table = build_timetable(times, series, source.lines, clock, horizon, "the data", has_target, source.rules)
        used = [name for names in roles.values() for name in names]
        columns = {name: table.spread(self.values_of(source, name, types[name], notices)) for name in used}
        notices = [*source.remarks(), *notices, *table.notices]
        notices += unify_spellings(columns, (name for name in columns if types[name] == "category"), source.layout)
        notices += [f"{file.name} is not read: a series is split by time." for file in list(self.parts().values())[1:]]
        notices += _varying(table, columns, roles["static"])
        notices += self._blank_mistyped(columns, roles["target"], table, source.lines)

        known = np.any([~blank_mask(columns[name]) for name in roles["target"]], axis=0)
        moments = np.append(np.unique(table.times[known]), np.inf)
        least = fitted.horizon if fitted else max(1, self.horizon)
        held, tested = (
            max(least, round(share * (len(moments) - 1))) if share else 0 for share in (self.validation, self.test)
        )
        if tested + held + 2 > len(moments):
            text = "No rows with a target are left to train on. Add rows, or lower horizon, validation or test."
            raise GradwireError(Notice(text, settings=["horizon", "validation", "test"]))
        edges = [-np.inf, moments[-1 - tested - held], moments[-1 - tested], np.inf]
        before, slots = prior.history if prior else RowHistory(), SlotIdentity(table, columns, roles["target"])
        found = None
        if prior and prior.training_sizes is not None and _shares_a_target(prior.schema, roles["target"]):
            found = slots.find_learned(prior.schema)
            before = prior.history_for(self, found, resembles=False)
        if (learned_until := slots.learned_until(before)) >= edges[1]:
            unlearned = moments[moments > learned_until]
            if len(unlearned) <= least + tested:
                raise AllLearned
            edges[1] = unlearned[0]
            notices.append(
                f"Validation begins at {time_text(clock, edges[1])}: the model was already trained on "
                "everything before that."
            )
        trained = (table.times < edges[1]) & (table.rows >= 0)
        if prior and prior.relation == "same":
            schema = prior.schema
        else:
            if fitted is None:
                lengths = self._lengths(clock, table, np.where(trained, columns[roles["target"][0]], np.nan), trained)
            else:
                lengths = {"past": fitted.past, "horizon": fitted.horizon, "season": fitted.season}
            fitted = Timeline(
                time=self.time,
                series=self.series,
                clock=clock,
                longest_gap=self.longest_gap,
                scaling=self.scaling,
                **lengths,
            )
            fields = self._fit(fitted, roles, types, columns, table, trained, prior, has_years)
            layout = replace(self.layout_of(source, columns), percentages=self.percentages_in(source, columns))
            schema = Schema(fields=tuple(fields), layout=layout, timeline=fitted)
            notices += growth_notices(prior.schema, schema) if prior else []
        assert fitted is not None
        require_columns(schema.fields, columns | {TIME: table.times}, "the data")
        notices += leak_notices(schema.inputs[1:2], schema.targets, columns, np.flatnonzero(trained))

        windows = Windows(schema, table, columns, precision)
        origins, lost = scored_origins(windows, "the data")
        begins, ends = table.times[origins], table.times[origins + fitted.horizon - 1]
        parts = [origins[(begins >= start) & (ends < stop)] for start, stop in pairwise(edges)]
        names = ("training", "validation", "test") if tested else ("training", "validation")
        for name, part in zip(names, parts, strict=False):
            if not part.size:
                cause = (
                    f"No window of {fitted.past:,} past and {fitted.horizon:,} future steps fits in the {name} part "
                    f"of the {len(moments) - 1:,} time steps."
                )
                remedy = Notice("Lower past or horizon.", settings=["past", "horizon"])
                if any("longest_gap" in notice.settings for notice in lost):
                    remedy = Notice("Raise longest_gap.", settings=["longest_gap"])
                raise GradwireError(reworded(remedy, " ".join([cause, *source.notices, *lost, remedy])))
        preview.read_as |= {
            "step": step_text(clock),
            "windows": f"{fitted.past:,} past, {fitted.horizon:,} future",
            "baseline": f"repeat every {step_text(clock, fitted.season)}" if fitted.season > 1 else "the last value",
            "validation from": time_text(clock, edges[1]),
        } | ({"test from": time_text(clock, edges[2])} if tested else {})
        train, validation, test = map(windows.only, parts)
        history = slots.history(before, trained, (table.times >= edges[1]) & (table.times < edges[2]))
        return DataParts(schema, train, validation, test if tested else None, [*notices, *lost], history, found=found)


def _shares_a_target(schema: Schema, targets: Iterable[str]) -> bool:
    return any(known_step(schema, name, "target") for name in targets)


def _varying(table: Timetable, columns: Columns, static: Iterable[str]) -> list[str]:
    notices: list[str] = []
    for name in static:
        values, firsts = columns[name], first_of_series(table, columns[name])
        differs = values.codes != firsts.codes if isinstance(values, Categorical) else values != firsts
        if (differs & ~blank_mask(values)).any():
            notices.append(
                Notice(f'The static column "{name}" changes within a series. Its first value is used.', name)
            )
    return notices

"""Laying a table's rows on evenly spaced slots, one series after another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...numerals import counted
from ...storage.size_checks import require_memory
from ..columns import Categorical
from ..inputs.series import Clock
from ..wording import listed
from .clock import step_text, ticks_of, time_text, times_from

_MAX_DUPLICATES = 0.2
_MAX_EMPTY = 20
_EXACT, _PHASES = 1e-4, 20
_SLOT_BYTES = 64
"""The least that a timetable and its windows keep for each."""


@dataclass(frozen=True)
class Timetable:
    """A table's rows on evenly spaced slots. Each array has a value for each slot.

    Every series has spare slots after its last row, to forecast into.
    """

    rows: NDArray[np.intp]
    """The table's row, or -1."""
    times: NDArray[np.float64]
    series: Categorical
    first: NDArray[np.intp]
    """The first slot of the same series."""
    notices: list[str]

    def spread(self, values: Any) -> Any:
        """Rearrange a column by slot, with blanks where there is no row."""
        if isinstance(values, Categorical):
            codes = np.where(self.rows >= 0, values.codes[self.rows], len(values.labels))
            return Categorical(codes, [*values.labels, ""]).renamed([*values.labels, ""])
        return np.where(self.rows >= 0, values[self.rows], np.nan)

    def latest(self, known: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Find, for each slot, the last one of the same series up to it that is known. -1 if there is none."""
        found = np.maximum.accumulate(np.where(known, np.arange(len(known)), -1))
        return np.where(found >= self.first, found, -1)


def _in_usual_phase(ticks: NDArray[Any], opens: NDArray[np.bool_], member: NDArray[Any]) -> NDArray[Any]:
    """Shift each series so that most of its rows lie on whole steps, even if its first row does not."""
    phases = np.rint(ticks % 1 * _PHASES).astype(np.intp) % _PHASES
    counts = np.bincount(member * _PHASES + phases, minlength=_PHASES * int(opens.sum())).reshape(-1, _PHASES)
    is_usual = phases == counts.argmax(axis=1)[member]
    shifted = ticks.copy()
    for series, rows in enumerate(np.split(np.arange(len(ticks)), np.flatnonzero(opens)[1:])):
        beyond = np.sort((ticks[rows[is_usual[rows]]] - counts[series].argmax() / _PHASES + 0.5) % 1 - 0.5)
        shifted[rows] -= counts[series].argmax() / _PHASES + beyond[len(beyond) // 2]
    return np.asarray(shifted - np.rint(shifted[opens])[member])


def _last_on_a_step(distances: NDArray[Any], member: NDArray[Any]) -> NDArray[np.intp]:
    """Find each series' last row that is as near to its step as most rows are."""
    is_near = distances <= max(_EXACT, 2 * float(np.median(distances)))
    by_merit = np.lexsort((is_near, member))
    return np.asarray(by_merit[np.append(np.diff(member[by_merit]) != 0, True)])


def build_timetable(
    times: NDArray[Any],
    series: Categorical,
    lines: NDArray[np.intp],
    clock: Clock,
    spare: int,
    where: str,
    complete: NDArray[np.bool_],
    rules: int,
) -> Timetable:
    """Put each row on its slot, and add `spare` slots to each series.

    Of a slot's rows, one that is `complete` counts: the nearest to its time, and then the last. By the first edition of
    the `rules`, the slots go from the first row, and the latest row counts.
    """
    notices = []
    timed = np.flatnonzero(~np.isnan(times))
    if not timed.size:
        raise GradwireError(f"No row of {where} has a time. Fill in the time column, or choose another.")
    if lost := len(times) - len(timed):
        named = listed(lines[np.isnan(times)], 5)
        notices.append(f"Left out of {where} for having no time: {counted(lost, 'row')} (line {named}).")
    ranks = np.argsort(np.argsort(series.labels))[series.codes]
    filed = timed[np.argsort(ranks[timed], kind="stable")]
    if (early := filed[1:][(np.diff(times[filed]) < 0) & (np.diff(ranks[filed]) == 0)]).size:
        notices.append(
            f"The rows of {where} are not in time order (line {listed(lines[np.sort(early)], 3)}), and were sorted."
        )

    order = timed[np.lexsort((complete[timed], times[timed], ranks[timed]))]
    opens = np.diff(ranks[order], prepend=-1) != 0
    member = np.cumsum(opens) - 1
    ticks = ticks_of(clock, times[order])
    ticks = ticks - ticks[opens][member]
    if rules > 1 and (np.abs(ticks - np.rint(ticks)) > _EXACT).any():
        ticks = _in_usual_phase(ticks, opens, member)
        by_merit = np.lexsort((-np.abs(ticks - np.rint(ticks)).round(6), complete[order], np.rint(ticks), member))
        order, ticks = order[by_merit], ticks[by_merit]
    jumps = np.where(opens, 0, np.diff(np.rint(ticks), prepend=0))
    if jumps.sum() > _MAX_EMPTY * len(order) + 100_000:
        raise GradwireError(
            f"The times in {where} are mostly {step_text(clock)} apart, but jump at line "
            f"{lines[order[jumps.argmax()]]}, and nearly all steps would be empty. "
            "Correct that time, or aggregate the rows by hour or day."
        )
    steps = np.rint(ticks).astype(np.intp)
    is_repeated, distances = np.append((jumps == 0)[1:] & ~opens[1:], False), np.abs(ticks - steps)
    # An event between two readings, such as a logger's restart, is neither a reading nor a fault.
    is_event = is_repeated & (distances > _EXACT) & (rules > 1)
    if (astray := order[(distances > 0.1) & ~is_event]).size:
        notices.append(
            f"Moved to the nearest step of {step_text(clock)} in {where}: "
            f"{counted(len(astray), 'row')} (line {listed(lines[astray], 5)})."
        )
    if (repeated := order[is_repeated & ~is_event]).size:
        repeats_text = f"{counted(len(repeated), 'row')} (line {listed(np.sort(lines[repeated]), 5)})"
        if len(repeated) > max(3, _MAX_DUPLICATES * len(order)):
            raise GradwireError(
                f"In {where}, another row has the same time as {repeats_text}. "
                "Add the hour's column to time, or set series to the columns that tell such rows apart."
            )
        notices.append(f"Left out of {where} for having a duplicate time: {repeats_text}.")
    if (events := order[is_event]).size:
        events_text = f"{counted(len(events), 'row')} (line {listed(np.sort(lines[events]), 5)})"
        if complete[events].sum() > max(3, _MAX_DUPLICATES * len(order)):
            raise GradwireError(
                f"The times in {where} are mostly {step_text(clock)} apart, but {events_text} lie between those "
                "steps. Set series to the columns that tell such rows apart, or aggregate the rows by hour or day."
            )
        notices.append(f"Left out of {where} for lying between two steps of {step_text(clock)}: {events_text}.")
    if (gaps := jumps[jumps > 1] - 1).size:
        notices.append(
            f"Missing from {where}: "
            f"{counted(int(gaps.sum()), 'step')} of {step_text(clock)}, in {counted(len(gaps), 'gap')}. "
            f"The longest has {counted(int(gaps.max()), 'step')}, and ends at "
            f"{time_text(clock, times[order[jumps.argmax()]])}."
        )

    closes = np.append(opens[1:], True)
    sizes = steps[closes] + 1 + spare
    require_memory(
        _SLOT_BYTES * int(sizes.sum()),
        f"Preparing {len(sizes):,} series of {where}, each with {spare:,} steps to forecast,",
        "Lower horizon, or use fewer series.",
    )
    starts, of_slot = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    rows = np.full(sizes.sum(), -1)
    rows[starts[member] + steps] = order
    # Counted from the last row, so that a forecast continues from it to the second.
    anchors = _last_on_a_step(distances, member) if rules > 1 else np.flatnonzero(closes)
    back = np.arange(len(rows)) - (starts + steps[anchors])[of_slot]
    moments = times_from(clock, times[order[anchors]][of_slot], back)
    return Timetable(rows, moments, series[order[opens]][of_slot], starts[of_slot], notices)

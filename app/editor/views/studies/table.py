"""A study's rows: each set of settings of a sweep, each fold of a cross-validation, or each pair of an ablation."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from .....engine.metrics.estimates import Estimate
from .....engine.metrics.table import metric_named
from ....formatting import capitalized, count_text, metric_text, metric_title, range_text
from ....studies.results import Candidate, StudyResults
from ....studies.trials import Trial
from ...plots.setting_text import setting_text, setting_titles
from ...widgets.lists import ROOT, Index, Role, TableModel
from ...widgets.text import tooltip
from ...widgets.theme import color, font

SORT_ROLE = Role.UserRole

_LONGEST = 24


@dataclass(frozen=True)
class StudyRow:
    """One row of the table, with the trials that it stands for."""

    cells: list[tuple[str, float | str]]
    """Each one's text, and what it is sorted by."""
    trials: list[Trial]
    candidate: Candidate | None = None
    is_best: bool = False

    @property
    def why(self) -> str:
        """The reason why one of its trials did not finish, or an empty string."""
        return next((trial.why for trial in self.trials if trial.why), "")


def _short(text: str) -> str:
    """Keep the end of a long text, since that tells a path or a list from the others."""
    return text if len(text) <= _LONGEST else f"…{text[1 - _LONGEST :]}"


def difference_text(metric: str, value: float, sign: str = "+", digits: int = 3) -> str:
    """Write a difference between two scores, in points if the metric is a percentage."""
    rounded = float(f"{value:.{digits}g}")
    return f"{100 * value:{sign}.1f}" if metric_named(metric).in_percent else f"{rounded:{sign},g}"


def _progress(trial: Trial) -> float:
    if trial.ended:
        return 1
    return trial.curve[-1][0] if trial.curve else 0


def _state(trials: list[Trial], repeats: int, state: str) -> str:
    if state != "running":
        return state
    return f"running, {sum(map(_progress, trials)) / repeats:.0%}"


def _sweep_rows(results: StudyResults) -> tuple[list[str], list[StudyRow]]:
    metric, rows = results.metric, []
    addresses = [address for address, _ in results.plan["vary"]]
    ranks = {one.number: float(rank) for rank, one in enumerate(results.ranking())}
    for one in results.candidates():
        values = (one.settings.get(address) for address in addresses)
        spread = "" if one.deviation is None else f" ± {difference_text(metric, one.deviation, '-', 2)}"
        if one.state == "finished":
            score = metric_text(metric, one.score) + spread
        else:
            score = _state(one.trials, results.repeats, one.state)
        weights = next((trial.parameters for trial in one.trials if trial.parameters), 0)
        cells: list[tuple[str, float | str]] = [
            (str(one.number + 1), float(one.number)),
            (score, ranks.get(one.number, math.inf)),
            *(
                (_short(setting_text(own)), float(own) if isinstance(own, int | float) else setting_text(own))
                for own in values
            ),
            (count_text(weights) if weights else "", float(weights)),
        ]
        rows.append(StudyRow(cells, one.trials, one, ranks.get(one.number) == 0))
    is_known = results.plan["metric"] or any(trial.headline for trial in results.trials)
    title = capitalized(metric_title(metric)) if is_known else "Score"
    return ["Trial", title, *setting_titles(addresses), "Parameters"], rows


def _ablation_rows(results: StudyResults) -> tuple[list[str], list[StudyRow]]:
    metric, rows = results.metric, []
    for place, pair in enumerate(results.pairs()):
        trials = [side for side in pair if side]
        one, other = (side.score(metric) if side else None for side in pair)
        seed, fold = trials[0].seed, trials[0].fold
        cells: list[tuple[str, float | str]] = [(f"{seed}, fold {fold}" if fold else str(seed), float(place))]
        for side, score in zip(pair, (one, other), strict=True):
            waiting = _state([side], 1, side.state) if side else "waiting"
            cells.append((waiting if score is None else metric_text(metric, score), score or 0.0))
        cells.append(("", 0.0) if one is None or other is None else (difference_text(metric, one - other), one - other))
        rows.append(StudyRow(cells, trials))
    return ["Seed", "With", "Without", "Difference"], rows


def _fold_rows(results: StudyResults) -> tuple[list[str], list[StudyRow]]:
    metric, rows = results.metric, []
    for trial in results.trials:
        cells: list[tuple[str, float | str]] = [(str(trial.fold), float(trial.fold or 0))]
        if trial.state == "finished" and (estimate := Estimate.within(trial.scores)):
            cells += [
                (metric_text(metric, estimate.score), estimate.score),
                (range_text(estimate), estimate.score),
                (metric_text(metric, estimate.baseline), estimate.baseline or 0.0),
                (f"{estimate.rows:,}", float(estimate.rows)),
            ]
        else:
            state = "undefined" if trial.state == "finished" else _state([trial], 1, trial.state)
            cells += [(state, math.inf), *[("", math.inf)] * 3]
        rows.append(StudyRow(cells, [trial]))
    is_known = any(trial.headline for trial in results.trials)
    title = capitalized(metric_title(metric)) if is_known else "Score"
    return ["Fold", title, "95% interval", "Baseline", "Rows"], rows


_TABLES = {"sweep": _sweep_rows, "ablation": _ablation_rows, "cross_validation": _fold_rows}


class TrialsModel(TableModel[StudyRow]):
    """The table model of a study. Rows are only added while it goes on, so the selection stays."""

    def set_results(self, results: StudyResults | None) -> None:
        """Show a study's latest results, or nothing."""
        titles, rows = _TABLES[results.plan["kind"]](results) if results else ([], [])
        before = len(self.rows)
        if titles != self.titles or len(rows) < before:
            self.fill(titles, rows)
            return
        if len(rows) > before:
            self.beginInsertRows(ROOT, before, len(rows) - 1)
        self.rows = rows
        if len(rows) > before:
            self.endInsertRows()
        if before:
            self.dataChanged.emit(self.index(0, 0), self.index(before - 1, len(titles) - 1))

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row = self.rows[index.row()]
        text, key = row.cells[index.column()]
        if role in (Role.DisplayRole, SORT_ROLE):
            return key if role == SORT_ROLE else text
        if role == Role.ToolTipRole:
            return tooltip(key if text.startswith("…") and isinstance(key, str) else row.why)
        if role == Role.FontRole and row.is_best:
            return font(12, bold=True)
        is_out = any(trial.ended and trial.state != "finished" for trial in row.trials)
        return color("muted") if role == Role.ForegroundRole and is_out else None

"""A study's rows: each set of settings of a sweep, each fold of a cross-validation, or each pair of an ablation."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from .....engine.metrics.estimates import Estimate
from .....engine.metrics.table import metric_named
from ....formatting import capitalized, count_text, metric_text, metric_title, range_text
from ....studies.results import Candidate, StudyResults
from ....studies.trials import Trial
from ...plots.setting_text import setting_text, setting_titles
from ...widgets.text import tooltip
from ...widgets.theme import color, font

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
SORT_ROLE = Role.UserRole

_ROOT = QModelIndex()
_LONGEST = 24


@dataclass(frozen=True)
class StudyRow:
    cells: list[tuple[str, float | str]]
    """Each one's text, and what it is sorted by."""
    trials: list[Trial]
    candidate: Candidate | None = None
    is_best: bool = False

    @property
    def why(self) -> str:
        """Its runs did not finish."""
        return next((trial.why for trial in self.trials if trial.why), "")


def _short(text: str) -> str:
    """Of a path or a long list, the end tells it from the others."""
    return text if len(text) <= _LONGEST else f"…{text[1 - _LONGEST :]}"


def difference_text(metric: str, value: float, sign: str = "+", digits: int = 3) -> str:
    """Of a metric in percent, it is in points."""
    rounded = float(f"{value:.{digits}g}")
    return f"{100 * value:{sign}.1f}" if metric_named(metric).in_percent else f"{rounded:{sign},g}"


def _state(trials: list[Trial], repeats: int, state: str) -> str:
    if state != "running":
        return state
    done = sum(1 if trial.ended else trial.curve[-1][0] if trial.curve else 0 for trial in trials)
    return f"running, {done / repeats:.0%}"


def _of_sweep(study_results: StudyResults) -> tuple[list[str], list[StudyRow]]:
    metric, addresses, rows = study_results.metric, [address for address, _ in study_results.plan["vary"]], []
    ranks = {one.number: float(rank) for rank, one in enumerate(study_results.ranking())}
    for one in study_results.candidates():
        values = (one.settings.get(address) for address in addresses)
        spread = "" if one.deviation is None else f" ± {difference_text(metric, one.deviation, '-', 2)}"
        is_scored = one.state == "finished"
        score = (
            metric_text(metric, one.score) + spread
            if is_scored
            else _state(one.trials, study_results.repeats, one.state)
        )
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
    titles = setting_titles(addresses)
    is_known = study_results.plan["metric"] or any(trial.headline for trial in study_results.trials)
    return [
        "Trial",
        capitalized(metric_title(metric)) if is_known else "Score",
        *titles,
        "Parameters",
    ], rows


def _of_ablation(study_results: StudyResults) -> tuple[list[str], list[StudyRow]]:
    metric, rows = study_results.metric, []
    for place, pair in enumerate(study_results.pairs()):
        trials, (one, other) = [side for side in pair if side], (side.score(metric) if side else None for side in pair)
        cells: list[tuple[str, float | str]] = [
            (f"{trials[0].seed}" + f", fold {trials[0].fold}" * bool(trials[0].fold), float(place))
        ]
        for side, score in zip(pair, (one, other), strict=True):
            waiting = _state([side], 1, side.state) if side else "waiting"
            cells.append((waiting if score is None else metric_text(metric, score), score or 0.0))
        cells.append(("", 0.0) if one is None or other is None else (difference_text(metric, one - other), one - other))
        rows.append(StudyRow(cells, trials))
    return ["Seed", "With", "Without", "Difference"], rows


def _of_cross_validation(study_results: StudyResults) -> tuple[list[str], list[StudyRow]]:
    metric, rows = study_results.metric, []
    for trial in study_results.trials:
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
    is_known = any(trial.headline for trial in study_results.trials)
    title = capitalized(metric_title(metric)) if is_known else "Score"
    return ["Fold", title, "95% interval", "Baseline", "Rows"], rows


_TABLES = {"sweep": _of_sweep, "ablation": _of_ablation, "cross_validation": _of_cross_validation}


class TrialsModel(QAbstractTableModel):
    """Rows are only added while a study goes on, so the selection stays."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self.titles: list[str] = []
        self.rows: list[StudyRow] = []

    def set_results(self, study_results: StudyResults | None) -> None:
        titles, rows = _TABLES[study_results.plan["kind"]](study_results) if study_results else ([], [])
        before = len(self.rows)
        if titles != self.titles or len(rows) < before:
            self.beginResetModel()
            self.titles, self.rows = titles, rows
            self.endResetModel()
            return
        if len(rows) > before:
            self.beginInsertRows(_ROOT, before, len(rows) - 1)
        self.rows = rows
        if len(rows) > before:
            self.endInsertRows()
        if before:
            self.dataChanged.emit(self.index(0, 0), self.index(before - 1, len(titles) - 1))

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        return self.titles[section] if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row = self.rows[index.row()]
        if role in (Role.DisplayRole, SORT_ROLE):
            return row.cells[index.column()][role == SORT_ROLE]
        if role == Role.ToolTipRole:
            text, whole = row.cells[index.column()]
            return tooltip(whole if text.startswith("…") and isinstance(whole, str) else row.why)
        if role == Role.FontRole and row.is_best:
            return font(12, bold=True)
        is_out = any(trial.ended and trial.state != "finished" for trial in row.trials)
        return color("muted") if role == Role.ForegroundRole and is_out else None

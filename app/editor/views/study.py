"""The Study tab: the trials as they come in, and what they show."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSortFilterProxyModel, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from ....nodes.document import UNSET
from ...formatting import METRIC_TITLES, capitalized, estimate_text, metric_text
from ...studies.comparability import SET_BY_FOLDS
from ...studies.results import Standings
from ..state import run_operations
from ..state.document import Document
from ..state.run_controller import Trainer
from ..state.study_controller import Conductor
from ..widgets.controls import ElidedLabel, Picker, button, column, hint_label, label, row, set_role
from ..widgets.text import tooltip
from ..widgets.theme import font
from .study_table import SORT_ROLE, Row, TrialsModel, difference_text, in_percent, value_text

_VERDICTS = {
    "helps": "It helps.",
    "hurts": "It hurts.",
    "no effect": "It has no effect.",
    "unclear": "The difference may be chance. More seeds would tell.",
}


def _overall_score(standings: Standings) -> str:
    """Of a cross-validation, once it has ended."""
    if not standings.finished or not standings.trials:
        return ""
    if estimate := standings.estimate(standings.candidates()[0]):
        return estimate_text(standings.part_title, estimate)
    return standings.failed_fold() or "The score is undefined on most folds. Use fewer folds."


def _finding(standings: Standings) -> str:
    metric = standings.metric
    failed = next((trial.why for trial in standings.trials if trial.why), "")
    if standings.is_cross_validation:
        return _overall_score(standings)
    if standings.is_sweep:
        if not standings.finished:
            return ""
        if not (ranking := standings.ranking()):
            return f"No trial finished. {failed}"
        estimate = standings.estimate(ranking[0])
        return estimate_text(f"Trial {ranking[0].number + 1}'s {standings.part_title}", estimate) if estimate else ""
    if (found := standings.comparison()) is None:
        return f"Too few pairs of runs finished to compare them. {failed}" if standings.finished else ""
    lost = standings.repeats - found["pairs"] if standings.finished else 0
    low, high, mean = (difference_text(metric, value) for value in (*found["interval"], found["difference"]))
    verdict = _VERDICTS[found["verdict"]] if standings.finished else "So far:"
    return (
        f"{verdict} {capitalized(standings.part_title)} {METRIC_TITLES.get(metric, metric)} "
        f"is {metric_text(metric, found['with'])} with it and {metric_text(metric, found['without'])} without. "
        f"The difference is {mean}{' points' * in_percent(metric)}, and lies between {low} and {high} "
        "with 95% confidence."
    ) + f" {lost} of {standings.repeats} pairs are left out, which may bias it." * bool(lost)


def _subject(plan: dict[str, Any]) -> str:
    if plan["kind"] == "cross_validation":
        return "Cross-validation"
    if plan["kind"] == "sweep":
        return "TPE" if plan["method"] == "tpe" else str(plan["method"]).capitalize()
    others = [*plan["stand_ins"].values(), *map(value_text, plan["instead"].values())]
    names = ", ".join(dict.fromkeys([*plan["nodes"], *plan["stand_ins"], *plan["instead"]]))
    return f"Does {names} help{', against ' * bool(others)}{', '.join(others)}?"


def _titles(studies: list[Path]) -> list[str]:
    """After Save as, some belong to the graph's former name."""
    is_mixed = len({one.parent for one in studies}) > 1
    return [f"Study {one.name.lstrip('0')}" + f" of {one.parents[1].stem}" * is_mixed for one in studies]


class StudyPage(QWidget):
    chosen = Signal()

    def __init__(self, document: Document, trainer: Trainer, conductor: Conductor) -> None:
        super().__init__()
        self._document, self._trainer, self._conductor = document, trainer, conductor
        self.model, self._sorted = TrialsModel(self), QSortFilterProxyModel(self)
        self._sorted.setSourceModel(self.model)
        self._sorted.setSortRole(SORT_ROLE)
        self.table = table = QTableView(wordWrap=False, showGrid=False, sortingEnabled=True)
        table.setModel(self._sorted)
        table.setFont(font(12))
        table.setAccessibleName("Trials")
        table.setTabKeyNavigation(False)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(24)
        header = table.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setResizeContentsPrecision(40)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setStretchLastSection(True)
        header.setSortIndicatorShown(False)  # Every column would keep room for it.
        header.setHighlightSections(False)
        self.picker, self.caption, self.finding = Picker("Study"), ElidedLabel(), label("", wrap=True)
        self.apply = button("Apply", self._apply, "link", "Give the graph this trial's settings")
        self.reopen = button("Reopen", self._reopen, "link", "Take up its best run, with that graph and those weights")
        self.stop = button("Stop", conductor.stop, "link", "The trials that have ended are kept")
        self.resume = button("Resume", conductor.resume, "link", "Train the trials that are left")
        controls = row(None, self.picker, self.caption, self.apply, self.reopen, self.stop, self.resume, spacing=6)
        self._content = QWidget()
        self.why = label("", "warning", wrap=True)
        column(self._content, controls, self.finding, table, self.why, spacing=6, margins=(16, 8))
        self.hint = hint_label("Choose Cross-validate, Sweep the settings, or Does this help?, in the Train menu.")
        column(self, self.hint, self._content)
        self._content.hide()
        self.picker.activated.connect(lambda place: conductor.show(conductor.studies[place]))
        table.selectionModel().selectionChanged.connect(self._follow_selection)
        conductor.turned.connect(self._turn)
        conductor.changed.connect(self._refresh)

    @property
    def selected(self) -> Row | None:
        """By default, the best."""
        rows = (self.model.rows[self._sorted.mapToSource(one).row()] for one in self.table.selectedIndexes())
        return next(rows, None) or next((one for one in self.model.rows if one.is_best), None)

    def select(self, candidate: int) -> None:
        for place, one in enumerate(self.model.rows):
            if one.candidate and one.candidate.number == candidate:
                self.table.setCurrentIndex(self._sorted.mapFromSource(self.model.index(place, 0)))

    def save_table(self, path: Path) -> None:
        if self._conductor.standings:
            self._conductor.standings.save_table(path)

    def _turn(self) -> None:
        self.model.show(None)
        self.model.show(standings := self._conductor.standings)
        self.table.sortByColumn(int(bool(standings and standings.is_sweep)), Qt.SortOrder.AscendingOrder)

    def _refresh(self) -> None:
        conductor = self._conductor
        self.model.show(standings := conductor.standings)
        self.hint.setVisible(standings is None)
        self._content.setVisible(standings is not None)
        if standings is None:
            return
        shown = conductor.studies.index(standings.folder) if standings.folder in conductor.studies else 0
        self.picker.offer([] if conductor.active else _titles(conductor.studies), shown)
        done = sum(trial.ended for trial in standings.trials)
        state = "Starting…" if conductor.active and not standings.trials else f"{done:,} of {standings.total:,} runs"
        state = "Stopping…" if conductor.active and conductor.stopping else state
        self.caption.setText(f"{state}  ·  {_subject(standings.plan)}")
        self.caption.setToolTip(tooltip(self.caption.text()))
        self.finding.setText(conductor.trouble or _finding(standings))
        self.finding.setVisible(bool(self.finding.text()))
        set_role(self.finding, "warning" if conductor.trouble else "")
        self.stop.setVisible(conductor.active and not conductor.stopping)
        self.resume.setVisible(not conductor.active and not standings.finished and standings.folder is not None)
        self._follow_selection()

    def _run(self) -> Path | None:
        trial = (one.candidate.best if one.candidate else one.trials[0]) if (one := self.selected) else None
        return Path(trial.run) if trial and trial.run and trial.ended else None

    def _follow_selection(self) -> None:
        candidate = one.candidate if (one := self.selected) else None
        self.why.setText(one.why if one else "")
        self.why.setVisible(bool(self.why.text()))
        self.apply.setVisible(candidate is not None)
        self.apply.setText(f"Apply trial {candidate.number + 1}" if candidate else "")
        self.reopen.setVisible(self._run() is not None)
        self.chosen.emit()

    def _apply(self) -> None:
        if (one := self.selected) and one.candidate:
            self._conductor.apply(one.candidate)

    def _reopen(self) -> None:
        """The canvas gets the trial's graph, but not its fold, which every later run would leave out of training."""
        document, run = self._document, self._run()
        if run is None:
            return
        own = self._fold_settings()
        run_operations.reopen(document, self._trainer, run)
        if self._fold_settings() != own:
            document.configure(document.data_node, own)

    def _fold_settings(self) -> Mapping[str, object]:
        node = self._document.graph.nodes.get(self._document.data_node or "")
        return {name: node.settings.get(name, UNSET) if node else UNSET for name in SET_BY_FOLDS}

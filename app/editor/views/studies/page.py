"""The Study tab: the trials as they come in, and what they show."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSortFilterProxyModel, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from .....engine.metrics.table import metric_named
from .....nodes.document import UNSET
from ....formatting import capitalized, estimate_text, metric_text, metric_title
from ....studies.comparability import SET_BY_FOLDS
from ....studies.results import StudyResults
from ...plots.setting_text import setting_text
from ...state import resuming
from ...state.document import Document
from ...state.run_session import RunSession
from ...state.study_controller import StudyController
from ...widgets.combo_boxes import CompactComboBox
from ...widgets.controls import ElidedLabel, button, hint_label, label, set_role
from ...widgets.layouts import column, row
from ...widgets.text import tooltip
from ...widgets.theme import font
from .table import SORT_ROLE, StudyRow, TrialsModel, difference_text

_VERDICTS = {
    "helps": "It helps.",
    "hurts": "It hurts.",
    "no effect": "It has no effect.",
    "unclear": "The difference may be chance. More seeds would tell.",
}


def _overall_score(study_results: StudyResults) -> str:
    """Of a cross-validation, once it has ended."""
    if not study_results.finished or not study_results.trials:
        return ""
    if estimate := study_results.estimate(study_results.candidates()[0]):
        return estimate_text(study_results.part_title, estimate)
    return study_results.failed_fold() or "The score is undefined on most folds. Use fewer folds."


def _finding(study_results: StudyResults) -> str:
    metric = study_results.metric
    failed = next((trial.why for trial in study_results.trials if trial.why), "")
    if study_results.is_cross_validation:
        return _overall_score(study_results)
    if study_results.is_sweep:
        if not study_results.finished:
            return ""
        if not (ranking := study_results.ranking()):
            return f"No trial finished. {failed}"
        estimate = study_results.estimate(ranking[0])
        return (
            estimate_text(f"Trial {ranking[0].number + 1}'s {study_results.part_title}", estimate) if estimate else ""
        )
    if (found := study_results.comparison()) is None:
        return f"Too few pairs of runs finished to compare them. {failed}" if study_results.finished else ""
    lost = study_results.repeats - found["pairs"] if study_results.finished else 0
    low, high, mean = (difference_text(metric, value) for value in (*found["interval"], found["difference"]))
    verdict = _VERDICTS[found["verdict"]] if study_results.finished else "So far:"
    return (
        f"{verdict} {capitalized(study_results.part_title)} {metric_title(metric)} "
        f"is {metric_text(metric, found['with'])} with it and {metric_text(metric, found['without'])} without. "
        f"The difference is {mean}{' points' * metric_named(metric).in_percent}, and lies between {low} and {high} "
        "with 95% confidence."
    ) + f" {lost} of {study_results.repeats} pairs are left out, which may bias it." * bool(lost)


def _subject(plan: dict[str, Any]) -> str:
    if plan["kind"] == "cross_validation":
        return "Cross-validation"
    if plan["kind"] == "sweep":
        return "TPE" if plan["method"] == "tpe" else str(plan["method"]).capitalize()
    others = [*plan["stand_ins"].values(), *map(setting_text, plan["instead"].values())]
    names = ", ".join(dict.fromkeys([*plan["nodes"], *plan["stand_ins"], *plan["instead"]]))
    return f"Does {names} help{', against ' * bool(others)}{', '.join(others)}?"


def _titles(studies: list[Path]) -> list[str]:
    """After Save as, some belong to the graph's former name."""
    is_mixed = len({one.parent for one in studies}) > 1
    return [f"Study {one.name.lstrip('0')}" + f" of {one.parents[1].stem}" * is_mixed for one in studies]


class StudyPage(QWidget):
    selection_changed = Signal()

    def __init__(self, document: Document, session: RunSession, study_controller: StudyController) -> None:
        super().__init__()
        self._document, self._session, self._study_controller = document, session, study_controller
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
        self.picker, self.caption, self.finding = CompactComboBox("Study"), ElidedLabel(), label("", wrap=True)
        self.apply = button("Apply", self._apply, "link", "Give the graph this trial's settings")
        self.reopen = button("Reopen", self._reopen, "link", "Take up its best run, with that graph and those weights")
        self.stop = button("Stop", study_controller.stop, "link", "The trials that have ended are kept")
        self.resume = button("Resume", study_controller.resume, "link", "Train the trials that are left")
        controls = row(None, self.picker, self.caption, self.apply, self.reopen, self.stop, self.resume, spacing=6)
        self._content = QWidget()
        self.why = label("", "warning", wrap=True)
        column(self._content, controls, self.finding, table, self.why, spacing=6, margins=(16, 8))
        self.hint = hint_label("Choose Cross-validate, Sweep the settings, or Does this help?, in the Train menu.")
        column(self, self.hint, self._content)
        self._content.hide()
        self.picker.activated.connect(lambda place: study_controller.show(study_controller.studies[place]))
        table.selectionModel().selectionChanged.connect(self._follow_selection)
        study_controller.turned.connect(self._on_study_switched)
        study_controller.changed.connect(self._refresh)

    @property
    def selected(self) -> StudyRow | None:
        """By default, the best."""
        rows = (self.model.rows[self._sorted.mapToSource(one).row()] for one in self.table.selectedIndexes())
        return next(rows, None) or next((one for one in self.model.rows if one.is_best), None)

    def select(self, candidate: int) -> None:
        for place, one in enumerate(self.model.rows):
            if one.candidate and one.candidate.number == candidate:
                self.table.setCurrentIndex(self._sorted.mapFromSource(self.model.index(place, 0)))

    def save_table(self, path: Path) -> None:
        if self._study_controller.study_results:
            self._study_controller.study_results.save_table(path)

    def _on_study_switched(self) -> None:
        self.model.set_results(None)
        self.model.set_results(study_results := self._study_controller.study_results)
        self.table.sortByColumn(int(bool(study_results and study_results.is_sweep)), Qt.SortOrder.AscendingOrder)

    def _refresh(self) -> None:
        study_controller = self._study_controller
        self.model.set_results(study_results := study_controller.study_results)
        self.hint.setVisible(study_results is None)
        self._content.setVisible(study_results is not None)
        if study_results is None:
            return
        shown = (
            study_controller.studies.index(study_results.folder)
            if study_results.folder in study_controller.studies
            else 0
        )
        self.picker.offer([] if study_controller.active else _titles(study_controller.studies), shown)
        done = sum(trial.ended for trial in study_results.trials)
        state = (
            "Starting…"
            if study_controller.active and not study_results.trials
            else f"{done:,} of {study_results.total:,} runs"
        )
        state = "Stopping…" if study_controller.active and study_controller.stopping else state
        self.caption.setText(f"{state}  ·  {_subject(study_results.plan)}")
        self.caption.setToolTip(tooltip(self.caption.text()))
        self.finding.setText(study_controller.trouble or _finding(study_results))
        self.finding.setVisible(bool(self.finding.text()))
        set_role(self.finding, "warning" if study_controller.trouble else "")
        self.stop.setVisible(study_controller.active and not study_controller.stopping)
        self.resume.setVisible(
            not study_controller.active and not study_results.finished and study_results.folder is not None
        )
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
        self.selection_changed.emit()

    def _apply(self) -> None:
        if (one := self.selected) and one.candidate:
            self._study_controller.apply(one.candidate)

    def _reopen(self) -> None:
        """The canvas gets the trial's graph, but not its fold, which every later run would leave out of training."""
        document, run = self._document, self._run()
        if run is None:
            return
        own = self._fold_settings()
        resuming.reopen(document, self._session, run)
        if self._fold_settings() != own:
            document.configure(document.data_node, own)

    def _fold_settings(self) -> Mapping[str, object]:
        node = self._document.graph.nodes.get(self._document.data_node or "")
        return {name: node.settings.get(name, UNSET) if node else UNSET for name in SET_BY_FOLDS}

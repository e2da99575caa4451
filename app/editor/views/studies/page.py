"""The Study tab: the trials as they come in, and what they show."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QSortFilterProxyModel, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from .....nodes.document import UNSET
from .....nodes.storage.file_names import folder_number
from ....studies.comparability import SET_BY_FOLDS
from ...state import resuming
from ...state.document import Document
from ...state.run_session import RunSession
from ...state.study_controller import StudyController
from ...widgets.combo_boxes import CompactComboBox
from ...widgets.controls import ElidedLabel, button, hint_label, label, set_role, show_text
from ...widgets.layouts import column, row
from ...widgets.lists import set_up_table
from ...widgets.text_painting import LEFT
from ...widgets.theme import font
from .summary import conclusion_text, plan_text
from .table import SORT_ROLE, StudyRow, TrialsModel


def _titles(studies: list[Path]) -> list[str]:
    """Return the studies' titles. They name their graphs if, after Save as, some belong to a former name."""
    if len({one.parent for one in studies}) > 1:
        return [f"Study {folder_number(one)} of {one.parents[1].stem}" for one in studies]
    return [f"Study {folder_number(one)}" for one in studies]


class StudyPage(QWidget):
    """Lists a study's trials under its conclusion, with buttons that stop, resume, apply and reopen."""

    selection_changed = Signal()

    def __init__(self, document: Document, session: RunSession, study_controller: StudyController) -> None:
        super().__init__()
        self._document, self._session, self._study_controller = document, session, study_controller
        self.model, self._sorted = TrialsModel(self), QSortFilterProxyModel(self)
        self._sorted.setSourceModel(self.model)
        self._sorted.setSortRole(SORT_ROLE)
        self.table = table = QTableView(showGrid=False, sortingEnabled=True)
        set_up_table(table, "Trials", 24)
        table.setModel(self._sorted)
        table.setFont(font(12))
        table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        header = table.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setResizeContentsPrecision(40)
        header.setDefaultAlignment(LEFT)
        header.setStretchLastSection(True)
        header.setSortIndicatorShown(False)  # Every column would keep room for it.
        header.setHighlightSections(False)
        self.picker, self.caption, self.finding = CompactComboBox("Study"), ElidedLabel(), label("", wrap=True)
        self.apply = button("Apply", self._apply, "link", "Apply this trial's settings to the graph")
        self.reopen = button("Reopen", self._reopen, "link", "Open its best run, with that run's graph and weights")
        self.stop = button("Stop", study_controller.stop, "link", "Stop the study. Finished trials are kept")
        self.resume = button("Resume", study_controller.resume, "link", "Train the remaining trials")
        controls = row(None, self.picker, self.caption, self.apply, self.reopen, self.stop, self.resume, spacing=6)
        self._content = QWidget()
        self.why = label("", "warning", wrap=True)
        column(self._content, controls, self.finding, table, self.why, spacing=6, margins=(16, 8))
        self.hint = hint_label("Choose Cross-validate, Hyperparameter sweep or Ablation study in the Train menu.")
        column(self, self.hint, self._content)
        self._content.hide()
        self.picker.activated.connect(lambda place: study_controller.show(study_controller.studies[place]))
        table.selectionModel().selectionChanged.connect(self._follow_selection)
        study_controller.switched.connect(self._on_study_switched)
        study_controller.changed.connect(self._refresh)

    @property
    def selected(self) -> StudyRow | None:
        """The selected row, or else the best."""
        rows = (self.model.rows[self._sorted.mapToSource(one).row()] for one in self.table.selectedIndexes())
        return next(rows, None) or next((one for one in self.model.rows if one.is_best), None)

    def select(self, candidate: int) -> None:
        """Select the row of the candidate with this number."""
        for place, one in enumerate(self.model.rows):
            if one.candidate and one.candidate.number == candidate:
                self.table.setCurrentIndex(self._sorted.mapFromSource(self.model.index(place, 0)))

    def save_table(self, path: Path) -> None:
        """Write the study's trials as CSV."""
        if self._study_controller.results:
            self._study_controller.results.save_table(path)

    def _on_study_switched(self) -> None:
        results = self._study_controller.results
        self.model.set_results(None)
        self.model.set_results(results)
        self.table.sortByColumn(1 if results and results.is_sweep else 0, Qt.SortOrder.AscendingOrder)

    def _refresh(self) -> None:
        study_controller = self._study_controller
        results = study_controller.results
        self.model.set_results(results)
        self.hint.setVisible(results is None)
        self._content.setVisible(results is not None)
        if results is None:
            return
        shown = study_controller.studies.index(results.folder) if results.folder in study_controller.studies else 0
        self.picker.set_choices([] if study_controller.active else _titles(study_controller.studies), shown)
        if study_controller.active and study_controller.stopping:
            state = "Stopping…"
        elif study_controller.active and not results.trials:
            state = "Starting…"
        else:
            state = f"{sum(trial.ended for trial in results.trials):,} of {results.total:,} runs"
        self.caption.set_text_and_tip(f"{state}  ·  {plan_text(results.plan)}")
        show_text(self.finding, study_controller.error or conclusion_text(results))
        set_role(self.finding, "warning" if study_controller.error else "")
        self.stop.setVisible(study_controller.active and not study_controller.stopping)
        self.resume.setVisible(not study_controller.active and not results.finished and results.folder is not None)
        self._follow_selection()

    def _run(self) -> Path | None:
        selected = self.selected
        if selected is None:
            return None
        trial = selected.candidate.best if selected.candidate else selected.trials[0]
        return Path(trial.run) if trial.run and trial.ended else None

    def _follow_selection(self) -> None:
        selected = self.selected
        candidate = selected.candidate if selected else None
        show_text(self.why, selected.why if selected else "")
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
        node = self._document.drawn_data_node
        return {name: node.settings.get(name, UNSET) if node else UNSET for name in SET_BY_FOLDS}

"""The Runs tab: the graph's stored runs, to name, reopen, delete, and select for comparison."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from PySide6.QtCore import QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QFontMetricsF, QPainter, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QTableWidget, QTableWidgetItem, QWidget

from ....engine.errors import GradwireError
from ....engine.metrics.estimates import Estimate
from ....nodes.storage.file_names import folder_number
from ....nodes.storage.paths import runs_folder
from ...authoring.graph_diff import changes, summary
from ...formatting import capitalized, count_text, explained_estimate_text, metric_text, metric_title, range_text
from ...jobs import runs
from ...runs.run_folder import RunFolder
from ...worker import messages
from ..state import resuming
from ..state.document import Document
from ..state.run_session import RunSession
from ..widgets.controls import ElidedLabel, button, hint_label
from ..widgets.dialogs import ask_choice
from ..widgets.layouts import column, row
from ..widgets.lists import Index, Role, set_up_table
from ..widgets.text import tooltip
from ..widgets.text_painting import LEFT, draw_text
from ..widgets.theme import font

_COLUMNS = ("Run", "Name", "State", "Best", "95% interval", "Rows", "Steps", "Weights", "Started")
_NAME, _BEST = 1, 3
_REFRESH_SECONDS = 3
_CHANGES_ROLE = Role.UserRole
_NAME_WIDTH = 140
_HIDING_ORDER = ("Started", "Weights", "Steps", "Rows", "95% interval")
"""The columns that give way to the names in a narrow table, in this order."""


class _Cell(QTableWidgetItem):
    def __init__(self, text: str, key: Any, path: Path) -> None:
        super().__init__(text)
        self.key, self.path = key, path

    def __lt__(self, other: QTableWidgetItem) -> bool:
        return isinstance(other, _Cell) and bool(self.key < other.key)


def elide_changes(changed: str, width: float) -> str:
    """Shorten a run's changes to a width. The old values go first, so that "units 64 → 16" keeps the run's own."""
    metrics = QFontMetricsF(font(11))
    if metrics.horizontalAdvance(changed) <= width or " → " not in changed:
        return changed
    return metrics.elidedText(re.sub(r"\S+ → ", "→ ", changed), Qt.TextElideMode.ElideMiddle, width)


class _NameDelegate(QStyledItemDelegate):
    """Paints what is new in a run, in place of a name that it lacks."""

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        super().paint(painter, option, index)
        if not index.data() and (changed := index.data(_CHANGES_ROLE)):
            area = QRectF(option.rect).adjusted(8, 0, -2, 0)
            painter.save()
            draw_text(painter, area, elide_changes(changed, area.width()), font(11), "muted")
            painter.restore()


@lru_cache(maxsize=1024)
def _changes_between(*runs: tuple[Path, str, int]) -> str:
    """Say what is new in the second of two runs. Their starts and counts of edits are there to key the cache."""
    try:
        folders = [RunFolder(path) for path, _, _ in runs]
        old, new = (folder.latest_graph() for folder in folders)
    except GradwireError:
        return ""
    if new.description and new.description != old.description:  # Unsaved graphs share a list.
        return new.description
    # A threshold is chosen after training, and does not tell one variant from another.
    thresholds = ".threshold", ".threshold_for", ".min_confidence"
    return summary([change for change in changes(old, new) if not change.address.endswith(thresholds)])


def _cells(run: runs.RunSummary) -> list[tuple[str, Any]]:
    """Return the text and the sort key of each of a run's cells."""
    number = Path(run["run"]).name
    started = ""
    with suppress(ValueError):
        started = f"{datetime.fromisoformat(run['started'] or '').astimezone():%d %b %H:%M}"
    parent = f" from {folder_number(run['parent']['run'])}" if run["parent"] else ""
    estimate = Estimate.within(run["validation"])
    return [
        (folder_number(number) + parent, (len(number), number)),
        (run["name"], run["name"].casefold()),
        (run["state"], run["state"]),
        (metric_text(*runs.headline_score(run)), runs.rank_of(run)),
        (range_text(estimate) if estimate else "", runs.rank_of(run)),
        (f"{estimate.rows:,}", estimate.rows) if estimate else ("", 0),
        (f"{run['steps']:,}", run["steps"]),
        (count_text(run["parameters"]) if run["parameters"] else "", run["parameters"] or 0),
        (started, run["started"] or ""),
    ]


def _score_tip(run: runs.RunSummary) -> str:
    if estimate := Estimate.within(run["validation"]):
        return explained_estimate_text("The best validation", estimate)
    return f"Best validation {metric_title(run['headline'] or 'loss')}"


class RunsPage(QWidget):
    """A sortable table of the runs in the graph's folder, read again every few seconds during a run."""

    selection_changed = Signal()

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__()
        self._document, self._session = document, session
        self._listed_at = 0.0
        self.table = table = QTableWidget(0, len(_COLUMNS))
        table.setHorizontalHeaderLabels(_COLUMNS)
        set_up_table(table, "Runs", 24)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        table.horizontalHeader().setDefaultAlignment(LEFT)
        table.setShowGrid(False)
        table.setItemDelegateForColumn(_NAME, _NameDelegate(table))
        table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
        self.caption = ElidedLabel()
        self.reopen = button("Reopen", self._reopen, "link", "Open this run, with its graph and weights")
        self.rename = button("Name", lambda: table.edit(table.model().index(table.currentRow(), _NAME)), "link")
        self.delete = button("Delete", self._delete, "link", "Delete the selected runs with their checkpoints")
        self.hint = hint_label("Press Train. Each run is kept here, to reopen and to compare.")
        column(table.viewport(), self.hint)
        header = row(None, self.caption, self.reopen, self.rename, self.delete, spacing=6)
        column(self, header, table, spacing=6, margins=(16, 8))
        table.itemSelectionChanged.connect(self._follow_selection)
        table.itemChanged.connect(self._name)
        session.state.received.connect(self._on_event)
        for signal in (document.replaced, document.saved, session.mover.moved):
            signal.connect(self.refresh)

    @property
    def selected(self) -> list[Path]:
        """The folders of the selected runs, in the order of their numbers."""
        return sorted({cell.path for cell in self.table.selectedItems() if isinstance(cell, _Cell)})

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_columns()

    def _fit_columns(self) -> None:
        table, header = self.table, self.table.horizontalHeader()
        for at in range(len(_COLUMNS)):
            table.showColumn(at)
        widths = [max(table.sizeHintForColumn(at), header.sectionSizeHint(at)) for at in range(len(_COLUMNS))]
        room = table.contentsRect().width() - table.verticalScrollBar().sizeHint().width()
        room -= sum(widths) - widths[_NAME]
        for at in map(_COLUMNS.index, _HIDING_ORDER):
            if room < _NAME_WIDTH:
                table.hideColumn(at)
                room += widths[at]

    def _on_event(self, event: messages.Event) -> None:
        if (
            isinstance(event, messages.Started | messages.Ended | messages.Failed)
            or time.monotonic() > self._listed_at + _REFRESH_SECONDS
        ):
            self.refresh()

    def refresh(self) -> None:
        """Read the runs from the disk again, unless the page is hidden or a name is being typed."""
        table, run = self.table, self._session.state.run
        if not self.isVisible() or table.state() == QTableWidget.State.EditingState:
            return
        present = [run.folder] if run and run.folder else []
        folders = RunFolder.all_in(runs_folder(self._document.path))
        listed_paths = {folder.path for folder in folders}
        # A run that could not follow a save is still among those of the graph's former name.
        folders += [RunFolder.leniently(path) for path in present if path.exists() and path not in listed_paths]
        selected = self.selected or present
        self._listed_at = time.monotonic()
        with QSignalBlocker(table):
            table.setSortingEnabled(False)
            table.clearSelection()
            table.setRowCount(len(folders))
            listed = list(map(runs.summary_of, folders))
            known = {one["run"]: (Path(one["run"]), one["started"], one["edits"]) for one in listed}
            headline, *others = {one["headline"] for one in listed if one["headline"]} or {""}
            best = "Best" if others else capitalized(metric_title(headline or "best"))
            table.setHorizontalHeaderLabels([best if at == _BEST else title for at, title in enumerate(_COLUMNS)])
            for place, (folder, described) in enumerate(zip(folders, listed, strict=True)):
                cells = _cells(described)
                before = known.get((described["parent"] or listed[place - 1])["run"]) if place else None
                changed = _changes_between(before, known[described["run"]]) if before else ""
                facts = [f"{title} {text}" for title, (text, _) in zip(_COLUMNS, cells, strict=True) if text]
                tip = ", ".join([*facts, changed] if changed else facts) + f"\n{folder.path}"
                for at, (text, key) in enumerate(cells):
                    cell = _Cell(text, key, folder.path)
                    table.setItem(place, at, cell)
                    cell.setToolTip(tooltip(_score_tip(described) if at == _BEST else tip))
                    cell.setFlags(cell.flags() if at == _NAME else cell.flags() & ~Qt.ItemFlag.ItemIsEditable)
                    cell.setData(_CHANGES_ROLE, changed)
                    cell.setSelected(folder.path in selected)
            table.setSortingEnabled(True)
        self._fit_columns()
        self._follow_selection()

    def _follow_selection(self) -> None:
        count, runs = len(self.selected), self.table.rowCount()
        for control, usable in ((self.reopen, count == 1), (self.rename, count == 1), (self.delete, count > 0)):
            control.setVisible(usable)
        suffix = "" if self._document.path else " of unsaved graphs"
        if runs > 1:  # The advice comes first, since a narrow pane cuts off the end.
            self.caption.setText(f"Ctrl+click to compare  ·  {runs} runs{suffix}")
        else:
            self.caption.setText(f"1 run{suffix}" if runs else "No runs yet")
        self.hint.setVisible(not runs)
        self.selection_changed.emit()

    def _name(self, cell: QTableWidgetItem) -> None:
        if not isinstance(cell, _Cell):
            return
        with self._document.showing_refusal():
            runs.name_run(cell.path, cell.text())
        name = RunFolder.leniently(cell.path).record.get("name", "")
        with QSignalBlocker(self.table):
            cell.key = name.casefold()
            cell.setText(name)
        self.selection_changed.emit()

    def _reopen(self) -> None:
        resuming.reopen(self._document, self._session, self.selected[0])

    def _delete(self) -> None:
        paths, run = self.selected, self._session.state.run
        what = f"{len(paths)} runs" if paths[1:] else f"run {folder_number(paths[0])}"
        if ask_choice(f"Delete {what} with all checkpoints? This cannot be undone.", ["Delete"]) == 0:
            with self._document.showing_refusal():
                for path in paths:
                    runs.delete_run(path)
                    if run and path == run.folder:
                        self._session.controller.forget()
            self.refresh()

"""The Runs tab, and the comparison of the runs that are selected on it."""

from __future__ import annotations

import time
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QHeaderView, QPlainTextEdit, QTableWidget, QTableWidgetItem, QWidget

from ....nodes import home
from ...api import run_list
from ...api.steering.history import History
from ...api.steering.run_folder import RunFolder
from ...api.worker import messages
from ...wording import METRIC_TITLES, count_text, metric_text
from .. import steering
from ..dialogs import ask_choice
from ..document import Document
from ..panels.widgets import ElidedLabel, button, column, hint_label, row
from ..trainer import Trainer
from ..wording import tooltip
from .colors import class_color
from .curve_plot import Curve, CurvePlot
from .curves import CurveControls

_COLUMNS = ("Run", "Name", "State", "Best", "Steps", "Weights", "Started")
_NAME, _MOST_COMPARED, _REFRESH_SECONDS = 1, 8, 3
_NAME_WIDTH = 90
_SPARED = ("Started", "Weights", "Steps")
"""The columns that give way to the names in a narrow table, in this order."""


class _Cell(QTableWidgetItem):
    def __init__(self, text: str, key: Any, path: Path) -> None:
        super().__init__(text)
        self.key, self.path = key, path

    def __lt__(self, other: QTableWidgetItem) -> bool:
        return isinstance(other, _Cell) and bool(self.key < other.key)


def _cells(run: dict[str, Any]) -> list[tuple[str, Any]]:
    number, headline, started = Path(run["run"]).name, run["headline"] or "loss", ""
    with suppress(TypeError, ValueError):
        started = f"{datetime.fromisoformat(run['started']).astimezone():%d %b %H:%M}"
    parent = f" from {Path(run['parent']['run']).name.lstrip('0')}" if run["parent"] else ""
    return [
        (number.lstrip("0") + parent, (len(number), number)),
        (run["name"], run["name"].casefold()),
        (run["state"], run["state"]),
        (metric_text(headline, (run["validation"] or {}).get(headline)), run_list.rank_of(run)),
        (f"{run['steps']:,}", run["steps"]),
        (count_text(run["parameters"]) if run["parameters"] else "", run["parameters"] or 0),
        (started, run["started"] or ""),
    ]


class RunsPage(QWidget):
    chosen = Signal()

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self._document, self._trainer, self._listed = document, trainer, 0.0
        self.table = self.figure = table = QTableWidget(0, len(_COLUMNS))
        table.setHorizontalHeaderLabels(_COLUMNS)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(24)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        table.setShowGrid(False)
        table.setTabKeyNavigation(False)
        table.setWordWrap(False)
        table.setAccessibleName("Runs")
        table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
        self.caption = ElidedLabel()
        self.reopen = button("Reopen", self._reopen, "link", "Take up this run, with its graph and weights")
        self.rename = button("Name", lambda: table.edit(table.model().index(table.currentRow(), _NAME)), "link")
        self.delete = button("Delete", self._delete, "link", "Delete the selected runs with their checkpoints")
        self.hint = hint_label("Press Train. Each run is kept here, to reopen and to compare.")
        column(table.viewport(), self.hint)
        header = row(None, self.caption, self.reopen, self.rename, self.delete, spacing=6)
        column(self, header, table, spacing=6, margins=(16, 8))
        table.itemSelectionChanged.connect(self._follow_selection)
        table.itemChanged.connect(self._name)
        trainer.received.connect(self._take)
        for signal in (document.replaced, document.saved, trainer.moved):
            signal.connect(self.refresh)

    @property
    def selected(self) -> list[Path]:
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
        for at in map(_COLUMNS.index, _SPARED):
            if room < _NAME_WIDTH:
                table.hideColumn(at)
                room += widths[at]

    def _take(self, event: messages.Event) -> None:
        if (
            isinstance(event, messages.Started | messages.Ended | messages.Failed)
            or time.monotonic() > self._listed + _REFRESH_SECONDS
        ):
            self.refresh()

    def refresh(self) -> None:
        table, run = self.table, self._trainer.run
        if not self.isVisible() or table.state() == QTableWidget.State.EditingState:
            return
        # After Save as, the present run is still among those of the graph's former name.
        parents = dict.fromkeys([home.runs_folder(self._document.path), *([run.folder.parent] if run else [])])
        folders = [
            one
            for at, parent in enumerate(parents)
            for one in RunFolder.all_in(parent)
            if not at or (run and one.path == run.folder)
        ]
        selected, self._listed = self.selected or ([run.folder] if run else []), time.monotonic()
        table.blockSignals(True)
        table.setSortingEnabled(False)
        table.clearSelection()
        table.setRowCount(len(folders))
        for place, folder in enumerate(folders):
            described = run_list.described(folder)
            cells = _cells(described)
            facts = [f"{title} {text}" for title, (text, _) in zip(_COLUMNS, cells, strict=True) if text]
            for at, (text, key) in enumerate(cells):
                table.setItem(place, at, cell := _Cell(text, key, folder.path))
                cell.setToolTip(
                    tooltip(
                        f"Best validation {METRIC_TITLES.get(described['headline'], 'loss')}"
                        if at == 3
                        else ", ".join(facts) + f"\n{folder.path}"
                    )
                )
                cell.setFlags(cell.flags() if at == _NAME else cell.flags() & ~Qt.ItemFlag.ItemIsEditable)
                cell.setSelected(folder.path in selected)
        table.setSortingEnabled(True)
        table.blockSignals(False)
        self._fit_columns()
        self._follow_selection()

    def _follow_selection(self) -> None:
        count, runs = len(self.selected), self.table.rowCount()
        for control, usable in ((self.reopen, count == 1), (self.rename, count == 1), (self.delete, count > 0)):
            control.setVisible(usable)
        whose = "" if self._document.path else " of unsaved graphs"
        self.caption.setText(f"{runs} run{'s' * (runs > 1)}{whose}. Ctrl+click to compare." if runs else "No runs yet")
        self.hint.setVisible(not runs)
        self.chosen.emit()

    def _name(self, cell: QTableWidgetItem) -> None:
        if not isinstance(cell, _Cell):
            return
        with self._document.showing_refusal():
            run_list.name_run(cell.path, cell.text())
        name = RunFolder.leniently(cell.path).record.get("name", "")
        with QSignalBlocker(self.table):
            cell.key = name.casefold()
            cell.setText(name)
        self.chosen.emit()

    def _reopen(self) -> None:
        steering.reopen(self._document, self._trainer, self.selected[0])

    def _delete(self) -> None:
        paths, run = self.selected, self._trainer.run
        what = f"{len(paths)} runs" if paths[1:] else f"run {paths[0].name.lstrip('0')}"
        if ask_choice(f"Delete {what} with all checkpoints? This cannot be undone.", ["Delete"]) == 0:
            with self._document.showing_refusal():
                for path in paths:
                    run_list.delete_run(path)
                    if run and path == run.folder:
                        self._trainer.forget()
            self.refresh()


def _read(paths: list[Path]) -> tuple[list[tuple[str, History]], list[str] | None]:
    folders = list(map(RunFolder, paths[:_MOST_COMPARED]))
    differences = run_list.compare_runs(*paths)["differences"] if len(paths) == 2 else None
    return [(folder.title, folder.history()) for folder in folders], differences


class ComparePage(QWidget):
    def __init__(self, document: Document, runs: RunsPage) -> None:
        super().__init__()
        self._document, self._runs = document, runs
        self._histories: list[tuple[str, History]] = []
        self.plot = self.figure = CurvePlot()
        self.plot.hint = "Select runs in the list to see their validation curves together."
        self.controls, self.differences = CurveControls(self.plot), QPlainTextEdit(readOnly=True)
        self.controls.smoothing.hide()
        self.differences.setMaximumHeight(74)
        self.differences.setAccessibleName("Differences")
        column(self, 4, self.controls, self.plot, row(None, self.differences, margins=(12, 4))).setStretch(2, 1)
        self.controls.names.activated.connect(self._draw)
        runs.chosen.connect(self._load)
        self._show(([], None))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._draw()

    def _load(self) -> None:
        self._document.background.submit("compare", partial(_read, self._runs.selected), self._show)

    def _show(self, read: tuple[list[tuple[str, History]], list[str] | None] | Exception) -> None:
        self._histories, differences = ([], [str(read)]) if isinstance(read, Exception) else read
        self.differences.setVisible(differences is not None)
        heading = [f"From {self._histories[0][0]} to {self._histories[-1][0]}:"] if self._histories else []
        text = "\n".join([*heading, *(differences or ["the same graph, settings and data"])])
        if text != self.differences.toPlainText():
            self.differences.setPlainText(text)
        self.controls.offer(
            list(dict.fromkeys(["loss", *(name for _, one in self._histories for name in one.validation)]))
        )
        self._draw()

    def _draw(self) -> None:
        name = self.controls.name
        self.plot.curves = [
            Curve(title, one, one.validation[name], class_color(at))
            for at, (title, one) in enumerate(self._histories)
            if name in one.validation
        ]
        self.plot.update()

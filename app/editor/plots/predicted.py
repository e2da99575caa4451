"""The Predicted tab: the start of the file that Predict has just written, and a forecast as a chart."""

from __future__ import annotations

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QRectF, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QPainter, QPaintEvent
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem, QWidget

from ..document import Document
from ..panels.widgets import ElidedLabel, button, column, row
from ..theme import color, font
from ..trainer import Trainer
from ..wording import tooltip
from .axes import Axes, span_of, time_ticks

_MOST_ROWS, _MOST_COLUMNS, _MOST_COUNTED = 200, 60, 12


@dataclass(frozen=True)
class _Written:
    path: Path
    header: list[str]
    rows: list[list[str]]
    """The first ones."""
    count: int
    first: int
    """The place of the first predicted column."""
    classes: Counter[str]
    """How often each was predicted."""
    horizon: int
    """Of a forecast, how many rows each series has."""


def _read(path: Path, horizon: int) -> _Written:
    with path.open(encoding="utf-8-sig", newline="") as file:
        header = next(lines := csv.reader(file))
        starts = (at for at, name in enumerate(header) if name.startswith("prediction"))
        first = header.index("prediction") if "prediction" in header else next(starts)
        has_classes = any(name.startswith("probability_") for name in header[first + 1 : first + 2])
        rows, classes, count = [], Counter[str](), 0
        for count, cells in enumerate(lines, start=1):
            if count <= max(_MOST_ROWS, horizon):
                rows.append(cells)
            if has_classes and cells[first]:
                classes[cells[first]] += 1
    return _Written(path, header, rows, count, first, classes, horizon)


def _rounded(cell: str) -> str:
    with suppress(ValueError):
        if "." in cell:
            return f"{value:,.0f}" if 1e3 <= abs(value := float(cell)) < 1e12 else f"{value:.3g}"
    return cell


class _Chart(QWidget):
    """The first target of one series."""

    def __init__(self) -> None:
        super().__init__()
        self.times: list[str] = []
        self.curves: dict[str, list[float]] = {}
        """The prediction, and then the quantiles."""
        self.series = ""
        self.setMinimumSize(160, 130)
        self.setAccessibleName("The forecast")

    def show_series(self, written: _Written, place: int) -> None:
        rows, first = written.rows[place - place % written.horizon :][: written.horizon], written.first
        ending = re.escape(written.header[first].removeprefix("prediction"))
        self.times, self.series = [cells[first - 1] for cells in rows], " › ".join(rows[0][: first - 1])
        self.curves = {
            name: [float(cells[at]) for cells in rows]
            for at, name in enumerate(written.header)
            if at == first or (at > first and re.fullmatch(rf"p[\d.]+{ending}", name))
        }
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.curves:
            return
        (_, *quantiles), values, count = self.curves, np.array(list(self.curves.values())), len(self.times)
        axes = Axes.within(QRectF(self.rect()).adjusted(4, 4, -12, -2), (-0.5, count - 0.5), span_of(values))
        steps, ticks = np.arange(count), time_ticks({at: self.times[at] for at in range(0, count, -(-count // 4))})
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            axes.paint(painter, f"{self.series} from {self.times[0]}".strip(), "", ticks=ticks)
            if quantiles[1:]:
                axes.band(painter, steps, values[1], values[-1])
            axes.line(painter, steps, values[0], color("accent"))
            band = {f"{quantiles[0]}–{quantiles[-1]}": color("accent", 90)} if quantiles[1:] else {}
            axes.legend(painter, {"forecast": color("accent")} | band)


class PredictedPage(QWidget):
    wanted = Signal(bool)

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self._document = document
        self._written: _Written | None = None
        self.caption, self.chart, self.table = ElidedLabel(), _Chart(), QTableWidget()
        self.open = button("Open the file", self._open, "link", "In the program that opens CSV files")
        table, self.figure = self.table, QWidget()
        table.setFont(font(12))
        table.setWordWrap(False)
        table.setTabKeyNavigation(False)
        table.setAccessibleName("Predictions")
        table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        table.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        table.horizontalHeader().setResizeContentsPrecision(20)
        table.horizontalHeader().setMaximumSectionSize(240)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(22)
        both = row(self.figure, self.chart, table)
        for part in (self.chart, table):
            both.setStretchFactor(part, 1)
        column(self, row(None, self.caption, self.open), self.figure, spacing=6, margins=(16, 8)).setStretch(1, 1)
        table.currentCellChanged.connect(self._choose_series)
        trainer.predicted.connect(self._load)
        trainer.cleared.connect(self._clear)

    def _clear(self) -> None:
        self._document.background.drop(lambda key: key == "predicted")
        if self._written:
            self._written = None
            self.wanted.emit(False)

    def _load(self, path: Path) -> None:
        document = self._document
        report = document.report_of(document.data_node) if document.data_node else None
        timeline = report.schema.timeline if report and report.schema else None
        document.background.submit("predicted", partial(_read, path, timeline.horizon if timeline else 0), self._show)

    def _show(self, written: _Written | Exception) -> None:
        if isinstance(written, Exception):  # The file has been told of, and there is only no preview.
            self._clear()
            return
        self._written, table, first = written, self.table, written.first
        # What names a row, what was predicted for it, and only then all else that it has.
        naming = first if written.horizon else 1
        order = [*range(naming), *range(first, len(written.header)), *range(naming, first)][:_MOST_COLUMNS]
        table.clear()
        table.setRowCount(len(written.rows))
        table.setColumnCount(len(order))
        table.setHorizontalHeaderLabels([written.header[at][:60] for at in order])
        for line, cells in enumerate(written.rows):
            for place, at in enumerate(order):
                is_number = at >= first + bool(written.classes)
                table.setItem(line, place, item := QTableWidgetItem(_rounded(cells[at]) if is_number else cells[at]))
                item.setForeground(color("text" if at >= first else "muted"))
                if is_number:
                    item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        table.resizeColumnsToContents()
        counts = ", ".join(f"{count:,} {name}" for name, count in written.classes.most_common(_MOST_COUNTED))
        self.caption.setText(f"{written.count:,} row{'s' * (written.count != 1)}" + f": {counts}" * bool(counts))
        self.caption.setToolTip(tooltip(f"{written.path}\n{self.caption.text()}"))
        self.chart.setVisible(bool(written.horizon))
        self._choose_series(0)
        self.wanted.emit(True)

    def _choose_series(self, line: int, *_: int) -> None:
        if self._written and self._written.horizon and 0 <= line < len(self._written.rows):
            self.chart.show_series(self._written, line)

    def _open(self) -> None:
        if self._written and not QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._written.path.absolute()))):
            self._document.refused.emit(f"No program here opens CSV files. The file is {self._written.path}.")

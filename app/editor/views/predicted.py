"""The Predictions tab: the start of the file that Predict has just written, and a forecast as a chart."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QLabel, QTableView, QWidget

from ....engine.metrics.estimates import Estimate
from ....nodes.numerals import counted
from ....nodes.runtime.predictions.writing import WARNINGS_COLUMN
from ....nodes.runtime.tasks.categorical import CONFIDENCE_COLUMN, UNSURE_COLUMN
from ....nodes.runtime.tasks.task import PredictedColumns
from ....nodes.runtime.wording import one_line
from ....nodes.storage.file_names import escape_undecodable
from ...evaluation.excerpt import Excerpt
from ...evaluation.forecasts import Forecast, SeriesSegment, place_forecasts
from ...formatting import answered_text, estimate_text, learned_scores_text, rows_text
from ..charts import Chart
from ..plots.forecast import forecast_chart
from ..state.document import Document
from ..state.job_queue import JobQueue
from ..state.run_state import RunState
from ..widgets.combo_boxes import CompactComboBox
from ..widgets.controls import ElidedLabel, button
from ..widgets.layouts import column, row
from ..widgets.lists import Index, Role, TableModel, set_up_table
from ..widgets.text import tooltip
from ..widgets.text_painting import RIGHT
from ..widgets.theme import color, font

_SCROLL_BAR, _UNLIMITED = 12, 2**24 - 1
_MAX_SCORED_FILES = 2
"""The others are in the tooltip."""


def _format_for(name: str, cells: list[Any]) -> str:
    """One for a whole column, so that its decimal points line up. A typical number gets four digits."""
    sizes = [abs(cell) for cell in cells if cell and isinstance(cell, int | float)]
    if name.startswith(("probability", CONFIDENCE_COLUMN)) or not sizes:
        return ".3f"
    power = math.floor(math.log10(np.median(sizes)))
    return f",.{max(3 - power, 0)}f" if -5 < power < 12 else ".4g"


def _summary(excerpt: Excerpt) -> str:
    rows, horizon = excerpt.rows, excerpt.horizon
    if horizon:
        series = rows // horizon
        text = f"{counted(horizon, 'step')} ahead"
        if series > 1:
            text = f"{series:,} series, {text}"
    else:
        text = counted(rows, "row")
    if excerpt.shown < rows:
        text += f" (first {excerpt.shown // (horizon or 1):,} shown)"
    if excerpt.warned:
        text += f", {excerpt.warned // (horizon or 1):,} with warnings"
    counts = [f"{count:,} {name}" for name, count in excerpt.classes.items()]
    if excerpt.unsure:
        counts.append(f"{excerpt.unsure:,} set aside as unsure")
    if counts and (others := rows - excerpt.unsure - sum(excerpt.classes.values())) > 0:
        counts.append(f"{others:,} other or blank")
    if counts:
        text += f": {', '.join(counts)}"
    return text


def _score_lines(excerpt: Excerpt) -> list[str]:
    """A sentence for each file that came with labels."""
    lines = []
    for file, scores in excerpt.scores.items():
        if estimate := Estimate.within(scores):
            if learned := scores.get("learned"):
                line = learned_scores_text(estimate, learned, Estimate.within(scores.get("unlearned")))
                line = f"{file}: {line}" if file else line
            else:
                line = estimate_text(f"In {file}," if file else "", estimate)
            lines.append(f"{line} Not scored: {rows_text(scores['unscored'])}." if scores["unscored"] else line)
            if "answered" in scores:
                lines[-1] += f" {answered_text(scores['answered'])}"
    return lines


class _Model(TableModel[Any]):
    _columns: Sequence[tuple[str, list[Any], str]] = ()
    """Each with its name, its cells and the format of its numbers."""
    warnings_column: int | None = None

    def show(self, given: PredictedColumns, predicted: PredictedColumns, warnings: list[str]) -> None:
        """What names a row comes first, then its prediction and warnings, and only then all else that it has."""
        naming, *others = [(name, cells, "") for name, cells in given.items()]
        found = [(name, cells, _format_for(name, cells)) for name, cells in predicted.items()]
        columns, self.warnings_column = [naming, *found, *others], None
        if any(warnings):
            self.warnings_column = 2
            columns.insert(self.warnings_column, (WARNINGS_COLUMN, warnings, ""))
        self._columns = columns
        self.fill([one_line(name)[:60] for name, _, _ in columns], naming[1])

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        name, cells, form = self._columns[index.column()]
        cell = cells[index.row()]
        is_number = isinstance(cell, int | float)
        if role == Role.DisplayRole:
            return format(cell, form) if is_number else " ".join(escape_undecodable(cell or "").splitlines())
        if role == Role.TextAlignmentRole and is_number:
            return RIGHT
        if index.column() == self.warnings_column:
            if role == Role.ToolTipRole and cell:
                return tooltip(escape_undecodable(cell).replace("; ", "\n"))
            return color("warning") if role == Role.ForegroundRole else None
        if role == Role.ForegroundRole and form and name.startswith(UNSURE_COLUMN):
            return color("warning")
        return color("muted") if role == Role.ForegroundRole and not form else None


def _forecast(segment: SeriesSegment, column: str, cells: PredictedColumns) -> Forecast:
    """`cells` has the prediction and then the quantiles, from the file's `column` and those after it."""
    target = column.removeprefix("prediction_")
    starts = (segment.history,)
    predicted, *quantiles = (place_forecasts(segment, starts, np.array([values], float)) for values in cells.values())
    return Forecast(
        segment,
        target if target in segment.values else next(iter(segment.values)),
        predicted,
        dict(zip(list(cells)[1:], quantiles, strict=True)),
        starts,
    )


class PredictedPage(QWidget):
    """Shows the first predictions of the file that was last written, with their summary and scores."""

    tab_requested = Signal(bool)
    """Whether the page wants a tab, which it has only while there are predictions."""

    def __init__(self, document: Document, state: RunState, job_queue: JobQueue) -> None:
        super().__init__()
        self._document = document
        self._excerpt: Excerpt | None = None
        self._targets: list[str] = []
        self.caption = ElidedLabel()
        self.chart = Chart("The forecast")
        self._cells = _Model(self)
        self.scores = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.series, self.target = CompactComboBox("Series"), CompactComboBox("Target")
        self.open = button("Open the file", self._open, "link", "Open it in your default program for CSV files")
        self.table = table = QTableView()
        set_up_table(table, "Predictions", 22)
        table.setModel(self._cells)
        table.setFont(font(12))
        table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        table.horizontalHeader().setResizeContentsPrecision(20)
        table.horizontalHeader().setMaximumSectionSize(240)
        table.horizontalHeader().setHighlightSections(False)
        both = row(None, self.chart, table)
        both.setStretchFactor(self.chart, 2)
        both.setStretchFactor(table, 3)
        header = row(None, self.caption, self.series, self.target, self.open, spacing=4)
        column(self, header, self.scores, both, spacing=6, margins=(16, 8), grow=both)
        self.scores.hide()  # While it is empty, it would take height from a small window's canvas.
        for picker in (self.series, self.target):
            picker.setMinimumWidth(64)
            picker.activated.connect(self._show_forecast)
        job_queue.predicted.connect(self._show)
        state.cleared.connect(self._clear)

    def _clear(self) -> None:
        if self._excerpt:
            self._excerpt = None
            self.tab_requested.emit(False)

    def _show(self, excerpt: Excerpt) -> None:
        self._excerpt, horizon = excerpt, excerpt.horizon
        self.caption.setText(_summary(excerpt))
        self.caption.setToolTip(tooltip("\n".join([str(excerpt.path), self.caption.text(), *excerpt.notices])))
        lines = _score_lines(excerpt)
        self.scores.setText("\n".join(lines[:_MAX_SCORED_FILES]))
        self.scores.setToolTip(tooltip("\n".join(lines)))
        self.scores.setVisible(bool(lines))
        *keys, _ = excerpt.given.values()
        starts = range(0, excerpt.shown, horizon) if horizon else ()
        self._targets = [name for name in excerpt.predicted if horizon and name.startswith("prediction")]
        self.series.set_choices([" › ".join(cells[start] for cells in keys) for start in starts], 0)
        self.target.set_choices([name.removeprefix("prediction_") for name in self._targets], 0)
        self.chart.setVisible(bool(horizon))
        if horizon:
            self._show_forecast()
        else:
            self._fill(excerpt.given, excerpt.predicted, excerpt.warnings)
        self.tab_requested.emit(True)

    def _show_forecast(self, *_: object) -> None:
        if (excerpt := self._excerpt) is None:
            return
        start, target = self.series.currentIndex() * excerpt.horizon, self._targets[self.target.currentIndex()]
        rows, names = slice(start, start + excerpt.horizon), list(excerpt.predicted)
        quantiles = takewhile(lambda name: not name.startswith("prediction"), names[names.index(target) + 1 :])
        time = list(excerpt.given)[-1]
        cells = {name.partition("_")[0]: excerpt.predicted[name][rows] for name in (target, *quantiles)}
        forecast = _forecast(excerpt.segments[self.series.currentIndex()], target, cells)
        self.chart.set_source(partial(forecast_chart, forecast))
        self._fill({time: excerpt.given[time][rows]}, cells, excerpt.warnings[rows])

    def _fill(self, given: PredictedColumns, predicted: PredictedColumns, warnings: list[str]) -> None:
        self._cells.show(given, predicted, warnings)
        self.table.resizeColumnsToContents()
        # Beside a chart, the table gets the room for all its columns, and no more.
        needed = self.table.horizontalHeader().length() + _SCROLL_BAR
        self.table.setMaximumWidth(_UNLIMITED if self.chart.isHidden() else needed)

    def _open(self) -> None:
        if self._excerpt and not QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._excerpt.path.absolute()))):
            self._document.refused.emit(f"No program is set up to open CSV files. The file is {self._excerpt.path}.")

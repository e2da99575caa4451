"""The Evaluation tab: metrics beside the baseline, and a chart or the table by class."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from .....nodes.numerals import counted
from .....nodes.runtime.tasks.classes import chooses_threshold
from .....nodes.storage.csv_files import write_csv
from ....evaluation.chart_data import ALL_SAMPLES, ChartData, Selection
from ....evaluation.importance import Importance
from ....evaluation.simpler.comparison import has_simpler_models
from ....formatting import rows_text
from ....worker import messages
from ...charts.scrolling_bars import ScrollingBarChart
from ...charts.table import table_of
from ...plots.importance import importance_chart
from ...state.document import Document
from ...state.run_session import RunSession
from ...widgets.combo_boxes import CompactComboBox
from ...widgets.containers import VerticalScrollArea
from ...widgets.controls import ElidedLabel, button, hint_label
from ...widgets.layouts import column, row
from ...widgets.text import tooltip
from .chart import (
    CALIBRATION,
    CLASSES,
    CONFIDENCE,
    CONFUSION,
    FORECAST,
    IMPORTANCE,
    PRECISION,
    RESIDUALS,
    ROC,
    SIMPLER,
    EvaluationChart,
)
from .class_table import ClassTable
from .metric_table import MetricTable
from .simpler_models import SimplerModelsView

_NARROWEST_PICKER, _NARROWEST_CAPTION, _SCROLL_BAR = 64, 170, 10


def available_views(charts: ChartData, has_columns: bool) -> list[str]:
    """Return the titles of the charts and tables that an evaluation has the data for, the main one first."""
    has_classes = bool(charts.class_scores)
    offered = {
        FORECAST: charts.forecast is not None,
        RESIDUALS: charts.residuals is not None,
        CONFUSION: charts.confusion is not None,
        CLASSES: has_classes,
        ROC: has_classes,
        PRECISION: has_classes,
        CALIBRATION: bool(charts.calibration),
        CONFIDENCE: charts.confidence is not None,
        IMPORTANCE: has_columns,
        SIMPLER: has_simpler_models(charts.task),
    }
    return [view for view, is_offered in offered.items() if is_offered]


class EvaluationPage(QWidget):
    """Asks the worker to evaluate the run, and shows the answer. It asks only while that would be seen."""

    samples_requested = Signal()
    forecast_requested = Signal()
    answered = Signal()
    """`answer` has changed."""

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__()
        self._document, self._session = document, session
        self.request = messages.Evaluate()
        self.answer: messages.Evaluated | None = None
        self.measured: messages.ImportanceMeasured | None = None
        """The latest news of the columns' importance, with the last result that there was."""
        self.view = self._main_view = ""
        self.watchers: list[QWidget] = [self]
        """The widgets that show `answer`. It is kept up to date while one of them is visible."""
        self._stale, self._waiting = True, False
        self.caption, self.metrics = ElidedLabel(), MetricTable()
        self.chart = EvaluationChart(session.worker.send)
        self.table, self.importance = ClassTable(), ScrollingBarChart("Permutation importance")
        self.views, self.parts = CompactComboBox("Chart"), CompactComboBox("Rows")
        self.views.setMaximumWidth(175)
        self.heads, self.classes = CompactComboBox("Target"), CompactComboBox("Class or column")
        self.series = CompactComboBox("Series")
        self.worst = button("Top mistake", self._choose_worst, "link", "List the samples of the most common mistake")
        self.latest = button(
            "Latest forecasts",
            partial(self._change, window=None),
            "link",
            "Show the latest forecasts instead of this one",
        )
        forecast = self.forecast_requested.emit
        self.ahead = button("Past the last row…", forecast, "link", "Forecast beyond the end of the data")
        self.simpler = SimplerModelsView(session.simpler_models)
        tip = "Fit a linear model and boosted trees to the same rows, and compare"
        self.try_simpler = button("Would a simpler model do?", partial(self._choose_view, SIMPLER), "link", tip)
        self._hint, self._body = hint_label(), QWidget()
        self._metrics_area = VerticalScrollArea()
        self._metrics_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._metrics_area.setWidget(self.metrics)
        self._pickers = self.heads, self.parts, self.series, self.classes, self.views
        for picker in self._pickers:
            picker.setMinimumWidth(_NARROWEST_PICKER)
        header = row(None, 16, self.caption, self.worst, self.latest, self.ahead, *self._pickers, 8, spacing=4)
        self._scores = QWidget()
        column(self._scores, self._metrics_area, row(None, 12, self.try_simpler, None), 4, grow=self._metrics_area)
        content = row(None, self._scores, self.chart, self.table, self.importance, self.simpler)
        column(self._body, 4, header, content, spacing=4, grow=content)
        column(self, self._hint, self._body)

        self.views.textActivated.connect(self._choose_view)
        self.parts.textActivated.connect(lambda part: self._change(part=part, selection=ALL_SAMPLES, window=None))
        self.heads.activated.connect(self._choose_head)
        self.classes.activated.connect(self._choose_class)
        self.series.activated.connect(self._choose_series)
        self.chart.selected.connect(self.select)
        self.chart.threshold_chosen.connect(lambda setting, value: self._configure(**{setting: value}))
        self.table.class_chosen.connect(lambda index: self.select(Selection(mistakes=index)))
        document.replaced.connect(lambda: self._choose_view(""))
        session.state.cleared.connect(self._clear)
        session.state.received.connect(self._on_event)
        session.live_edits.decision_changed.connect(self._change)
        self._clear()

    def showEvent(self, event: QShowEvent) -> None:
        self.request_if_stale()
        self._watch_importance()

    def hideEvent(self, event: QHideEvent) -> None:
        self._session.worker.send(messages.WatchImportance(False))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_forecast_button()
        self._fit_metrics()

    def save_table(self, path: Path) -> None:
        """Write the numbers of the chart or table that is in view, or the metrics if there is none."""
        chart = self.importance.chart if self.view == IMPORTANCE else self.chart
        if self.view == CLASSES:
            write_csv(path, self.table.rows())
        elif self.view == SIMPLER and self.simpler.result:
            write_csv(path, self.simpler.rows())
        else:
            write_csv(path, table_of(chart.spec, chart.layers) if chart.spec else self.metrics.table())

    def request_if_stale(self) -> None:
        """Ask for a new evaluation if the last is out of date, none is under way, and a watcher is visible."""
        if self._stale and not self._waiting and self._session.state.run and any(map(QWidget.isVisible, self.watchers)):
            self._stale, self._waiting = False, True
            self._session.worker.send(self.request)
            if self.answer is None:
                self._hint.setText("Scoring the validation rows…")

    def select(self, selection: Selection) -> None:
        """Have the Samples tab list a selection of samples."""
        if selection != self.request.selection:
            self._change(selection=selection)
        self.samples_requested.emit()

    def show_forecast(self, window: int) -> None:
        """Draw the forecast of one sample."""
        if self.view == FORECAST and window != self.request.window:
            self._change(window=window)

    def _change(self, **changes: Any) -> None:
        self.request, self._stale = replace(self.request, **changes), True
        self.request_if_stale()

    def _clear(self) -> None:
        self.request = messages.Evaluate()
        self.answer = self.measured = None
        self._stale, self._waiting = True, False
        self._show()

    def _on_event(self, event: messages.Event) -> None:
        match event:
            case messages.Evaluated():
                self.answer, self._waiting = event, False
                self._show()
            case messages.SamplesPreviewed():
                self.chart.previews.receive(event)
            case messages.ImportanceMeasured():
                # The bars of the weights before stay until there are new ones.
                self.measured = replace(event, importance=event.importance or self._last_importance(event))
                self._show_importance()
            case messages.Edited():
                self.request = replace(self.request, index=None, selection=ALL_SAMPLES, window=None)
                self.measured, self._stale = None, True
            case messages.Ended() | messages.Validated(best=True):
                self._stale = True
        self.request_if_stale()

    def _last_importance(self, update: messages.ImportanceMeasured) -> Importance | None:
        last = self.measured
        is_same = last and (last.part, last.head) == (update.part, update.head) and not update.error
        return last.importance if last and is_same else None

    def _watch_importance(self) -> None:
        if self.answer:
            self._session.worker.send(messages.WatchImportance(self.isVisible() and self.view == IMPORTANCE))

    @property
    def _has_positive(self) -> bool:
        charts = self.answer.charts if self.answer else None
        return charts is not None and charts.task.positive_class is not None

    def _configure(self, **changes: Any) -> None:
        assert self.answer is not None and self.answer.charts is not None
        node = self._document.graph.nodes.get(self.answer.charts.task.name)
        if node is None or not self._session.live_edits.in_run(node.id):
            self.chart.restore_threshold()
            self._document.refused.emit("The loss has changed since this run began. Press Train first.")
            return
        fixed = {"threshold_for": "fixed"} if "threshold" in changes and "threshold_for" in node.settings else {}
        self._document.configure(node.id, changes | fixed)

    def _is_automatic(self, loss: str) -> bool:
        node = self._document.graph.nodes.get(loss)
        return bool(node and chooses_threshold(node.settings))

    def _whole_choice(self, charts: ChartData) -> str:
        """The entry above the classes that stands for all of them, if the view has one."""
        if self.view != CALIBRATION or self._has_positive or len(charts.class_scores) < 2:
            return ""
        return charts.task.pooled_title

    def _choose_class(self, index: int) -> None:
        if not self.answer or not (charts := self.answer.charts):
            return
        if decision := charts.task.decision(charts.names):
            task, threshold, flipped = charts.task, decision["threshold"], {}
            # The same rows stay on each side.
            if index != task.positive_class and 0.5 != threshold < 1 and not self._is_automatic(task.name):
                flipped = {"threshold": round(1 - threshold, 12)}
            self._configure(positive=charts.names[index], **flipped)
        elif self._whole_choice(charts):
            self._change(index=index - 1 if index else None)
        else:
            self._change(index=index)

    def _choose_head(self, index: int) -> None:
        if self.answer:
            self._change(head=list(self.answer.heads)[index], index=None, selection=ALL_SAMPLES)

    def _choose_series(self, index: int) -> None:
        if self.chart.charts:
            self._change(series=self.chart.charts.all_series[index], window=None)

    def _choose_view(self, view: str) -> None:
        self.view = view
        self._show()
        if self.view == SIMPLER:
            self.simpler.start_if_needed()

    def _choose_worst(self) -> None:
        if self.chart.charts and (counts := self.chart.charts.confusion) is not None:
            cell = divmod(int(np.argmax(counts * (1 - np.eye(len(counts))))), len(counts))
            self.chart.select(Selection(cell=cell))

    def _fit_forecast_button(self) -> None:
        """The Export menu has it too, so it gives way to the pickers."""
        others = (*self._pickers, self.latest)
        widths = (min(one.sizeHint().width(), one.maximumWidth()) + 4 for one in others if not one.isHidden())
        room = self.width() - sum(widths) - self.ahead.sizeHint().width()
        self.ahead.setVisible(self.view == FORECAST and room >= _NARROWEST_CAPTION)

    def _fit_metrics(self) -> None:
        """They give way to a table by class whose names would be cut."""
        width = self.metrics.width() + _SCROLL_BAR
        self._scores.setFixedWidth(width)
        is_crowded = self.view == CLASSES and width + self.table.needed_width() + _SCROLL_BAR > self.width()
        self._scores.setVisible(not is_crowded and self.view != SIMPLER)

    def _fill_classes(self, charts: ChartData, index: int | None) -> None:
        if self.view in (CONFUSION, CLASSES, CONFIDENCE, IMPORTANCE, SIMPLER):
            self.classes.set_choices((), 0)
        elif whole := self._whole_choice(charts):
            self.classes.set_choices((whole, *charts.names), 0 if index is None else index + 1)
        else:
            self.classes.set_choices(charts.names, (charts.task.positive_class if self._has_positive else index) or 0)
        self.classes.setToolTip("The positive class" if self._has_positive else "The class or column that is shown")

    def _show_header(self, answer: messages.Evaluated, charts: ChartData, views: list[str]) -> None:
        self.views.offer(views, self.view)
        self.parts.offer(answer.parts, answer.request.part)
        self.heads.set_choices(list(answer.heads.values()), list(answer.heads).index(charts.task.name))
        self._fill_classes(charts, answer.request.index)
        self.series.offer(charts.all_series if self.view == FORECAST else (), charts.series)
        self.series.setToolTip(tooltip(f"Series: {charts.series}"))
        counts = charts.confusion if self.view == CONFUSION else None
        self.worst.setVisible(counts is not None and len(counts) > 2 and bool(counts.sum() > counts.trace()))
        self.latest.setVisible(self.view == FORECAST and answer.request.window is not None)
        self._fit_forecast_button()
        weights = f"{'Best' if answer.best else 'Current'} weights, step {answer.step:,}"
        effect = "set unsure rows aside" if self.view == CONFIDENCE else "set the threshold"
        self.caption.setText(f"{weights}  ·  Drag the dot to {effect}" if self.chart.is_adjustable else weights)
        self.caption.setToolTip(self.caption.text())

    def _show_importance(self) -> None:
        answer, update = self.answer, self.measured
        if self.view != IMPORTANCE or answer is None or answer.charts is None:
            return
        if update is None or (update.part, update.head) != (answer.request.part, answer.charts.task.name):
            self.importance.set_source(None, hint="Shuffling the columns…")
        elif (found := update.importance) is None:
            self.importance.set_source(None, hint=update.error or f"Shuffling the columns… {100 * update.done:.0f} %")
        else:
            shuffles = counted(found.repeats, "shuffle")
            parts = [f"All {rows_text(found.rows)}, {shuffles}, 95% intervals"]
            if found.step != answer.step:
                parts.append(f"of step {found.step:,}")
            if update.done < 1:
                parts.append(f"measuring, {100 * update.done:.0f} %")
            source = partial(importance_chart, found, update.part, " · ".join(parts))
            self.importance.set_source(source, len(found.columns))

    def _show(self) -> None:
        answer = self.answer
        charts = answer.charts if answer else None
        self._hint.setVisible(charts is None)
        self._hint.setText(answer.error if answer else "Train to see how well the network predicts.")
        views = available_views(charts, answer.has_columns) if answer and charts else []
        if views:
            # Another kind of task opens on its own main chart.
            if self.view not in views or self._main_view not in ("", views[0]):
                self.view = views[0]
            self._main_view = views[0]
        self.chart.setVisible(self.view not in (CLASSES, IMPORTANCE, SIMPLER))
        self.simpler.setVisible(self.view == SIMPLER)
        self.simpler.show_answer(answer)
        self.try_simpler.setVisible(SIMPLER in views)
        self.table.setVisible(self.view == CLASSES)
        self.importance.setVisible(self.view == IMPORTANCE)
        self.chart.show_answer(answer, self.view, self.request.selection)
        if answer and charts:
            self._show_header(answer, charts, views)
            self.metrics.title = counted(charts.rows, f"{answer.request.part} row")
            self.metrics.show_metrics(charts.metrics, charts.task.headline, charts.baseline)
            if self.view == CLASSES:
                of_pixels = charts.task.unit == "pixel"
                self.table.show_scores(charts.class_scores, self.request.selection.mistakes, of_pixels)
            self._fit_metrics()
            self._show_importance()
        self._watch_importance()
        # Only now, since with all its pickers in view it would widen a small window.
        self._body.setVisible(charts is not None)
        self.answered.emit()

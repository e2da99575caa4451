"""The Evaluation tab: metrics beside the baseline, and a chart."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from ....engine.training import LOWER_IS_BETTER, Estimate, Metrics
from ...api.worker import messages
from ...wording import METRIC_TITLES, capitalized, estimate_text, interval_text, metric_text, verdict_text
from ..document import Document
from ..panels.widgets import ElidedLabel, Picker, button, column, hint_label, row
from ..theme import font
from ..trainer import Trainer
from ..wording import tooltip
from .charts import CONFUSION, FORECAST, ChartView, views_of
from .text import RIGHT, draw_text

_NARROWEST_PICKER, _NARROWEST_CAPTION = 64, 90
_LEAST_PITCH, _NOTE_HEIGHT = 14, 15


def _figure(name: str, value: float | None) -> str:
    # The R² of always giving the mean is 0 but for noise.
    return metric_text(name, round(value, 4) + 0.0 if value and name == "r2" else value)


def _is_behind(name: str, metrics: Metrics) -> bool:
    """Whether the model's figure is worse than the baseline's."""
    ours, theirs = metrics.get(name), metrics["baseline"].get(name)
    if ours is None or theirs is None:
        return False
    return bool(ours > theirs if name in LOWER_IS_BETTER else ours < theirs)


class MetricTable(QWidget):
    """The headline metric comes first, with its interval and the verdict. Of each pair, the better figure is bold."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[str, str, str]] = []
        self.title = self.verdict = self.baseline = ""
        self.estimate: Estimate | None = None
        self._behind: set[int] = set()
        self.setFixedWidth(250)

    def show_metrics(self, metrics: Metrics, headline: str, baseline: str) -> None:
        names = sorted((name for name in METRIC_TITLES if name in metrics), key=lambda name: name != headline)
        self.rows = [
            (capitalized(METRIC_TITLES[name]), _figure(name, metrics[name]), _figure(name, metrics["baseline"][name]))
            for name in names
        ]
        self._behind = {place for place, name in enumerate(names) if _is_behind(name, metrics)}
        self.estimate = estimate = Estimate.within(metrics)
        self.baseline = f"Baseline: {baseline}"
        self.verdict = f"{verdict_text(estimate)} on {METRIC_TITLES[headline]}" if estimate else ""
        summary = [estimate_text("", estimate), self.baseline] if estimate else [self.baseline]
        figures = (f"{name} {ours}, baseline {theirs}" for name, ours, theirs in self.rows)
        self.setAccessibleName("; ".join([*figures, *summary]))
        self.setToolTip(tooltip("\n".join(summary)))
        self.update()

    def _notes(self) -> list[tuple[str, str]]:
        """The lines under the headline, each with its colour."""
        if (estimate := self.estimate) is None:
            return []
        verdict = verdict_text(estimate), "accent" if estimate.verdict == "better" else "warning"
        return [(capitalized(interval_text(estimate)), "muted"), verdict]

    def _paint_figures(self, painter: QPainter, line: QRectF, place: int, last: int) -> None:
        name, ours, theirs = self.rows[place]
        # Where the verdict finds no difference, no figure may look like the winner.
        has_winner = not self.estimate or self.estimate.verdict != "indistinguishable"
        draw_text(painter, line.adjusted(0, 0, -54 - last, 0), name, font(12), "muted" if place else "text")
        for text, indent, is_ahead in ((ours, last, place not in self._behind), (theirs, 0, place in self._behind)):
            bold = has_winner and is_ahead
            draw_text(
                painter, line.adjusted(0, 0, -indent, 0), text, font(12, bold), "text" if bold else "muted", RIGHT
            )

    def paintEvent(self, event: QPaintEvent) -> None:
        notes = self._notes()
        room = self.height() - _NOTE_HEIGHT * len(notes)
        # In a low pane, the baseline's description gives way first, and then the last metrics.
        has_footer = room >= _LEAST_PITCH * (len(self.rows) + 2)
        shown = min(len(self.rows), max(1, room // _LEAST_PITCH - 1))
        pitch = min(24, room / (shown + (2 if has_footer else 1)))
        last = max([58, *(QFontMetrics(font(12, True)).horizontalAdvance(theirs) + 10 for _, _, theirs in self.rows)])
        line = QRectF(16, 0, self.width() - 16, pitch)
        with QPainter(self) as painter:
            draw_text(painter, line.adjusted(0, 0, -40 - last, 0), self.title, font(11), "muted")
            draw_text(painter, line.adjusted(0, 0, -last, 0), "model", font(11), "muted", RIGHT)
            draw_text(painter, line, "baseline", font(11), "muted", RIGHT)
            for place in range(shown):
                line.translate(0, pitch)
                self._paint_figures(painter, line, place, last)
                for text, tint in notes if place == 0 else ():
                    draw_text(painter, QRectF(16, line.bottom() - 3, line.width(), _NOTE_HEIGHT), text, font(11), tint)
                    line.translate(0, _NOTE_HEIGHT)
            if has_footer:
                draw_text(painter, line.translated(0, pitch), self.baseline, font(11), "muted")


class EvaluationPage(QWidget):
    """It asks the worker only while it, or the page of samples, is in view."""

    samples_wanted = Signal()
    forecast_wanted = Signal()
    answered = Signal()

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self._document, self._trainer = document, trainer
        self.request = messages.Evaluate()
        self.answer: messages.Evaluated | None = None
        self.watchers: list[QWidget] = [self]
        self._stale, self._waiting = True, False
        self.caption, self.metrics, self.chart = ElidedLabel(), MetricTable(), ChartView()
        self.views, self.parts, self.heads, self.classes = map(Picker, ("Chart", "Rows", "Target", "Class or column"))
        self.series = Picker("Series")
        self.worst = button("Worst cell", self._choose_worst, "link", "List the samples of the commonest mistake")
        self.ahead = button("Past the last row…", self.forecast_wanted.emit, "link", "Forecast what follows the data")
        self._hint, self._weights = hint_label(), ""
        self._body, self.figure = QWidget(), QWidget()
        row(self.figure, self.metrics, self.chart)
        pickers = self._pickers = self.heads, self.parts, self.series, self.classes, self.views
        for picker in pickers:
            picker.setMinimumWidth(_NARROWEST_PICKER)
        header = row(None, 16, self.caption, self.worst, self.ahead, *pickers, 8, spacing=4)
        column(self._body, 4, header, self.figure, spacing=4).setStretch(2, 1)
        column(self, self._hint, self._body)

        self.views.textActivated.connect(self._choose_view)
        self.parts.textActivated.connect(lambda part: self._change(part=part))
        self.heads.activated.connect(self._choose_head)
        self.classes.activated.connect(self._choose_class)
        self.series.activated.connect(self._choose_series)
        self.chart.cell_chosen.connect(self._choose_cell)
        self.chart.threshold_chosen.connect(lambda threshold: self._configure(threshold=threshold))
        document.replaced.connect(lambda: self._choose_view(""))
        trainer.cleared.connect(self._clear)
        trainer.received.connect(self._take)
        trainer.decided.connect(self._change)
        self._clear()

    @property
    def heading(self) -> str:
        chosen = (picker.currentText() for picker in (self.heads, self.series, self.classes) if picker.count() > 1)
        return " · ".join([self._weights, self.chart.view, *chosen]) if self.chart.charts else ""

    def showEvent(self, event: QShowEvent) -> None:
        self.ask()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._offer_forecast()

    def _offer_forecast(self) -> None:
        """The Export menu has it too, so it gives way to the pickers."""
        widths = (min(one.sizeHint().width(), one.maximumWidth()) + 4 for one in self._pickers if not one.isHidden())
        room = self.width() - sum(widths) - self.ahead.sizeHint().width()
        self.ahead.setVisible(self.chart.view == FORECAST and room >= _NARROWEST_CAPTION)

    def ask(self) -> None:
        if self._stale and not self._waiting and self._trainer.run and any(map(QWidget.isVisible, self.watchers)):
            self._stale, self._waiting = False, True
            self._trainer.evaluate(self.request)
            if self.answer is None:
                self._hint.setText("Scoring the validation rows…")

    def _change(self, **changes: Any) -> None:
        self.request, self._stale = replace(self.request, **changes), True
        self.ask()

    def _clear(self) -> None:
        self.request, self.answer, self._stale, self._waiting = messages.Evaluate(), None, True, False
        self._show()

    def _take(self, event: messages.Event) -> None:
        if isinstance(event, messages.Evaluated):
            self.answer, self._waiting = event, False
            self._show()
        if isinstance(event, messages.Edited):
            self.request = replace(self.request, index=None, cell=None)
        self._stale |= isinstance(event, messages.Ended | messages.Edited) or (
            isinstance(event, messages.Validated) and event.best
        )
        self.ask()

    @property
    def _has_positive(self) -> bool:
        charts = self.answer.charts if self.answer else None
        return bool(charts and charts.head.kind == "classes" and len(charts.names) == 2)

    def _configure(self, **changes: Any) -> None:
        assert self.answer is not None and self.answer.charts is not None
        node = self._document.graph.nodes.get(self.answer.charts.head.name)
        if node is None or not self._trainer.in_run(node.id):
            self._document.refused.emit("The loss has changed since this run began. Press Train first.")
            return
        fixed = {"threshold_for": "fixed"} if "threshold" in changes and "threshold_for" in node.settings else {}
        self._document.configure(node.id, changes | fixed)

    def _is_automatic(self, loss: str) -> bool:
        node = self._document.graph.nodes.get(loss)
        return bool(node and node.settings.get("threshold_for", "fixed") != "fixed")

    def _choose_class(self, index: int) -> None:
        if self._has_positive and self.answer and self.answer.charts:
            head, flipped = self.answer.charts.head, {}
            # The same rows stay on each side.
            if index != head.positive and 0.5 != head.threshold < 1 and not self._is_automatic(head.name):
                flipped = {"threshold": round(1 - head.threshold, 12)}
            self._configure(positive=self.answer.charts.names[index], **flipped)
        else:
            self._change(index=index)

    def _choose_head(self, index: int) -> None:
        if self.answer:
            self._change(head=list(self.answer.heads)[index], index=None, cell=None)

    def _choose_series(self, index: int) -> None:
        if self.chart.charts:
            self._change(series=self.chart.charts.all_series[index])

    def _choose_view(self, view: str) -> None:
        self.chart.view = view
        self._show()

    def _choose_cell(self, cell: tuple[int, int] | None) -> None:
        self.chart.cell = cell
        self._change(cell=cell)
        self.samples_wanted.emit()

    def _choose_worst(self) -> None:
        if self.chart.charts and (counts := self.chart.charts.confusion) is not None:
            self._choose_cell(divmod(int(np.argmax(counts * (1 - np.eye(len(counts))))), len(counts)))

    def _show(self) -> None:
        answer = self.answer
        charts = self.chart.charts = answer.charts if answer else None
        self._hint.setVisible(charts is None)
        self._hint.setText(answer.trouble if answer else "Train to see how well the network predicts.")
        if answer and charts:
            request, views = answer.request, views_of(charts)
            self.chart.view = self.chart.view if self.chart.view in views else views[0]
            self.chart.cell = self.request.cell
            self.chart.adjustable = request.part == "validation" and (self._has_positive or charts.head.several)
            self.views.offer(views, views.index(self.chart.view))
            self.parts.offer(answer.parts, answer.parts.index(request.part))
            self.heads.offer(list(answer.heads.values()), list(answer.heads).index(charts.head.name))
            index = charts.head.positive if self._has_positive else request.index or 0
            self.classes.offer(() if self.chart.view == CONFUSION else charts.names, index)
            self.classes.setToolTip("The positive class" if self._has_positive else "The class or column that is shown")
            offered = charts.all_series if self.chart.view == FORECAST else ()
            self.series.offer(offered, offered.index(charts.series) if offered else 0)
            counts = charts.confusion if self.chart.view == CONFUSION else None
            self.worst.setVisible(counts is not None and len(counts) > 2 and bool(counts.sum() > counts.trace()))
            self.series.setToolTip(tooltip(f"Series: {charts.series}"))
            self._offer_forecast()
            self._weights = f"{'Best' if answer.best else 'Present'} weights, step {answer.step:,}"
            draggable = self.chart.adjustable and self.chart.curve() is not None
            self.caption.setText("Drag the dot to set the threshold  ·  " * draggable + self._weights)
            self.caption.setToolTip(self._weights)
            self.metrics.title = f"{charts.rows:,} {request.part} row{'s' * (charts.rows != 1)}"
            self.metrics.show_metrics(charts.metrics, charts.head.headline, charts.baseline)
            self.chart.update()
        # Only now, since with all its pickers in view it would widen a small window.
        self._body.setVisible(charts is not None)
        self.answered.emit()

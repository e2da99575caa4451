"""The Evaluation tab: metrics beside the baseline, and a chart."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from ....engine.training import Metrics
from ...api.worker import messages
from ...wording import METRIC_TITLES, capitalized, metric_text
from ..document import Document
from ..panels.widgets import ElidedLabel, Picker, column, hint_label, row
from ..theme import font
from ..trainer import Trainer
from .charts import CONFUSION, ChartView, views_of
from .text import RIGHT, draw_text


def _figure(name: str, value: float | None) -> str:
    # The R² of always giving the mean is 0 but for noise.
    return metric_text(name, round(value, 4) + 0.0 if value and name == "r2" else value)


class MetricTable(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[str, str, str]] = []
        self.title = ""
        self.setFixedWidth(250)

    def show_metrics(self, metrics: Metrics) -> None:
        self.rows = [
            (capitalized(title), _figure(name, metrics[name]), _figure(name, metrics["baseline"][name]))
            for name, title in METRIC_TITLES.items()
            if name in metrics
        ]
        self.setAccessibleName("; ".join(f"{name} {ours}, baseline {theirs}" for name, ours, theirs in self.rows))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        pitch = min(24, self.height() / (len(self.rows) + 1))
        last = max([58, *(QFontMetrics(font(12)).horizontalAdvance(theirs) + 10 for _, _, theirs in self.rows)])
        with QPainter(self) as painter:
            for place, (name, ours, theirs) in enumerate([(self.title, "model", "baseline"), *self.rows]):
                line, size = QRectF(16, place * pitch, self.width() - 16, pitch), 12 if place else 11
                draw_text(painter, line.adjusted(0, 0, -54 - last, 0), name, font(size), "muted")
                draw_text(
                    painter,
                    line.adjusted(0, 0, -last, 0),
                    ours,
                    font(size, place > 0),
                    "text" if place else "muted",
                    RIGHT,
                )
                draw_text(painter, line, theirs, font(size), "muted", RIGHT)


class EvaluationPage(QWidget):
    """It asks the worker only while it, or the page of samples, is in view."""

    samples_wanted = Signal()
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
        self._hint = hint_label()
        self._body, self.figure = QWidget(), QWidget()
        row(self.figure, self.metrics, self.chart)
        header = row(None, 16, self.caption, self.heads, self.parts, self.classes, self.views, 8, spacing=4)
        column(self._body, 4, header, self.figure, spacing=4).setStretch(2, 1)
        column(self, self._hint, self._body)

        self.views.textActivated.connect(self._choose_view)
        self.parts.textActivated.connect(lambda part: self._change(part=part))
        self.heads.activated.connect(self._choose_head)
        self.classes.activated.connect(self._choose_class)
        self.chart.cell_chosen.connect(self._choose_cell)
        self.chart.threshold_chosen.connect(lambda threshold: self._configure(threshold=threshold))
        document.replaced.connect(lambda: self._choose_view(""))
        trainer.cleared.connect(self._clear)
        trainer.received.connect(self._take)
        trainer.decided.connect(self._change)
        self._clear()

    @property
    def heading(self) -> str:
        chosen = (picker.currentText() for picker in (self.heads, self.classes) if picker.count() > 1)
        return " · ".join([self.caption.text(), self.chart.view, *chosen]) if self.chart.charts else ""

    def showEvent(self, event: QShowEvent) -> None:
        self.ask()

    def ask(self) -> None:
        if self._stale and not self._waiting and self._trainer.run and any(map(QWidget.isVisible, self.watchers)):
            self._stale, self._waiting = False, True
            self._trainer.evaluate(self.request)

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

    def _choose_view(self, view: str) -> None:
        self.chart.view = view
        self._show()

    def _choose_cell(self, cell: tuple[int, int] | None) -> None:
        self.chart.cell = cell
        self._change(cell=cell)
        self.samples_wanted.emit()

    def _show(self) -> None:
        answer = self.answer
        charts = self.chart.charts = answer.charts if answer else None
        self._hint.setVisible(charts is None)
        self._body.setVisible(charts is not None)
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
            which = "Best" if answer.best else "Present"
            self.caption.setText(f"{which} weights, step {answer.step:,}")
            self.metrics.title = f"{charts.rows:,} {request.part} row{'s' * (charts.rows != 1)}"
            self.metrics.show_metrics(charts.metrics)
            self.chart.update()
        self.answered.emit()

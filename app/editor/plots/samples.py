"""The Samples tab: the worst predictions, or those of one cell of the confusion matrix."""

from __future__ import annotations

from typing import Any

import numpy as np
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFontMetrics, QPainter, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate

from ...api.evaluation import Verdict
from ...api.watching import place_of
from ...api.watching.explaining import GRAD_CAM, SALIENCY
from ..panels.widgets import ElidedLabel, column, hint_label
from ..theme import color, font
from ..trainer import Trainer
from ..wording import tooltip
from .axes import Axes, span_of
from .evaluation import EvaluationPage
from .text import RIGHT, draw_text
from .thumbnails import paint_photo

Index = QModelIndex | QPersistentModelIndex


def _facts(verdict: Verdict) -> list[str]:
    facts = verdict.card.facts
    return [f"{name}: {value or '–'}" if len(facts) > 1 else value for name, value in facts.items()]


class _Painter(QStyledItemDelegate):
    def __init__(self, page: SamplesPage) -> None:
        super().__init__(page)
        self._page = page

    def sizeHint(self, option: Any, index: Index) -> QSize:
        card = self._page.verdicts[index.row()].card
        if card.picture is not None:
            room = self._page.viewport().width() - 8
            return QSize(room // max(1, room // (160 if card.picture.shape[1] > 1.8 * len(card.picture) else 96)), 120)
        return QSize(self._page.viewport().width() - 8, 44 if card.past is None else 92)

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        verdict, area = self._page.verdicts[index.row()], QRectF(option.rect).adjusted(2, 2, -2, -2)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color("raised" if option.state & QStyle.StateFlag.State_Selected else "card"))
        painter.drawRoundedRect(area, 6, 6)
        area, card = area.adjusted(6, 4, -6, -4), verdict.card
        line = QRectF(area.left(), area.top(), area.width(), 16)
        tint = "accent" if verdict.right else "validation"
        if card.picture is not None:
            paint_photo(painter, area.adjusted(0, 2, 0, -32), card.picture)
            line.moveBottom(area.bottom())
            draw_text(painter, line.translated(0, -15), verdict.truth or card.name, font(11), "text")
            draw_text(painter, line, "→ " * bool(verdict.truth) + verdict.prediction, font(11), tint)
        else:
            said = f"{verdict.truth} → {verdict.prediction}" if verdict.truth else verdict.prediction
            taken = min(QFontMetrics(font(11)).horizontalAdvance(said) + 8, area.width() * 0.8)
            draw_text(painter, line.adjusted(area.width() - taken, 0, 0, 0), said, font(11), tint, RIGHT)
            draw_text(painter, line.adjusted(0, 0, -taken, 0), card.name, font(11), "muted")
            draw_text(
                painter, line.translated(0, 16), " ".join(" · ".join(_facts(verdict))[:400].split()), font(12), "text"
            )
        if card.past is not None and verdict.curves is not None:
            past, ahead = card.past[-3 * max(len(verdict.curves), 12) :, 0], len(verdict.curves)
            axes = Axes(area.adjusted(0, 18, 0, 0), (1 - len(past), ahead), span_of(np.append(past, verdict.curves)))
            axes.line(painter, np.arange(len(past)) + 1 - len(past), past, color("muted"), 1.2)
            axes.forecast(painter, np.arange(ahead) + 1, verdict.curves, (verdict.curves.shape[1] - 3) // 2)
        painter.restore()


class SamplesPage(QListWidget):
    opened = Signal()
    """A sample is wanted in the Activations tab: what its prediction rests on if that can be shown."""

    def __init__(self, evaluation: EvaluationPage, trainer: Trainer) -> None:
        super().__init__()
        self._evaluation, self._trainer = evaluation, trainer
        self.verdicts: list[Verdict] = []
        self.caption = ElidedLabel()
        self.caption.setParent(self)
        self.advice = ElidedLabel(text="Double-click a sample to look into it.")
        self.advice.setParent(self)
        self.hint = hint_label()
        column(self.viewport(), self.hint)
        self.setItemDelegate(_Painter(self))
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setViewportMargins(12, 28, 4, 22)
        self.setAccessibleName("Samples")
        evaluation.watchers.append(self)
        evaluation.answered.connect(self._show)
        self.itemActivated.connect(self._open)
        self._show()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.caption.setGeometry(16, 4, self.width() - 28, 22)
        self.advice.setGeometry(16, self.height() - 22, self.width() - 28, 20)

    def showEvent(self, event: QShowEvent) -> None:
        self._evaluation.ask()

    def _open(self, item: QListWidgetItem) -> None:
        answer = self._evaluation.answer
        if answer and answer.charts and answer.request.part == "validation":
            place = place_of(self.verdicts[self.row(item)].row, answer.charts.rows)
            self._trainer.turn_sample(place - self._trainer.sample)
            offered = self._trainer.activations.views if self._trainer.activations else ()
            if way := next((title for title in (GRAD_CAM, SALIENCY) if title in offered), None):
                self._trainer.look(view=way, layer=None)
            self.opened.emit()

    def _show(self) -> None:
        answer = self._evaluation.answer
        if answer and answer.verdicts is self.verdicts:
            return
        self.clear()
        self.verdicts = answer.verdicts if answer else []
        for verdict in self.verdicts:
            item = QListWidgetItem(f"{verdict.card.name}: {verdict.truth}, predicted {verdict.prediction}", self)
            item.setToolTip(tooltip("\n".join([item.text(), *_facts(verdict)[:40]])[:2000]))
        self.hint.setText((answer and answer.trouble) or "Train to see the worst predictions.")
        self.hint.setVisible(not (answer and answer.charts))
        text = ""
        if answer and answer.charts:
            text = f"The worst of {answer.total:,}: true {'beside' if answer.charts.head.pixels else '→'} predicted"
            if answer.charts.curves is not None:
                text = f"The worst of {answer.total:,} forecasts"
            elif cell := answer.request.cell:
                text = f"{answer.total:,} × {answer.charts.names[cell[0]]} predicted as {answer.charts.names[cell[1]]}"
        self.caption.setText(text)
        self.advice.setVisible(bool(self.verdicts) and answer is not None and answer.request.part == "validation")

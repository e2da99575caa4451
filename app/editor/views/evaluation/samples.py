"""The Samples tab: the worst predictions, or those that were chosen in the Evaluation tab."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import (
    QPoint,
    QRectF,
    QSignalBlocker,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QFontMetrics, QPainter, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyleOptionViewItem

from .....nodes.numerals import counted
from .....nodes.storage.csv_files import write_csv
from ....evaluation.chart_data import ALL_SAMPLES, SamplePrediction
from ....inspection.saliency import GRAD_CAM, SALIENCY
from ....inspection.watcher import place_of
from ....worker import messages
from ...charts.table import table_float
from ...plots.sample_tooltips import sample_cells
from ...plots.thumbnails import paint_photo, paint_sparkline
from ...state.run_state import RunState
from ...state.run_watch import RunWatch
from ...widgets.controls import ElidedLabel, button, hint_label
from ...widgets.layouts import column
from ...widgets.lists import Delegate, Index
from ...widgets.painting import draw_box, inset
from ...widgets.picture_export import Paintable
from ...widgets.text import tooltip
from ...widgets.text_painting import RIGHT, draw_text, whole_width
from ...widgets.theme import color, font
from .cell_lines import cell_lines
from .page import EvaluationPage

_LINE_HEIGHT, _LINES_A_SAMPLE = 15, 4
_MARGIN, _CAPTION_HEIGHT = 12, 26


def _caption(answer: messages.Evaluated) -> str:
    """Says which samples are listed."""
    charts, selection, total = answer.charts, answer.request.selection, answer.total
    assert charts is not None
    is_mask = charts.task.unit == "pixel"
    if selection.row is not None:
        return "The sample of the chosen point"
    if cell := selection.cell:
        count = f"{counted(total, 'image')} with" if is_mask else f"{total:,} ×"
        return f"{count} {charts.names[cell[0]]} predicted as {charts.names[cell[1]]}"
    if selection.mistakes is not None:
        count = counted(total, "mistake") if total else "No mistakes"
        if is_mask and total:
            count = "1 image has mistakes" if total == 1 else f"{total:,} images have mistakes"
        return f"{count} with {charts.names[selection.mistakes]}"
    if charts.forecast:
        return f"The worst of {total:,} forecasts, without overlaps"
    return f"The worst of {total:,}: true {'beside' if is_mask else '→'} predicted"


class _Delegate(Delegate["SamplesPage"]):
    def sizeHint(self, option: Any, index: Index) -> QSize:
        card = self.owner.samples[index.row()].card
        if card.picture is not None:
            room = self.owner.viewport().width() - 8
            return QSize(room // max(1, room // (160 if card.picture.shape[1] > 1.8 * len(card.picture) else 96)), 120)
        width = self.owner.viewport().width() - 8
        if card.past is not None:
            return QSize(width, 92)
        return QSize(width, 29 + _LINE_HEIGHT * len(self._lines(self.owner.samples[index.row()])))

    def _lines(self, sample: SamplePrediction) -> list[str]:
        """A few samples have room for all their cells, and many get some lines each."""
        size, metrics = self.owner.viewport().size(), QFontMetrics(font(12))
        max_lines = max((size.height() // len(self.owner.samples) - 29) // _LINE_HEIGHT, _LINES_A_SAMPLE)
        return cell_lines(
            sample_cells(sample), lambda text: metrics.horizontalAdvance(text) < size.width() - 26, max_lines
        )

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        sample, area = self.owner.samples[index.row()], inset(option.rect, 2)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_box(painter, area, 6, color("raised" if option.state & QStyle.StateFlag.State_Selected else "card"))
        area, card = area.adjusted(6, 4, -6, -4), sample.card
        line = QRectF(area.left(), area.top(), area.width(), 16)
        tint = "accent" if sample.right else "validation"
        if card.picture is not None:
            paint_photo(painter, area.adjusted(0, 2, 0, -32), card.picture)
            line.moveBottom(area.bottom())
            draw_text(painter, line.translated(0, -15), sample.truth or card.name, font(11), "text")
            draw_text(painter, line, f"→ {sample.prediction}" if sample.truth else sample.prediction, font(11), tint)
        else:
            outcome = f"{sample.truth} → {sample.prediction}" if sample.truth else sample.prediction
            taken = min(whole_width(outcome, 11) + 8, area.width() * 0.8)
            draw_text(painter, line.adjusted(area.width() - taken, 0, 0, 0), outcome, font(11), tint, RIGHT)
            draw_text(painter, line.adjusted(0, 0, -taken, 0), card.name, font(11), "muted")
            for place, text in enumerate(self._lines(sample)):
                draw_text(painter, line.translated(0, 16 + _LINE_HEIGHT * place), text, font(12), "text")
        if card.past is not None and sample.curves is not None:
            paint_sparkline(painter, area.adjusted(0, 18, 0, 0), card.past[:, 0], sample.curves)
        painter.restore()


class SamplesPage(QListWidget):
    """Lists the samples of the Evaluation tab's answer, each with its truth and its prediction."""

    opened = Signal()
    """A sample was double-clicked, and the Activations tab is set to explain its prediction."""

    def __init__(self, evaluation: EvaluationPage, state: RunState, watch: RunWatch) -> None:
        super().__init__()
        self._evaluation, self._state, self._watch = evaluation, state, watch
        self.samples: list[SamplePrediction] = []
        self.caption = ElidedLabel()
        self.caption.setParent(self)
        self.advice = ElidedLabel(text="Double-click a sample to inspect it.")
        self.advice.setParent(self)
        self.all = button("All", partial(evaluation.select, ALL_SAMPLES), "link", "List the worst of all samples")
        self.all.setParent(self)
        self.hint = hint_label()
        column(self.viewport(), self.hint)
        self.setItemDelegate(_Delegate(self))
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
        self.currentRowChanged.connect(self._follow_row)
        self._show()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.caption.setGeometry(16, 4, self.width() - 56, 22)
        self.all.setGeometry(self.width() - 40, 4, 32, 22)
        self.advice.setGeometry(16, self.height() - 22, self.width() - 28, 20)

    def showEvent(self, event: QShowEvent) -> None:
        self._evaluation.request_if_stale()

    def save_table(self, path: Path) -> None:
        """Write the samples that are listed, with their cells."""
        names = list(dict.fromkeys(name for sample in self.samples for name in sample.card.facts))
        rows: list[list[object]] = [["sample", "truth", "prediction", "error", *names]]
        for one in self.samples:
            cells = (one.card.facts.get(name, "") for name in names)
            rows.append([one.card.name, one.truth, one.prediction, table_float(one.error), *cells])
        write_csv(path, rows)

    def drawing(self) -> Paintable | None:
        """Return all the samples that are listed as a picture, under their caption."""
        if not self.samples:
            return None
        places = [self.model().index(row, 0) for row in range(self.count())]
        shift = QPoint(_MARGIN, _MARGIN + _CAPTION_HEIGHT) - self.visualRect(places[0]).topLeft()
        areas = [self.visualRect(place).translated(shift) for place in places]
        caption = self.caption.text()
        width = max(self.viewport().width(), whole_width(caption, 12) + 8)
        size = QSize(width + 2 * _MARGIN, max(area.bottom() for area in areas) + _MARGIN)

        def paint(painter: QPainter) -> None:
            draw_text(painter, QRectF(_MARGIN + 2, _MARGIN, width, _CAPTION_HEIGHT), caption, font(12), "text")
            for place, area in zip(places, areas, strict=True):
                option: Any = QStyleOptionViewItem()
                option.rect = area
                self.itemDelegate().paint(painter, option, place)

        return Paintable(caption, size, paint, sharpness=2)

    def _open(self, item: QListWidgetItem) -> None:
        answer = self._evaluation.answer
        if answer and answer.charts and answer.request.part == "validation":
            place = place_of(self.samples[self.row(item)].row, answer.charts.rows)
            self._watch.set_sample(place)
            offered = self._state.activations.views if self._state.activations else ()
            if way := next((title for title in (GRAD_CAM, SALIENCY) if title in offered), None):
                self._watch.update(view=way, layer=None)
            self.opened.emit()

    def _follow_row(self, place: int) -> None:
        if place >= 0:
            self._evaluation.show_forecast(self.samples[place].row)

    def _fill(self, samples: list[SamplePrediction]) -> None:
        """A list of the same samples keeps its place and its selection."""
        is_same = [sample.row for sample in samples] == [sample.row for sample in self.samples]
        if not is_same:
            with QSignalBlocker(self):
                self.clear()
        self.samples = samples
        for place, sample in enumerate(samples):
            item = self.item(place) if is_same else QListWidgetItem(self)
            item.setText(f"{sample.card.name}: {sample.truth}, predicted {sample.prediction}")
            item.setToolTip(tooltip("\n".join([item.text(), *sample_cells(sample)[:40]])[:2000]))
        self.viewport().update()

    def _show(self) -> None:
        answer = self._evaluation.answer
        if answer and answer.samples is self.samples:
            return
        self._fill(answer.samples if answer else [])
        self.hint.setText((answer and answer.error) or "Train to see the worst predictions.")
        self.hint.setVisible(not (answer and answer.charts))
        self.caption.set_text_and_tip(_caption(answer) if answer and answer.charts else "")
        self.all.setVisible(bool(answer and answer.charts and answer.request.selection != ALL_SAMPLES))
        self.advice.setVisible(bool(self.samples) and answer is not None and answer.request.part == "validation")

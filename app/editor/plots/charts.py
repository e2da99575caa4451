"""The Evaluation tab's chart: a confusion matrix, a curve over thresholds, residuals or forecasts."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from ....engine.training.metrics import middle
from ...api.evaluation import Charts
from ..theme import color, font
from ..wording import tooltip
from .axes import Axes, span_of, time_ticks
from .colors import fill_sharply, ink_on, mixed
from .text import RIGHT, draw_text

CONFUSION, ROC, PRECISION, RESIDUALS, FORECAST = "Confusion", "ROC", "Precision–recall", "Residuals", "Forecast"

_CENTRED = Qt.AlignmentFlag.AlignCenter
_ARROWS = {Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1), Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0)}


def views_of(charts: Charts) -> list[str]:
    if charts.head.kind == "numbers":
        return [FORECAST] * (charts.curves is not None) + [RESIDUALS]
    return [CONFUSION] * (charts.confusion is not None) + [ROC, PRECISION]


class ChartView(QWidget):
    cell_chosen = Signal(object)
    """Truth and prediction, or None."""
    threshold_chosen = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.charts: Charts | None = None
        self.view = ""
        self.cell: tuple[int, int] | None = None
        self.adjustable = False
        """Whether the threshold may be dragged."""
        self._dragged: int | None = None
        self.setMinimumSize(160, 130)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Evaluation chart")

    @property
    def _room(self) -> QRectF:
        return QRectF(self.rect()).adjusted(4, 4, -8, -6)

    def cell_area(self, truth: int, prediction: int) -> QRectF:
        assert self.charts is not None
        names, room = self.charts.names, self._room
        left = min(max(16, *map(QFontMetrics(font(11)).horizontalAdvance, names)) + 30, room.width() / 3)
        width, height = min((room.width() - left) / len(names), 96), min((room.height() - 34) / len(names), 64)
        return QRectF(room.left() + left + prediction * width, room.top() + 34 + truth * height, width, height)

    def _cell_at(self, point: QPointF) -> tuple[int, int] | None:
        if self.charts is None or self.view != CONFUSION:
            return None
        first = self.cell_area(0, 0)
        cell = int((point.y() - first.top()) // first.height()), int((point.x() - first.left()) // first.width())
        return cell if all(0 <= index < len(self.charts.names) for index in cell) else None

    def curve(self) -> tuple[Axes, NDArray[Any], NDArray[Any]] | None:
        ranking = self.charts.ranking if self.charts and self.view in (ROC, PRECISION) else None
        if ranking is None:
            return None
        xs, ys = (ranking.false_alarm_rate, ranking.recall) if self.view == ROC else (ranking.recall, ranking.precision)
        return Axes.within(self._room, (0, 1), (0, 1)), xs, ys

    def _marked(self) -> int:
        """The place of the present threshold on the curve. -1 if no row reaches it."""
        assert self.charts is not None and self.charts.ranking is not None
        reached = int(np.sum(self.charts.ranking.thresholds.astype(np.float64) >= self.charts.head.threshold)) - 1
        return reached if self._dragged is None else self._dragged

    def _choose(self, place: int) -> None:
        if self.charts and (ranking := self.charts.ranking):
            place = min(max(place, 0), len(ranking.hits) - 1)
            self.threshold_chosen.emit(max(ranking.threshold_at(place), 1e-12))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.view == CONFUSION:
            cell = self._cell_at(event.position())
            self.cell_chosen.emit(None if cell == self.cell else cell)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        cell, curve, tip = self._cell_at(event.position()), self.curve() if self.adjustable else None, ""
        if cell and self.charts and self.charts.confusion is not None:
            truth, said = (self.charts.names[index] for index in cell)
            tip = f"{self.charts.confusion[cell]:,} of {truth} predicted as {said}"
        self.setToolTip(tooltip(tip))
        self.setCursor(Qt.CursorShape.PointingHandCursor if cell or curve else Qt.CursorShape.ArrowCursor)
        if curve and event.buttons() & Qt.MouseButton.LeftButton:
            axes, xs, ys = curve
            across = axes.area.left() + xs * axes.area.width() - event.position().x()
            down = axes.area.bottom() - ys * axes.area.height() - event.position().y()
            self._dragged = int(np.argmin(np.hypot(across, down)))
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._dragged is not None:
            place, self._dragged = self._dragged, None
            self._choose(place)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        move = _ARROWS.get(Qt.Key(event.key()))
        if event.key() == Qt.Key.Key_Escape:
            self._dragged = None
            self.update()
        elif move and self.charts and self.view == CONFUSION:
            truth, said = self.cell or (-move[0], -move[1])
            self.cell_chosen.emit(
                ((truth + move[0]) % len(self.charts.names), (said + move[1]) % len(self.charts.names))
            )
        elif move and self.adjustable and self.curve():
            self._choose(self._marked() + sum(move))
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if (charts := self.charts) is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.view == CONFUSION and charts.confusion is not None:
                self._paint_confusion(painter, charts.names, charts.confusion)
            elif self.view == RESIDUALS and charts.pairs is not None:
                self._paint_residuals(painter, charts.pairs)
            elif self.view == FORECAST and charts.curves is not None:
                self._paint_forecasts(painter, charts, charts.curves)
            elif curve := self.curve():
                self._paint_curve(painter, charts, *curve)
            else:
                draw_text(painter, self._room, "The rows need both this class and others.", font(12), "muted", _CENTRED)

    def _paint_confusion(self, painter: QPainter, names: tuple[str, ...], counts: NDArray[Any]) -> None:
        shares, room, first = (
            counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
            self._room,
            self.cell_area(0, 0),
        )
        named = first.width() >= min(56, max(map(QFontMetrics(font(11)).horizontalAdvance, names)) + 2)
        draw_text(
            painter,
            QRectF(room.left(), room.top(), first.left() - room.left() - 6, 16),
            "true ↓",
            font(11),
            "muted",
            RIGHT,
        )
        draw_text(
            painter, QRectF(first.left(), room.top(), room.right() - first.left(), 16), "predicted →", font(11), "muted"
        )
        for truth, name in enumerate(names):
            if first.height() >= 11:
                line = QRectF(
                    room.left(), first.top() + truth * first.height(), first.left() - room.left() - 6, first.height()
                )
                draw_text(painter, line.adjusted(0, 0, 0 if named else -18, 0), name, font(11), "muted", RIGHT)
                draw_text(painter, line, "" if named else str(truth + 1), font(10), "muted", RIGHT)
                top = QRectF(first.left() + truth * first.width(), room.top() + 16, first.width(), 16)
                draw_text(painter, top, name if named else str(truth + 1), font(11 if named else 10), "muted", _CENTRED)
            for said in range(len(names)):
                area = first.translated(said * first.width(), truth * first.height()).adjusted(0.5, 0.5, -0.5, -0.5)
                strength = 0.16 + 0.8 * shares[truth, said] ** 0.6
                tint = (
                    mixed("panel", "accent" if truth == said else "validation", strength)
                    if counts[truth, said]
                    else color("field")
                )
                fill_sharply(painter, area, tint)
                text, face = (
                    f"{counts[truth, said]:,}",
                    font(13 if first.height() > 30 else 10 if first.width() > 16 else 9),
                )
                if (
                    counts[truth, said]
                    and first.height() >= 11
                    and QFontMetrics(face).horizontalAdvance(text) < area.width()
                ):
                    draw_text(painter, area, text, face, ink_on(tint), _CENTRED)
        if self.cell:
            painter.setPen(QPen(color("text"), 1.5))
            painter.drawRect(self.cell_area(*self.cell))

    def _paint_curve(self, painter: QPainter, charts: Charts, axes: Axes, xs: NDArray[Any], ys: NDArray[Any]) -> None:
        ranking, is_roc = charts.ranking, self.view == ROC
        assert ranking is not None
        axes.paint(painter, *(("false alarm rate", "recall") if is_roc else ("recall", "precision")))
        chance = np.array([0.0, 1.0]) if is_roc else np.full(2, ranking.precision[-1])
        axes.line(painter, np.array([0.0, 1.0]), chance, color("faint"), 1, dashed=True)
        axes.line(painter, np.append(0, xs), np.append(0 if is_roc else ys[0], ys), color("accent"))
        if len(charts.names) > 2 and not charts.head.several:
            return
        place, text = self._marked(), f"no row reaches {charts.head.threshold:.3g}"
        if place >= 0:
            threshold = charts.head.threshold if self._dragged is None else ranking.threshold_at(place)
            text = f"from {threshold:.3g}: precision {ranking.precision[place]:.0%}, recall {ranking.recall[place]:.0%}"
            painter.setPen(QPen(color("panel"), 2))
            painter.setBrush(color("validation"))
            painter.drawEllipse(axes.point(xs[place], ys[place]), 6, 6)
        if axes.area.width() < 230:
            text = text.replace("from", "≥").replace("precision", "P").replace("recall", "R")
        above = QRectF(axes.area.left() + 20, axes.area.top() - 22, axes.area.width() - 20, 16)
        draw_text(painter, above, text, font(11), "validation", RIGHT)

    def _paint_residuals(self, painter: QPainter, pairs: NDArray[Any]) -> None:
        predicted, residuals = pairs[:, 0], pairs[:, 1] - pairs[:, 0]
        axes = Axes.within(self._room, span_of(predicted), span_of(np.append(residuals, 0)))
        axes.paint(painter, "predicted", "true − predicted")
        axes.line(painter, np.array(axes.x), np.zeros(2), color("muted"), 1)
        many = len(pairs) > 500
        painter.setPen(QPen(color("accent", 90 if many else 190), 3 if many else 5, c=Qt.PenCapStyle.RoundCap))
        painter.drawPoints(axes.polygon(predicted, residuals))

    def _paint_forecasts(self, painter: QPainter, charts: Charts, windows: NDArray[Any]) -> None:
        curves = windows.reshape(-1, windows.shape[-1])
        axes = Axes.within(self._room, (0, len(curves) + 1), span_of(curves))
        count, ahead, quantiles = len(windows), windows.shape[1], charts.head.quantiles
        ticks = time_ticks({1 + place * ahead: start for place, start in enumerate(charts.starts)})
        title = f"last {count} × {ahead} steps" if count > 1 else f"last {ahead} steps"
        axes.paint(painter, f"{charts.series}, {title}" if charts.series else title, "", ticks=ticks)
        axes.forecast(painter, np.arange(len(curves)) + 1, curves, middle(quantiles or (0.5,)))
        band = {f"p{100 * quantiles[0]:g}–p{100 * quantiles[-1]:g}": color("accent", 90)} if quantiles[1:] else {}
        lines = {"true": color("validation"), "forecast": color("accent"), "baseline": color("muted")}
        axes.legend(painter, lines | band)

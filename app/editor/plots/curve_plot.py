"""Curves over a run, with its edits marked. It pans, zooms, and tells the values under the pointer."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from ...api.steering.history import Axis, History
from ...api.steering.series import Series
from ...wording import curve_title, metric_text
from ..theme import color, font
from .axes import Axes, even_ticks, log_ticks, span_of
from .colors import fill_sharply
from .text import RIGHT, draw_text, draw_upright

_CENTRED = Qt.AlignmentFlag.AlignCenter
_POINTS = 220
_MOST_LABELS = 4


@dataclass(frozen=True)
class Curve:
    title: str
    history: History
    series: Series
    tint: QColor
    noisy: bool = False
    """Whether it has a value for each step, and is drawn smoothed."""
    dimmed: bool = False


@dataclass(frozen=True)
class Trace:
    """What is drawn of a curve."""

    curve: Curve
    xs: NDArray[Any]
    ys: NDArray[Any]
    raw: bool


def _label(painter: QPainter, box: QRectF, lines: Sequence[tuple[str, QColor | None]]) -> None:
    painter.setPen(QPen(color("raised"), 1))
    painter.setBrush(color("card", 240))
    painter.drawRoundedRect(box, 5, 5)
    for place, (text, tint) in enumerate(lines):
        line = QRectF(box.left() + 7, box.top() + 2 + 16 * place, box.width() - 10, 16)
        if tint:
            fill_sharply(painter, QRectF(line.left(), line.top() + 7, 9, 2), tint)
        draw_text(painter, line.adjusted(14 * bool(tint), 0, 0, 0), text, font(11), "text")


def _in_view(traces: Sequence[Trace]) -> NDArray[Any]:
    """The values that the axis must hold."""
    # The raw curve's dips would squeeze the trend, but its spikes must stay in view.
    live = [trace.ys.max(keepdims=True) if trace.raw else trace.ys for trace in traces if not trace.curve.dimmed]
    reach = 10 * np.abs(np.concatenate(live)).max() if live else math.inf
    # An old curve that diverged would flatten the new one.
    return np.concatenate([*live, *(trace.ys[np.abs(trace.ys) <= reach] for trace in traces if trace.curve.dimmed)])


def _crosses(box: QRectF, xs: NDArray[Any], ys: NDArray[Any]) -> bool:
    """Whether a line through these points of the screen may pass through the box."""
    beside = (xs[1:] >= box.left()) & (xs[:-1] <= box.right())
    level = (np.maximum(ys[1:], ys[:-1]) >= box.top()) & (np.minimum(ys[1:], ys[:-1]) <= box.bottom())
    return bool((beside & level).any())


def _width(text: str) -> int:
    return QFontMetrics(font(11)).horizontalAdvance(text)


class CurvePlot(QWidget):
    clicked = Signal(float)
    """A step of the first curve."""

    def __init__(self) -> None:
        super().__init__()
        self.curves: Sequence[Curve] = ()
        self.marks: Sequence[tuple[int, str]] = ()
        self.name, self.hint = "loss", ""
        self.axis: Axis = "step"
        self.logarithmic, self.window_steps = True, 25
        self.titled = False
        """Whether the axes are named, which on the screen the controls do."""
        self.labels: list[QRectF] = []
        self.zoomed: tuple[float, float] | None = None
        self.checkpoints: Callable[[], Sequence[int]] = tuple
        """The steps that a click can go back to."""
        self.traces: list[Trace] = []
        self.axes = Axes(QRectF(), (0, 1), (0, 1))
        self.hover: list[str] = []
        self._pointer: QPointF | None = None
        self._pressed: tuple[QPointF, tuple[float, float]] | None = None
        self._dragged = False
        self.setMouseTracking(True)
        self.setMinimumSize(200, 100)
        self.setAccessibleName("Curves")

    @property
    def _extent(self) -> float:
        ends = [float(one.history.along(self.axis, one.series.steps[-1])) for one in self.curves if one.series]
        return max([*ends, 10.0 if self.axis == "step" else 1e-3]) * 1.01

    def _trace(self, span: tuple[float, float]) -> list[Trace]:
        traces = []
        for curve in (curve for curve in self.curves if curve.series):
            series, (first, last) = curve.series, (curve.history.step_at(self.axis, end) for end in span)
            found = [(series.peaks(self.width() // 3, first, last), True)] if curve.noisy and not curve.dimmed else []
            # Less than the steps between two points of the line would show as flicker, not as detail.
            window = max(self.window_steps, int((min(last, series.steps[-1]) - first) / _POINTS))
            found.append(
                (
                    series.smoothed(_POINTS, window, first, last)
                    if curve.noisy
                    else series.peaks(_POINTS // 2, first, last),
                    False,
                )
            )
            traces += [
                Trace(curve, curve.history.along(self.axis, steps), ys, raw) for (steps, ys), raw in found if len(ys)
            ]
        return traces

    def paintEvent(self, event: QPaintEvent) -> None:
        span = self.zoomed or (0.0, self._extent)
        self.traces = self._trace(span)
        with QPainter(self) as painter:
            if not self.traces:
                painter.setPen(color("muted"))
                painter.drawText(self.rect().adjusted(16, 0, -16, 0), _CENTRED | Qt.TextFlag.TextWordWrap, self.hint)
                return
            shown = _in_view(self.traces)
            log = self.logarithmic and self.name.endswith("loss") and shown.min() >= 0 < shown.max()
            floor = max(shown[shown > 0].min(initial=math.inf) / 100, 1e-30)

            def scaled(values: NDArray[Any]) -> NDArray[Any]:
                return np.log10(np.maximum(values, floor)) if log else values

            area = QRectF(self.rect()).adjusted(58 + 18 * self.titled, 24, -16, -24 - 18 * self.titled)
            self.axes = Axes(area, span, span_of(scaled(shown)))
            self._paint_axes(painter, bool(log))
            painter.setClipRect(area.adjusted(-3, -3, 3, 3))
            (low, high), lines = self.axes.y, []
            for trace in sorted(self.traces, key=lambda trace: (not trace.raw, not trace.curve.dimmed)):
                ys = scaled(trace.ys).clip(low - 50 * (high - low), high + 50 * (high - low))
                self._paint_trace(painter, trace, ys)
                lines += [] if trace.curve.dimmed else [self.axes.on_screen(trace.xs, ys.clip(low, high))]
            painter.setClipping(False)
            self._paint_marks(painter, lines, self._paint_legend(painter))
            if self._pointer and self.axes.area.contains(self._pointer):
                self._paint_hover(painter, self._pointer)

    def _paint_axes(self, painter: QPainter, log: bool) -> None:
        axes, area = self.axes, self.axes.area
        if self.titled:
            title = curve_title(self.name) + " (log scale)" * log
            draw_upright(painter, QRectF(6, area.top(), 16, area.height()), title, font(11), "muted")
            foot = QRectF(area.left(), area.bottom() + 22, area.width(), 16)
            draw_text(painter, foot, self.axis.capitalize(), font(11), "muted", _CENTRED)
        most, is_share = max(2, int(area.height() // 30)), self.name.endswith(("accuracy", "coverage"))
        for tick in (log and log_ticks(*axes.y, most)) or even_ticks(*axes.y, most):
            level, value = axes.point(0, tick).y(), 10**tick if log else tick
            fill_sharply(painter, QRectF(area.left(), level - 0.5, area.width(), 1), color("line"))
            text = f"{100 * value:.4g} %" if is_share else f"{value:.3g}" if log else f"{value:.4g}"
            draw_text(painter, QRectF(0, level - 8, area.left() - 7, 16), text, font(11), "muted", RIGHT)
        for tick in even_ticks(*axes.x, max(2, int(area.width() // 80))):
            text = f"{tick:,.10g}" + " s" * (self.axis == "seconds")
            middle = min(axes.point(tick, 0).x(), self.width() - 3 - _width(text) / 2)
            draw_text(painter, QRectF(middle - 40, area.bottom() + 5, 80, 16), text, font(11), "muted", _CENTRED)

    def _paint_trace(self, painter: QPainter, trace: Trace, ys: NDArray[Any]) -> None:
        tint = QColor(trace.curve.tint)
        tint.setAlpha(70 if trace.raw else 95 if trace.curve.dimmed else 255)
        points = self.axes.polygon(trace.xs, ys)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, not trace.raw)
        if trace.raw or trace.curve.dimmed:
            painter.setPen(QPen(tint, 1))
            painter.drawPolyline(points)
            return
        # One wide antialiased line through noisy points is very slow to fill, and many short ones are not.
        painter.setPen(QPen(tint, 1.8, c=Qt.PenCapStyle.RoundCap))
        painter.drawLines([QLineF(points.at(at - 1), points.at(at)) for at in range(1, len(ys))])
        painter.setBrush(tint)
        for at in range(len(ys) if len(ys) <= 12 else 0):
            painter.drawEllipse(points.at(at), 2, 2)

    def _x_of(self, step: float) -> float:
        return self.axes.point(float(self.curves[0].history.along(self.axis, step)), 0).x()

    def _paint_marks(
        self, painter: QPainter, lines: Sequence[tuple[NDArray[Any], NDArray[Any]]], legend_end: float
    ) -> None:
        """The latest edits are named where the curves leave room, or else beside the legend. The pointer tells all."""
        area = self.axes.area
        marks = [(self._x_of(step), said) for step, said in reversed(self.marks[-200:])]
        marks = [(x, said) for x, said in marks if area.left() - 1 <= x <= area.right()]
        painter.setPen(QPen(color("muted"), 1, Qt.PenStyle.DotLine))
        for x, _ in marks:
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
        self.labels = []
        for x, said in marks[:_MOST_LABELS]:
            width = min(_width(said) + 14, area.width() * 0.6)
            boxes = [
                QRectF(left, area.top() + 22 * level, width, 20)
                for level in range(max(1, int(area.height() // 22)))
                for left in (min(x + 3, area.right() - width), max(x - 3 - width, area.left()))
            ]
            # One that ends on another edit's line, or lies across it, would be taken for that edit's.
            others = [other for other, _ in marks if abs(other - x) > 3]
            boxes.sort(key=lambda box: any(box.left() - 6 < other < box.right() + 6 for other in others))
            if (above := min(width, area.right() - legend_end)) >= min(width, 60):
                boxes.append(QRectF(max(legend_end, min(x - above / 2, area.right() - above)), 1, above, 20))
            free = (box for box in boxes if not any(map(box.intersects, self.labels)))
            clear = (box for box in free if not any(_crosses(box.adjusted(-2, -2, 2, 2), *line) for line in lines))
            if box := next(clear, None):
                self.labels.append(box)
                _label(painter, box, [(said, None)])

    def _paint_legend(self, painter: QPainter) -> float:
        """Returns where it ends."""
        left = self.axes.area.left()
        for curve in (curve for curve in self.curves if curve.title and curve.series):
            painter.setOpacity(0.5 if curve.dimmed else 1)
            fill_sharply(painter, QRectF(left, 10, 14, 2), curve.tint)
            painter.setOpacity(1)
            draw_text(painter, QRectF(left + 19, 3, 130, 16), curve.title, font(11), "muted")
            left += min(_width(curve.title), 130) + 34
        return left

    def _step_at(self, x: float, history: History) -> float:
        (first, last), area = self.axes.x, self.axes.area
        return history.step_at(self.axis, first + (x - area.left()) / area.width() * (last - first))

    def _paint_hover(self, painter: QPainter, pointer: QPointF) -> None:
        area, step = self.axes.area, self._step_at(pointer.x(), self.curves[0].history)
        lines: list[tuple[str, QColor | None]] = [(f"step {step:,.0f}", None)]
        for curve in (curve for curve in self.curves if curve.title and curve.series):
            steps, own = curve.series.steps, self._step_at(pointer.x(), curve.history)
            at = min(int(np.searchsorted(steps, own)), len(steps) - 1)
            at -= bool(at and own - steps[at - 1] < steps[at] - own)
            value = curve.series.means_at(np.array([at]), self.window_steps if curve.noisy else 1)[0]
            lines += [(f"{curve.title[:24]}  {metric_text(self.name, value)}", curve.tint)] * (
                own <= curve.history.last_step + 1
            )
        lines += [(said, None) for at, said in self.marks if abs(self._x_of(at) - pointer.x()) < 5][:3]
        fill_sharply(painter, QRectF(pointer.x() - 0.5, area.top(), 1, area.height()), color("faint"))
        if steps_kept := self.checkpoints():
            nearest = min(steps_kept, key=lambda kept: abs(kept - step))
            lines.append((f"Click to go back to step {nearest:,}", None))
            for kept in (kept for kept in steps_kept if area.left() - 1 <= self._x_of(kept) <= area.right()):
                painter.fillRect(
                    QRectF(self._x_of(kept) - 1.5, area.bottom() - 3, 3, 7),
                    color("text" if kept == nearest else "faint"),
                )
        self.hover = [text for text, _ in lines]
        box = QRectF(0, 0, min(max(map(_width, self.hover)) + 30, self.width()), 16 * len(lines) + 5)
        left = (
            pointer.x() + 10
            if pointer.x() + box.width() + 12 < self.width()
            else max(0, pointer.x() - box.width() - 10)
        )
        _label(painter, box.translated(left, max(0, min(pointer.y(), area.bottom() - box.height() - 6))), lines)

    def _show_span(self, first: float, width: float) -> None:
        first = min(max(first, 0), self._extent - width)
        self.zoomed = None if width >= self._extent else (first, first + width)
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.traces:
            (first, last), area = self.zoomed or (0.0, self._extent), self.axes.area
            share = (event.position().x() - area.left()) / area.width()
            width = max(
                (last - first) * 0.8 ** (event.angleDelta().y() / 120),
                10 * self._extent / max(self.curves[0].history.last_step, 10),
            )
            self._show_span(first + share * (last - first - width), width)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed, self._dragged = (event.position(), self.axes.x), False

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._pressed = None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        if self._pressed and self.traces:
            (start, (first, last)), x = self._pressed, event.position().x()
            self._dragged |= abs(x - start.x()) >= QApplication.startDragDistance() / 2
            self._show_span(
                first - (x - start.x()) / self.axes.area.width() * (last - first),
                (last - first) if self.zoomed else math.inf,
            )
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        if (
            pressed
            and not self._dragged
            and event.button() == Qt.MouseButton.LeftButton
            and self.traces
            and self.axes.area.contains(event.position())
        ):
            self.clicked.emit(self._step_at(event.position().x(), self.curves[0].history))

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()

"""Axes for small charts that are painted directly."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen, QPolygonF

from ..theme import color, font
from .colors import fill_sharply
from .text import RIGHT, draw_text

Span = tuple[float, float]
Ticks = dict[float, str]

_CENTRED = Qt.AlignmentFlag.AlignCenter


def even_ticks(low: float, high: float, most: int = 6) -> list[float]:
    unit = 10.0 ** math.floor(math.log10((high - low) / most))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= most + 0.01)
    ticks = [gap * index for index in range(math.ceil(low / gap), math.floor(high / gap + 1e-9) + 1)]
    return ticks if len(ticks) > 1 or most > 10 else even_ticks(low, high, most + 1)  # One alone gives no scale.


def log_ticks(low: float, high: float, most: int) -> list[float]:
    """The logarithms of round values between two powers of ten."""
    decades = range(math.floor(low), math.ceil(high) + 1)
    for factors in (
        np.arange(1, 10, 0.1),
        np.arange(1, 10, 0.5),
        range(1, 10),
        (1, 1.5, 2, 3, 5, 7),
        (1, 2, 5),
        (1, 3),
        (1,),
    ):
        ticks = [decade + math.log10(factor) for decade in decades for factor in factors]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= most:
            return ticks
    return ticks[:: math.ceil(len(ticks) / most)]


def span_of(values: NDArray[Any]) -> Span:
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    margin = 0.04 * (high - low) if high - low > 1e-9 * abs(high) else 0.04 * abs(high) or 1.0
    return low - margin, high + margin


def tick_text(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.4g}"


def time_ticks(times: Mapping[float, str]) -> Ticks:
    """Times as a series writes them, cut down to what tells them apart. Plain numbers stay."""
    try:
        moments = {place: datetime.fromisoformat(text) for place, text in times.items() if "-" in text[1:]}
    except ValueError:
        moments = {}
    if not moments:
        return dict(times)
    days = (max(moments.values()) - min(moments.values())).days
    form = "%b %Y" if days > 180 else "%d %b" if days > 1 or len(moments) == 1 else "%H:%M"
    return {place: moment.strftime(form) for place, moment in moments.items()}


@dataclass(frozen=True)
class Axes:
    area: QRectF
    x: Span
    y: Span

    @classmethod
    def within(cls, room: QRectF, x: Span, y: Span) -> Axes:
        """Leaves room for ticks and titles."""
        return cls(room.adjusted(52, 20, -8, -34), x, y)

    def point(self, x: float, y: float) -> QPointF:
        return QPointF(
            self.area.left() + (x - self.x[0]) / (self.x[1] - self.x[0]) * self.area.width(),
            self.area.bottom() - (y - self.y[0]) / (self.y[1] - self.y[0]) * self.area.height(),
        )

    def on_screen(self, xs: NDArray[Any], ys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        across = self.area.left() + (xs - self.x[0]) / (self.x[1] - self.x[0]) * self.area.width()
        down = self.area.bottom() - (ys - self.y[0]) / (self.y[1] - self.y[0]) * self.area.height()
        return across, down

    def polygon(self, xs: NDArray[Any], ys: NDArray[Any]) -> QPolygonF:
        across, down = self.on_screen(xs, ys)
        return QPolygonF(list(map(QPointF, across.tolist(), down.tolist())))

    def paint(
        self,
        painter: QPainter,
        across: str,
        up: str,
        *,
        powers: bool = False,
        ticks: Ticks | None = None,
        up_text: Callable[[float], str] = tick_text,
    ) -> None:
        """With `powers`, x is a logarithm. Of the `ticks` along x, those are written that have room."""
        area = self.area
        for tick in even_ticks(*self.y, max(2, int(area.height() // 34))):
            level = self.point(0, tick).y()
            fill_sharply(painter, QRectF(area.left(), level - 0.5, area.width(), 1), color("line"))
            draw_text(painter, QRectF(area.left() - 58, level - 8, 52, 16), up_text(tick), font(11), "muted", RIGHT)
        most = max(7 if powers else 4 if area.width() > 130 else 2, int(area.width() // 56) * (not powers))
        ticks = ticks or {tick: tick_text(10**tick if powers else tick) for tick in even_ticks(*self.x, most)}
        free_from = -math.inf
        for tick, text in sorted(ticks.items()):
            middle, half = self.point(tick, 0).x(), QFontMetricsF(font(11)).horizontalAdvance(text) / 2
            if middle - half >= free_from:
                draw_text(painter, QRectF(middle - 30, area.bottom() + 2, 60, 16), text, font(11), "muted", _CENTRED)
                free_from = middle + half + 3
        draw_text(
            painter, QRectF(area.left(), area.bottom() + 17, area.width(), 16), across, font(11), "muted", _CENTRED
        )
        draw_text(painter, QRectF(area.left() - 40, area.top() - 22, area.width() + 40, 16), up, font(11), "muted")

    def line(
        self,
        painter: QPainter,
        xs: NDArray[Any],
        ys: NDArray[Any],
        tint: QColor,
        width: float = 1.5,
        dashed: bool = False,
    ) -> None:
        """It is broken where a value is missing."""
        painter.setPen(QPen(tint, width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
        for run in np.split(np.arange(len(ys)), np.flatnonzero(~np.isfinite(ys))):
            run = run[np.isfinite(ys[run])]
            if len(run) == 1:
                painter.drawEllipse(self.point(xs[run[0]], ys[run[0]]), 1.5, 1.5)
            else:
                painter.drawPolyline(self.polygon(xs[run], ys[run]))

    def legend(self, painter: QPainter, entries: Mapping[str, QColor]) -> None:
        """Above the plot, as many as have room."""
        left = self.area.left() - 40
        for text, tint in entries.items():
            width = QFontMetricsF(font(11)).horizontalAdvance(text) + 2
            if left + 14 + width > self.area.right() + 12:
                break
            height = 2 if tint.alpha() == 255 else 9
            fill_sharply(painter, QRectF(left, self.area.top() - 14 - height / 2, 10, height), tint)
            draw_text(painter, QRectF(left + 14, self.area.top() - 22, width, 16), text, font(11), "muted")
            left += width + 22

    def band(self, painter: QPainter, xs: NDArray[Any], low: NDArray[Any], high: NDArray[Any]) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color("accent", 60))
        painter.drawPolygon(self.polygon(np.append(xs, xs[::-1]), np.append(low, high[::-1])))

    def forecast(self, painter: QPainter, xs: NDArray[Any], curves: NDArray[Any], middle: int) -> None:
        """`curves` has columns for the truth, the baseline and each quantile."""
        self.band(painter, xs, curves[:, 2], curves[:, -1])
        self.line(painter, xs, curves[:, 1], color("muted", 170), 1)
        self.line(painter, xs, curves[:, 0], color("validation"), 1.2)
        self.line(painter, xs, curves[:, 2 + middle], color("accent"), 1.2)

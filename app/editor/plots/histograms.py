"""Histograms over time, as ridges with the latest in front."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPen

from ...api.diagnosing import Histogram
from ..theme import color, font
from .axes import Axes, even_ticks, span_of
from .colors import fill_sharply, mixed
from .text import RIGHT, draw_text

_RISE = 0.4
"""The highest ridge's share of the plot."""


def paint_histograms(painter: QPainter, area: QRectF, histograms: Sequence[Histogram]) -> None:
    span = span_of(np.array([(one.low, one.high) for one in histograms]))
    axes = Axes(area.adjusted(4, 0, -46, -18), span, (0, 1))
    written = -np.inf
    for tick in even_ticks(*span, max(4, int(area.width() // 70))):
        x = axes.point(tick, 0).x()
        fill_sharply(painter, QRectF(x - 0.5, area.top(), 1, axes.area.height()), color("line"))
        half = QFontMetrics(font(11)).horizontalAdvance(f"{tick:.3g}") / 2 + 3
        if x - half < written:
            continue
        written = x + half
        draw_text(
            painter,
            QRectF(x - 34, axes.area.bottom() + 2, 68, 16),
            f"{tick:.3g}",
            font(11),
            "muted",
            Qt.AlignmentFlag.AlignCenter,
        )
    # The root keeps a spike at 0 from flattening all the rest.
    heights = [np.sqrt(one.shares / max(one.high - one.low, (span[1] - span[0]) / 10)) for one in histograms]
    scale = (_RISE if len(histograms) > 1 else 1) / max(map(np.max, heights))
    bases, named = np.linspace(1 - _RISE, 0, len(histograms)) * (len(histograms) > 1), -np.inf
    for place, (one, height, base) in enumerate(zip(histograms, heights, bases.tolist(), strict=True)):
        edges = np.linspace(one.low, one.high, len(height) + 1)
        xs, ys = np.r_[one.low, (edges[1:] + edges[:-1]) / 2, one.high], base + np.r_[0, height * scale, 0]
        painter.setPen(QPen(color("accent", 110 + 145 * (place + 1) // len(histograms)), 1))
        painter.setBrush(mixed("panel", "accent", 0.1 + 0.26 * (place + 1) / len(histograms)))
        painter.drawPolygon(axes.polygon(xs, ys))
        level = axes.point(0, base).y()
        if place + 1 == len(histograms) or named + 22 < level < axes.area.bottom() - 16:
            draw_text(painter, QRectF(area.right() - 50, level - 10, 56, 14), f"{one.step:,}", font(10), "muted", RIGHT)
            named = level
    draw_text(painter, QRectF(area.right() - 50, area.top(), 56, 14), "step", font(10), "muted", RIGHT)

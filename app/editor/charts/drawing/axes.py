"""Axes with round ticks, plain numbers and as many names as have room."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QPainter

from .....nodes.numerals import number_text
from .....nodes.runtime.wording import one_line
from ...widgets.painting import fill_sharply
from ...widgets.text_painting import RIGHT
from ...widgets.theme import color, font
from ..geometry import CoordinateSystem, from_axis, to_axis
from ..spec import Axis, Span

Ticks = list[tuple[float, str]]

_SLANT = 50
"""Degrees, for names that do not fit side by side."""
_SLANTED_PITCH = 1.35
"""The room that a slanted name takes along its axis, as a multiple of the text's size."""
_TEXT_SIZE, _SMALLEST_ON_SCREEN, _SMALLEST_IN_A_FILE = 11, 9, 3
_SHORT_NAME, _GAP = 21, 10
_LOG_FACTORS = (range(1, 10), (1, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


@cache
def _tick_font(size: int) -> QFont:
    face = QFont(font(size))
    if size < _SMALLEST_ON_SCREEN:  # It is enlarged with its chart, and letters fitted to small pixels would be uneven.
        face.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return face


def text_width(text: str, size: int = _TEXT_SIZE) -> float:
    """Return the width in pixels of a text in the ticks' font."""
    return QFontMetricsF(_tick_font(size)).horizontalAdvance(text)


def elided(text: str, width: float, size: int = _TEXT_SIZE) -> str:
    """Return a text on one line, cut short with an ellipsis to fit a width."""
    return QFontMetricsF(_tick_font(size)).elidedText(one_line(text), Qt.TextElideMode.ElideRight, width)


def _distinct_texts(values: Sequence[float]) -> list[str]:
    """Write values with as many digits as tell them apart."""
    largest = max(map(abs, values), default=0)
    gap = abs(values[1] - values[0]) if len(values) > 1 else largest
    digits = math.floor(math.log10(largest)) - math.floor(math.log10(gap) + 1e-9) + 1 if gap else 1
    return [number_text(value, min(max(digits, 3), 15)) for value in values]


class ChartAxis(pg.AxisItem):  # type: ignore[misc]
    """An axis whose ticks are chosen before the chart is laid out, so that their texts always have room."""

    def __init__(self, side: str, *, for_export: bool = False) -> None:
        super().__init__(side, maxTickLength=0)
        self.is_vertical = side != "bottom"
        self.ticks: Ticks = []
        self.slanted = False
        self._size = _TEXT_SIZE
        self._min_size = _SMALLEST_IN_A_FILE if for_export else _SMALLEST_ON_SCREEN
        self.enableAutoSIPrefix(False)
        self.setStyle(tickFont=_tick_font(_TEXT_SIZE), maxTickLevel=0, hideOverlappingLabels=80)
        self.setStyle(tickTextOffset=6 if self.is_vertical else 4, autoExpandTextSpace=False)

    def _even_values(self, low: float, high: float, pixels: float, whole: bool) -> list[float]:
        self.setTickDensity(1.3 if self.is_vertical else 1.1)
        levels = self.tickSpacing(low, high, pixels)
        gap = max(levels[0][0], 1) if whole else levels[0][0]
        return [gap * index for index in range(math.ceil(low / gap - 1e-9), math.floor(high / gap + 1e-9) + 1)]

    def _log_values(self, low: float, high: float, pixels: float) -> list[float]:
        """Round values between two powers of ten, as many as stay apart."""
        min_gap = (22 if self.is_vertical else 56) * (high - low) / pixels
        decades = range(max(math.floor(low), -300), min(math.ceil(high), 300) + 1)
        for factors in _LOG_FACTORS:
            places = [decade + math.log10(factor) for decade in decades for factor in factors]
            places = [place for place in places if low <= place <= high]
            if all(later - earlier >= min_gap for earlier, later in pairwise(places)):
                break
        else:
            places = places[:: math.ceil(min_gap)]
        if len(places) < 3 and high - low < 1:
            return [value for value in self._even_values(10**low, 10**high, pixels, False) if value > 0]
        return [10**place for place in places]

    def _number_ticks(self, axis: Axis, span: Span, pixels: float) -> Ticks:
        values = self._log_values(*span, pixels) if axis.log else self._even_values(*span, pixels, axis.whole)
        if axis.text:
            texts = [axis.text(value) for value in values]
        elif axis.log and span[1] - span[0] > 1:
            texts = [number_text(value) for value in values]
        else:
            texts = _distinct_texts(values)
        return list(zip(to_axis(axis, values).tolist(), texts, strict=True))

    def choose_ticks(self, axis: Axis, span: Span, pixels: float, max_depth: float) -> float:
        """Choose the ticks for a length in pixels. Returns the room that their texts need, at most `max_depth`."""
        pixels = max(pixels, 1)
        if axis.names:
            places = range(max(math.ceil(span[0]), 0), min(math.floor(span[1]) + 1, len(axis.names)))
            ticks = [(float(place), axis.names[place]) for place in places[:: max(1, len(places) // 400)]]
        elif axis.ticks:
            ticks = [(float(to_axis(axis, value)[0]), text) for value, text in axis.ticks]
            ticks = sorted(tick for tick in ticks if span[0] <= tick[0] <= span[1])
        else:
            ticks = self._number_ticks(axis, span, pixels)
        gaps = [later[0] - earlier[0] for earlier, later in pairwise(ticks)]
        pitch = max(min(gaps, default=span[1] - span[0]) * pixels / (span[1] - span[0]), 1e-6)
        return self._fit_texts(ticks, bool(axis.names), pitch, max_depth)

    def _fit_texts(self, ticks: Ticks, are_names: bool, pitch: float, max_depth: float) -> float:
        """Keep the ticks whose texts have room. Names are slanted, and then made smaller, before any is left out."""
        widest = max((text_width(text) for _, text in ticks), default=0)
        is_crowded = widest + 4 > pitch and (widest >= _SHORT_NAME or self._min_size < _SMALLEST_ON_SCREEN)
        self.slanted = are_names and not self.is_vertical and is_crowded
        size = _TEXT_SIZE
        if are_names and (self.is_vertical or self.slanted):
            fitting = int(pitch / _SLANTED_PITCH if self.slanted else pitch)
            if self._min_size <= fitting < size:
                size = fitting
                widest = max((text_width(text, size) for _, text in ticks), default=0)
        needed: float
        if self.is_vertical:
            needed = size
            longest = max_depth - 8 if are_names else widest + 1
            depth = min(widest, longest) + 8
        elif self.slanted:
            rise = math.sin(math.radians(_SLANT))
            needed, longest = size * _SLANTED_PITCH, (max_depth - 14) / rise
            depth = min(widest, longest) * rise + 14
        else:
            needed = widest + (4 if are_names else _GAP)
            longest, depth = widest + 1, 19
        kept = ticks[:: max(1, math.ceil(needed / pitch - 1e-9))]
        self.ticks = [(place, elided(text, longest, size)) for place, text in kept]
        if size != self._size:
            self._size = size
            self.setTickFont(_tick_font(size))
        return math.ceil(depth)

    def place(self, area: QRectF) -> None:
        """Take up an area beside the view, with the ticks that were chosen."""
        if self.is_vertical:
            self.setWidth(area.width())
        else:
            self.setHeight(area.height())
        self.setGeometry(area)
        self.setTicks([self.ticks])

    def boundingRect(self) -> QRectF:
        """With room for the texts at both ends, which reach beyond the view."""
        area: QRectF = super().boundingRect()
        return area.adjusted(0, -10, 0, 10) if self.is_vertical else area.adjusted(-80, 0, 80, 0)

    def paint(self, painter: QPainter, *_: object) -> None:
        """Without pyqtgraph's recording, whose text is blurred when the chart is scaled."""
        painter.save()
        if specs := self.generateDrawSpecs(painter):
            self.drawPicture(painter, *specs)
        painter.restore()

    def drawPicture(self, painter: QPainter, line: Any, ticks: Any, texts: Any) -> None:
        """Only the texts, since the grid takes the place of a line with tick marks."""
        painter.setFont(_tick_font(self._size))
        painter.setPen(color("muted"))
        if not self.slanted:
            for area, alignment, text in texts:
                painter.drawText(area, int(alignment), text)
            return
        low, high = self.range
        for place, text in self.ticks:
            painter.save()
            painter.translate(QPointF((place - low) / (high - low) * self.size().width(), 7))
            painter.rotate(-_SLANT)
            flags = RIGHT | Qt.TextFlag.TextDontClip
            painter.drawText(QRectF(-400, -8, 400, 16), flags, text)
            painter.restore()


class GridLines(pg.GraphicsObject):  # type: ignore[misc]
    """Lines behind the data. An axis would draw its own over them, and unevenly on a screen that is scaled by 1.25."""

    def __init__(self, snaps: bool) -> None:
        """With `snaps`, lines lie on whole pixels of the screen."""
        super().__init__()
        self._snaps = snaps
        self._area = QRectF()
        self._lines: list[QRectF] = []
        self.setZValue(-1000)

    def set_ticks(self, coords: CoordinateSystem, x_ticks: Ticks, y_ticks: Ticks) -> None:
        """Put a line at each of these ticks."""
        area = coords.area
        xs = coords.x_pixels([from_axis(coords.x, place) for place, _ in x_ticks])
        ys = coords.y_pixels([from_axis(coords.y, place) for place, _ in y_ticks])
        self.prepareGeometryChange()
        self._area = area.adjusted(-1, -1, 1, 1)
        self._lines = [QRectF(x - 0.5, area.top(), 1, area.height()) for x in xs.tolist()]
        self._lines += [QRectF(area.left(), y - 0.5, area.width(), 1) for y in ys.tolist()]
        self.update()

    def boundingRect(self) -> QRectF:
        return self._area

    def paint(self, painter: QPainter, *_: object) -> None:
        for line in self._lines:
            if self._snaps:
                fill_sharply(painter, line, color("line"))
            else:
                painter.fillRect(line, color("line"))

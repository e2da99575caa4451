"""The texts inside a chart and around it. They are painted as plain text, where pyqtgraph's own would be HTML."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter

from ...widgets.painting import draw_box
from ...widgets.text_painting import CENTER
from ...widgets.theme import color, font
from ..colors import resolve_color
from ..geometry import LOW_PLOT, CoordinateSystem, floats
from ..spec import ChartLayer, Color, Line, PointLabels, Rule
from .axes import text_width

_MAX_TRIED, _MAX_RULE_LABELS, _CHIP_HEIGHT = 400, 4, 19


@dataclass(frozen=True)
class PlacedText:
    """A text with its area in the chart's pixels, and its style."""

    text: str
    area: QRectF
    color: Color = "muted"
    size: int = 11
    bold: bool = False
    align: Qt.AlignmentFlag = CENTER
    upright: bool = False
    boxed: bool = False
    backed: bool = False


def _beside(x: float, y: float, width: float, height: float, side: str) -> QRectF:
    left = {"left": x - width - 5, "right": x + 5}.get(side, x - width / 2)
    top = {"above": y - height - 3, "below": y + 3}.get(side, y - height / 2)
    return QRectF(left, top, width, height)


def _point_labels(layer: PointLabels, coords: CoordinateSystem, taken: list[QRectF]) -> Iterator[PlacedText]:
    metrics, area = QFontMetricsF(font(layer.size)), coords.area
    xs, ys = coords.x_pixels(layer.xs), coords.y_pixels(layer.ys)
    room = np.inf
    if layer.cell and len(xs):
        x, y = floats(layer.xs)[0], floats(layer.ys)[0]
        corner = coords.pixel(x + layer.cell[0], y + layer.cell[1]) - coords.pixel(x, y)
        if abs(corner.y()) < layer.size:
            return
        room = abs(corner.x())
    in_view = np.flatnonzero((xs >= area.left()) & (xs <= area.right()) & (ys >= area.top()) & (ys <= area.bottom()))
    for index in in_view[: None if layer.cell else _MAX_TRIED].tolist():
        width = metrics.horizontalAdvance(layer.texts[index]) + 1
        if width > room:
            continue
        spot = _beside(xs[index], ys[index], min(width, area.width()), layer.size + 2, layer.side)
        spot.moveLeft(max(area.left(), min(spot.left(), area.right() - spot.width())))
        if layer.cell is None:
            if any(map(spot.intersects, taken)):
                continue
            taken.append(spot.adjusted(0, 1, 0, -1))  # Lines of text have some room of their own above and below.
        yield PlacedText(layer.texts[index], spot, layer.color, layer.size, backed=layer.backed)


def _crosses(box: QRectF, xs: NDArray[Any], ys: NDArray[Any]) -> bool:
    """Whether a line through these pixels may pass through the box."""
    beside = (xs[1:] >= box.left()) & (xs[:-1] <= box.right())
    level = (np.maximum(ys[1:], ys[:-1]) >= box.top()) & (np.minimum(ys[1:], ys[:-1]) <= box.bottom())
    return bool((beside & level).any())


def _vertical_rule_labels(
    layers: Sequence[ChartLayer], coords: CoordinateSystem, above: QRectF, taken: list[QRectF]
) -> Iterator[PlacedText]:
    """The last few, each in the highest place beside its rule that covers no line, or else `above` the chart.

    A low chart has them above it if they fit.
    """
    area = coords.area
    rules = [
        (float(coords.x_pixels(layer.x)[0]), layer.label)
        for layer in reversed(layers)
        if isinstance(layer, Rule) and layer.label and layer.x is not None
    ]
    rules = [(x, label) for x, label in rules if area.left() - 1 <= x <= area.right()]
    if not rules:
        return
    solid = [layer for layer in layers if isinstance(layer, Line) and layer.opacity == 1]
    lines = [(coords.x_pixels(layer.xs), coords.y_pixels(layer.ys).clip(area.top(), area.bottom())) for layer in solid]
    for x, label in rules[:_MAX_RULE_LABELS]:
        width = min(text_width(label) + 14, area.width() * 0.6)
        spots = [
            QRectF(left, area.top() + (_CHIP_HEIGHT + 2) * level, width, _CHIP_HEIGHT)
            for level in range(max(1, int(area.height() // (_CHIP_HEIGHT + 2))))
            for left in (min(x + 3, area.right() - width), max(x - 3 - width, area.left()))
        ]
        # One that ends on another rule, or lies across it, would be taken for that rule's.
        others = [other for other, _ in rules if abs(other - x) > 3]
        spots.sort(key=lambda spot: any(spot.left() - 6 < other < spot.right() + 6 for other in others))
        narrowed = min(width, above.width())
        if narrowed >= min(width, 60):
            left = max(above.left(), min(x - narrowed / 2, above.right() - narrowed))
            outside = QRectF(left, above.top() - 2, narrowed, _CHIP_HEIGHT)
            is_low = area.height() < LOW_PLOT and narrowed == width
            spots.insert(0 if is_low else len(spots), outside)
        for spot in spots:
            wider = spot.adjusted(-2, -2, 2, 2)
            if not any(map(spot.intersects, taken)) and not any(_crosses(wider, *line) for line in lines):
                taken.append(spot)
                yield PlacedText(label, spot, "text", boxed=True)
                break


def place_labels(layers: Sequence[ChartLayer], coords: CoordinateSystem, above: QRectF) -> list[PlacedText]:
    """Return the labels of points and rules that have room. `above` is free room beside the legend."""
    taken: list[QRectF] = []
    texts = list(_vertical_rule_labels(layers, coords, above, taken))
    for layer in layers:
        if isinstance(layer, PointLabels):
            texts += _point_labels(layer, coords, taken)
        elif isinstance(layer, Rule) and layer.label and layer.y is not None:
            spot = QRectF(coords.area.left() + 6, coords.y_pixels(layer.y)[0] - 15, text_width(layer.label) + 1, 14)
            if coords.area.contains(spot):
                texts.append(PlacedText(layer.label, spot))
    return texts


class TextOverlay(pg.GraphicsObject):  # type: ignore[misc]
    """Paints texts at the chart's pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: Sequence[PlacedText] = ()
        self._area = QRectF()
        self.setZValue(10)

    def set_texts(self, texts: Sequence[PlacedText], area: QRectF) -> None:
        """Replace the texts. `area` is the whole chart."""
        self.prepareGeometryChange()
        self.texts, self._area = texts, area
        self.update()

    def boundingRect(self) -> QRectF:
        return self._area

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for text in self.texts:
            area, face = text.area, font(text.size, text.bold)
            painter.save()
            if text.boxed:
                draw_box(painter, area, 5, color("card", 240), color("raised"))
                area = area.adjusted(5, 0, -5, 0)
            if text.backed:
                painter.fillRect(area.adjusted(-2, 0, 2, 0), color("panel", 220))
            if text.upright:
                painter.translate(area.bottomLeft())
                painter.rotate(-90)
                area = QRectF(0, 0, area.height(), area.width())
            painter.setFont(face)
            painter.setPen(resolve_color(text.color))
            shown = QFontMetricsF(face).elidedText(text.text, Qt.TextElideMode.ElideRight, area.width() + 1)
            painter.drawText(area, text.align | Qt.TextFlag.TextSingleLine | Qt.TextFlag.TextDontClip, shown)
            painter.restore()

"""The small pictures on the canvas's cards and in the list of samples. They are painted, since there are many."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen, QPolygonF

from ....nodes.numerals import number_text
from ...inspection.pictures import OF_SEQUENCES, Picture
from ..charts import span_of
from ..charts.colors import lookup_table, resolve_color
from ..charts.spec import ColorScale
from ..widgets.painting import draw_box, fill_sharply, fitted, paint_pixels, use_fill
from ..widgets.text_painting import RIGHT, draw_lines, draw_text
from ..widgets.theme import color, font
from .pictures.color_scales import as_bytes

_GAP, _ROW_HEIGHT = 3, 16


def _paint_tiles(painter: QPainter, area: QRectF, picture: Picture) -> None:
    """Each map or image is stretched over the whole scale, unless the picture has its own black and white."""
    if picture.kind == "maps":
        tiles = viridis(picture.values, (0, 1)).transpose(2, 0, 1, 3)
    elif picture.black_and_white:
        tiles = as_bytes(picture.values, picture.black_and_white)
    else:
        tiles = _levels(picture.values, (1, 2, 3))
    count, height, width = tiles.shape[:3]

    def scale_with(columns: int) -> float:
        rows = math.ceil(count / columns)
        room = (area.width() + _GAP) / columns - _GAP, (area.height() + _GAP) / rows - _GAP
        return float(min(room[0] / width, room[1] / height))

    columns = max(range(1, count + 1), key=scale_with)
    across, down = max(1.0, width * scale_with(columns)), max(1.0, height * scale_with(columns))
    left = area.center().x() - (columns * (across + _GAP) - _GAP) / 2
    top = area.center().y() - (math.ceil(count / columns) * (down + _GAP) - _GAP) / 2
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        frame = QRectF(left + column * (across + _GAP), top + row * (down + _GAP), across, down)
        paint_pixels(painter, frame, tile)


def _span(values: NDArray[Any]) -> tuple[float, float]:
    low, high = min(float(values.min()), 0.0), max(float(values.max()), 0.0)
    return (low, high) if high > low else (0.0, 1.0)


def _paint_bars(painter: QPainter, area: QRectF, values: NDArray[Any], tint: QColor) -> None:
    low, high = _span(values)
    scale = area.height() / (high - low)
    zero, pitch = area.top() + high * scale, min(area.width() / len(values), area.width() / 6)
    left = area.center().x() - pitch * len(values) / 2
    fill_sharply(painter, QRectF(area.left(), zero - 0.5, area.width(), 1), color("raised"))
    for index, value in enumerate(values.tolist()):
        bar = QRectF(left + (index + 0.12) * pitch, zero, max(pitch * 0.76, 0.8), -value * scale)
        painter.fillRect(bar.normalized(), tint)


def _paint_rows(painter: QPainter, area: QRectF, picture: Picture, tint: QColor) -> None:
    """Named values as horizontal bars. Classes that do not all fit go by probability."""
    classes, values = picture.kind == "classes", picture.values
    fitting = max(1, int(area.height() // _ROW_HEIGHT))
    order = np.argsort(-values, kind="stable") if classes and len(values) > fitting else np.arange(len(values))
    pitch = min(area.height() / min(fitting, len(values)), _ROW_HEIGHT * 1.6)
    low, high = (0.0, 1.0) if classes else _span(values)
    scale, face, fill = area.width() / (high - low), font(10), QColor(tint)
    fill.setAlpha(105)
    for place, index in enumerate(order[:fitting].tolist()):
        row, value = QRectF(area.left(), area.top() + place * pitch, area.width(), pitch - 2), float(values[index])
        draw_box(painter, row, 3, color("canvas", 110))
        bar = QRectF(row.left() - low * scale, row.top(), value * scale, row.height())
        draw_box(painter, bar.normalized(), 3, fill)
        figure = f"{value:.0%}" if classes else number_text(value)
        taken = QFontMetrics(face).horizontalAdvance(figure) + 9
        draw_text(painter, row.adjusted(5, 0, -taken, 0), picture.names[index], face, "text")
        draw_text(painter, row.adjusted(0, 0, -5, 0), figure, face, "text", RIGHT)


def _paint_points(painter: QPainter, area: QRectF, points: NDArray[Any]) -> None:
    side = area.height() + 16
    places = (_levels(points[:, :2], (0,)) / 255 - 0.5) * (side, -side) + (area.center().x(), area.center().y() + 4)
    for kind in np.unique(points[:, 2]).tolist():
        painter.setPen(QPen(resolve_color(int(kind)), 1.5))
        painter.drawPoints([QPointF(x, y) for x, y in places[points[:, 2] == kind].tolist()])


def paint_photo(painter: QPainter, area: QRectF, pixels: NDArray[Any]) -> None:
    """Paint grey or RGB bytes, as large as fits."""
    target = fitted(area, *pixels.shape[:2])
    paint_pixels(painter, target, pixels, smooth=target.width() < 1.5 * pixels.shape[1])


def _paint_lines(painter: QPainter, area: QRectF, picture: Picture) -> None:
    values = picture.values
    known = np.isfinite(values)
    if not known.any():
        return
    low, high = values[known].min(), values[known].max()
    xs = np.linspace(area.left(), area.right(), len(values))
    ys = area.bottom() - 1 - (values - low) / (high - low or 1) * (area.height() - 2)
    for place, name in enumerate(picture.names):
        is_data = name in ("true", "past")
        painter.setPen(QPen(color("validation" if is_data else "accent", 150 if name in ("low", "high") else 255), 1.2))
        points = np.column_stack([xs, ys[:, place]])[known[:, place]]
        painter.drawPolyline([QPointF(x, y) for x, y in points.tolist()])


def _paint_sequence(painter: QPainter, area: QRectF, picture: Picture) -> None:
    """Steps run from left to right."""
    values = picture.values
    if picture.kind == "text":
        draw_lines(painter, area, " ".join(picture.names), font(10))
    elif picture.kind == "lines":
        _paint_lines(painter, area, picture)
    else:
        paint_pixels(painter, area, viridis(values.T, (0, 1)))


def paint_thumbnail(painter: QPainter, area: QRectF, picture: Picture, tint: QColor) -> None:
    """Paint a picture of any kind in a small area. `tint` is the colour of its bars."""
    if picture.kind in OF_SEQUENCES:
        _paint_sequence(painter, area, picture)
    elif picture.kind == "points":
        _paint_points(painter, area, picture.values)
    elif picture.kind in ("classes", "numbers"):
        _paint_rows(painter, area, picture, tint)
    elif picture.kind == "bars":
        _paint_bars(painter, area, picture.values, tint)
    else:
        _paint_tiles(painter, area, picture)


def paint_sparkline(painter: QPainter, area: QRectF, past: NDArray[Any], curves: NDArray[Any]) -> None:
    """Paint a forecast after its past. `curves` are steps × the truth, the baseline and each quantile."""
    past = past[-3 * max(len(curves), 12) :]
    low, high = span_of(np.append(past, np.delete(curves, 1, axis=1)))
    pitch = area.width() / (len(past) + len(curves))

    def points(start: int, values: NDArray[Any]) -> list[QPointF]:
        steps = np.flatnonzero(np.isfinite(values))
        xs = area.left() + (start + steps + 0.5) * pitch
        ys = area.bottom() - (values[steps] - low) / (high - low) * area.height()
        return list(map(QPointF, xs.tolist(), ys.tolist()))

    use_fill(painter, color("accent", 60))
    painter.drawPolygon(QPolygonF(points(len(past), curves[:, 2]) + points(len(past), curves[:, -1])[::-1]))
    predicted = curves[:, 2 + (curves.shape[1] - 3) // 2]
    lines = (0, past, "muted"), (len(past), curves[:, 0], "validation"), (len(past), predicted, "accent")
    for start, values, tint in lines:
        painter.setPen(QPen(color(tint), 1.2))
        line = points(start, values)
        if len(line) == 1:
            painter.drawEllipse(line[0], 1.5, 1.5)
        else:
            painter.drawPolyline(QPolygonF(line))


@cache
def _viridis_table() -> NDArray[np.uint8]:
    return lookup_table(ColorScale(0, 255))


def _levels(values: NDArray[Any], axis: tuple[int, ...]) -> NDArray[np.uint8]:
    """Stretched from 0 to 255 over these axes."""
    wide = values.astype(np.float64)
    low, high = wide.min(axis, keepdims=True), wide.max(axis, keepdims=True)
    return np.asarray((wide - low) / np.where(high > low, high - low, 1) * 255, np.uint8)


def viridis(values: NDArray[Any], axis: tuple[int, ...]) -> NDArray[np.uint8]:
    """Return values as RGB bytes of the viridis colour map, stretched over these axes."""
    return np.asarray(_viridis_table()[_levels(values, axis)])

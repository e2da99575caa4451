"""Painting activations: feature maps, bars and class probabilities, as thumbnails and at full size."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen

from ...api.watching import OF_SEQUENCES, Picture
from ..theme import color, font
from . import maps
from .axes import Axes, span_of
from .colors import class_color, fill_sharply, fitted, levels, paint_pixels, signed, viridis
from .text import RIGHT, draw_text

_FORMATS = {"classes": ".0%", "shares": ".0%", "numbers": ",.5g", "sizes": ".2g", "ranks": ".3f"}
_LARGER = {
    "boundary": maps.paint_boundary,
    "points": maps.paint_scatter,
    "matrix": maps.paint_matrix,
    "heat": maps.paint_heat,
    "words": maps.paint_words,
    "gallery": maps.paint_gallery,
    "steps": maps.paint_steps,
    "lines": maps.paint_lines,
}


def _tiles(picture: Picture) -> NDArray[np.uint8]:
    """Each map or image is stretched over the whole scale. Filters share one."""
    if picture.kind in ("filters", "kernels") and picture.values.shape[3] == 1:
        return signed(picture.values[..., 0])
    if picture.kind == "maps":
        return viridis(picture.values, (0, 1)).transpose(2, 0, 1, 3)
    return levels(picture.values, (1, 2, 3))


def _paint_tiles(painter: QPainter, area: QRectF, picture: Picture) -> None:
    framed = picture.kind in ("filters", "kernels")
    tiles = _tiles(picture)
    gap = 7 if framed and len(tiles) <= 32 else 3
    count, height, width = tiles.shape[:3]

    def scale_with(columns: int) -> float:
        rows = math.ceil(count / columns)
        return float(min(((area.width() + gap) / columns - gap) / width, ((area.height() + gap) / rows - gap) / height))

    columns = max(range(1, count + 1), key=scale_with)
    across, down = max(1.0, width * scale_with(columns)), max(1.0, height * scale_with(columns))
    left = area.center().x() - (columns * (across + gap) - gap) / 2
    top = area.center().y() - (math.ceil(count / columns) * (down + gap) - gap) / 2
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        frame = QRectF(left + column * (across + gap), top + row * (down + gap), across, down)
        if framed:
            painter.fillRect(frame.adjusted(-1, -1, 1, 1), color("faint"))
        paint_pixels(painter, frame, tile)


def _span(values: NDArray[Any]) -> tuple[float, float]:
    low, high = min(float(values.min()), 0.0), max(float(values.max()), 0.0)
    return (low, high) if high > low else (0.0, 1.0)


def _paint_bars(painter: QPainter, area: QRectF, values: NDArray[Any], tint: QColor) -> float:
    """Returns the height at which 0 lies."""
    low, high = _span(values)
    scale = area.height() / (high - low)
    zero, pitch = area.top() + high * scale, min(area.width() / len(values), area.width() / 6)
    left = area.center().x() - pitch * len(values) / 2
    fill_sharply(painter, QRectF(area.left(), zero - 0.5, area.width(), 1), color("raised"))
    for index, value in enumerate(values.tolist()):
        bar = QRectF(left + (index + 0.12) * pitch, zero, max(pitch * 0.76, 0.8), -value * scale)
        painter.fillRect(bar.normalized(), tint)
    return zero


def _paint_rows(painter: QPainter, area: QRectF, picture: Picture, tint: QColor, row_height: float) -> None:
    """Named values as horizontal bars. Classes that do not all fit go by probability."""
    classes, values = picture.kind in ("classes", "shares"), picture.values
    # Sizes span many powers of ten.
    lengths = np.log10(np.maximum(values, 1e-6)) + 6 if picture.kind == "sizes" else values
    fitting = max(1, int(area.height() // row_height))
    order = np.argsort(-values, kind="stable") if classes and len(values) > fitting else np.arange(len(values))
    if picture.kind == "sizes" and len(values) > fitting:  # The first layer is the one to worry about.
        order = np.linspace(0, len(values) - 1, fitting).astype(int)
    pitch = min(area.height() / min(fitting, len(values)), row_height * 1.6)
    low, high = (0.0, 1.0) if picture.kind == "classes" else _span(lengths)
    scale, face, fill = area.width() / (high - low), font(12 if min(row_height, pitch) >= 18 else 10), QColor(tint)
    fill.setAlpha(105)
    for place, index in enumerate(order[:fitting].tolist()):
        row, value = QRectF(area.left(), area.top() + place * pitch, area.width(), pitch - 2), float(values[index])
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color("canvas", 110))
        painter.drawRoundedRect(row, 3, 3)
        painter.setBrush(fill)
        painter.drawRoundedRect(
            QRectF(row.left() - low * scale, row.top(), lengths[index] * scale, row.height()).normalized(), 3, 3
        )
        figure = format(value, _FORMATS.get(picture.kind, ".2f"))
        taken = QFontMetrics(face).horizontalAdvance(figure) + 9
        draw_text(painter, row.adjusted(5, 0, -taken, 0), picture.names[index], face, "text")
        draw_text(painter, row.adjusted(0, 0, -5, 0), figure, face, "text", RIGHT)


def _paint_points(painter: QPainter, area: QRectF, points: NDArray[Any]) -> None:
    side = area.height() + 16
    places = (levels(points[:, :2], (0,)) / 255 - 0.5) * (side, -side) + (area.center().x(), area.center().y() + 4)
    for kind in np.unique(points[:, 2]).tolist():
        painter.setPen(QPen(class_color(int(kind)), 1.5))
        painter.drawPoints([QPointF(x, y) for x, y in places[points[:, 2] == kind].tolist()])


def paint_photo(painter: QPainter, area: QRectF, pixels: NDArray[Any]) -> None:
    """Grey or RGB bytes, as large as fits."""
    target = fitted(area, *pixels.shape[:2])
    paint_pixels(painter, target, pixels, smooth=target.width() < 1.5 * pixels.shape[1])


def _paint_sequence(painter: QPainter, area: QRectF, picture: Picture, size: int) -> None:
    """Steps run from left to right."""
    values = picture.values
    if picture.kind == "text":
        painter.setFont(font(size))
        painter.setPen(color("text"))
        lines = (area.height() - 2) // painter.fontMetrics().lineSpacing() * painter.fontMetrics().lineSpacing()
        painter.drawText(
            QRectF(area.topLeft(), QSizeF(area.width(), lines)), Qt.TextFlag.TextWordWrap, " ".join(picture.names)
        )
    elif picture.kind == "lines":
        axes = Axes(area, (0, max(len(values) - 1, 1)), span_of(values))
        for place, name in enumerate(picture.names):
            tint = (
                color("validation")
                if name in ("true", "past")
                else color("accent", 255 if name == "predicted" else 150)
            )
            axes.line(painter, np.arange(len(values)), values[:, place], tint, 1.2)
    else:
        paint_pixels(painter, area, viridis(values.T, (0, 1)))


def paint_thumbnail(painter: QPainter, area: QRectF, picture: Picture, tint: QColor) -> None:
    if picture.kind in OF_SEQUENCES:
        _paint_sequence(painter, area, picture, 10)
    elif picture.kind == "points":
        _paint_points(painter, area, picture.values)
    elif picture.kind in ("classes", "numbers"):
        _paint_rows(painter, area, picture, tint, 16)
    elif picture.kind == "bars":
        _paint_bars(painter, area, picture.values, tint)
    else:
        _paint_tiles(painter, area, picture)


def paint_detail(painter: QPainter, area: QRectF, picture: Picture, tint: QColor) -> None:
    if picture.kind in _LARGER:
        _LARGER[picture.kind](painter, area, picture)
    elif picture.kind in OF_SEQUENCES:
        _paint_sequence(painter, area, picture, 14)
    elif picture.kind in ("maps", "image", "filters", "kernels"):
        _paint_tiles(painter, area, picture)
    elif picture.kind in _FORMATS or 0 < len(picture.names) <= area.height() // 18:
        # Lower rows are better than classes that leave their order.
        snug = (area.height() - 0.01) / len(picture.values)
        _paint_rows(painter, area, picture, tint, snug if picture.kind == "classes" and 12 <= snug < 18 else 18)
    else:
        plot = area.adjusted(54, 8, 0, -8)
        zero, (low, high) = _paint_bars(painter, plot, picture.values, tint), _span(picture.values)
        marks = [
            (0.0, zero),
            *((value, y) for value, y in ((high, plot.top()), (low, plot.bottom())) if abs(y - zero) > 14),
        ]
        for value, y in marks:
            draw_text(painter, QRectF(area.left() - 10, y - 8, 58, 16), f"{value:.3g}", font(11), "muted", RIGHT)

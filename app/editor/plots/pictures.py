"""Painting activations: feature maps, bars and class probabilities, as thumbnails and at full size."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
import pyqtgraph
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from ....nodes.declaration import Family
from ...api.watching import OF_SEQUENCES, Picture
from ..theme import color, family_color, font
from .axes import Axes, span_of
from .text import RIGHT, draw_text


@cache
def _viridis() -> NDArray[np.uint8]:
    return np.asarray(pyqtgraph.colormap.get("viridis").getLookupTable(nPts=256, alpha=False))


def _levels(values: NDArray[Any], axis: tuple[int, ...]) -> NDArray[np.uint8]:
    wide = values.astype(np.float64)
    low, high = wide.min(axis, keepdims=True), wide.max(axis, keepdims=True)
    return np.asarray((wide - low) / np.where(high > low, high - low, 1) * 255, np.uint8)


def _tiles(picture: Picture) -> NDArray[np.uint8]:
    """RGB tiles. Each map is stretched over the whole colour scale."""
    if picture.kind == "image":
        return np.broadcast_to(_levels(picture.values, (1, 2, 3)), (*picture.values.shape[:3], 3))
    return _viridis()[_levels(picture.values, (0, 1)).transpose(2, 0, 1)]


def _paint_tiles(painter: QPainter, area: QRectF, picture: Picture) -> None:
    tiles, gap = _tiles(picture), 3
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
        pixels = tile.tobytes()
        image = QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888)
        painter.drawImage(QRectF(left + column * (across + gap), top + row * (down + gap), across, down), image)


def _span(values: NDArray[Any]) -> tuple[float, float]:
    low, high = min(float(values.min()), 0.0), max(float(values.max()), 0.0)
    return (low, high) if high > low else (0.0, 1.0)


def _paint_bars(painter: QPainter, area: QRectF, values: NDArray[Any], tint: QColor) -> float:
    """Returns the height at which 0 lies."""
    low, high = _span(values)
    scale = area.height() / (high - low)
    zero, pitch = area.top() + high * scale, min(area.width() / len(values), area.width() / 6)
    left = area.center().x() - pitch * len(values) / 2
    painter.fillRect(QRectF(area.left(), zero - 0.5, area.width(), 1), color("raised"))
    for index, value in enumerate(values.tolist()):
        bar = QRectF(left + (index + 0.12) * pitch, zero, max(pitch * 0.76, 0.8), -value * scale)
        painter.fillRect(bar.normalized(), tint)
    return zero


def _paint_rows(painter: QPainter, area: QRectF, picture: Picture, tint: QColor, row_height: float) -> None:
    """Named values as horizontal bars. Classes that do not all fit go by probability."""
    classes, values = picture.kind == "classes", picture.values
    fitting = max(1, int(area.height() // row_height))
    order = np.argsort(-values, kind="stable") if classes and len(values) > fitting else np.arange(len(values))
    pitch = min(area.height() / min(fitting, len(values)), row_height * 1.6)
    low, high = (0.0, 1.0) if classes else _span(values)
    scale, face, fill = area.width() / (high - low), font(10 if row_height < 18 else 12), QColor(tint)
    fill.setAlpha(105)
    for place, index in enumerate(order[:fitting].tolist()):
        row, value = QRectF(area.left(), area.top() + place * pitch, area.width(), pitch - 2), float(values[index])
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color("canvas", 110))
        painter.drawRoundedRect(row, 3, 3)
        painter.setBrush(fill)
        painter.drawRoundedRect(
            QRectF(row.left() - low * scale, row.top(), value * scale, row.height()).normalized(), 3, 3
        )
        draw_text(painter, row.adjusted(5, 0, -38, 0), picture.names[index], face, "text")
        draw_text(
            painter,
            row.adjusted(0, 0, -5, 0),
            format(value, {"classes": ".0%", "numbers": ",.5g"}.get(picture.kind, ".2f")),
            face,
            "text",
            RIGHT,
        )


def _paint_points(painter: QPainter, area: QRectF, points: NDArray[Any]) -> None:
    side = area.height() + 16
    places = (_levels(points[:, :2], (0,)) / 255 - 0.5) * (side, -side) + (area.center().x(), area.center().y() + 4)
    tints = [color("accent"), color("validation"), *map(family_color, Family)]
    for kind in np.unique(points[:, 2]).tolist():
        painter.setPen(QPen(tints[int(kind) % len(tints)], 1.5))
        painter.drawPoints([QPointF(x, y) for x, y in places[points[:, 2] == kind].tolist()])


def paint_photo(painter: QPainter, area: QRectF, pixels: NDArray[Any]) -> None:
    """Grey or RGB bytes, as large as fits."""
    height, width = pixels.shape[:2]
    content = np.broadcast_to(pixels, (height, width, 3)).tobytes()
    scale = min(area.width() / width, area.height() / height)
    target = QRectF(0, 0, width * scale, height * scale)
    target.moveCenter(area.center())
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, scale < 1.5)
    painter.drawImage(target, QImage(content, width, height, 3 * width, QImage.Format.Format_RGB888))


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
            tint = color("validation") if name == "true" else color("accent", 255 if name == "predicted" else 150)
            axes.line(painter, np.arange(len(values)), values[:, place], tint, 1.2)
    else:
        content = _viridis()[_levels(values.T, (0, 1))].tobytes()
        painter.drawImage(
            area, QImage(content, len(values), values.shape[1], 3 * len(values), QImage.Format.Format_RGB888)
        )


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
    if picture.kind in OF_SEQUENCES:
        _paint_sequence(painter, area, picture, 14)
    elif picture.kind in ("maps", "image"):
        _paint_tiles(painter, area, picture)
    elif picture.kind == "classes" or 0 < len(picture.names) <= area.height() // 18:
        _paint_rows(painter, area, picture, tint, 18)
    else:
        plot = area.adjusted(54, 8, 0, -8)
        zero, (low, high) = _paint_bars(painter, plot, picture.values, tint), _span(picture.values)
        marks = [
            (0.0, zero),
            *((value, y) for value, y in ((high, plot.top()), (low, plot.bottom())) if abs(y - zero) > 14),
        ]
        for value, y in marks:
            draw_text(painter, QRectF(area.left() - 10, y - 8, 58, 16), f"{value:.3g}", font(11), "muted", RIGHT)

"""Painting the larger views: boundaries, scatter maps, matrices, kernels, heat maps and tinted words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPen

from ...api.watching import Picture
from ..theme import color, font
from .colors import class_color, fitted, levels, paint_pixels, rgb_of, signed, viridis
from .text import RIGHT, draw_text

_LEGEND = 104


def _paint_legend(painter: QPainter, area: QRectF, names: Sequence[str]) -> None:
    for place, name in enumerate(names[: int(area.height() // 16)]):
        line = QRectF(area.left(), area.top() + 16 * place, area.width(), 16)
        painter.fillRect(QRectF(line.left(), line.top() + 4, 8, 8), class_color(place))
        draw_text(painter, line.adjusted(13, 0, 0, 0), name, font(11), "muted")


def _paint_dots(painter: QPainter, area: QRectF, points: NDArray[Any], radius: float) -> None:
    """Rows of x and y from 0 to 1, and class."""
    painter.setPen(QPen(color("canvas"), 0.8))
    for kind in np.unique(points[:, 2]).tolist():
        painter.setBrush(class_color(int(kind)))
        for x, y in points[points[:, 2] == kind, :2].tolist():
            painter.drawEllipse(
                QPointF(area.left() + x * area.width(), area.bottom() - y * area.height()), radius, radius
            )


def paint_boundary(painter: QPainter, area: QRectF, picture: Picture) -> None:
    assert picture.beneath is not None
    values, plane = picture.values, fitted(area.adjusted(0, 0, -_LEGEND, 0), 1, 1)
    if (count := values.shape[2]) == 1:
        pixels = viridis(values[..., 0], (0, 1))
        draw_text(
            painter,
            QRectF(plane.right() + 10, plane.top(), _LEGEND, 16),
            f"{values.min():.3g} to {values.max():.3g}",
            font(11),
            "muted",
        )
    else:
        lead = np.diff(np.sort(values, axis=2)[..., -2:]) * 0.42 + 0.08
        tints, dark = np.array([rgb_of(class_color(place)) for place in range(count)]), rgb_of(color("canvas"))
        pixels = dark + lead * (tints[values.argmax(axis=2)] - dark)
        _paint_legend(painter, QRectF(plane.right() + 10, plane.top(), _LEGEND - 10, plane.height()), picture.names)
    paint_pixels(painter, plane, pixels, smooth=True)
    _paint_dots(painter, plane, picture.beneath, 2.4)


def paint_scatter(painter: QPainter, area: QRectF, picture: Picture) -> None:
    plane = area.adjusted(4, 6, -_LEGEND if picture.names else -50, -6)
    points = np.column_stack([levels(picture.values[:, :2], (0,)) / 255, picture.values[:, 2]])
    _paint_dots(painter, plane, points, 2.8)
    _paint_legend(painter, QRectF(plane.right() + 14, area.top(), _LEGEND - 14, area.height()), picture.names)
    taken: list[QRectF] = []
    # Those furthest out are named first, since the middle is crowded.
    for place in np.argsort(-np.abs(points[:, :2] - np.median(points[:, :2], axis=0)).sum(axis=1))[
        : len(picture.labels)
    ].tolist():
        (x, y, _), word = points[place].tolist(), picture.labels[place]
        width = min(QFontMetrics(font(11)).horizontalAdvance(word) + 3, 80)
        spot = QRectF(plane.left() + x * plane.width() + 4, plane.bottom() - y * plane.height() - 7, width, 13)
        if not any(map(spot.intersects, taken)):
            taken.append(spot)
            draw_text(painter, spot, word, font(11), "text")


def paint_matrix(painter: QPainter, area: QRectF, picture: Picture) -> None:
    values, (rows, columns) = picture.values, picture.values.shape
    names = picture.names if area.width() / columns >= 11 else ()
    labels = picture.labels if (area.height() - 44 * bool(names)) / rows >= 9 else ()
    grid = area.adjusted(64 * bool(labels), 0, 0, -44 * bool(names))
    paint_pixels(painter, grid, signed(values) if values.min() < 0 else viridis(values, (0, 1)))
    for place, label in enumerate(labels):
        line = QRectF(area.left() - 8, grid.top() + (place + 0.5) * grid.height() / rows - 7, 68, 14)
        draw_text(painter, line, label, font(10), "muted", RIGHT)
    for place, name in enumerate(names):
        painter.save()
        painter.translate(grid.left() + (place + 0.5) * grid.width() / columns, grid.bottom() + 4)
        painter.rotate(-55)
        draw_text(painter, QRectF(-58, -7, 58, 14), name, font(10), "muted", RIGHT)
        painter.restore()


def paint_heat(painter: QPainter, area: QRectF, picture: Picture) -> None:
    assert picture.beneath is not None
    frame = fitted(area, *picture.beneath.shape[:2])
    paint_pixels(painter, frame, levels(picture.beneath, (0, 1, 2)))
    painter.setOpacity(0.62)
    paint_pixels(painter, frame, viridis(picture.values, (0, 1)), smooth=True)
    painter.setOpacity(1)


def paint_words(painter: QPainter, area: QRectF, picture: Picture) -> None:
    spot, face = area.topLeft(), font(13)
    for word, pull in zip(picture.names, picture.values.tolist(), strict=True):
        width = min(QFontMetrics(face).horizontalAdvance(word) + 8, area.width())
        spot = QPointF(area.left(), spot.y() + 26) if spot.x() + width > area.right() + 0.5 else spot
        if spot.y() + 22 > area.bottom():
            break
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color("accent" if pull > 0 else "validation", round(170 * abs(pull))))
        painter.drawRoundedRect(box := QRectF(spot.x(), spot.y(), width, 22), 4, 4)
        draw_text(painter, box, word, face, "text", Qt.AlignmentFlag.AlignCenter)
        spot += QPointF(width + 3, 0)


def paint_gallery(painter: QPainter, area: QRectF, picture: Picture) -> None:
    rows, count, height, width = picture.values.shape[:4]
    room = area.adjusted(44, 0, 0, 0)
    count = min(count, max(3, round(room.width() / (room.height() / rows * width / height) + 1)))
    grid, pixels = fitted(room, rows * height, count * width), levels(picture.values, (2, 3, 4))
    across, down = grid.width() / count, grid.height() / rows
    for row, label in enumerate(picture.labels):
        draw_text(painter, QRectF(grid.left() - 50, grid.top() + row * down, 44, down), label, font(11), "muted", RIGHT)
        for place in range(count):
            paint_pixels(
                painter,
                QRectF(grid.left() + place * across, grid.top() + row * down, across - 3, down - 3),
                pixels[row, place],
            )


def pixel_chooser(area: QRectF, picture: Picture) -> QRectF:
    """Where the map beside an involution's kernels lies."""
    assert picture.beneath is not None
    return fitted(QRectF(area.left(), area.top(), area.width() * 0.44, area.height()), *picture.beneath.shape)


def paint_chooser(painter: QPainter, area: QRectF, picture: Picture, pixel: tuple[float, float]) -> None:
    assert picture.beneath is not None
    frame = pixel_chooser(area, picture)
    paint_pixels(painter, frame, levels(picture.beneath, (0, 1))[..., None])
    painter.setPen(QPen(color("error"), 2))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawEllipse(QPointF(frame.left() + pixel[1] * frame.width(), frame.top() + pixel[0] * frame.height()), 5, 5)
